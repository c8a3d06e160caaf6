import itertools

import numpy as np
import pytest
from scipy import ndimage

from trimmer_benchmarks.speed import plain
from trimmer_env.budget import Budget
from trimmer_env.data.rows import smooth_in_time
from trimmer_env.data.video import Video, usual_times
from trimmer_env.rewards.objective import Objective
from trimmer_env.rewards.search import search

OBJECTIVE = Objective("coverage", budget=0.15)


def scenes(n, seed=0, streams=("features",)):
    """Synthetic: scenes of about ten rows."""
    rng = np.random.default_rng(seed)
    scene = np.cumsum(rng.random(n) < 0.1)
    made = {name: rng.random((scene[-1] + 1, 12))[scene] + 0.1 * rng.random((n, 12)) for name in streams}
    return Video("v", usual_times(n), {name: rows.astype(np.float32) for name, rows in made.items()})


@pytest.mark.parametrize("seed", range(5))
def test_equals_the_plain_formula(seed):
    video = scenes(60 + 40 * seed, seed, ("features", "flow"))
    selected = Budget(video).best_rows(np.random.default_rng(seed).random(video.n_rows))
    expected = plain.coverage(list(video.streams.values()), selected)
    assert OBJECTIVE.prepare(video)(selected)["reward"] == pytest.approx(expected, abs=1e-4)


def test_a_wide_filter_equals_scipys():
    values = np.random.default_rng(0).random(9000)
    np.testing.assert_allclose(smooth_in_time(values, 90), ndimage.gaussian_filter1d(values, 90), atol=1e-9)


def test_a_second_row_of_a_scene_covers_less_than_a_row_of_another():
    reward = OBJECTIVE.prepare(Video.of(np.repeat(np.eye(4, dtype=np.float32), 10, axis=0)))
    one, same, other = (reward(np.isin(np.arange(40), rows))["coverage"] for rows in ([0], [0, 5], [0, 15]))
    assert same == pytest.approx(one) and other > one + 0.1


@pytest.mark.parametrize("n", [100, 700, 5000])
def test_nothing_everything_and_two_rows_earn_less_than_random(n):
    video, rng = scenes(n, n), np.random.default_rng(0)
    reward = OBJECTIVE.prepare(video)
    worst = min(reward(Budget(video).best_rows(rng.random(n)))["reward"] for _ in range(10))
    best = np.argsort([reward(np.arange(n) == row)["reward"] for row in range(n)])[-2:]
    assert all(
        reward(bits)["reward"] < worst for bits in (np.zeros(n, bool), np.ones(n, bool), np.isin(range(n), best))
    )


def test_every_stream_counts_and_none_by_its_size():
    video, selected = scenes(80, streams=("features", "flow")), np.arange(80) % 8 == 0

    def earned(flow):
        return OBJECTIVE.prepare(Video("v", video.times, {**video.streams, "flow": flow}))(selected)["reward"]

    flow = video.streams["flow"]
    assert earned(flow * 1024) == pytest.approx(earned(flow), abs=1e-5) != earned(flow[::-1])


@pytest.mark.parametrize("rows", [np.ones((1, 3)), np.zeros((30, 3)), np.ones((400, 3)), np.eye(2)])
def test_degenerate_videos_earn_a_finite_reward(rows):
    video = Video.of(rows.astype(np.float32))
    found = search(OBJECTIVE, video, np.random.default_rng(0))
    assert found.any() and 0 < OBJECTIVE.prepare(video)(found)["reward"] < 2


def test_search_comes_close_to_the_optimum_of_small_videos():
    shortfalls = []
    for seed in range(10):
        video = scenes(20, seed)
        reward = OBJECTIVE.prepare(video)
        best = max(reward(np.isin(range(20), rows))["reward"] for rows in itertools.combinations(range(20), 3))
        shortfalls.append(best - reward(search(OBJECTIVE, video, np.random.default_rng(0)))["reward"])
    assert np.median(shortfalls) == 0 and 0 <= np.mean(shortfalls) < 0.01
