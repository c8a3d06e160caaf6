"""The reward of `VideoSummarizeBudget-v0`: interesting rows that, between them, show the whole video."""

from dataclasses import dataclass

import numpy as np

from trimmer_env.budget import DEFAULT_SHARE, Budget
from trimmer_env.data.rows import (
    evenly_spaced,
    mean_cosine_distance,
    novelty,
    smooth_in_time,
    standard_ranks,
    unit_rows,
)
from trimmer_env.data.video import Video
from trimmer_env.rewards.reward import PreparedReward, Terms

COVERAGE_WEIGHT = 0.5
CONTINUITY_WEIGHT = 0.1  # about offsets coverage's liking for scattered rows over clips
MAX_LANDMARKS = 256  # the rows to be covered; a longer video has this many, so that time and memory stay linear
SCENE_SHARPNESS = 4  # likeness to this power is near 0 outside a row's own scene
SMOOTHING_SHARE = 0.01  # of the video's rows: the standard deviation of the Gaussian in time
INTEREST_MEAN, INTEREST_SPREAD = 0.5, 12**-0.5  # those of a uniform draw from 0 to 1


def likeness(video: Video, landmarks: np.ndarray) -> np.ndarray:
    """(rows, landmarks) exp(−cosine distance), in units of the video's mean distance and averaged over its streams."""
    distance = np.zeros((video.n_rows, len(landmarks)), np.float32)
    for stream in video.streams.values():
        rows = unit_rows(stream)
        mean_distance = mean_cosine_distance(rows)
        distance += (1 - rows @ rows[landmarks].T).clip(min=0) / np.float32(mean_distance * len(video.streams))
    distance[landmarks, np.arange(len(landmarks))] = 0  # a row of zeros is like itself, too
    return np.exp(-distance)


def interest(video: Video, landmarks: np.ndarray, like: np.ndarray) -> np.ndarray:
    """(rows,) how active and how unusual each row is, by all streams, averaged over its scene and its neighbours."""
    own = np.zeros(video.n_rows)
    for stream in video.streams.values():
        own += standard_ranks(stream.mean(1)) + novelty(stream)

    scene = like**SCENE_SHARPNESS
    own_weight = np.ones(video.n_rows)
    own_weight[landmarks] = 0  # a row counts once: as a landmark, or here
    shared = (scene @ own[landmarks].astype(np.float32) + own_weight * own) / (scene.sum(1) + own_weight)

    smoothed = smooth_in_time(shared, SMOOTHING_SHARE * video.n_rows)
    standard = (smoothed - smoothed.mean()) / max(smoothed.std(), 1e-6)
    return INTEREST_MEAN + INTEREST_SPREAD * standard


@dataclass(frozen=True)
class CoverageReward:
    """interest + 0.5 · coverage + 0.1 · continuity."""

    budget: float = DEFAULT_SHARE

    def prepare(self, video: Video) -> PreparedReward:
        return _VideoTerms(video, Budget(video, self.budget))


class _VideoTerms:
    def __init__(self, video: Video, budget: Budget) -> None:
        landmarks = evenly_spaced(video.n_rows, MAX_LANDMARKS)
        self._budget = budget
        self._likeness = likeness(video, landmarks)
        self._interest = interest(video, landmarks, self._likeness)
        stretches_s = np.add.reduceat(budget.durations_s, landmarks)
        self._landmark_shares = stretches_s / stretches_s.sum()

    def __call__(self, selected: np.ndarray) -> Terms:
        picks = selected.nonzero()[0]
        if not len(picks):
            return {"reward": 0.0, "interest": 0.0, "coverage": 0.0, "continuity": 0.0}
        seconds = self._budget.durations_s[picks]
        shares = seconds / max(self._budget.limit_s, seconds.sum())  # time that is left unused earns nothing
        follows_on = picks[1:] == picks[:-1] + 1

        mean_interest = float(shares @ self._interest[picks])
        coverage = float(self._landmark_shares @ self._likeness[picks].max(0))
        continuity = float(shares[1:] @ follows_on)
        reward = mean_interest + COVERAGE_WEIGHT * coverage + CONTINUITY_WEIGHT * continuity
        return {"reward": reward, "interest": mean_interest, "coverage": coverage, "continuity": continuity}
