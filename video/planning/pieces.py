"""Which stretches of a video to keep. The benchmark's rule prefers scraps; this one is for watching."""

import itertools
from dataclasses import dataclass

import numpy as np

from trimmer_env.data.rows import unit_rows
from trimmer_env.summary import Timeline, knapsack, kts

LONGEST_PIECE_S = 6.0
SCRAP = 0.05  # factor for a piece too short to be a clip
SHOT_PENALTY = 0.5  # KTS's vmax: at one row a second, 1 merges a trailer's short shots
DUPLICATE = 0.8, 0.97  # cosines between which a piece goes from new to a repeat


@dataclass(frozen=True)
class Clip:
    """Frames from `start` up to, and without, `end`."""

    start: int
    end: int


def plan(
    features: np.ndarray,
    worth: np.ndarray,
    wanted: np.ndarray,
    picks: np.ndarray,
    times: np.ndarray,
    budget_s: float,
    min_clip_s: float,
) -> list[Clip]:
    """Clips that hold the budget, or one piece more, so that `cuts.fit` has something to trim.

    Each row has features, `worth` (its score times its appeal), `wanted` (whether it may be used)
    and its frame in `picks`. `times` has each frame's start, then the video's end.
    """
    edges = np.concatenate([[0], (picks[:-1] + picks[1:] + 1) // 2, [len(times) - 1]])  # the frames of each row
    longest_s = max(min_clip_s, min(LONGEST_PIECE_S, budget_s / 3))
    bounds = _pieces(features, wanted, times[edges], min_clip_s, longest_s)
    lengths = np.diff(times[edges[bounds]])
    values = Timeline(len(times) - 1, edges[:-1], edges[bounds[:-1]]).shot_means(worth)
    values[lengths < 0.75 * min_clip_s] *= SCRAP
    values[~wanted[bounds[:-1]]] = 0
    directions = unit_rows(np.add.reduceat(unit_rows(features), bounds[:-1]))
    values = _discount_repeats(values, directions, lengths, 2 * budget_s)

    ranked, unit_s = np.argsort(-values, kind="stable"), max(0.1, budget_s / 20_000)
    marginal = np.interp(budget_s, np.cumsum(lengths[ranked]), values[ranked])
    offers = np.where(values >= 0.9 * marginal, values * lengths, 0)  # no poor piece, just because it fits a gap
    chosen = knapsack(offers, np.ceil(lengths / unit_s - 1e-6), int(budget_s / unit_s))
    for piece in ranked:
        if lengths[chosen].sum() >= budget_s or not values[piece]:
            break
        chosen[piece] = True
    runs = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
    return [Clip(int(first), int(last)) for first, last in edges[bounds[runs]]]


def _pieces(
    features: np.ndarray, wanted: np.ndarray, edges_s: np.ndarray, min_s: float, longest_s: float
) -> np.ndarray:
    """Row bounds of the candidates: shots, with short ones joined and long ones split."""
    n = len(features)
    shots = kts(features, SHOT_PENALTY)
    runs = [0, *(np.flatnonzero(np.diff(wanted)) + 1).tolist(), n]
    bounds = [0]
    for first, last in itertools.pairwise(runs):
        for row in [*shots[(shots > first) & (shots < last)].tolist(), last]:
            start = bounds[-1]
            length_s = edges_s[row] - edges_s[start]
            if row == last or min(length_s, edges_s[last] - edges_s[row]) >= min_s - 0.05:
                parts = max(1, min(int(np.ceil(length_s / longest_s)), int(length_s / min_s + 0.03), row - start))
                bounds += [start + (row - start) * part // parts for part in range(1, parts + 1)]
    return np.array(bounds)


def _discount_repeats(values: np.ndarray, directions: np.ndarray, lengths: np.ndarray, cover_s: float) -> np.ndarray:
    """Best first, each piece lowers the value of those like it. Pieces past `cover_s` cannot matter."""
    original, values = values, values.copy()
    left, repeated = np.ones(len(values), bool), np.zeros(len(values))
    while left.any() and lengths[~left].sum() < cover_s:
        best = int(np.where(left, values, -1).argmax())
        left[best] = False
        repeat = np.interp(directions @ directions[best], DUPLICATE, (0, 1))
        np.maximum(repeated, repeat, out=repeated)
        values[left] = (original * (1 - 0.75 * repeated))[left]
    return values
