import numpy as np
import pytest
from scipy import stats

from trimmer_env.evaluation.intervals import estimate

TRIALS = 1500  # a true coverage of 95% comes out below 93% once in 4,000 times


@pytest.mark.parametrize(
    ("seeds", "videos", "seed_sd", "tested"),
    [(3, 48, 1, 1), (3, 48, 3, 1), (3, 24, 0.3, 1), (2, 10, 1, 1), (10, 48, 0, 1), (3, 48, 1, 0.2)],
)
def test_intervals_cover_what_they_say(seeds, videos, seed_sd, tested):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        values = rng.normal(0, seed_sd, (seeds, 1)) + rng.normal(size=videos) + rng.normal(0, 0.5, (seeds, videos))
        values[rng.random(values.shape) > tested] = np.nan
        covered += not estimate(values).excludes_zero
    assert 0.93 <= covered / TRIALS < 0.995


def test_along_one_axis_it_is_students_interval():
    values = np.random.default_rng(0).normal(size=7)
    expected = tuple(stats.ttest_1samp(values, 0).confidence_interval())
    for table in (values[None], values[:, None], np.repeat(values[:, None], 500, axis=1)):
        assert (estimate(table).low, estimate(table).high) == pytest.approx(expected)


def test_a_single_value_has_no_interval():
    alone = estimate(np.array([[0.5, np.nan]]))
    assert alone.text() == "0.500" and not alone.excludes_zero
