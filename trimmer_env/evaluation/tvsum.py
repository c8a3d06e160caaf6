"""TVSum's protocol: raw scores against each annotator's ratings, and the mean F1 of the summary."""

import functools

import numpy as np

from trimmer_env.data.labels import Labels
from trimmer_env.evaluation.measures import score_agreement, summary_f1
from trimmer_env.evaluation.protocol import Measure, Metric, Protocol

# fmt: off
FRAME_COUNTS = frozenset({
    2500, 2941, 3312, 3327, 3532, 3705, 3802, 3896, 3995, 4005, 4009, 4165, 4304, 4324, 4356, 4463, 4468,
    4688, 4700, 4740, 4853, 4931, 5412, 5631, 5661, 5742, 5846, 5939, 5971, 6241, 6580, 6912, 7010, 7210,
    7959, 8073, 8281, 9534, 9671, 9731, 9870, 10597, 10917, 11414, 13365, 13511, 14019, 15307, 17527, 19406,
})
# fmt: on


def _against_ratings(labels: Labels) -> Measure:
    return score_agreement(labels["user_scores"][:, labels.picks], "tau", "rho")


TVSUM = Protocol(
    "tvsum",
    [
        Metric(
            {"tau": "τ", "rho": "ρ"},
            "user_scores",
            _against_ratings,
            chance=0.0,
            cure="pass each annotator's ratings: --annotations ydata-tvsum50-anno.tsv (or the .mat)",
        ),
        Metric({"f1": "F1"}, "user_summary", functools.partial(summary_f1, over_annotators=np.mean), "summary"),
    ],
    annotators="user_scores",
    mask_ratio=0.3,
    nu=0.005,
    frame_counts=FRAME_COUNTS,
)
