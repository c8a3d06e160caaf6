"""`trimmer evaluate`."""

import json
from dataclasses import dataclass
from pathlib import Path

from trimmer_env.data.scores import read_scores
from trimmer_env.evaluation import mean_metrics
from trimmer_env.evaluation.options import DataOptions
from trimmer_env.support.console import show_metrics, warn
from trimmer_env.support.errors import require


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(DataOptions):
    """Score anyone's predictions against a dataset's labels, with chance beside them."""

    scores: Path
    """JSON: {video key: [score for each feature row]}."""
    json: bool = False
    """Print JSON, with each video's figures, instead of a table."""
    human: bool = False
    """Add the mean agreement between pairs of annotators."""


def main(options: EvaluateOptions) -> None:
    evaluator = options.evaluator()
    dataset = evaluator.dataset
    scores = read_scores(options.scores, dataset)
    per_video = {key: metrics for key, metrics in evaluator.evaluate(scores).items() if metrics}
    unlabelled = f"{dataset.name} has no labels for these videos; pass --annotations, or use a labelled dataset."
    require(per_video, " ".join(evaluator.notes if evaluator.chance(scores) else [unlabelled, *evaluator.notes]))
    report = evaluator.report(per_video)
    if len(scores) < len(dataset.keys):
        report["notes"] = [*report["notes"], f"{options.scores} covers {len(scores)} of {len(dataset.keys)} videos."]
    rows = {"scores": mean_metrics(per_video.values()), "chance": report["chance"]}
    if options.human:
        rows["human"] = report["human"] = mean_metrics(m for key, m in evaluator.human().items() if key in per_video)
    for note in report["notes"]:
        warn(note)
    if options.json:
        print(json.dumps(report, indent=1))
    else:
        title = f"{dataset.title}, {len(per_video)} videos, protocol {evaluator.protocol_name}:"
        show_metrics(title, evaluator.titles, rows)
