"""What a protocol is: a benchmark's rules for judging scores."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from trimmer_env.data.labels import Labels
from trimmer_env.support.errors import require

Metrics = dict[str, float]
"""Figures by name, such as `tau`."""

Measure = Callable[[np.ndarray], Metrics]
"""One video's scores, or its summary -> figures."""

# Figures are written beside these keys of results.json.
RESERVED_NAMES = frozenset(
    {"chance", "config", "data_checksum", "dataset", "device", "episodes", "feature_scale", "fold", "folds", "held_out"}
    | {"human", "notes", "precision", "protocol", "reward", "shots", "stage2_seconds", "test", "versions", "videos"}
    | {"compared", "headings", "intervals", "video_frames", "video_groups"}
)


@dataclass(frozen=True)
class Metric:
    """Figures that are computed together, from one kind of label."""

    titles: Mapping[str, str]
    """Each figure's name in JSON -> its heading in tables."""
    needs: str
    """The key of its labels in a video's group."""
    prepare: Callable[[Labels], Measure | None]
    """Called once for each video that has those labels. None leaves the video out."""
    judges: Literal["scores", "summary"] = "scores"
    """The measure gets (rows,) scores, or the summary that they give: a bool for each shot of `labels.timeline`."""
    chance: float | None = None
    """What random scores get, where that is known. Otherwise it is drawn."""
    cure: str = ""
    """How to come by the labels, for the note on videos that lack them."""
    within: str | None = None
    """The key of a text in each video's group. Figures are averaged within each of its values, and then over those."""

    def __post_init__(self) -> None:
        require(isinstance(self.titles, Mapping) and self.titles, 'A metric\'s titles must look like {"tau": "τ"}.')
        require(self.judges in ("scores", "summary"), f"A metric judges scores or summary, not {self.judges!r}.")
        taken = ", ".join(sorted(RESERVED_NAMES & set(self.titles)))
        require(not taken, f"A metric cannot be named {taken}, which results use otherwise; rename it.")


@dataclass(frozen=True)
class Protocol:
    name: str
    metrics: Sequence[Metric]
    compared: Sequence[str] = ()
    """The figures on which benchmarks compare methods. Default: the first."""
    annotators: str | None = None
    """The key of the (annotators, frames) labels on which people are compared with each other: the Human row."""
    votes: str | None = None
    """Where there are no `annotators`: the key of the labels that say, for each row, how much people liked it."""
    mask_ratio: float | None = None
    nu: float | None = None
    """The paper's m and ν for this benchmark, if it gives any."""
    frame_counts: frozenset[int] = field(default=frozenset(), repr=False)
    """The lengths of the benchmark's videos. They identify a copy of it, whatever the file is called."""

    def __post_init__(self) -> None:
        listed = isinstance(self.metrics, Sequence) and all(isinstance(metric, Metric) for metric in self.metrics)
        require(listed and self.metrics, f"The protocol {self.name!r} needs a list of one or more Metric records.")
        usable = 0 <= (self.mask_ratio or 0) <= 1 and 0 <= (self.nu or 0) < math.inf
        require(usable, f"The protocol {self.name!r} needs a mask_ratio from 0 to 1, and a nu of 0 or more.")
        names = [name for metric in self.metrics for name in metric.titles]
        require(len(names) == len(set(names)), f"The protocol {self.name!r} has two figures of one name; rename one.")
        require(set(self.compared) <= set(names), f"The protocol {self.name!r} can compare only {', '.join(names)}.")

    @property
    def titles(self) -> dict[str, str]:
        return {name: title for metric in self.metrics for name, title in metric.titles.items()}

    @property
    def headline(self) -> tuple[str, ...]:
        return tuple(self.compared or list(self.titles)[:1])

    @property
    def labels(self) -> tuple[str, ...]:
        """The keys of all the labels that it reads."""
        keys = [*(metric.needs for metric in self.metrics), self.annotators, self.votes]
        return tuple(dict.fromkeys(key for key in keys if key))

    def importance(self, labels: Labels) -> np.ndarray | None:
        """(rows,) how much people liked each row, if the video's labels say."""
        if self.annotators in labels.arrays:
            return labels[str(self.annotators)][:, labels.picks].mean(0)
        return labels.for_each_row(str(self.votes)) if self.votes in labels.arrays else None
