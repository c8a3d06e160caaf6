"""Finished runs -> figures with intervals, paired differences, and what they mean in words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trimmer_agents.results import results_of, write_results
from trimmer_agents.run import Run
from trimmer_benchmarks.execution import Study
from trimmer_benchmarks.experiments import Experiment
from trimmer_env.evaluation import Evaluator, Metrics
from trimmer_env.evaluation.intervals import Estimate, estimate

MOST_LISTED = 8  # variants in one finding

Table = dict[str, np.ndarray]
"""For each metric, (seeds, videos) values."""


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
    headings: dict[str, str]
    """Of the protocol's figures, and of the reward."""
    headline: tuple[str, ...]
    """The protocol's figures on which variants are compared."""


def analyse(experiment: Experiment, study: Study, subsets: Mapping[str, Sequence[str]]) -> list[Section]:
    """One section for each named set of videos."""
    evaluator = study.evaluator
    assert evaluator.protocol is not None  # a benchmark's datasets have labels
    headings, headline = evaluator.titles | {"reward": "reward"}, evaluator.protocol.headline
    results = {label: [_results(run, evaluator) for run in runs] for label, runs in study.runs.items()}
    tested = {key for runs in results.values() for result in runs for key in result["videos"]}
    yardsticks = {"Chance": evaluator.chance(tested), "Human": evaluator.human()}
    sections = []
    for name, chosen in subsets.items():
        keys = [key for key in chosen if key in tested]
        if not keys:
            continue
        tables = {label: _tables([run["videos"] for run in runs], keys, headings) for label, runs in results.items()}
        rows = []
        for label, table in tables.items():
            differences = _differences(label, experiment.reference, study, tables, headline)
            rows.append(_row(label, table, differences, results[label], study.runs[label][0].options.lr))
        findings = _comparisons(experiment.reference, rows, headings)
        findings += _worth_of_stage2(experiment, tables, {metric: headings[metric] for metric in headline})
        for label, videos in yardsticks.items():
            rows.append(Row(label, _estimates(_tables([videos], keys, headings))))
        sections.append(Section(f"{evaluator.dataset.title}, {name} ({len(keys)})", rows, findings, headings, headline))
    return sections


def _row(label: str, table: Table, differences: Table, results: list[dict[str, Any]], lr: float | None) -> Row:
    by_seed = {}
    for metric, values in table.items():
        has_figures = ~np.isnan(values).all(1)
        by_seed[metric] = np.nanmean(values[has_figures], axis=1).tolist()
    seconds = np.array([[fold["stage2_seconds"] for fold in result["folds"]] for result in results])
    return Row(label, _estimates(table), _estimates(differences), by_seed, estimate(seconds), lr)


def _differences(label: str, reference: str, study: Study, tables: dict[str, Table], headline: Sequence[str]) -> Table:
    if label == reference or reference not in tables:
        return {}
    same_reward = study.runs[label][0].config["env"] == study.runs[reference][0].config["env"]
    compared = [*headline, "reward"] if same_reward else headline
    ours, theirs = tables[label], tables[reference]
    return {metric: ours[metric] - theirs[metric] for metric in compared if metric in ours and metric in theirs}


def _estimates(table: Table) -> dict[str, Estimate]:
    return {metric: estimate(values) for metric, values in table.items()}


def _results(run: Run, evaluator: Evaluator) -> dict[str, Any]:
    """Of the requested folds only: the run's folder may hold more, from another experiment."""
    whole = write_results(run, evaluator)
    if len(whole["folds"]) == len(run.requested):
        return whole
    return results_of(run, evaluator, {index: run.record(index) for index in run.requested})


def _tables(by_seed: Sequence[Mapping[str, Metrics]], keys: Sequence[str], metrics: Iterable[str]) -> Table:
    """Of those metrics that any video has."""
    tables = {
        metric: np.array([[videos.get(key, {}).get(metric, np.nan) for key in keys] for videos in by_seed])
        for metric in metrics
    }
    return {metric: table for metric, table in tables.items() if not np.isnan(table).all()}


def _comparisons(reference: str, rows: list[Row], headings: Mapping[str, str]) -> list[str]:
    findings = []
    for metric, heading in headings.items():
        groups: dict[str, list[str]] = {}
        for row in rows:
            if metric in row.differences:
                verdict = _verdict(row.differences[metric], "above", "below", "within noise of")
                groups.setdefault(verdict, []).append(row.label)
        for verdict, labels in groups.items():
            listed = "; ".join(labels) if len(labels) <= MOST_LISTED else f"{len(labels)} variants"
            findings.append(f"{heading} is {verdict} “{reference}” for: {listed}.")
    return findings


def _worth_of_stage2(experiment: Experiment, tables: dict[str, Table], headings: Mapping[str, str]) -> list[str]:
    if not experiment.stage2 or not set(experiment.stage2) <= set(tables):
        return []
    both, first = (tables[label] for label in experiment.stage2)
    findings = []
    for metric, heading in headings.items():
        if metric in both:
            gain = estimate(both[metric] - first[metric])
            verdict = _verdict(gain, "helps", "hurts", "makes no difference beyond noise")
            findings.append(f"Stage 2 {verdict}: it changes {heading} by {gain.text('+', 4)}.")
    return findings


def _verdict(difference: Estimate, better: str, worse: str, same: str) -> str:
    return same if not difference.excludes_zero else better if difference.mean > 0 else worse
