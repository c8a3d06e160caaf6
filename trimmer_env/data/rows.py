"""How the feature rows of one video relate to each other."""

from collections.abc import Iterator, Sequence

import numpy as np

MAX_REFERENCES = 1024  # a longer video is compared with this many evenly spaced rows, so that time stays linear
SIMILARITY_REACH = 0.25  # as a share of the mean cosine distance within the video
SMOOTHING_ROWS = 2.0  # standard deviation of the Gaussian in time
MAX_DIRECT_RADIUS = 256  # rows; a wider filter goes through the FFT, so that time stays near linear


def row_blocks(n_rows: int, width: int, values: int = 2**22) -> Iterator[slice]:
    """Slices of rows that hold about `values` values each, so that long videos need no n x n array."""
    step = max(1, values // width)
    return (slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step))


def unit_rows(features: np.ndarray) -> np.ndarray:
    """(n, d) float32 rows of length 1. A zero row stays zero."""
    rows = np.asarray(features, dtype=np.float32)
    norms = np.sqrt(np.einsum("nd,nd->n", rows, rows))
    return rows / np.maximum(norms, np.float32(1e-30))[:, None]


def mean_cosine_distance(rows: np.ndarray) -> float:
    """Over all pairs of these `unit_rows`. It stays above 0 on a still video, so that it can divide."""
    centre = rows.mean(0, dtype=np.float64)
    return max(1 - float(centre @ centre), 1e-4)


def motion(features: np.ndarray) -> np.ndarray:
    """(n,) cosine distance of each row to the one before it; 0 for the first."""
    rows = unit_rows(features)
    return np.concatenate([[0], 1 - np.einsum("nd,nd->n", rows[1:], rows[:-1])])


def standard_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks along the last axis with mean 0 and variance 1; ties share a rank, and a constant gives zeros."""
    if values.ndim > 1:
        return np.stack([standard_ranks(row) for row in values])
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - (counts + len(values)) / 2)[level]
    return ranks / max(float(ranks.std()), 1e-12)


def evenly_spaced(n_rows: int, most: int) -> np.ndarray:
    """The indices of all rows, or of `most` of them."""
    count = min(n_rows, most)
    return np.arange(count) * n_rows // count


def true_runs(flags: np.ndarray) -> np.ndarray:
    """(runs, 2) the first index of each run of True, and the one past its last."""
    changes: np.ndarray = np.diff(flags, prepend=False, append=False)
    return np.flatnonzero(changes).reshape(-1, 2)


def smooth_in_time(values: np.ndarray, sigma_rows: float) -> np.ndarray:
    """A Gaussian filter, mirrored at both ends."""
    radius = round(4 * sigma_rows)
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma_rows) ** 2)
    padded, kernel = np.pad(values, radius, mode="symmetric"), kernel / kernel.sum()
    if radius <= MAX_DIRECT_RADIUS:
        return np.convolve(padded, kernel, mode="valid")
    spectrum = np.fft.rfft(padded) * np.fft.rfft(kernel, len(padded))
    return np.fft.irfft(spectrum, len(padded))[2 * radius :]


def novelty(features: np.ndarray) -> np.ndarray:
    """(n,) `standard_ranks` of each row's mean distance to the nearest tenth of its video."""
    rows = np.asarray(features, dtype=np.float32)
    rows = rows - rows.mean(0)
    references = evenly_spaced(len(rows), MAX_REFERENCES)
    others, squares = rows[references], np.einsum("nd,nd->n", rows, rows)
    nearest = min(len(references), 1 + max(1, len(references) // 10))  # the row itself is one of them
    distances = np.empty(len(rows))
    for block in row_blocks(len(rows), len(references)):
        squared = squares[block, None] + squares[references] - 2 * rows[block] @ others.T
        squared[squared < 1e-5 * squares[block, None]] = 0  # rounding must not rank identical rows
        distances[block] = np.sqrt(np.partition(squared, nearest - 1, axis=1)[:, :nearest]).mean(1)
    return standard_ranks(distances)


def scene_means(values: np.ndarray, streams: Sequence[np.ndarray], shares: Sequence[float], reach: float) -> np.ndarray:
    """Average (n,) values over similar rows, with weights exp(−distance / reach).

    The distance is the cosine distance over the video's mean one, summed over the streams with these shares.
    """
    references = evenly_spaced(len(values), MAX_REFERENCES)
    compared = []
    for stream, share in zip(streams, shares, strict=True):
        rows = unit_rows(stream)
        compared.append((rows, rows[references], np.float32(share / (reach * mean_cosine_distance(rows)))))
    means = np.empty(len(values))
    own = np.ones(len(values))
    own[references] = 1e-12  # a row counts once: as a reference, or here
    for block in row_blocks(len(values), len(references)):
        weights = np.exp(sum((rows[block] @ others.T - 1) * scale for rows, others, scale in compared))
        total = weights @ values[references].astype(np.float64) + own[block] * values[block]
        means[block] = total / (weights.sum(1, dtype=np.float64) + own[block])
    return means


def smooth_scores(features: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Average scores over similar rows, then over time: people rate a scene, not a frame."""
    by_scene = scene_means(scores, [features], [1.0], SIMILARITY_REACH)
    return smooth_in_time(by_scene, SMOOTHING_ROWS).clip(scores.min(), scores.max())
