"""Agents to measure others against."""

import gymnasium as gym
import numpy as np

from trimmer_agents.reinforce import Reinforce
from trimmer_env.data.video import Video
from trimmer_env.rewards.objective import Objective
from trimmer_env.rewards.search import search
from trimmer_pretrain.network import Scorer


class Constant:
    """The same score everywhere, so the knapsack takes the shortest shots."""

    padded = pretrained = False

    def __init__(self, scorer: Scorer, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def learn(self, env: gym.Env) -> None:
        pass

    def score(self, features: np.ndarray) -> np.ndarray:
        return np.full(len(features), 0.5)


class Random(Constant):
    def score(self, features: np.ndarray) -> np.ndarray:
        return self.rng.random(len(features))


class Stage1Only:
    padded = False

    def __init__(self, scorer: Scorer, seed: int) -> None:
        self.scorer = scorer

    def learn(self, env: gym.Env) -> None:
        pass

    def score(self, features: np.ndarray) -> np.ndarray:
        return self.scorer.score(features)


class Untrained(Stage1Only):
    pretrained = False


class ReinforceFromScratch(Reinforce):
    pretrained = False


class DirectSearch(Constant):
    """Searches each test video's own reward. The true ceiling is at least what it finds."""

    objective, scale = Objective(), 1.0

    def learn(self, env: gym.Env) -> None:
        self.objective = env.get_wrapper_attr("objective")
        self.scale = env.get_wrapper_attr("feature_spec").scale

    def score(self, features: np.ndarray) -> np.ndarray:
        return self.score_video(Video.of(features, self.scale))

    def score_video(self, video: Video) -> np.ndarray:
        return search(self.objective, video, self.rng).astype(float)
