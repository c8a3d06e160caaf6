"""95% intervals over videos and seeds, and the tests that go with them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

SMALLEST_P = 1e-15
TIE = 1e-12  # a difference this small is rounding


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float | None
    high: float | None
    """`low` to `high` is the 95% interval. A single value has none."""

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > TIE or self.high < -TIE)

    @property
    def margin(self) -> float:
        """Half the interval's width, for drawing; 0 where there is no interval."""
        return 0.0 if self.high is None else self.high - self.mean

    def text(self, sign: str = "", digits: int = 3) -> str:
        form = f"{sign}.{digits}f"
        interval = "" if self.low is None else f" [{self.low:{form}}, {self.high:{form}}]"
        return f"{self.mean:{form}}{interval}"


@dataclass(frozen=True)
class Uncertain:
    """A mean, and each independent source of its error as (standard error, degrees of freedom).

    Student's margins are added in squares, as in Banerjee's interval. Each keeps its own degrees of freedom: a
    bootstrap of three seeds takes their spread for known, and covers far too little.
    """

    mean: float
    errors: tuple[tuple[float, int], ...]

    def margin(self, alpha: float = 0.05) -> float:
        return math.hypot(*(special.stdtrit(degrees, alpha / 2) * error for error, degrees in self.errors))

    def estimate(self) -> Estimate:
        if not self.errors:
            return Estimate(self.mean, None, None)
        return Estimate(self.mean, self.mean - self.margin(), self.mean + self.margin())

    def p_value(self) -> float | None:
        """Two-sided: the level at which the interval reaches 0. With one source of error, it is Student's test."""
        from scipy import optimize

        def gap(log_alpha: float) -> float:
            return self.margin(math.exp(log_alpha)) - abs(self.mean)

        if not self.errors:
            return None
        if gap(0) >= -TIE:
            return 1.0
        if gap(math.log(SMALLEST_P)) <= 0:
            return SMALLEST_P
        return math.exp(optimize.brentq(gap, math.log(SMALLEST_P), 0))


def uncertain_mean(values: np.ndarray, groups: Sequence[str] | None = None) -> Uncertain:
    """The mean of (seeds, videos) values. NaN marks a video that a seed did not test.

    With `groups`, a name for each video, it is the mean of the groups' means.
    """
    weights = _weights(values, groups)
    mean = float(np.nansum(weights * values))
    return Uncertain(mean, (*_error(values - mean, weights), *_error(values.T - mean, weights.T)))


def estimate(values: np.ndarray, groups: Sequence[str] | None = None) -> Estimate:
    """For a comparison that is paired by video and seed, pass the difference of two arrays."""
    return uncertain_mean(values, groups).estimate()


def difference_by_video(ours: np.ndarray, theirs: np.ndarray, groups: Sequence[str] | None = None) -> Uncertain:
    """Of two (seeds, videos) arrays whose seeds do not pair: each side brings its own spread over seeds."""
    by_video = [np.nanmean(values, axis=0) for values in (ours, theirs)]
    paired = uncertain_mean((by_video[0] - by_video[1])[None], groups)
    errors = list(paired.errors)
    for values, means in zip((ours, theirs), by_video, strict=True):
        errors += _error(values - means, _weights(values, groups))
    return Uncertain(paired.mean, tuple(errors))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction of each p-value for the number of them."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1).tolist()


def share_estimate(successes: np.ndarray) -> Estimate:
    """The share of (videos,) bools that are true, with Wilson's interval."""
    n, share, z = len(successes), float(np.mean(successes)), float(special.ndtri(0.975))
    centre = (share + z**2 / (2 * n)) / (1 + z**2 / n)
    margin = z * math.sqrt(share * (1 - share) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    return Estimate(share, max(centre - margin, 0.0), min(centre + margin, 1.0))


def _weights(values: np.ndarray, groups: Sequence[str] | None) -> np.ndarray:
    """Each value's share of the mean."""
    weights = (~np.isnan(values)).astype(float)
    if groups is not None:
        _, group = np.unique(groups, return_inverse=True)
        weights /= np.maximum(np.bincount(group, weights.sum(0)), 1)[group]
    return weights / weights.sum()


def _error(deviations: np.ndarray, weights: np.ndarray) -> list[tuple[float, int]]:
    """With each row as one independent draw; none if there is a single row. Rows may weigh unequally."""
    shares = weights.sum(1)
    drawn = shares > 0
    if drawn.sum() < 2:
        return []
    contributions = np.nansum(deviations * weights, axis=1)[drawn]
    variance = (contributions**2 / (1 - shares[drawn])).sum()
    return [(float(np.sqrt(variance)), int(drawn.sum()) - 1)]
