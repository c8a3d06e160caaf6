"""The protocol of YouTube Highlights: τ against the crowd's votes, and mAP against the uploader's own edit."""

import numpy as np

from trimmer_env.data.labels import Labels
from trimmer_env.evaluation.metrics import as_levels, average_precision, rank_correlations
from trimmer_env.evaluation.protocol import Measure, Metric, Protocol


def _against_votes(labels: Labels) -> Measure | None:
    levels = as_levels(labels.for_each_row("votes")[None])
    if not levels.any():  # votes that do not vary rank nothing
        return None
    return lambda scores: {"tau": float(rank_correlations(scores, levels)[0][0])}


def _against_edit(labels: Labels) -> Measure:
    kept = np.asarray(labels.for_each_row("match") > 0)
    return lambda scores: {"map": average_precision(scores, kept)}


HIGHLIGHTS = Protocol(
    "highlights",
    [
        Metric({"tau": "τ"}, "votes", _against_votes, chance=0.0),
        Metric({"map": "mAP"}, "match", _against_edit, within="domain"),
    ],
    compared=("tau", "map"),
    votes="votes",
)
