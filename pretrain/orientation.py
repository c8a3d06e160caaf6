"""Which end of Stage 1's ranking is up. Eq. 3 is the same for p and 1 - p, so training cannot say."""

from collections.abc import Sequence

import numpy as np
import torch

from trimmer_env.data.rows import motion, standard_ranks
from trimmer_env.data.video_set import VideoSet
from trimmer_pretrain.network import Scorer

CENTRED_MEAN = 0.2  # in standard deviations: features with a smaller mean, and negative values, are zero-centred


def orient(scorer: Scorer, dataset: VideoSet, keys: Sequence[str], with_motion: bool = False) -> list[bool]:
    """Flip each member that ranks against a label-free cue on these videos. Returns which were flipped.

    The cue is a row's mean activation. That means nothing for zero-centred features, which use motion.
    `with_motion` adds motion to the cue, for a network that started from it: on unit rows the mean alone is weak.
    """
    rows = dataset.features(keys[0])
    centred = dataset.low < 0 and abs(rows.mean()) < CENTRED_MEAN * rows.std()
    agreement = np.zeros(scorer.architecture.copies)
    for key in keys:
        features = dataset.features(key)
        cue = standard_ranks(motion(features) if centred else features.mean(1))
        if with_motion:
            cue += standard_ranks(motion(features))
        agreement += standard_ranks(scorer.infer(features).cpu().numpy()) @ cue / len(cue)  # Spearman's ρ
    scorer.flip(torch.from_numpy(agreement < 0).to(scorer.device))
    return (agreement < 0).tolist()
