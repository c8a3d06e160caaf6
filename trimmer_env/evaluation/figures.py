"""One method's figures for each seed and video: their means, and their differences from another method's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from trimmer_env.evaluation.intervals import Estimate, Uncertain, difference_by_video, estimate, uncertain_mean
from trimmer_env.evaluation.judge import mean_metrics
from trimmer_env.evaluation.protocol import Metrics

Groups = dict[str, dict[str, str]]
"""For each figure that is averaged within groups first: video key -> its group."""


@dataclass(frozen=True)
class Figures:
    keys: Sequence[str]
    values: Mapping[str, np.ndarray]
    """For each figure that any video has, (seeds, videos) values. NaN marks one that is absent."""
    groups: Groups

    @classmethod
    def of(
        cls,
        by_seed: Sequence[Mapping[str, Metrics]],
        groups: Groups,
        keys: Sequence[str] | None = None,
        names: Iterable[str] | None = None,
    ) -> Figures:
        """Of these videos and figures, in this order; by default of all."""
        if keys is None:
            keys = list(dict.fromkeys(key for videos in by_seed for key in videos))
        if names is None:
            names = dict.fromkeys(name for videos in by_seed for figures in videos.values() for name in figures)
        values = {
            name: np.array([[videos.get(key, {}).get(name, np.nan) for key in keys] for videos in by_seed], float)
            for name in names
        }
        return cls(keys, {name: table for name, table in values.items() if not np.isnan(table).all()}, groups)

    def estimates(self) -> dict[str, Estimate]:
        return {name: estimate(table, self._groups_of(name)) for name, table in self.values.items()}

    def by_seed(self) -> dict[str, list[float]]:
        return {
            name: [uncertain_mean(row[None], self._groups_of(name)).mean for row in table if not np.isnan(row).all()]
            for name, table in self.values.items()
        }

    def minus(self, other: Figures, name: str, same_seeds: bool = True) -> Uncertain | None:
        """Paired by video, and by seed if the two have the same. None if no video has the figure on both sides."""
        if name not in self.values or name not in other.values:
            return None
        ours, theirs, groups = self.values[name], other.values[name], self._groups_of(name)
        if same_seeds:
            return None if np.isnan(ours - theirs).all() else uncertain_mean(ours - theirs, groups)
        shared = ~np.isnan(ours).all(0) & ~np.isnan(theirs).all(0)
        if not shared.any():
            return None
        shared_groups = None if groups is None else np.array(groups)[shared].tolist()
        return difference_by_video(ours[:, shared], theirs[:, shared], shared_groups)

    def _groups_of(self, name: str) -> list[str] | None:
        return [self.groups[name].get(key, "") for key in self.keys] if name in self.groups else None


def mean_over_videos(per_video: Mapping[str, Metrics], groups: Groups) -> Metrics:
    means = mean_metrics(per_video.values())
    grouped = Figures.of([per_video], groups, names=groups).estimates()
    return means | {name: value.mean for name, value in grouped.items()}


def interval_rows(label: str, estimates: Mapping[str, Estimate]) -> dict[str, Metrics]:
    """For a table on the console: the means, and under them the ends of their intervals."""
    rows = {
        label: {name: value.mean for name, value in estimates.items()},
        "  95% from": {name: value.low for name, value in estimates.items() if value.low is not None},
        "  95% to": {name: value.high for name, value in estimates.items() if value.high is not None},
    }
    return {name: row for name, row in rows.items() if row}


def mean_by_video(parts: Iterable[Mapping[str, Metrics]]) -> dict[str, Metrics]:
    """Each video's figures over the folds or files that test it."""
    entries: dict[str, list[Metrics]] = {}
    for part in parts:
        for key, figures in part.items():
            entries.setdefault(key, []).append(figures)
    return {key: mean_metrics(figures) for key, figures in entries.items()}
