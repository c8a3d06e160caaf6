"""Scores that were made at another stride, or for every frame, brought onto a dataset's rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from trimmer_env.data.scores import as_scores, check_scores
from trimmer_env.evaluation.evaluator import Evaluator

MAX_STRIDE = 120  # frames
USUAL_STRIDES = (1, 5, 8, 10, 15, 16, 30)
USUAL_STEPS_S = (0.25, 0.5, 1.0, 2.0)
FEWEST_WITNESSES = 3  # videos that must agree before any but a usual stride is believed
SLACK = 1  # scores, by which a count may be off: programs round the last one differently
ROUNDING = 1e-6


@dataclass(frozen=True)
class _Sampling:
    """One way in which scores might have been taken."""

    description: str
    counts: np.ndarray
    """(videos,) how many scores it gives."""
    places: list[np.ndarray]
    """For each video, (rows,) the score that is showing at each row."""


def on_rows(entries: Mapping[str, Any], evaluator: Evaluator, source: str) -> tuple[dict[str, np.ndarray], str | None]:
    """Each video's (rows,) scores, and a note if they were resampled. One stride must explain every video."""
    lengths = evaluator.dataset.lengths
    scores = {key: as_scores(values, lengths[key], key, source) for key, values in entries.items()}
    note = None
    if all(values.ndim == 1 for values in scores.values()):
        sampling = _best_sampling(scores, evaluator)
        if sampling:
            pairs = zip(scores.items(), sampling.places, strict=True)
            scores = {key: values[np.minimum(places, len(values) - 1)] for (key, values), places in pairs}
            note = f"The scores are one for {sampling.description}; each row takes the one at its own time."
    return {key: check_scores(values, lengths[key], key, source) for key, values in scores.items()}, note


def _best_sampling(scores: Mapping[str, np.ndarray], evaluator: Evaluator) -> _Sampling | None:
    counts = np.array([len(values) for values in scores.values()])
    n_rows = np.array([evaluator.dataset.lengths[key] for key in scores])
    is_just_miscounted = np.median(np.abs(counts - n_rows)) <= SLACK
    if is_just_miscounted or counts.min() == 0:
        return None
    fitting = (each for each in _samplings(list(scores), evaluator) if np.abs(each.counts - counts).max() <= SLACK)
    return min(fitting, key=lambda each: np.abs(each.counts - counts).sum(), default=None)


def _samplings(keys: list[str], evaluator: Evaluator) -> Iterator[_Sampling]:
    has_witnesses = len(keys) >= FEWEST_WITNESSES
    n_frames = np.array([evaluator.frames[key] for key in keys])
    picks = [evaluator.picks[key] for key in keys]
    for stride in range(1, MAX_STRIDE + 1) if has_witnesses else USUAL_STRIDES:
        description = "each frame" if stride == 1 else f"every {stride} frames"
        yield _Sampling(description, np.ceil(n_frames / stride), [frames // stride for frames in picks])

    videos = [evaluator.dataset.video(key) for key in keys]
    ends_s = np.array([video.times[-1] + video.durations[-1] / 2 for video in videos])  # somewhere in the last row
    for step_s in USUAL_STEPS_S if has_witnesses else ():
        places = [(video.times / step_s + ROUNDING).astype(int) for video in videos]
        yield _Sampling(f"every {step_s:g} s", np.ceil(ends_s / step_s), places)
