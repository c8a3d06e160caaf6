"""The choice of reward, and that choice applied to one video."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trimmer_env import rewards
from trimmer_env.data.rows import novelty
from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.plugins import load_plugin

RewardFunction = Callable[[np.ndarray, np.ndarray], float]
"""(n, d) features and (n,) bool selection -> reward."""

REWARD_NAMES = ("paper", "ptrim", "rep", "dr-dsn", "novelty")


@dataclass(frozen=True)
class Objective:
    reward: str | RewardFunction = "paper"
    lam: float = 0.85
    delta: rewards.Delta = "video"
    temperature: float = 1.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        require(0 <= self.lam < math.inf, f"lam is {self.lam}; it must be 0 or more.")
        require(0 < self.temperature < math.inf, f"temperature is {self.temperature}; it must be positive.")
        require(self.delta in ("video", "selected"), f"Unknown delta {self.delta!r}; use video or selected.")
        require(
            self.reward in REWARD_NAMES or callable(self.function),
            f"Unknown reward {self.reward!r}; use {', '.join(REWARD_NAMES)}, a function or module:function.",
        )

    @functools.cached_property
    def function(self) -> RewardFunction | None:
        """The reward, where it needs the features at every step."""
        if callable(self.reward):
            return self.reward
        if ":" in str(self.reward):
            return load_plugin(self.reward, "reward")
        return rewards.dr_dsn if self.reward == "dr-dsn" else None


class VideoReward:
    """An objective on one video. It keeps O(N) values, and not the features."""

    def __init__(self, objective: Objective, features: np.ndarray) -> None:
        self.objective = objective
        self.terms = rewards.EntropyRewards(rewards.entropy(features, objective.temperature / objective.scale))
        self._novelty = novelty(features) if objective.reward == "novelty" else None

    def __call__(self, features: np.ndarray, selected: np.ndarray) -> tuple[float, float, float]:
        """The reward, R_PTRIM and R_REP."""
        objective = self.objective
        ptrim, rep = self.terms.ptrim(selected, objective.delta), self.terms.rep(selected)
        if self._novelty is not None:
            return rewards.novelty_reward(self._novelty, selected), ptrim, rep
        if objective.function is None:
            named = {"paper": rewards.total_reward(ptrim, rep, objective.lam), "ptrim": ptrim, "rep": rep}
            return named[str(objective.reward)], ptrim, rep
        value = objective.function(features if objective.scale == 1 else features * objective.scale, selected.copy())
        try:
            if math.isfinite(value):
                return float(value), ptrim, rep
        except TypeError:
            pass
        raise TrimmerError(f"The reward {objective.reward!r} returned {value!r:.40}; return one finite number.")
