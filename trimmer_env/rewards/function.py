"""A plain function of the features and the selection, as a reward."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trimmer_env.data.video import Video
from trimmer_env.rewards.reward import PreparedReward, Terms

RewardFunction = Callable[[np.ndarray, np.ndarray], float]
"""(n, d) features and (n,) bool selection -> reward."""


@dataclass(frozen=True)
class FunctionReward:
    function: RewardFunction

    def prepare(self, video: Video) -> PreparedReward:
        return functools.partial(self._terms, video)

    def _terms(self, video: Video, selected: np.ndarray) -> Terms:
        features = video.features if video.scale == 1 else video.features * video.scale
        return {"reward": self.function(features, selected)}
