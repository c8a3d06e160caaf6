import itertools

import numpy as np
import pytest

from trimmer_benchmarks.speed import plain
from trimmer_env import TrimmerError
from trimmer_env.summary import Timeline, knapsack, kts, unit_interval


@pytest.mark.parametrize("seed", range(150))
def test_kts_equals_the_cubic_programme(seed):
    rng = np.random.default_rng(seed)
    shots, width = rng.integers(1, rng.choice([3, 12, 40]), rng.integers(1, 12)), int(rng.choice([2, 8, 64]))
    features = np.repeat(rng.normal(size=(len(shots), width)), shots, axis=0) + rng.choice([0, 1.5])
    features += rng.normal(0, rng.choice([0.02, 0.3, 1]), features.shape)
    features += np.cumsum(rng.normal(0, rng.choice([0, 0.2]), features.shape), axis=0)
    vmax = float(rng.choice([1, 1, 0.3]))
    assert kts(features, vmax).tolist() == plain.kts(features, vmax).tolist()


def test_kts_finds_planted_shots_and_none_in_a_still():
    assert kts(np.repeat(np.eye(3), [100, 20, 150], axis=0) * 7).tolist() == [100, 120]
    assert kts(np.ones((300, 4))).size == kts(np.zeros((5, 4))).size == kts(np.ones((1, 4))).size == 0


@pytest.mark.parametrize("features", [np.ones(4), np.ones((0, 4)), np.full((3, 2), np.nan), np.ones((200_001, 1))])
def test_kts_refuses_bad_input(features):
    with pytest.raises(TrimmerError):
        kts(features)


@pytest.mark.parametrize("seed", range(40))
def test_knapsack_is_optimal_and_breaks_ties_as_the_field_does(seed):
    rng = np.random.default_rng(seed)
    values, weights, capacity = rng.integers(0, 5, (2, 8)) / 4, rng.integers(1, 12, 8), int(rng.integers(0, 50))
    subsets = np.array(list(itertools.product([0, 1], repeat=8)))
    for row, chosen in zip(values, knapsack(values, weights, capacity), strict=True):
        assert row @ chosen == (subsets[subsets @ weights <= capacity] @ row).max()
        assert np.flatnonzero(chosen).tolist() == plain.knapsack(row.tolist(), weights.tolist(), capacity)


def test_scores_hold_from_pick_to_pick():
    timeline = Timeline(10, np.array([0, 4, 8]), np.array([0, 6]))
    assert timeline.shot_means(np.array([0.0, 3.0, 1.0])).tolist() == [1, 2]


def test_only_scores_outside_the_unit_interval_are_scaled():
    assert unit_interval(np.array([0.2, 0.4])).tolist() == [0.2, 0.4]
    assert unit_interval(np.array([-1.0, 0, 3])).tolist() == [0, 0.25, 1]
    assert unit_interval(np.array([7.0, 7.0])).tolist() == [0.5, 0.5]
