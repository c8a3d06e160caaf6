"""What a reward is."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np

from trimmer_env.data.video import Video

Terms = dict[str, float]
"""`reward`, and any parts of it that are worth watching. The parts go into `info` and the learning curves."""

PreparedReward = Callable[[np.ndarray], Terms]
"""(n,) bool selection of one video's rows -> its terms."""


@runtime_checkable
class Reward(Protocol):
    """A class whose constructor names `lam`, `delta`, `temperature` or `budget` gets those arguments of the env."""

    def prepare(self, video: Video) -> PreparedReward:
        """Compute what does not depend on the selection. The env keeps the result for each of its videos."""
