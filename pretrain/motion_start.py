"""Where Stage 1 starts on unit-norm features.

Eq. 3 has several optima. On raw features it mostly finds one that follows the rows' lengths. Unit rows have lost
those, and from random weights it often settles on another. Motion, which needs no lengths, leads it back.
"""

from collections.abc import Sequence

import numpy as np
import torch

from trimmer_env.data.rows import motion, standard_ranks
from trimmer_env.data.video_set import VideoSet
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.stage1 import Stage1Config, correlation_loss


def follow_motion(scorer: Scorer, dataset: VideoSet, keys: Sequence[str], config: Stage1Config, seed: int) -> None:
    """Train `scorer` in place, for `config.motion_steps` videos, to rank rows by their change from the row before."""
    optimizer = torch.optim.Adam(scorer.parameters(), config.lr, fused=True)
    for index in np.resize(np.random.default_rng(seed).permutation(len(keys)), config.motion_steps).tolist():
        features = dataset.features(keys[index])
        logits = scorer.network(scorer.prepare(features))[:, 0]
        target = logits.new_tensor(standard_ranks(motion(features)))
        optimizer.zero_grad()
        correlation_loss(logits, target).sum().backward()
        optimizer.step()
