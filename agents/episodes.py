"""Playing several episodes of one video through `reset` and `step`, on a padded env or an unpadded one."""

import gymnasium as gym
import numpy as np


def observe(env: gym.Env, video: str) -> np.ndarray:
    """Start an episode on the video, and return its real rows."""
    observation, _ = env.reset(options={"video": video})
    return observation["features"][: observation["mask"].sum()]


def play(env: gym.Env, video: str, selections: np.ndarray) -> np.ndarray:
    """The reward of each of (episodes, n) selections. The first ends the episode that `observe` started."""
    n_episodes, n_rows = selections.shape
    actions = np.zeros((n_episodes, *(env.action_space.shape or ())), np.int8)
    actions[:, :n_rows] = selections
    rewards = np.empty(n_episodes)
    for episode, action in enumerate(actions):
        if episode > 0:
            env.reset(options={"video": video})
        _, rewards[episode], *_ = env.step(action)
    return rewards
