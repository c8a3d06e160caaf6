"""Unusual rows earn, and usual ones cost."""

import functools

import numpy as np

from trimmer_env.data.rows import novelty
from trimmer_env.data.video import Video
from trimmer_env.rewards.reward import PreparedReward, Terms


class NoveltyReward:
    """The selected rows' `novelty`, summed and divided by N."""

    def prepare(self, video: Video) -> PreparedReward:
        return functools.partial(_terms, novelty(video.features))


def _terms(row_novelty: np.ndarray, selected: np.ndarray) -> Terms:
    return {"reward": float(row_novelty @ selected) / len(selected)}
