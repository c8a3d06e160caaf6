"""A budget of time: which selections fit it, and what becomes of one that does not."""

import numpy as np

from trimmer_env.data.video import Video
from trimmer_env.support.errors import require

DEFAULT_SHARE = 0.15
ROUNDING = 1e-9  # relative: three rows of twenty are 15%, however their durations are summed


def check_share(share: float) -> None:
    usable = isinstance(share, int | float | np.number) and 0 < share <= 1
    require(usable, f"The budget is {share!r}; give a share of the video's time, above 0 and up to 1, such as 0.15.")


class Budget:
    """A share of one video's time. A single row always fits, so that the shortest video has a summary too."""

    def __init__(self, video: Video, share: float = DEFAULT_SHARE) -> None:
        self.durations_s = video.durations
        self.limit_s = share * float(self.durations_s.sum()) * (1 + ROUNDING)

    def fits(self, selected: np.ndarray) -> bool:
        return bool(self.durations_s @ selected <= self.limit_s or np.count_nonzero(selected) == 1)

    def cut_off(self, selected: np.ndarray) -> tuple[np.ndarray, float]:
        """The rows that play before time is up, and the overrun: the share of the selected time that does not."""
        if self.fits(selected):
            return selected, 0.0
        elapsed_s = np.cumsum(self.durations_s * selected)
        kept = selected & (elapsed_s <= self.limit_s)
        kept[selected.argmax()] = True
        return kept, float(1 - self.durations_s @ kept / elapsed_s[-1])

    def best_rows(self, scores: np.ndarray) -> np.ndarray:
        """(n,) bool: rows are taken from the highest score down, each if it still fits. Ties go to the earlier row."""
        order = np.argsort(-np.asarray(scores, dtype=np.float64), kind="stable")
        n_fitting = max(1, int(np.searchsorted(np.cumsum(self.durations_s[order]), self.limit_s, side="right")))
        selected = np.zeros(len(order), bool)
        selected[order[:n_fitting]] = True
        left_s = self.limit_s - self.durations_s @ selected
        others = order[n_fitting:]
        for row in others[self.durations_s[others] <= left_s]:
            if self.durations_s[row] <= left_s:
                selected[row] = True
                left_s -= self.durations_s[row]
        return selected
