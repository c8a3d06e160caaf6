"""Choosing shots under a budget (Section 3.8)."""

from dataclasses import dataclass

import numpy as np

from trimmer_env.support.errors import require
from trimmer_env.support.limits import MAX_KNAPSACK_CELLS

SUMMARY_RATIO = 0.15


@dataclass(frozen=True)
class Timeline:
    """Where a video's rows and shots lie, in frames."""

    n_frames: int
    picks: np.ndarray
    """(rows,) the frame of each feature row, rising."""
    shot_starts: np.ndarray
    """(shots,) the first frame of each shot, rising from 0."""

    @property
    def shot_frames(self) -> np.ndarray:
        return np.diff(self.shot_starts, append=self.n_frames)

    @property
    def change_points(self) -> np.ndarray:
        """(shots, 2) first and last frames, as the field stores them."""
        return np.stack([self.shot_starts, self.shot_starts + self.shot_frames - 1], axis=1)

    def fitting_share(self) -> float:
        """The share of the frames that lie in shots short enough for a summary."""
        lengths = self.shot_frames
        return float(lengths[lengths <= int(SUMMARY_RATIO * self.n_frames)].sum() / self.n_frames)

    def shot_means(self, scores: np.ndarray) -> np.ndarray:
        """(..., rows) -> (..., shots). A score holds from its pick to the next."""
        pieces = np.union1d(self.picks, self.shot_starts)
        row_of_piece = np.maximum(np.searchsorted(self.picks, pieces, side="right") - 1, 0)
        mass = scores[..., row_of_piece] * np.diff(pieces, append=self.n_frames)
        return np.add.reduceat(mass, np.searchsorted(pieces, self.shot_starts), axis=-1) / self.shot_frames


def unit_interval(scores: np.ndarray) -> np.ndarray:
    """Scores in [0, 1] as they are; others min-max scaled. The knapsack depends on the scale."""
    low, high = scores.min(), scores.max()
    if low >= 0 and high <= 1:
        return scores
    return (scores - low) / (high - low) if high > low else np.full(scores.shape, 0.5)


def knapsack(values: np.ndarray, weights: np.ndarray, capacity: int) -> np.ndarray:
    """Exact 0/1 knapsack: a bool for each item. `values` is (items,), or (problems, items).

    Of equally good choices it takes the earlier items, as the field's evaluators do.
    """
    batch = np.atleast_2d(np.asarray(values, dtype=np.float64))
    sizes = np.asarray(weights)
    whole = sizes.shape == batch.shape[1:] and (sizes >= 0).all() and (sizes % 1 == 0).all() and capacity >= 0
    require(whole, "knapsack needs a whole weight of 0 or more for each value, and a capacity of 0 or more.")
    require(np.isfinite(batch).all(), "knapsack got NaN or infinite values; remove them.")
    capacity = int(min(capacity, sizes.sum()))
    require(
        batch.size * capacity <= MAX_KNAPSACK_CELLS,
        f"{batch.size:,} shots x {capacity:,} frames is past the knapsack's limit; split the video.",
    )
    best = np.zeros((len(batch), capacity + 1))
    improved = []  # one bit for each item and capacity keeps hours of video small
    for item, size in enumerate(sizes.astype(int).tolist()):
        if size <= capacity:
            with_item, without = best[:, : capacity + 1 - size] + batch[:, item, None], best[:, size:]
            improved.append((item, size, np.packbits(with_item > without, axis=1, bitorder="little")))
            np.maximum(without, with_item, out=without)
    chosen = np.zeros(batch.shape, dtype=bool)
    for problem in range(len(batch)):
        room = capacity
        for item, size, bits in reversed(improved):
            rest = room - size
            if rest >= 0 and bits.item(problem, rest >> 3) >> (rest & 7) & 1:
                chosen[problem, item], room = True, rest
    return chosen.reshape(np.shape(values))


def select_shots(scores: np.ndarray, timeline: Timeline) -> np.ndarray:
    """The benchmark's summary, a bool for each shot: value is the mean score, weight the frames."""
    values = timeline.shot_means(unit_interval(scores))
    return knapsack(values, timeline.shot_frames, int(SUMMARY_RATIO * timeline.n_frames))
