"""Kendall's τ-b, Spearman's ρ, average precision and F1, from counts. An undefined correlation is 0.

Human labels take few values, so a table of counts gives the correlations with all annotators at
once, in linear time.
"""

import numpy as np

MAX_TABLE_LEVELS = 64  # labels with more distinct values go to SciPy


def table_correlations(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """τ-b and ρ of (..., a, b) counts, whose last two axes list each variable's values in rising order."""
    table = table.astype(np.float64)
    rows, columns = table.sum(-1), table.sum(-2)
    n = rows.sum(-1)
    levels = np.arange(table.shape[-1])
    earlier = np.cumsum(table, axis=-2) - table
    net_concordant = np.einsum("...ab,...ab->...", earlier @ np.sign(levels - levels[:, None]), table)
    untied = [(n**2 - (counts**2).sum(-1)) / 2 for counts in (rows, columns)]
    x, y = (np.cumsum(counts, axis=-1) - (counts + n[..., None]) / 2 for counts in (rows, columns))
    covariance = ((table @ y[..., None])[..., 0] * x).sum(-1)
    variances = (rows * x**2).sum(-1) * (columns * y**2).sum(-1)
    return _ratio(net_concordant, np.sqrt(untied[0] * untied[1])), _ratio(covariance, np.sqrt(variances))


def as_levels(values: np.ndarray) -> np.ndarray:
    """Each value's place among the distinct values: 0, 1, 2, ..."""
    distinct = np.unique(values)
    return np.searchsorted(distinct, values).astype(np.min_scalar_type(len(distinct)))


def rank_correlations(scores: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """τ-b and ρ of (n,) scores with each row of (annotators, n) `as_levels` labels."""
    groups = as_levels(scores).astype(np.int64)
    shape = (len(levels), int(groups.max()) + 1, int(levels.max()) + 1)
    if shape[2] > MAX_TABLE_LEVELS:
        from scipy import stats

        pairs = [
            (stats.kendalltau(scores, row)[0], stats.spearmanr(scores, row)[0])
            if shape[1] > 1 and np.ptp(row)
            else (0.0, 0.0)
            for row in levels
        ]
        tau, rho = np.array(pairs).T
        return tau, rho
    cells = (np.arange(shape[0])[:, None] * shape[1] + groups) * shape[2] + levels
    return table_correlations(np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape))


def pairwise_correlations(labels: np.ndarray) -> tuple[float, float]:
    """Mean τ-b and ρ over the pairs of rows of (annotators, n) labels: the Human row."""
    levels = as_levels(labels)
    pairs = [rank_correlations(levels[index], levels[index + 1 :]) for index in range(len(levels) - 1)]
    tau, rho = np.concatenate(pairs, axis=1).mean(1)
    return float(tau), float(rho)


def average_precision(scores: np.ndarray, relevant: np.ndarray) -> float:
    """The area under precision against recall, by the trapezoid rule from precision 1. It is 0 if no row is relevant.

    Rows with equal scores count as the mean over all their orders, so a constant score gets what chance gets.
    """
    if not relevant.any():
        return 0.0
    _, tie, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    hits = np.bincount(tie, relevant)
    rank, tie_at = np.arange(len(scores)), np.repeat(np.arange(len(sizes)), sizes)
    place_in_tie = rank - (np.cumsum(sizes) - sizes)[tie_at]
    # The expected hits before each rank, given that it holds a hit.
    before = (np.cumsum(hits) - hits)[tie_at] + place_in_tie * ((hits - 1) / np.maximum(sizes - 1, 1))[tie_at]
    precision_before = np.where(rank > 0, before / np.maximum(rank, 1), 1.0)
    precision_after = (before + 1) / (rank + 1)
    return float((hits / sizes)[tie_at] @ (precision_before + precision_after) / 2 / hits.sum())


def f1_score(overlap: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """F1 from the frames that two summaries share and the frames of each."""
    return _ratio(2 * overlap, ours + theirs)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), 0.0)
