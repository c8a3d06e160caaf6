"""Wrappers and a vector helper for `VideoSummarize-v0`."""

from typing import Any, Literal, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from trimmer_env import ENV_ID
from trimmer_env.support.errors import require


def make_vector_env(num_envs: int, mode: Literal["sync", "async"] = "sync", **kwargs: Any) -> gym.vector.VectorEnv:
    """`gym.make_vec` with same-step autoreset. The default would ignore every second action of a one-step env."""
    require(kwargs.get("pad", True), "A vector env stacks observations, so it needs pad=True.")
    options = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}
    return gym.make_vec(ENV_ID, num_envs, vectorization_mode=mode, vector_kwargs=options, **kwargs)


class FlatFeatures(gym.ObservationWrapper, gym.utils.RecordConstructorArgs):
    """Makes `obs["features"]` one-dimensional: Stable-Baselines3 takes a 2-D Box for a faulty image."""

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        assert isinstance(env.observation_space, spaces.Dict)
        features = env.observation_space["features"]
        require(isinstance(features, spaces.Box), "FlatFeatures needs an env with pad=True.")
        self.observation_space = spaces.Dict(
            features=spaces.flatten_space(features), mask=env.observation_space["mask"]
        )

    def observation(self, observation: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return observation | {"features": observation["features"].reshape(-1)}


class StandardizeReward(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Gives each reward as a z-score among the earlier rewards of the same video, clipped to ±5.

    Rewards differ far more between videos than between selections, which hides the signal from an
    agent with one baseline for all videos. The raw reward is in `info["raw_reward"]`.
    """

    def __init__(self, env: gym.Env, decay: float = 0.9) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, decay=decay)
        super().__init__(env)
        self.decay = decay
        self._moments: dict[str, tuple[int, float, float]] = {}  # count, mean, variance

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, raw, terminated, truncated, info = self.env.step(action)
        count, mean, variance = self._moments.get(info["video"], (0, 0.0, 0.0))
        error, rate = float(raw) - mean, max(1 - self.decay, 1 / (count + 1))
        self._moments[info["video"]] = count + 1, mean + rate * error, (1 - rate) * (variance + rate * error**2)
        reward = float(np.clip(error / variance**0.5, -5, 5)) if variance > 0 else 0.0
        return observation, reward, terminated, truncated, info | {"raw_reward": float(raw)}


class RepeatVideo(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Serves each video for several episodes in a row, as the paper's REINFORCE plays them."""

    def __init__(self, env: gym.Env, episodes: int = 5) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, episodes=episodes)
        super().__init__(env)
        self.episodes, self._left, self._video = episodes, 0, None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        again = self._left > 0 and seed is None and not options
        observation, info = self.env.reset(seed=seed, options={"video": self._video} if again else options)
        self._left, self._video = (self._left if again else self.episodes) - 1, info["video"]
        return observation, info
