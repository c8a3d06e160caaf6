"""SumMe's protocol, as the paper and CSTA apply it: the summary against the annotators' mean, and its best F1."""

import functools

import numpy as np

from trimmer_env.data.labels import Labels
from trimmer_env.evaluation.measures import score_agreement, summary_f1
from trimmer_env.evaluation.metrics import table_correlations
from trimmer_env.evaluation.protocol import Measure, Metric, Metrics, Protocol

# fmt: off
FRAME_COUNTS = frozenset({  # of 24 of its 25 videos
    950, 1286, 1612, 1751, 2221, 2574, 3064, 3065, 3120, 3187, 3341, 3863, 4382, 4494, 4608, 4729, 4971,
    5075, 5131, 5178, 6096, 6683, 9046, 9721,
})
# fmt: on


def _summary_against_votes(labels: Labels) -> Measure:
    """τ and ρ over all frames, from how many frames of each shot got each number of votes."""
    shot_frames, summaries = labels.timeline.shot_frames, labels["user_summary"]
    n_levels = len(summaries) + 1
    shot_of_frame = np.repeat(np.arange(len(shot_frames)), shot_frames)
    cells = shot_of_frame * n_levels + summaries.sum(0)
    frames_by_votes = np.bincount(cells, minlength=len(shot_frames) * n_levels).reshape(-1, n_levels)

    def measure(summary: np.ndarray) -> Metrics:
        tau, rho = table_correlations(np.stack([~summary, summary]) @ frames_by_votes)
        return {"tau": float(tau), "rho": float(rho)}

    return measure


def _scores_against_votes(labels: Labels) -> Measure:
    votes = labels["user_summary"][:, labels.picks].sum(0)
    return score_agreement(votes[None], "tau_scores", "rho_scores")


SUMME = Protocol(
    "summe",
    [
        Metric({"tau": "τ", "rho": "ρ"}, "user_summary", _summary_against_votes, "summary"),
        Metric({"f1": "F1"}, "user_summary", functools.partial(summary_f1, over_annotators=np.max), "summary"),
        Metric({"tau_scores": "τ scores", "rho_scores": "ρ scores"}, "user_summary", _scores_against_votes, chance=0.0),
    ],
    compared=("tau", "tau_scores"),
    annotators="user_summary",
    mask_ratio=0.4,
    nu=0.1,
    frame_counts=FRAME_COUNTS,
)
