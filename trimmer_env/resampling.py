"""A video of any length and width as a small array of fixed size, and scores of that size back onto its rows."""

import functools

import numpy as np

from trimmer_env.data.rows import novelty, standard_ranks
from trimmer_env.data.video import Video

SLOTS, DIMS = 32, 4
LIMIT = 5.0  # standard deviations; values are clipped to it
N_CUES = 2


def small_observation(video: Video, slots: int = SLOTS, dims: int = DIMS) -> np.ndarray:
    """(slots × dims,) float32: `dims` numbers for each of `slots` equal stretches of the video's time.

    The first two are the rows' mean activation and their novelty; the others are fixed random projections. Each
    is summed over the streams and standardised within the video. Nothing is fitted, so every env and dataset agree.
    """
    columns = np.zeros((video.n_rows, max(dims, N_CUES)))
    for stream in video.streams.values():
        columns[:, 0] += standard_ranks(stream.mean(1))
        columns[:, 1] += novelty(stream)
        columns[:, N_CUES:] += _standardised(stream @ _projection(stream.shape[1], columns.shape[1] - N_CUES))

    durations = video.durations
    edges = np.append(0, np.cumsum(durations))
    integrals = np.vstack([np.zeros(dims), np.cumsum(columns[:, :dims] * durations[:, None], axis=0)])
    slot_edges = np.linspace(0, edges[-1], slots + 1)
    at_edges = [np.interp(slot_edges, edges, integral) for integral in integrals.T]
    sums = np.diff(np.stack(at_edges, axis=1), axis=0)
    return _standardised(sums * slots / edges[-1]).clip(-LIMIT, LIMIT).astype(np.float32).ravel()


def row_scores(slot_scores: np.ndarray, video: Video) -> np.ndarray:
    """(slots,) -> (n,): the scores, interpolated from the middle of each slot to the middle of each row."""
    slots = len(slot_scores)
    return np.interp(_middles(video), (np.arange(slots) + 0.5) / slots, np.asarray(slot_scores, dtype=np.float64))


def row_slots(slots: int, video: Video) -> np.ndarray:
    """(n,) the slot in which the middle of each row lies."""
    return (_middles(video) * slots).astype(int)


def _middles(video: Video) -> np.ndarray:
    durations = video.durations
    return (np.cumsum(durations) - durations / 2) / durations.sum()


@functools.lru_cache(maxsize=16)
def _projection(width: int, dims: int) -> np.ndarray:
    """From RandomState, whose numbers NumPy keeps the same in every release: saved agents depend on them."""
    return np.random.RandomState(0).standard_normal((dims, width)).astype(np.float32).T


def _standardised(columns: np.ndarray) -> np.ndarray:
    """A column that varies by no more than rounding does gives zeros."""
    columns = columns.astype(np.float64)
    spread = columns.std(0)
    varies = spread > 1e-5 * np.abs(columns).max(0)
    return np.where(varies, columns - columns.mean(0), 0) / np.where(varies, spread, 1)
