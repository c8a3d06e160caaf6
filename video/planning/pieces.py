"""Which stretches of a video to keep, to the row. The benchmark's rule prefers scraps; this one is for watching."""

import itertools
from dataclasses import dataclass

import numpy as np

from trimmer_env.data.rows import true_runs, unit_rows
from trimmer_env.summary import Timeline, knapsack
from trimmer_video.media.clock import Clip

LONGEST_PIECE_S = 6.0
FEWEST_PIECES = 3  # that a budget holds, where the shortest clip allows
SCRAP_LENGTH, SCRAP_VALUE = 0.75, 0.05  # below this share of the shortest clip, a piece keeps that share of its value
DUPLICATE = 0.8, 0.97  # cosines between which a piece goes from new to a repeat
REPEAT_LOSS = 0.75  # of a repeat's value
POOR = 0.9  # of the value of the last piece that fits when the best are taken first
FINEST_UNIT_S, MOST_UNITS = 0.1, 20_000  # the knapsack counts time in whole units
SLACK_S, SLACK_PARTS = 0.05, 0.03  # rows are not exactly a second apart


@dataclass(frozen=True)
class Rows:
    features: np.ndarray
    picks: np.ndarray
    """The frame of each row."""
    shots: np.ndarray
    """The first row of every shot but the first."""
    worth: np.ndarray
    """Each row's score times its appeal."""
    wanted: np.ndarray
    """Whether each row may be used."""


def choose_pieces(rows: Rows, times: np.ndarray, budget_s: float, min_clip_s: float) -> list[Clip]:
    """Clips that hold the budget, or one piece more, so that `fit` has something to trim.

    `times` has each frame's start, then the video's end.
    """
    n_frames = len(times) - 1
    row_edges = np.concatenate([[0], (rows.picks[:-1] + rows.picks[1:] + 1) // 2, [n_frames]])  # in frames
    longest_s = max(min_clip_s, min(LONGEST_PIECE_S, budget_s / FEWEST_PIECES))
    bounds = _piece_bounds(rows, times[row_edges], min_clip_s, longest_s)  # in rows
    edges = row_edges[bounds]
    lengths_s = np.diff(times[edges])

    values = Timeline(n_frames, row_edges[:-1], edges[:-1]).shot_means(rows.worth)
    values[lengths_s < SCRAP_LENGTH * min_clip_s] *= SCRAP_VALUE
    values[~rows.wanted[bounds[:-1]]] = 0
    directions = unit_rows(np.add.reduceat(unit_rows(rows.features), bounds[:-1]))
    values = _discount_repeats(values, directions, lengths_s, cover_s=2 * budget_s)

    chosen = _fill(values, lengths_s, budget_s)
    return [Clip(int(first), int(last)) for first, last in edges[true_runs(chosen)]]


def _piece_bounds(rows: Rows, edges_s: np.ndarray, min_s: float, longest_s: float) -> np.ndarray:
    """The candidates are shots, with short ones joined and long ones split. None mixes wanted rows with others."""
    stretches = [0, *(np.flatnonzero(np.diff(rows.wanted)) + 1).tolist(), len(rows.wanted)]
    bounds = [0]
    for first, last in itertools.pairwise(stretches):
        shots_inside = rows.shots[(rows.shots > first) & (rows.shots < last)].tolist()
        for end in [*shots_inside, last]:
            start = bounds[-1]
            length_s, rest_s = edges_s[end] - edges_s[start], edges_s[last] - edges_s[end]
            if end != last and min(length_s, rest_s) < min_s - SLACK_S:
                continue
            parts_needed = int(np.ceil(length_s / longest_s))
            parts_possible = min(int(length_s / min_s + SLACK_PARTS), end - start)
            parts = max(1, min(parts_needed, parts_possible))
            bounds += [start + (end - start) * part // parts for part in range(1, parts + 1)]
    return np.array(bounds)


def _discount_repeats(values: np.ndarray, directions: np.ndarray, lengths_s: np.ndarray, cover_s: float) -> np.ndarray:
    """Best first, each piece lowers the value of those like it. Pieces past `cover_s` cannot matter."""
    discounted = values.copy()
    left, repeated = np.ones(len(values), bool), np.zeros(len(values))
    while left.any() and lengths_s[~left].sum() < cover_s:
        best = int(np.where(left, discounted, -1).argmax())
        left[best] = False
        repeated = np.maximum(repeated, np.interp(directions @ directions[best], DUPLICATE, (0, 1)))
        discounted[left] = (values * (1 - REPEAT_LOSS * repeated))[left]
    return discounted


def _fill(values: np.ndarray, lengths_s: np.ndarray, budget_s: float) -> np.ndarray:
    """A bool for each piece: the knapsack's choice, then the best of the rest until the budget is reached."""
    ranked = np.argsort(-values, kind="stable")
    marginal = np.interp(budget_s, np.cumsum(lengths_s[ranked]), values[ranked])
    offers = np.where(values >= POOR * marginal, values * lengths_s, 0)  # no poor piece, just because it fits a gap
    unit_s = max(FINEST_UNIT_S, budget_s / MOST_UNITS)
    chosen = knapsack(offers, np.ceil(lengths_s / unit_s - 1e-6), int(budget_s / unit_s))
    for piece in ranked:
        if lengths_s[chosen].sum() >= budget_s or not values[piece]:
            break
        chosen[piece] = True
    return chosen
