"""The paper's reward (Sections 3.2 and 3.5). `selected` is always a bool for each row of the video."""

import functools
import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from trimmer_env.data.rows import row_blocks
from trimmer_env.data.video import Video
from trimmer_env.rewards.reward import PreparedReward, Terms
from trimmer_env.support.errors import require

Delta = Literal["video", "selected"]

ENTROPY_FLOOR = 1e-6  # Eq. 1 divides by the entropy, which is 0 where one dimension dominates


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


class EntropyTerms:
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


@dataclass(frozen=True)
class PaperReward:
    lam: float = 0.85
    delta: Delta = "video"
    temperature: float = 1.0

    def __post_init__(self) -> None:
        require(0 <= self.lam < math.inf, f"lam is {self.lam}; it must be 0 or more.")
        require(0 < self.temperature < math.inf, f"temperature is {self.temperature}; it must be positive.")
        require(self.delta in ("video", "selected"), f"Unknown delta {self.delta!r}; use video or selected.")

    def total(self, ptrim: float, rep: float) -> float:
        """Eq. 6."""
        return ptrim + self.lam * rep

    def entropy_terms(self, video: Video) -> EntropyTerms:
        return EntropyTerms(entropy(video.features, self.temperature / video.scale))

    def prepare(self, video: Video) -> PreparedReward:
        return functools.partial(self._terms, self.entropy_terms(video))

    def _terms(self, entropy_terms: EntropyTerms, selected: np.ndarray) -> Terms:
        ptrim = entropy_terms.ptrim(selected, self.delta)
        rep = entropy_terms.rep(selected)
        return {"reward": self.total(ptrim, rep), "ptrim": ptrim, "rep": rep}


@dataclass(frozen=True)
class PtrimReward(PaperReward):
    """R_PTRIM alone."""

    lam: float = field(default=0.0, init=False)


@dataclass(frozen=True)
class RepReward(PaperReward):
    """R_REP alone, unweighted."""

    lam: float = field(default=1.0, init=False)

    def total(self, ptrim: float, rep: float) -> float:
        return rep
