"""A run's results: its finished folds, judged. This is the only step of a run that holds labels."""

import platform
from importlib import metadata
from typing import Any

from trimmer_agents.run import Run
from trimmer_env.data.dataset import Dataset
from trimmer_env.data.scores import mean_scores
from trimmer_env.evaluation import Evaluator
from trimmer_env.evaluation.figures import mean_by_video
from trimmer_env.support.files import write_json

LIBRARIES = ("trimmer-env", "torch", "numpy", "gymnasium", "stable-baselines3")
FOLD_DETAILS = ("device", "precision", "stage2_seconds", "episodes")

Records = dict[int, dict[str, Any]]
"""The content of each fold's file."""


def write_results(run: Run, evaluator: Evaluator) -> dict[str, Any]:
    """Evaluate every finished fold, and write scores.json and results.json."""
    records = run.finished()
    results = results_of(run, evaluator, records)
    write_json(
        run.folder / "scores.json",
        mean_scores([record["scores"] for record in records.values()], evaluator.dataset.keys),
        None,
    )
    write_json(run.folder / "results.json", results)
    return results


def results_of(run: Run, evaluator: Evaluator, records: Records) -> dict[str, Any]:
    """A video that was tested twice is averaged."""
    folds, by_fold = [], []
    for index, record in records.items():
        judged = evaluator.evaluate(record["scores"])
        metrics = {key: judged.get(key, {}) | {"reward": record["rewards"][key]} for key in record["scores"]}
        by_fold.append(metrics)
        details = {name: record[name] for name in FOLD_DETAILS}
        folds.append({"fold": index, **evaluator.mean(metrics), "test": list(metrics), **details})

    by_video = mean_by_video(by_fold)
    keys = [key for key in evaluator.dataset.keys if key in by_video]
    leak = _leak(run, evaluator.dataset, keys)
    notes = [*run.notes, leak, *(record["note"] for record in records.values())]
    trains_on_test_videos = set(run.folds[0].train) & set(run.folds[0].test)
    return evaluator.report({key: by_video[key] for key in keys}) | {
        "held_out": not leak and not trains_on_test_videos,
        "notes": [note for note in dict.fromkeys(notes) if note],
        "folds": folds,
        "config": run.config,
        "feature_scale": evaluator.dataset.spec.scale,
        "versions": {"python": platform.python_version()} | {name: metadata.version(name) for name in LIBRARIES},
    }


def _leak(run: Run, dataset: Dataset, tested: list[str]) -> str | None:
    """Why the `--pretrained` network keeps these videos from counting as held out, if it does."""
    if run.seen_before is None:
        return "The checkpoint does not record the content of its training videos, so ours count as not held out."
    seen = sum(dataset.hashes[key] in run.seen_before for key in tested)
    if seen:
        return f"The checkpoint was trained on {seen} of the test videos (without labels), so they are not held out."
    return None
