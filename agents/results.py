"""A run's results: its finished folds, judged. This is the only step of a run that holds labels."""

import platform
from importlib import metadata
from typing import Any

import numpy as np

from trimmer_agents.run import Run
from trimmer_env.data.dataset import Dataset
from trimmer_env.evaluation import Evaluator, Metrics, mean_metrics
from trimmer_env.support.files import write_json

LIBRARIES = ("trimmer-env", "torch", "numpy", "gymnasium", "stable-baselines3")
FOLD_DETAILS = ("device", "precision", "stage2_seconds", "episodes")

Records = dict[int, dict[str, Any]]
"""The content of each fold's file."""


def write_results(run: Run, evaluator: Evaluator) -> dict[str, Any]:
    """Evaluate every finished fold, and write scores.json and results.json."""
    records = run.finished()
    results = results_of(run, evaluator, records)
    write_json(run.folder / "scores.json", _mean_scores(records, evaluator.dataset), None)
    write_json(run.folder / "results.json", results)
    return results


def results_of(run: Run, evaluator: Evaluator, records: Records) -> dict[str, Any]:
    """A video that was tested twice is averaged."""
    folds = []
    by_video: dict[str, list[Metrics]] = {}
    for index, record in records.items():
        judged = evaluator.evaluate(record["scores"])
        metrics = {key: judged.get(key, {}) | {"reward": record["rewards"][key]} for key in record["scores"]}
        for key, figures in metrics.items():
            by_video.setdefault(key, []).append(figures)
        details = {name: record[name] for name in FOLD_DETAILS}
        folds.append({"fold": index, **mean_metrics(metrics.values()), "test": list(metrics), **details})

    keys = [key for key in evaluator.dataset.keys if key in by_video]
    leak = _leak(run, evaluator.dataset, keys)
    notes = [*run.notes, leak, *(record["note"] for record in records.values())]
    trains_on_test_videos = set(run.folds[0].train) & set(run.folds[0].test)
    return evaluator.report({key: mean_metrics(by_video[key]) for key in keys}) | {
        "held_out": not leak and not trains_on_test_videos,
        "notes": [note for note in dict.fromkeys(notes) if note],
        "folds": folds,
        "config": run.config,
        "feature_scale": evaluator.dataset.spec.scale,
        "versions": {"python": platform.python_version()} | {name: metadata.version(name) for name in LIBRARIES},
    }


def _mean_scores(records: Records, dataset: Dataset) -> dict[str, list[float]]:
    by_video: dict[str, list[list[float]]] = {}
    for record in records.values():
        for key, scores in record["scores"].items():
            by_video.setdefault(key, []).append(scores)
    return {key: np.mean(by_video[key], axis=0).tolist() for key in dataset.keys if key in by_video}


def _leak(run: Run, dataset: Dataset, tested: list[str]) -> str | None:
    """Why the `--pretrained` network keeps these videos from counting as held out, if it does."""
    if run.seen_before is None:
        return "The checkpoint does not record the content of its training videos, so ours count as not held out."
    seen = sum(dataset.hashes[key] in run.seen_before for key in tested)
    if seen:
        return f"The checkpoint was trained on {seen} of the test videos (without labels), so they are not held out."
    return None
