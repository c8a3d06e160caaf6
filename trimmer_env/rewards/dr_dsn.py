"""DR-DSN's reward (Zhou et al., 2018), on unit rows."""

import functools

import numpy as np

from trimmer_env.data.rows import row_blocks, unit_rows
from trimmer_env.data.video import Video
from trimmer_env.rewards.reward import PreparedReward, Terms

WINDOW_ROWS = 20  # selected rows that are further apart count as wholly unlike


class DrDsnReward:
    """The mean of diversity and representativeness."""

    def prepare(self, video: Video) -> PreparedReward:
        return functools.partial(_terms, video)


def _terms(video: Video, selected: np.ndarray) -> Terms:
    rows, picks = unit_rows(video.features), np.flatnonzero(selected)
    terms = {"diversity": diversity(rows, picks), "representativeness": representativeness(rows, picks)}
    return {"reward": sum(terms.values()) / 2, **terms}


def diversity(rows: np.ndarray, picks: np.ndarray) -> float:
    """The mean cosine distance between two selected rows."""
    if len(picks) < 2:
        return 0.0
    chosen, similarity = rows[picks], 0.0
    for offset in range(1, min(WINDOW_ROWS + 1, len(picks))):
        is_near = picks[offset:] - picks[:-offset] <= WINDOW_ROWS
        if not is_near.any():
            break
        cosines = np.einsum("nd,nd->n", chosen[offset:], chosen[:-offset])
        similarity += float(cosines[is_near].sum())
    n_pairs = len(picks) * (len(picks) - 1) / 2
    return 1 - similarity / n_pairs


def representativeness(rows: np.ndarray, picks: np.ndarray) -> float:
    """exp(−the mean squared distance from each row to its nearest selected one)."""
    if not len(picks):
        return 0.0
    chosen, squares = rows[picks], np.einsum("nd,nd->n", rows, rows)
    distance = 0.0
    for block in row_blocks(len(rows), len(picks)):
        nearest = (squares[picks] - 2 * (rows[block] @ chosen.T)).min(1) + squares[block]
        distance += float(nearest.sum())
    return float(np.exp(-distance / len(rows)))
