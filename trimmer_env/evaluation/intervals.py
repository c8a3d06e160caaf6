"""95% intervals over videos and seeds."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float | None
    high: float | None
    """`low` to `high` is the 95% interval. A single value has none."""

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)

    @property
    def margin(self) -> float:
        """Half the interval's width, for drawing; 0 where there is no interval."""
        return 0.0 if self.high is None else self.high - self.mean

    def text(self, sign: str = "", digits: int = 3) -> str:
        form = f"{sign}.{digits}f"
        interval = "" if self.low is None else f" [{self.low:{form}}, {self.high:{form}}]"
        return f"{self.mean:{form}}{interval}"


def estimate(values: np.ndarray) -> Estimate:
    """The mean of (seeds, videos) values. NaN marks a video that a seed did not test.

    Student's margin over seeds and that over videos are added in squares, as in Banerjee's interval. Each keeps
    its own degrees of freedom: a bootstrap of three seeds takes their spread for known, and covers far too little.
    For a paired comparison, pass the difference of two such arrays.
    """
    mean = float(np.nanmean(values))
    margins = [margin for margin in (_margin(values - mean), _margin(values.T - mean)) if margin is not None]
    if not margins:
        return Estimate(mean, None, None)
    margin = math.hypot(*margins)
    return Estimate(mean, mean - margin, mean + margin)


def _margin(deviations: np.ndarray) -> float | None:
    """Student's 95% margin of the mean, with each row as one independent draw. Rows may hold unequally many values."""
    counts = (~np.isnan(deviations)).sum(1)
    shares = counts[counts > 0] / counts.sum()
    if len(shares) < 2:
        return None
    contributions = np.nansum(deviations[counts > 0], axis=1) / counts.sum()
    variance = (contributions**2 / (1 - shares)).sum()
    return float(stats.t.ppf(0.975, len(shares) - 1) * np.sqrt(variance))
