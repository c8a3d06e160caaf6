"""Finished runs -> figures with intervals, paired differences, and what they mean in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trimmer_agents.run import Run
from trimmer_benchmarks.execution import Study
from trimmer_benchmarks.experiments import Experiment
from trimmer_env.evaluation import Evaluator, Metrics
from trimmer_env.evaluation.intervals import Estimate, estimate
from trimmer_env.support.console import METRIC_TITLES

COMPARED = ("tau", "tau_scores", "reward")


@dataclass(frozen=True)
class Row:
    label: str
    metrics: dict[str, Estimate]
    differences: dict[str, Estimate] = field(default_factory=dict)
    """From the reference variant, paired by video and seed."""
    by_seed: dict[str, list[float]] = field(default_factory=dict)
    stage2_seconds: Estimate | None = None
    """Learning and scoring, for one fold on one thread."""
    lr: float | None = None


@dataclass(frozen=True)
class Section:
    title: str
    rows: list[Row]
    findings: list[str]


def analyse(experiment: Experiment, study: Study, subsets: Mapping[str, Sequence[str]]) -> list[Section]:
    """One section for each named set of videos."""
    evaluator = study.evaluator
    results = {label: [_results(run, evaluator) for run in runs] for label, runs in study.runs.items()}
    tested = {key for runs in results.values() for result in runs for key in result["videos"]}
    yardsticks = {"Chance": evaluator.chance(tested), "Human": evaluator.human()}
    sections = []
    for name, chosen in subsets.items():
        keys = [key for key in chosen if key in tested]
        tables = {label: _tables([result["videos"] for result in runs], keys) for label, runs in results.items()}
        rows, reference = [], tables.get(experiment.reference, {})
        for label, table in tables.items():
            comparable = [m for m in COMPARED if m in table and m in reference and label != experiment.reference]
            if (
                study.runs[label][0].config["env"]
                != study.runs.get(experiment.reference, study.runs[label])[0].config["env"]
            ):
                comparable = [m for m in comparable if m != "reward"]  # another reward is another quantity
            seconds = np.array([[fold["stage2_seconds"] for fold in result["folds"]] for result in results[label]])
            rows.append(
                Row(
                    label,
                    {metric: estimate(values) for metric, values in table.items()},
                    {metric: estimate(table[metric] - reference[metric]) for metric in comparable},
                    {m: np.nanmean(v[~np.isnan(v).all(1)], axis=1).tolist() for m, v in table.items()},
                    estimate(seconds),
                    study.runs[label][0].options.lr,
                )
            )
        findings = _findings(experiment, rows, tables)
        for label, videos in yardsticks.items():
            rows.append(Row(label, {metric: estimate(values) for metric, values in _tables([videos], keys).items()}))
        if keys:
            sections.append(Section(f"{evaluator.dataset.title}, {name} ({len(keys)})", rows, findings))
    return sections


def _results(run: Run, evaluator: Evaluator) -> dict[str, Any]:
    """Of the requested folds only: the run's folder may hold more, from another experiment."""
    whole = run.write_results(evaluator)
    if len(whole["folds"]) == len(run.requested):
        return whole
    return run.results(evaluator, {index: run.record(index) for index in run.requested})[0]


def _tables(by_seed: Sequence[Mapping[str, Metrics]], keys: Sequence[str]) -> dict[str, np.ndarray]:
    """For each metric that there is, (seeds, videos) values."""
    tables = {
        metric: np.array([[videos.get(key, {}).get(metric, np.nan) for key in keys] for videos in by_seed])
        for metric in METRIC_TITLES
    }
    return {metric: table for metric, table in tables.items() if not np.isnan(table).all()}


def _findings(experiment: Experiment, rows: list[Row], tables: dict[str, dict[str, np.ndarray]]) -> list[str]:
    findings = []
    for metric in COMPARED:
        groups: dict[str, list[str]] = {}
        for row in rows:
            if difference := row.differences.get(metric):
                groups.setdefault(_verdict(difference, "above", "below", "within noise of"), []).append(row.label)
        for verdict, labels in groups.items():
            listed = "; ".join(labels) if len(labels) <= 8 else f"{len(labels)} variants"
            findings.append(f"{METRIC_TITLES[metric]} is {verdict} “{experiment.reference}” for: {listed}.")
    if experiment.stage2 and set(experiment.stage2) <= set(tables):
        both, first = (tables[label] for label in experiment.stage2)
        for metric in (metric for metric in COMPARED[:2] if metric in both):
            gain = estimate(both[metric] - first[metric])
            verdict = _verdict(gain, "helps", "hurts", "makes no difference beyond noise")
            findings.append(f"Stage 2 {verdict}: it changes {METRIC_TITLES[metric]} by {gain.text('+', 4)}.")
    return findings


def _verdict(difference: Estimate, better: str, worse: str, same: str) -> str:
    return same if not difference.excludes_zero else better if difference.mean > 0 else worse
