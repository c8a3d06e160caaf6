import warnings

import gymnasium as gym
import numpy as np
import pytest
from editing import edit
from gymnasium.utils.env_checker import check_env

from trimmer_env import ENV_ID, TrimmerError
from trimmer_env.rewards import REWARDS
from trimmer_env.wrappers import RepeatVideo, StandardizeReward, make_vector_env


def play(env, video="video_1"):
    env.reset(options={"video": video})
    return env.step(np.arange(env.action_space.n) % 3 == 0)


@pytest.mark.parametrize("reward", REWARDS)
def test_passes_the_checker_without_warnings(reward):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(ENV_ID, reward=reward, render_mode="rgb_array").unwrapped)


def test_reward_is_its_terms_and_each_works_alone():
    _, reward, terminated, truncated, info = play(gym.make(ENV_ID, lam=0.5))
    assert reward == info["ptrim"] + 0.5 * info["rep"] and terminated and not truncated
    assert set(info) == {"video", "n_rows", "ptrim", "rep", "selection_rate"}
    for term in ("ptrim", "rep"):
        assert play(gym.make(ENV_ID, reward=term))[1] == info[term]


def test_own_reward_function():
    _, reward, _, _, info = play(gym.make(ENV_ID, reward=lambda features, selected: len(features[selected])))
    assert reward == -(-info["n_rows"] // 3)
    with pytest.raises(TrimmerError, match="finite"):
        play(gym.make(ENV_ID, reward=lambda *_: float("nan")))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, np.float32])
def test_any_dtype_works_and_padding_is_ignored(dtype):
    env = gym.make(ENV_ID)
    observation, _ = env.reset(options={"video": "video_1"})
    assert not observation["mask"].all() and not observation["features"][observation["mask"] == 0].any()
    action = (np.arange(env.action_space.n) % 3 == 0) | (observation["mask"] == 0)
    assert env.step(action.astype(dtype))[1] == play(env)[1]


def test_refuses_probabilities_wrong_shapes_and_a_second_step():
    env = gym.make(ENV_ID)
    play(env)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())
    env.reset()
    with pytest.raises(TrimmerError, match="probabilities"):
        env.step(np.full(env.action_space.n, 0.5))
    with pytest.raises(TrimmerError, match="shape"):
        env.step(np.ones(3))


def test_a_subset_keeps_the_spaces_and_hides_other_videos():
    env = gym.make(ENV_ID, videos=["video_3", "video_2"], order="sequential")
    assert env.observation_space == gym.make(ENV_ID).observation_space
    assert [env.reset()[1]["video"] for _ in range(3)] == ["video_3", "video_2", "video_3"]
    with pytest.raises(TrimmerError, match="video_1"):
        env.reset(options={"video": "video_1"})


def test_shuffling_serves_each_video_once_a_pass():
    env = gym.make(ENV_ID)
    served = [env.reset(seed=None if index else 0)[1]["video"] for index in range(15)]
    assert sorted(served) == sorted(env.unwrapped.videos) and served != env.unwrapped.videos


@pytest.mark.filterwarnings("error")
def test_unpadded_episodes():
    env = gym.make(ENV_ID, pad=False)
    for video in ("video_1", "video_2"):
        observation, reward, _, _, info = play(env, video)
        assert len(observation["features"]) == info["n_rows"] == env.action_space.n
        assert reward == play(gym.make(ENV_ID), video)[1]


def test_unit_norm_rows_give_a_lively_reward(small):
    edit(small, "features", lambda x: x / np.linalg.norm(x, axis=1, keepdims=True))
    assert play(gym.make(ENV_ID, dataset=small))[4]["ptrim"] > 0.05


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_every_step_of_a_vector_env_counts(mode):
    envs = make_vector_env(2, mode, order="sequential")
    envs.reset(seed=0)
    action = np.arange(envs.single_action_space.n) % 3 == 0
    rewards = [envs.step(np.stack([action] * 2))[1].tolist() for _ in range(2)]
    envs.close()
    assert rewards == [[play(gym.make(ENV_ID), video)[1]] * 2 for video in ("video_1", "video_2")]


def test_rendering_shows_the_selection():
    frames = {}
    for mode in ("ansi", "rgb_array"):
        env = gym.make(ENV_ID, render_mode=mode)
        n = env.reset(seed=0)[1]["n_rows"]
        env.step(np.arange(env.action_space.n) < n // 2)
        frames[mode] = env.render()
    assert "synthetic" in frames["ansi"] and "|██" in frames["ansi"] and "··|" in frames["ansi"]
    assert frames["rgb_array"][-1, 0, 0] > 200 > frames["rgb_array"][-1, -1, 0]


def test_wrappers_repeat_videos_and_standardize_each():
    env, seen = StandardizeReward(RepeatVideo(gym.make(ENV_ID, order="sequential"), 100)), {}
    env.action_space.seed(0)
    for _ in range(200):
        env.reset()
        _, reward, _, _, info = env.step(env.action_space.sample())
        seen.setdefault(info["video"], []).append(reward)
    assert [len(rewards) for rewards in seen.values()] == [100, 100]
    assert all(abs(np.mean(rewards)) < 0.3 and 0.7 < np.std(rewards) < 1.6 for rewards in seen.values())
