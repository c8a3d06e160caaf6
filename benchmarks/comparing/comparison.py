"""Methods -> each one's figures, and its paired differences from the first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trimmer_benchmarks.comparing.fairness import check_comparable, differences, have_one_reward
from trimmer_benchmarks.comparing.methods import Method
from trimmer_env.evaluation import Evaluator, Metrics
from trimmer_env.evaluation.figures import Figures
from trimmer_env.evaluation.intervals import Estimate, holm
from trimmer_env.support.errors import require


@dataclass(frozen=True)
class Line:
    """One method on one figure."""

    method: str
    n_videos: int
    value: Estimate
    by_seed: list[float]
    difference: Estimate | None = None
    p: float | None = None
    p_holm: float | None = None


@dataclass(frozen=True)
class Block:
    """One figure."""

    metric: str
    heading: str
    lines: list[Line]
    chance: float | None


@dataclass(frozen=True)
class Comparison:
    dataset: str
    protocol: str | None
    reference: str
    videos: list[str]
    blocks: list[Block]
    notes: list[str]


def compare(methods: Sequence[Method], evaluator: Evaluator | None, metrics: Sequence[str] = ()) -> Comparison:
    """Over the videos that every method has. `metrics` chooses among the figures."""
    check_comparable(methods)
    reference, results = methods[0], [result for method in methods for result in method.results]
    shared = set.intersection(*(method.keys for method in methods))
    keys = list(dict.fromkeys(key for result in reference.results for key in result.videos if key in shared))
    require(keys, "No video was tested by all of these; compare runs of one dataset, over the same folds or all five.")

    headings = {name: title for result in results for name, title in result.judging.headings.items()}
    headings |= {"reward": "reward"} if have_one_reward(methods) else {}
    groups = {name: each for result in results for name, each in result.judging.groups.items()}
    figures = [Figures.of([result.videos for result in method.results], groups, keys, headings) for method in methods]
    names = [name for name in headings if any(name in each.values for each in figures)]
    require(names, "These have no figure in common; name a labelled --dataset, or train them on one reward.")
    for name in metrics:
        require(name in names, f"There is no figure '{name}' to compare; --metric takes {', '.join(names)}.")

    chance = _chance(methods, keys, evaluator)
    blocks = [
        Block(name, headings[name], _lines(name, methods, figures), chance.get(name)) for name in metrics or names
    ]
    notes = [*(evaluator.notes if evaluator else ()), *differences(methods, len(keys))]
    if len(methods) == 1:
        notes.append("All of these are seeds of one method; to compare them with each other, write each as NAME=PATH.")
    judging = results[0].judging
    return Comparison(judging.dataset, judging.protocol, reference.name, keys, blocks, notes)


def _lines(name: str, methods: Sequence[Method], figures: Sequence[Figures]) -> list[Line]:
    paired = {}
    for method, ours in zip(methods[1:], figures[1:], strict=True):
        same_seeds = bool(method.seeds) and method.seeds == methods[0].seeds
        difference = ours.minus(figures[0], name, same_seeds) or ours.minus(figures[0], name, same_seeds=False)
        if difference:
            paired[method.name] = difference
    tested = {label: difference.p_value() for label, difference in paired.items()}
    p_values = {label: p for label, p in tested.items() if p is not None}
    corrected = dict(zip(p_values, holm(list(p_values.values())), strict=True))

    lines = []
    for method, ours in zip(methods, figures, strict=True):
        if name in ours.values:
            label = method.name
            change = paired[label].estimate() if label in paired else None
            n_videos = int((~np.isnan(ours.values[name])).any(0).sum())
            value, by_seed = ours.estimates()[name], ours.by_seed()[name]
            lines.append(Line(label, n_videos, value, by_seed, change, p_values.get(label), corrected.get(label)))
    return lines


def _chance(methods: Sequence[Method], keys: Sequence[str], evaluator: Evaluator | None) -> Metrics:
    """A run stores only the mean over its own videos, which holds for others only where chance is 0."""
    if evaluator:
        return evaluator.mean(evaluator.chance(keys))
    results = [result for method in methods for result in method.results]
    on_these = [result.judging.chance for result in results if set(result.videos) == set(keys)]
    return on_these[0] if on_these else {name: 0.0 for name, value in results[0].judging.chance.items() if value == 0}
