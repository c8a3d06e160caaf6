"""Agents to measure others against."""

import gymnasium as gym
import numpy as np

from trimmer_agents.reinforce import Reinforce
from trimmer_env.objective import Objective, VideoReward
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
    """Climbs each video's own reward by flipping bits. The true ceiling is at least what it finds."""

    objective = Objective()

    def learn(self, env: gym.Env) -> None:
        self.objective = env.get_wrapper_attr("objective")

    def score(self, features: np.ndarray) -> np.ndarray:
        reward = VideoReward(self.objective, features)
        rank = np.argsort(np.argsort(-reward.terms.changes))
        climbs = [self._climb(reward, features, rank < count) for count in (2, 4, 16, len(features))]
        return max(climbs, key=lambda climb: climb[0])[1].astype(float)

    def _climb(self, reward: VideoReward, features: np.ndarray, bits: np.ndarray) -> tuple[float, np.ndarray]:
        best, improved = reward(features, bits)[0], True
        while improved:
            improved = False
            for row in self.rng.permutation(len(bits)):
                bits[row] ^= True
                value = reward(features, bits)[0]
                if value > best:
                    best, improved = value, True
                else:
                    bits[row] ^= True
        return best, bits
