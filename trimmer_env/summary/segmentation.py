"""Kernel temporal segmentation (Potapov et al., 2014): exact, and near-linear on real footage.

The penalty is concave in the number m of change points. So if m is the optimum, it is also the
optimum under the *linear* penalty with the slope at m, which PELT solves with pruning. Each slope
that is solved bounds the scatter of every other m from below, and a few rounds rule out the rest.
"""

import numpy as np

from trimmer_env.data.rows import unit_rows
from trimmer_env.support.errors import require
from trimmer_env.support.limits import MAX_ROWS

BLOCK_ROWS = 64  # Gram rows computed at a time
SLOPES_A_ROUND = 12  # slopes that share one pass over the Gram matrix


def kts(features: np.ndarray, vmax: float = 1.0) -> np.ndarray:
    """Index of the first row of every shot but the first.

    Minimises `scatter/n + vmax * m/(2n) * (ln(n/m) + 1)` on L2-normalised rows.
    """
    shape = np.shape(features)
    require(len(shape) == 2 and 0 not in shape, f"kts needs features of shape (rows, width), not {shape}.")
    require(shape[0] <= MAX_ROWS, f"{shape[0]:,} rows are past the limit of {MAX_ROWS:,}; split the video.")
    require(np.isfinite(features).all(), "kts got NaN or infinite features; remove those rows.")
    require(vmax > 0, f"vmax is {vmax}; it must be positive.")
    rows = unit_rows(features)
    rows -= rows.mean(0, dtype=np.float64)  # same scatter, less cancellation
    n, total = len(rows), float(np.einsum("nd,nd->n", rows, rows).sum(dtype=np.float64))

    counts = np.arange(1, n)
    slopes = vmax / 2 * np.log(n / counts)
    penalties = counts * (slopes + vmax / 2)
    floor = np.zeros(n - 1)  # lower bound on the scatter at each count; inf once it is settled
    best, best_cost = np.zeros(0, dtype=np.int64), total
    while True:
        unsettled = np.flatnonzero(floor + penalties < best_cost - 1e-9)
        if not len(unsettled):
            return best
        spaced = np.geomspace(unsettled[0] + 1, unsettled[-1] + 1, SLOPES_A_ROUND) - 1
        tried = np.unique(unsettled[np.searchsorted(unsettled, spaced.round())])
        for slope, (points, explained) in zip(slopes[tried], _pelt(rows, slopes[tried]), strict=True):
            m, scatter = len(points), total - explained
            floor = np.maximum(floor, scatter - slope * (counts - m))
            if m and scatter + penalties[m - 1] < best_cost:
                best, best_cost = points, scatter + penalties[m - 1]
        floor[tried] = np.inf


def _pelt(rows: np.ndarray, slopes: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """For each price of a change point: the best change points, and the scatter that they explain."""
    n, each = len(rows), np.arange(len(slopes))
    cost = np.zeros((len(slopes), n + 1))  # of the first t rows, with one price for each shot
    start_of_last = np.zeros((len(slopes), n + 1), dtype=np.int64)
    squared_sum = np.zeros(n)  # |sum of the rows from s to the current one|^2
    oldest = 0  # no optimal shot can start before this row any more
    for first in range(0, n, BLOCK_ROWS):
        end = min(first + BLOCK_ROWS, n)
        gram = np.tril(rows[first:end] @ rows[oldest:end].T, first - oldest)
        sums = np.cumsum(gram[:, ::-1], axis=1, dtype=np.float64)[:, ::-1]
        lengths = np.arange(first, end)[:, None] + 1 - np.arange(oldest, end)
        growth = 2 * sums - gram.diagonal(first - oldest)[:, None]
        growth[lengths < 1] = 0
        growth[0] += squared_sum[oldest:end]
        explained = np.cumsum(growth, axis=0, out=growth)
        squared_sum[oldest:end] = explained[-1]
        explained /= np.maximum(lengths, 1)
        for t in range(first + 1, end + 1):
            options = cost[:, oldest:t] - explained[t - 1 - first, : t - oldest]
            chosen = options.argmin(1)
            cost[:, t], start_of_last[:, t] = options[each, chosen] + slopes, chosen + oldest
        oldest += int((options <= cost[:, end, None]).any(0).argmax())
    found = []
    for index, starts in enumerate(start_of_last.tolist()):
        points, t = [], starts[n]
        while t:
            points.append(t)
            t = starts[t]
        gain = slopes[index] * (len(points) + 1) - cost[index, n]
        found.append((np.array(points[::-1], dtype=np.int64), float(gain)))
    return found
