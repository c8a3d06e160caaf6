"""Finished runs -> figures with intervals, paired differences, and what they mean in words."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trimmer_agents.results import results_of, write_results
from trimmer_agents.run import Run
from trimmer_benchmarks.execution import Study
from trimmer_benchmarks.experiments import Experiment
from trimmer_env.evaluation import Evaluator
from trimmer_env.evaluation.figures import Figures
from trimmer_env.evaluation.intervals import Estimate, estimate

MOST_LISTED = 8  # variants in one finding
SCALE, SCALE_HEADING = "scale", "Random 0, search 1"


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
    """The figures by which variants are judged."""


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
        tables = {
            label: Figures.of([run["videos"] for run in runs], evaluator.groups, keys, headings)
            for label, runs in results.items()
        }
        if experiment.scale:
            tables = _with_scale(tables, experiment.scale, study)
        rows = []
        for label, table in tables.items():
            differences = _differences(label, experiment.reference, study, tables, headline)
            seconds = np.array([[fold["stage2_seconds"] for fold in result["folds"]] for result in results[label]])
            lr = study.runs[label][0].options.lr
            rows.append(Row(label, table.estimates(), differences, table.by_seed(), estimate(seconds), lr))
        findings = _comparisons(experiment.reference, rows, headings)
        findings += _worth_of_stage2(experiment, tables, {metric: headings[metric] for metric in headline})
        for label, videos in yardsticks.items():
            figures = Figures.of([videos], evaluator.groups, keys, headings).estimates()
            rows += [Row(label, figures)] if figures else []
        title = f"{evaluator.dataset.title}, {name} ({len(keys)})"
        if experiment.scale:
            sections.append(Section(title, rows, findings, headings | {SCALE: SCALE_HEADING}, (SCALE, *headline)))
        else:
            sections.append(Section(title, rows, findings, headings, headline))
    return sections


def on_scale(rewards: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Three (seeds, videos) arrays -> one whose mean is the rewards' place between the means of `low` and `high`.

    That is a ratio of two means. Each value is the ratio plus its first-order error, which gives the right interval.
    """
    gains, spans = rewards - low, high - low
    ratio = np.nanmean(gains) / np.nanmean(spans)
    return ratio + (gains - ratio * spans) / np.nanmean(spans)


def _with_scale(tables: dict[str, Figures], ends: tuple[str, str], study: Study) -> dict[str, Figures]:
    """For the variants that earn the reward of its ends."""
    low, high = (tables[label].values["reward"] for label in ends)
    scaled = dict(tables)
    for label, table in tables.items():
        if _same_reward(study, label, ends[0]) and np.nanmean(high - low) > 0:
            values = {**table.values, SCALE: on_scale(table.values["reward"], low, high)}
            scaled[label] = dataclasses.replace(table, values=values)
    return scaled


def _same_reward(study: Study, label: str, other: str) -> bool:
    return bool(study.runs[label][0].config["env"] == study.runs[other][0].config["env"])


def _differences(
    label: str, reference: str, study: Study, tables: dict[str, Figures], headline: Sequence[str]
) -> dict[str, Estimate]:
    if label == reference or reference not in tables:
        return {}
    compared = [*headline, "reward"] if _same_reward(study, label, reference) else headline
    differences = {metric: tables[label].minus(tables[reference], metric) for metric in compared}
    return {metric: difference.estimate() for metric, difference in differences.items() if difference}


def _results(run: Run, evaluator: Evaluator) -> dict[str, Any]:
    """Of the requested folds only: the run's folder may hold more, from another experiment."""
    whole = write_results(run, evaluator)
    if len(whole["folds"]) == len(run.requested):
        return whole
    return results_of(run, evaluator, {index: run.record(index) for index in run.requested})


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


def _worth_of_stage2(experiment: Experiment, tables: dict[str, Figures], headings: Mapping[str, str]) -> list[str]:
    if not experiment.stage2 or not set(experiment.stage2) <= set(tables):
        return []
    both, first = (tables[label] for label in experiment.stage2)
    findings = []
    for metric, heading in headings.items():
        difference = both.minus(first, metric)
        if difference:
            gain = difference.estimate()
            verdict = _verdict(gain, "helps", "hurts", "makes no difference beyond noise")
            findings.append(f"Stage 2 {verdict}: it changes {heading} by {gain.text('+', 4)}.")
    return findings


def _verdict(difference: Estimate, better: str, worse: str, same: str) -> str:
    return same if not difference.excludes_zero else better if difference.mean > 0 else worse
