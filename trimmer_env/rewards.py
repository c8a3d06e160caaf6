"""Rewards of a selection. `selected` is always a bool for each row of the video."""

from typing import Literal

import numpy as np

from trimmer_env.data.rows import row_blocks, unit_rows

Delta = Literal["video", "selected"]

ENTROPY_FLOOR = 1e-6  # Eq. 1 divides by the entropy, which is 0 where one dimension dominates
DR_DSN_WINDOW = 20


def entropy(features: np.ndarray, temperature: float = 1.0) -> np.ndarray:
    """Eq. 2: (n,) entropy of each row's softmax."""
    found = np.empty(len(features))
    for block in row_blocks(len(features), features.shape[1], values=2**15):  # stays in the cache
        logits = np.divide(features[block], temperature, dtype=np.float64)
        logits -= logits.max(1, keepdims=True)
        weights = np.exp(logits)
        total = weights.sum(1)
        found[block] = np.log(total) - np.einsum("nd,nd->n", weights, logits) / total
    return found


def relative_change(entropies: np.ndarray) -> np.ndarray:
    """Eq. 1: Δ of each entry against the one before it; 0 for the first."""
    return np.abs(np.diff(entropies, prepend=entropies[:1])) / np.maximum(entropies, ENTROPY_FLOOR)


class EntropyRewards:
    """The paper's two terms for one video. Whatever does not depend on the selection is computed once."""

    def __init__(self, entropies: np.ndarray) -> None:
        self.entropies, self.changes = entropies, relative_change(entropies)
        self._order = np.argsort(entropies)
        self._sorted = entropies[self._order]

    def ptrim(self, selected: np.ndarray, delta: Delta = "video") -> float:
        """Eq. 7. `delta` says whether a row is compared with the video's previous row or the selection's."""
        count = np.count_nonzero(selected)
        if count < 2:
            return 0.0
        total = self.changes @ selected if delta == "video" else relative_change(self.entropies[selected]).sum()
        return float(total / (count - 1))

    def rep(self, selected: np.ndarray) -> float:
        """Eq. 8, in O(N): in order of entropy, the nearest selected row is the last or the next one."""
        chosen = selected[self._order]
        fences = np.concatenate([[-np.inf], self._sorted.compress(chosen), [np.inf]])
        last = np.cumsum(chosen)
        nearest = np.minimum(self._sorted - fences[last], fences[1:][last] - self._sorted)
        return float(np.exp(-nearest.mean()))


def total_reward(ptrim: float, rep: float, lam: float) -> float:
    """Eq. 6."""
    return ptrim + lam * rep


def dr_dsn(features: np.ndarray, selected: np.ndarray) -> float:
    """DR-DSN's reward (Zhou et al., 2018): the mean of diversity and representativeness, on unit rows."""
    picks = np.flatnonzero(selected)
    if not len(picks):
        return 0.0
    rows = unit_rows(features)
    chosen, lengths = rows[picks], np.einsum("nd,nd->n", rows, rows)
    near_similarity, distance = 0.0, 0.0
    for block in row_blocks(len(rows), len(picks)):
        cosines = rows[block] @ chosen.T
        distance += float(((lengths[picks] - 2 * cosines).min(1) + lengths[block]).sum())
        apart = np.abs(np.arange(len(rows))[block][selected[block], None] - picks)
        near_similarity += float(cosines[selected[block]][(apart > 0) & (apart <= DR_DSN_WINDOW)].sum())
    diversity = 1 - near_similarity / (len(picks) * (len(picks) - 1)) if len(picks) > 1 else 0.0
    return (diversity + float(np.exp(-distance / len(rows)))) / 2


def novelty_reward(row_novelty: np.ndarray, selected: np.ndarray) -> float:
    """The selected rows' `novelty`, summed and divided by N: unusual rows earn, and usual ones cost."""
    return float(row_novelty @ selected) / len(selected)
