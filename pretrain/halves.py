"""Stage 1 for a blend. Each stream has its own members, and they train in two groups that share no video.

How far the two groups then agree shows whether the videos decide the ranking, or chance does.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from trimmer_env.data.combined import Columns
from trimmer_env.data.video_set import VideoSet
from trimmer_pretrain.metadata import Architecture
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.network.layers import KERNEL_SIZE
from trimmer_pretrain.network.paper import Network

Train = Callable[[Scorer, VideoSet, Sequence[str], int], list[float]]
"""Trains a scorer in place, on these videos and with this seed. Returns each epoch's loss."""


def member_groups(n_members: int, n_videos: int) -> list[range]:
    """A stream's members in two groups, or in one where there are too few members or videos to divide."""
    if min(n_members, n_videos) < 2:
        return [range(n_members)]
    return [range(n_members // 2), range(n_members // 2, n_members)]


def train_in_halves(scorer: Scorer, dataset: VideoSet, keys: Sequence[str], seed: int, train: Train) -> list[float]:
    """Train each group as a small scorer of its own, and put its weights into `scorer`. Returns the mean losses."""
    shape = scorer.architecture
    groups, losses = member_groups(shape.members, len(keys)), []
    for stream, columns in enumerate(scorer.columns):
        videos = Columns(dataset, columns)
        for half, members in enumerate(groups):
            part_seed = int(np.random.SeedSequence([seed, stream, half]).generate_state(1)[0])
            part = Scorer(videos.spec, Architecture(shape.hidden, len(members)), part_seed).to(scorer.device)
            losses.append(train(part, videos, keys[half :: len(groups)], part_seed))
            first = stream * shape.members + members.start
            _place(part.network, scorer.network, columns, slice(first, first + len(members)))
    return np.mean(losses, axis=0).tolist()


@torch.no_grad()
def _place(part: Network, whole: Network, columns: slice, copies: slice) -> None:
    """Make these copies of `whole` compute `part` from these columns. Their weights for all others are 0."""
    n_out = whole.conv1d.n_out
    kernels = whole.conv1d.weight.unflatten(1, (KERNEL_SIZE, -1, n_out))
    kernels[:, :, copies] = 0
    kernels[columns, :, copies] = part.conv1d.weight.unflatten(1, (KERNEL_SIZE, -1, n_out))
    whole.conv1d.bias.view(-1, n_out)[copies] = part.conv1d.bias.view(-1, n_out)
    for name in ("fc", "output"):
        pairs = zip(whole.get_submodule(name).parameters(), part.get_submodule(name).parameters(), strict=True)
        for parameter, trained in pairs:
            parameter[copies] = trained
