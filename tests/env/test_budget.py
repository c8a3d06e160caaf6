import warnings

import gymnasium as gym
import h5py
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from trimmer_env import BUDGET_ENV_ID, ENV_ID, TrimmerError
from trimmer_env.budget import Budget
from trimmer_env.data.video import Video
from trimmer_env.resampling import row_scores, small_observation
from trimmer_env.wrappers import FixedSize, ScoreActions, make_vector_env


def video_at(times):
    return Video("v", np.asarray(times, float), {"features": np.ones((len(times), 2), np.float32)})


def counting(**options):
    """An env that pays the number of rows that played."""
    return gym.make(BUDGET_ENV_ID, **{"reward": lambda _, selected: selected.sum(), "pad": False} | options)


def test_the_two_envs_are_one_class_and_the_papers_has_no_budget():
    paper, budgeted = gym.make(ENV_ID).unwrapped, gym.make(BUDGET_ENV_ID).unwrapped
    assert type(paper) is type(budgeted) and (paper.budget, budgeted.budget) == (None, 0.15)
    assert (paper.observation_space, paper.action_space) == (budgeted.observation_space, budgeted.action_space)


@pytest.mark.parametrize("wrap", [lambda env: env.unwrapped, ScoreActions, lambda env: FixedSize(ScoreActions(env))])
def test_passes_the_checker_without_warnings(wrap):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*different from the unwrapped version")
        check_env(wrap(gym.make(BUDGET_ENV_ID)))


@pytest.mark.parametrize("budget", [0, 15, -0.1, float("nan"), "15%"])
def test_a_budget_is_a_share(budget):
    with pytest.raises(TrimmerError, match="share"):
        gym.make(BUDGET_ENV_ID, budget=budget)


def test_rows_play_until_time_is_up_and_the_overrun_is_taken_off():
    with h5py.File("v.h5", "w") as file:
        file["v/features"], file["v/times"] = np.ones((5, 2)), [0, 1, 2, 8, 9]  # they last 1, 1, 6, 1 and 1 s
    env = counting(dataset="v.h5", budget=0.3)
    for bits, played, overrun in [([1, 1, 0, 1, 0], 3, 0), ([1, 1, 0, 1, 1], 3, 0.25), ([1, 0, 1, 1, 0], 1, 7 / 8)]:
        env.reset()
        _, reward, _, _, info = env.step(np.array(bits))
        assert (reward, info["overrun"]) == pytest.approx((played - overrun, overrun))


def test_best_rows_equal_a_plain_greedy_choice_and_fit():
    rng = np.random.default_rng(0)
    for _ in range(200):
        n, share = rng.integers(1, 30), rng.uniform(0.05, 1)
        video, scores = video_at(np.cumsum(rng.uniform(0.1, 3, n))), rng.integers(0, 5, n)
        expected, left_s = np.zeros(n, bool), share * video.durations.sum()
        for row in sorted(range(n), key=lambda row: -scores[row]):
            if video.durations[row] <= left_s or not expected.any():
                expected[row], left_s = True, left_s - video.durations[row]
        budget = Budget(video, share)
        assert budget.best_rows(scores).tolist() == expected.tolist() and budget.fits(expected)
        assert budget.fits(budget.cut_off(rng.random(n) < 0.7)[0])


def test_rounding_does_not_cost_a_row():
    assert Budget(video_at(np.arange(20) * 0.1), 0.15).best_rows(np.zeros(20)).sum() == 3


@pytest.mark.parametrize("pad", [True, False])
def test_scores_select_the_best_rows_within_the_budget(pad):
    chosen = []
    env = ScoreActions(counting(pad=pad, budget=0.2, reward=lambda _, selected: chosen.append(selected) or 0))
    for key in env.unwrapped.videos[:3]:
        n = env.reset(options={"video": key})[1]["n_rows"]
        env.step(100.0 * np.arange(env.action_space.shape[0]))  # the padding scores highest
        assert np.flatnonzero(chosen[-1]).tolist() == list(range(n - int(0.2 * n + 1e-9), n))
    env.reset()
    with pytest.raises(TrimmerError, match="NaN"):
        env.step(np.full(env.action_space.shape, np.nan))


def test_the_small_observation_shows_where_a_video_is_active_whatever_its_length_and_scale():
    def observed(n, gain):
        rows = np.random.default_rng(0).random((n, 20), np.float32)
        rows[n // 2 : 3 * n // 4] += 1
        return small_observation(Video.of(gain * rows), slots=8, dims=3).reshape(8, 3)

    for n in (8, 100, 3000):
        assert set(np.argsort(observed(n, 1)[:, 0])[-2:]) == {4, 5}
    np.testing.assert_allclose(observed(100, 1), observed(100, 64), atol=1e-4)
    assert not small_observation(video_at([0])).any()


def test_slots_are_stretches_of_time():
    assert row_scores(np.array([0.0, 1.0]), video_at([0, 1, 2, 8, 9])).tolist() == pytest.approx([0, 0, 0.5, 1, 1])


def test_fixed_size_takes_bits_too_and_stacks_unpadded_envs():
    env = FixedSize(counting(budget=1), slots=2)
    n = env.reset(seed=0)[1]["n_rows"]
    assert env.step(np.array([1, 0]))[1] == pytest.approx(n / 2, abs=0.5)
    envs = make_vector_env(2, env_id=BUDGET_ENV_ID, pad=False, wrappers=[ScoreActions, FixedSize])
    assert envs.reset(seed=0)[0].shape == (2, 128) and (envs.step(envs.action_space.sample())[1] > 0).all()
    with pytest.raises(TrimmerError, match=r"FixedSize\(ScoreActions"):
        ScoreActions(env)
