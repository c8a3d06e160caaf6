"""`trimmer evaluate`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trimmer_env.evaluation import Evaluator
from trimmer_env.evaluation.figures import Figures, interval_rows
from trimmer_env.evaluation.options import DataOptions
from trimmer_env.evaluation.score_files import Predictions, read_predictions
from trimmer_env.support.console import show_metrics, warn
from trimmer_env.support.errors import require


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(DataOptions):
    """Score anyone's predictions, or a trained model, against a dataset's labels, with intervals and chance."""

    scores: tuple[Path, ...] = ()
    """JSON, {video key: [scores]}, or DR-DSN's result.h5. For one file a split, name all or their folder."""
    model: Path | None = None
    """A checkpoint, an .agent file or a run's folder, to score the videos that it was not trained on."""
    agent: str | None = None
    """The class that wrote --model's .agent files, as module:Class."""
    json: bool = False
    """Print JSON, with each video's figures, instead of a table."""
    human: bool = False
    """Add the mean agreement between pairs of annotators."""


def main(options: EvaluateOptions) -> None:
    require(options.scores or options.model, "--scores is required, or --model (see `trimmer evaluate --help`).")
    require(not (options.scores and options.model), "--scores and --model both give the scores; drop one.")
    require(options.model or not options.agent, "--agent names the class of a --model; drop it.")
    evaluator = options.evaluator()
    dataset = evaluator.dataset
    predictions, details = _predictions(options, evaluator)
    per_video = predictions.judged(evaluator)
    unlabelled = f"{dataset.name} has no labels for these videos; pass --annotations, or use a labelled dataset."
    has_labels = evaluator.chance(predictions.keys)
    require(per_video, " ".join(evaluator.notes if has_labels else [unlabelled, *evaluator.notes]))

    report = evaluator.report(per_video) | details
    report["notes"] = [*report["notes"], *predictions.notes]
    if len(predictions.keys) < len(dataset.keys):
        report["notes"].append(f"The scores cover {len(predictions.keys)} of {len(dataset.keys)} videos.")
    rows = interval_rows("scores", Figures.of([per_video], evaluator.groups).estimates()) | {"chance": report["chance"]}
    if options.human:
        human = {key: figures for key, figures in evaluator.human().items() if key in per_video}
        rows["human"] = report["human"] = evaluator.mean(human)
    for note in report["notes"]:
        warn(note)
    if options.json:
        print(json.dumps(report, indent=1))
    else:
        title = f"{dataset.title}, {len(per_video)} videos, protocol {evaluator.protocol_name}:"
        show_metrics(title, evaluator.titles, rows)


def _predictions(options: EvaluateOptions, evaluator: Evaluator) -> tuple[Predictions, dict[str, Any]]:
    """And what they add to the report."""
    if options.model is None:
        return read_predictions(options.scores, evaluator), {}
    from trimmer_agents.predicting import predict  # only a model needs torch

    predictions, held_out = predict(options.model, options.agent, evaluator.dataset)
    return predictions, {"held_out": held_out}
