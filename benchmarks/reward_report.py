"""`trimmer benchmark rewards`: does a reward recognise a good summary?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from trimmer_benchmarks.markup import escaped, markdown_table
from trimmer_benchmarks.options import BenchmarkOptions
from trimmer_benchmarks.reward_trials import (
    LONG_ROWS,
    PEOPLE,
    RANDOM,
    SELECTIONS,
    SHIFTED,
    Trial,
    objective_of,
    try_video,
)
from trimmer_env import BUDGET_REWARD
from trimmer_env.budget import DEFAULT_SHARE
from trimmer_env.evaluation import Evaluator
from trimmer_env.evaluation.figures import Figures
from trimmer_env.evaluation.intervals import Estimate, estimate, share_estimate
from trimmer_env.rewards.objective import Objective
from trimmer_env.support.console import progress
from trimmer_env.support.plotting import figure

TITLE = "What each reward pays for"
USUAL_REWARDS = ("paper", BUDGET_REWARD)
METHOD = (
    "Means over videos, with 95% intervals. Random selections and people's choice fill {share:.0%} of the time. "
    "A long video has {long} rows or more. "
    "“Beats random” is the share of videos in which a selection earns more than the median random one. "
    "The searched selection is judged as scores of 0 and 1, and chance is as many rows drawn at random."
)
MOST_PANELS_IN_A_ROW = 2


@dataclass(frozen=True)
class Earning:
    selection: str
    n_videos: int
    reward: Estimate
    beats_random: Estimate | None


@dataclass(frozen=True)
class Agreement:
    metric: str
    heading: str
    value: Estimate
    chance: Estimate
    difference: Estimate


@dataclass(frozen=True)
class RewardSection:
    title: str
    earnings: list[Earning]
    beats_shifted: Estimate | None
    """The share of videos in which people's choice earns more than the same, shifted in time."""
    agreements: list[Agreement]


def rewards(
    options: BenchmarkOptions, evaluators: Sequence[Evaluator], subsets: Sequence[Mapping[str, list[str]]], plot: Path
) -> tuple[str, list[dict[str, Any]]]:
    """`subsets` names, for each dataset, the sets of videos to report."""
    objectives = [objective_of(name, options.budget) for name in options.reward or USUAL_REWARDS]
    sections = []
    for evaluator, sets in zip(evaluators, subsets, strict=True):
        for objective in objectives:
            trials = _try_all(objective, evaluator)
            task = "with no budget" if objective.budget is None else f"within {objective.budget:.0%}"
            for name, keys in sets.items():
                title = f"{objective.name} {task}: {evaluator.dataset.title}, {name} ({len(keys)})"
                sections += [_section(title, {key: trials[key] for key in keys}, evaluator)] if keys else []
    _plot(plot, sections)
    parts = [
        f"# {TITLE}",
        METHOD.format(share=options.budget or DEFAULT_SHARE, long=LONG_ROWS),
        *map(_markdown, sections),
    ]
    return "\n\n".join(parts), [record for section in sections for record in _records(section)]


def _try_all(objective: Objective, evaluator: Evaluator) -> dict[str, Trial]:
    protocol, trials = evaluator.protocol, {}
    liked = {key: protocol.importance(labels) for key, labels in evaluator.labels()} if protocol else {}
    with progress() as bars:
        for key in bars.track(evaluator.dataset.keys, description=objective.name):
            trials[key] = try_video(objective, evaluator, evaluator.dataset.video(key), liked.get(key))
    return trials


def _section(title: str, trials: Mapping[str, Trial], evaluator: Evaluator) -> RewardSection:
    def share(winner: str, loser: str) -> Estimate | None:
        wins = [trial.earned[winner] > trial.earned[loser] for trial in trials.values() if winner in trial.earned]
        return share_estimate(np.array(wins)) if wins and winner != loser else None

    earnings = []
    for name in SELECTIONS:
        values = [trial.earned[name] for trial in trials.values() if name in trial.earned]
        if values:
            earnings.append(Earning(name, len(values), estimate(np.array([values])), share(name, RANDOM)))

    names = evaluator.protocol.headline if evaluator.protocol else ()
    found = Figures.of([{key: trial.agreement for key, trial in trials.items()}], evaluator.groups, names=names)
    chance = Figures.of([{key: trial.chance for key, trial in trials.items()}], evaluator.groups, names=names)
    agreements, by_chance = [], chance.estimates()
    for name, value in found.estimates().items():
        gain = found.minus(chance, name)
        if gain:
            agreements.append(Agreement(name, evaluator.titles[name], value, by_chance[name], gain.estimate()))
    return RewardSection(title, earnings, share(PEOPLE, SHIFTED), agreements)


def _percent(share: Estimate | None) -> str:
    return f"{share.mean:.0%} [{share.low:.0%}, {share.high:.0%}]" if share else ""


def _markdown(section: RewardSection) -> str:
    rows = [
        {"Selection": each.selection, "Videos": str(each.n_videos), "Reward": each.reward.text()}
        | {"Beats random": _percent(each.beats_random)}
        for each in section.earnings
    ]
    findings = []
    if section.beats_shifted:
        findings.append(f"People's choice beats the same, shifted in time, in {_percent(section.beats_shifted)}.")
    for each in section.agreements:
        side = "above" if each.difference.mean > 0 else "below"
        verdict = side if each.difference.excludes_zero else "within noise of"
        findings.append(
            f"The searched selection's {each.heading} is {each.value.text()}, {verdict} chance "
            f"({each.chance.mean:.3f}): Δ {each.difference.text('+')}."
        )
    listed = "\n".join(f"- {escaped(text)}" for text in findings or ["There are no labels to say what people chose."])
    return "\n\n".join([f"## {escaped(section.title)}", markdown_table(rows), listed])


def _records(section: RewardSection) -> list[dict[str, Any]]:
    figures: list[tuple[str, str, Estimate | None]] = []
    for each in section.earnings:
        figures += [(each.selection, "reward", each.reward), (each.selection, "beats_random", each.beats_random)]
    figures.append((PEOPLE, "beats_shifted", section.beats_shifted))
    for found in section.agreements:
        figures.append((SELECTIONS[-1], found.metric, found.value))
        figures.append((SELECTIONS[-1], f"{found.metric}_difference", found.difference))
        figures.append(("Chance", found.metric, found.chance))
    return [
        {"videos": section.title, "variant": variant, "metric": metric, **vars(value)}
        for variant, metric, value in figures
        if value
    ]


def _plot(path: Path, sections: Sequence[RewardSection]) -> None:
    columns = min(len(sections), MOST_PANELS_IN_A_ROW)
    with figure(path, TITLE, -(-len(sections) // columns), columns, (5.8, 2.7)) as axes:
        for panel, section in zip(axes, sections, strict=False):
            for y, each in enumerate(section.earnings):
                colour = "C1" if each.selection == PEOPLE else "C0"
                panel.errorbar(each.reward.mean, y, xerr=each.reward.margin, fmt="o", color=colour, capsize=2)
                if each.selection == RANDOM:
                    panel.axvline(each.reward.mean, color="grey", linestyle="--")
            panel.set_yticks(range(len(section.earnings)), [each.selection for each in section.earnings])
            panel.set(xlabel="reward", ylim=(len(section.earnings) - 0.5, -0.5))
            panel.set_title(section.title, fontsize="medium", loc="right")
            panel.grid(alpha=0.25)
        for unused in axes[len(sections) :]:
            unused.set_axis_off()
