"""Wrappers and a vector helper, for both environments."""

from typing import Any, Literal, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from trimmer_env import ENV_ID
from trimmer_env.budget import DEFAULT_SHARE, Budget
from trimmer_env.resampling import DIMS, LIMIT, SLOTS, row_scores, row_slots, small_observation
from trimmer_env.support.errors import require


def make_vector_env(
    num_envs: int, mode: Literal["sync", "async"] = "sync", env_id: str = ENV_ID, **kwargs: Any
) -> gym.vector.VectorEnv:
    """`gym.make_vec` with same-step autoreset. The default would ignore every second action of a one-step env."""
    has_fixed_shape = kwargs.get("pad", True) or kwargs.get("wrappers")
    require(has_fixed_shape, "A vector env stacks observations, so it needs pad=True.")
    options = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}
    return gym.make_vec(env_id, num_envs, vectorization_mode=mode, vector_kwargs=options, **kwargs)


class ScoreActions(gym.ActionWrapper, gym.utils.RecordConstructorArgs):
    """The action is a score for each row, and the best rows within the env's budget (or 15%) are selected.

    The space is a Box from −1 to 1, but only the order of the scores counts, so any finite numbers will do.
    """

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        is_inner = isinstance(env.action_space, spaces.MultiBinary) and not env.has_wrapper_attr("slots")
        require(is_inner, "ScoreActions needs a bit for each row; use it once, as in FixedSize(ScoreActions(env)).")
        self.action_space = spaces.Box(-1, 1, env.action_space.shape, np.float32)
        self._budget: Budget | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        video = self.get_wrapper_attr("video")(info["video"])
        self._budget = Budget(video, self.get_wrapper_attr("budget") or DEFAULT_SHARE)
        shape = self.env.action_space.shape
        if shape != self.action_space.shape:  # with pad=False
            self.action_space = spaces.Box(-1, 1, shape, np.float32, seed=self.action_space.np_random)
        return observation, info

    def action(self, action: Any) -> np.ndarray:
        if self._budget is None:
            raise gym.error.ResetNeeded("Call reset() before step().")
        scores, n = _checked(action, self.action_space), len(self._budget.durations_s)
        require(np.isfinite(scores[:n]).all(), "The action has NaN or infinite scores; give finite ones.")
        bits = np.zeros(len(scores), np.int8)
        bits[:n] = self._budget.best_rows(scores[:n])
        return bits


class FixedSize(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Cuts every video into `slots` equal stretches of time, for libraries that expect small, flat spaces.

    The observation is `small_observation`. The action has an entry for each slot: a bit for all its rows or,
    around `ScoreActions`, a score that `row_scores` spreads over them.
    """

    def __init__(self, env: gym.Env, slots: int = SLOTS, dims: int = DIMS) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, slots=slots, dims=dims)
        super().__init__(env)
        require(slots >= 1 and dims >= 1, f"slots and dims are {slots} and {dims}; give 1 or more of each.")
        self.slots, self.dims = slots, dims
        self.observation_space = spaces.Box(-LIMIT, LIMIT, (slots * dims,), np.float32)
        self._takes_scores = isinstance(env.action_space, spaces.Box)
        self.action_space = spaces.Box(-1, 1, (slots,), np.float32) if self._takes_scores else spaces.MultiBinary(slots)
        self._observations: dict[str, np.ndarray] = {}
        self._key: str | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        self._key = key = info["video"]
        if key not in self._observations:
            self._observations[key] = small_observation(self.get_wrapper_attr("video")(key), self.slots, self.dims)
        return self._observations[key].copy(), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._key is None:
            raise gym.error.ResetNeeded("Call reset() before step().")
        by_slot, video = _checked(action, self.action_space), self.get_wrapper_attr("video")(self._key)
        by_row = np.zeros(self.env.action_space.shape or ())
        if self._takes_scores:
            by_row[: video.n_rows] = row_scores(by_slot, video)
        else:
            by_row[: video.n_rows] = by_slot[row_slots(self.slots, video)]
        _, reward, terminated, truncated, info = self.env.step(by_row)
        return self._observations[self._key].copy(), reward, terminated, truncated, info


def _checked(action: Any, space: spaces.Space) -> np.ndarray:
    values = np.asarray(action)
    require(values.shape == space.shape, f"The action has shape {values.shape}; give {space.shape}.")
    return values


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
