"""A protocol applied to one video."""

import dataclasses
import math
import numbers
from collections.abc import Iterable, Mapping

import numpy as np

from trimmer_env.data.labels import Labels
from trimmer_env.data.video import Video
from trimmer_env.evaluation.protocol import Measure, Metric, Metrics, Protocol
from trimmer_env.summary import SUMMARY_RATIO, Timeline, kts, select_shots
from trimmer_env.support.errors import TrimmerError, blame_code

CHANCE_DRAWS = 20
CHANCE_FRAMES = 2_000_000  # in all the draws of one video: long videos vary less
# The share of a video that must lie in shots which fit the budget, for its summary to be judged. Up to the budget
# itself, every score gives the same summary. Published shots are the field's protocol; ours are held to more.
FITTING_STORED, FITTING_KTS = SUMMARY_RATIO, 0.5


class Judge:
    """Holds the measures that the video's labels allow, and not the labels."""

    def __init__(self, protocol: Protocol, video: Video, labels: Labels, shots_are_ours: bool = False) -> None:
        self._owner, self._video, self._n_frames = f"The protocol {protocol.name!r}", video, labels.n_frames
        self.kinds = set(labels.arrays)
        self.timeline: Timeline | None = None
        """None unless a metric judges the summary."""
        self.shots_are_ours = shots_are_ours or labels.shot_starts is None
        self.shots_fit = True

        metrics = [metric for metric in protocol.metrics if metric.needs in self.kinds]
        if any(metric.judges == "summary" for metric in metrics):
            if labels.shot_starts is None:
                labels = dataclasses.replace(labels, shot_starts=np.append(0, labels.picks[kts(video.features)]))
            self.timeline = labels.timeline
            self.shots_fit = self.timeline.fitting_share() > (FITTING_KTS if self.shots_are_ours else FITTING_STORED)
        usable = [metric for metric in metrics if metric.judges == "scores" or self.shots_fit]
        with blame_code(self._owner, f"preparing {video.key}"):
            prepared = [(metric, metric.prepare(labels)) for metric in usable]
        self._measures = [(metric, measure) for metric, measure in prepared if measure is not None]

    def figures(self, scores: np.ndarray) -> Metrics:
        return self._mean_over(scores[None], self._measures)

    def chance(self) -> Metrics:
        """What uniform random scores get."""
        n_draws = max(1, min(CHANCE_DRAWS, CHANCE_FRAMES // self._n_frames))
        draws = np.random.default_rng(self._n_frames).random((n_draws, self._video.n_rows))
        figures = self._mean_over(draws, [pair for pair in self._measures if pair[0].chance is None])
        for metric, _ in self._measures:
            if metric.chance is not None:
                figures |= dict.fromkeys(metric.titles, metric.chance)
        return figures

    def _mean_over(self, draws: np.ndarray, measures: list[tuple[Metric, Measure]]) -> Metrics:
        """`draws` is (draws, rows) scores."""
        judged = {"scores": draws}
        if any(metric.judges == "summary" for metric, _ in measures):
            assert self.timeline is not None
            judged["summary"] = select_shots(draws, self.timeline)
        with blame_code(self._owner, f"judging {self._video.key}"):
            entries = [
                _checked(metric, measure(values.copy()))
                for metric, measure in measures
                for values in judged[metric.judges]
            ]
        return mean_metrics(entries)


def mean_metrics(entries: Iterable[Metrics]) -> Metrics:
    """Each metric's mean over the entries that have it."""
    columns: dict[str, list[float]] = {}
    for entry in entries:
        for name, value in entry.items():
            columns.setdefault(name, []).append(value)
    return {name: float(np.mean(values)) for name, values in columns.items()}


def _checked(metric: Metric, figures: Metrics) -> Metrics:
    named = isinstance(figures, Mapping) and set(figures) <= set(metric.titles)
    if named and all(isinstance(value, numbers.Real | np.bool_) and math.isfinite(value) for value in figures.values()):
        return figures
    raise TrimmerError(
        f"it returned {figures!r:.60}; return a dict with a finite number for {', '.join(metric.titles)}."
    )
