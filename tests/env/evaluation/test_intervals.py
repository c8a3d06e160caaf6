import numpy as np
import pytest
from scipy import stats

from trimmer_env.evaluation.intervals import difference_by_video, estimate, holm, share_estimate, uncertain_mean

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


def test_with_one_seed_the_p_value_is_students():
    rng = np.random.default_rng(0)
    for n in (2, 5, 40):
        values = rng.normal(0.4, 1, n)
        assert uncertain_mean(values[None]).p_value() == pytest.approx(stats.ttest_1samp(values, 0).pvalue)
    assert uncertain_mean(np.zeros((3, 5))).p_value() == 1 and uncertain_mean(np.ones((1, 1))).p_value() is None


@pytest.mark.parametrize("seeds_pair", [True, False])
def test_equal_methods_are_seldom_called_different(seeds_pair):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(400):
        ours, theirs = (rng.normal(size=(3, 1)) + rng.normal(size=30) + rng.normal(size=(3, 30)) for _ in range(2))
        difference = uncertain_mean(ours - theirs) if seeds_pair else difference_by_video(ours, theirs)
        alarms.append(difference.p_value() < 0.05)
        assert alarms[-1] == difference.estimate().excludes_zero
    assert np.mean(alarms) < 0.07


def test_holm_and_wilson_give_known_values():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9]) and holm([]) == []
    share, expected = share_estimate(np.arange(48) < 42), stats.binomtest(42, 48).proportion_ci(method="wilson")
    assert (share.low, share.high) == pytest.approx(expected)
