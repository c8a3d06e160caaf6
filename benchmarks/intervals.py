"""Bootstrap intervals over videos and seeds."""

from dataclasses import dataclass

import numpy as np

RESAMPLES = 4000


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float
    high: float
    """`low` to `high` is the 95% percentile interval."""

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def text(self, sign: str = "", digits: int = 3) -> str:
        mean, low, high = (f"{value:{sign}.{digits}f}" for value in (self.mean, self.low, self.high))
        return f"{mean} [{low}, {high}]"


def estimate(values: np.ndarray) -> Estimate:
    """The mean of (seeds, videos) values, both axes resampled. NaN marks a video that a seed did not test.

    For a paired comparison, pass the difference of two such arrays.
    """
    rng, tested = np.random.default_rng(0), ~np.isnan(values)
    seeds, videos = (rng.multinomial(n, np.full(n, 1 / n), RESAMPLES) for n in values.shape)
    totals, counts = (((seeds @ table) * videos).sum(1) for table in (np.nan_to_num(values), tested.astype(float)))
    low, high = np.quantile(totals[counts > 0] / counts[counts > 0], [0.025, 0.975])
    return Estimate(float(np.nanmean(values)), float(low), float(high))
