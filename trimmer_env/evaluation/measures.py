"""The measures that protocols share. Each reduces a video's labels once, to the little that it needs."""

from collections.abc import Callable

import numpy as np

from trimmer_env.data.labels import Labels
from trimmer_env.evaluation.metrics import as_levels, f1_score, rank_correlations
from trimmer_env.evaluation.protocol import Measure, Metrics


def score_agreement(ratings: np.ndarray, tau_name: str, rho_name: str) -> Measure:
    """The mean τ and ρ of scores with each row of (annotators, rows) ratings. Random scores get 0, by symmetry."""
    levels = as_levels(ratings)

    def measure(scores: np.ndarray) -> Metrics:
        tau, rho = rank_correlations(scores, levels)
        return {tau_name: float(tau.mean()), rho_name: float(rho.mean())}

    return measure


def summary_f1(labels: Labels, over_annotators: Callable[[np.ndarray], float]) -> Measure:
    """The F1 of a summary with each annotator's, made one number by `over_annotators`."""
    timeline = labels.timeline
    chosen = np.add.reduceat(labels["user_summary"], timeline.shot_starts, axis=1, dtype=np.int32)  # of each shot
    shot_frames, their_frames = timeline.shot_frames, chosen.sum(1)

    def measure(summary: np.ndarray) -> Metrics:
        f1 = f1_score(chosen @ summary, shot_frames @ summary, their_frames)
        return {"f1": float(over_annotators(f1))}

    return measure
