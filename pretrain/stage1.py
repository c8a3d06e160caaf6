"""Stage 1 (Section 3.4): two masked views of a video must get the same scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from trimmer_env.data.video_set import CACHE_BYTES, VideoSet
from trimmer_env.support.errors import require
from trimmer_pretrain.network import Scorer

VARIANCE_FLOOR = 1e-12  # keeps Eqs. 4 and 5 finite on constant scores


@dataclass(frozen=True)
class Stage1Config:
    """The defaults are the paper's, for data other than TVSum and SumMe."""

    epochs: int = 90
    lr: float = 1e-5
    weight_decay: float = 1e-5
    mask_ratio: tuple[float, float] = (0.15, 0.5)
    """Each step masks a share of the rows drawn from this range."""
    nu: float = 0.005
    """Weight of the spread terms in Eq. 3."""
    motion_steps: int = 0
    """Steps of `follow_motion` before Eq. 3. Not in the paper."""


def spread(scores: Tensor) -> Tensor:
    """Standard deviation along the last axis."""
    return (scores.var(-1, correction=0) + VARIANCE_FLOOR).sqrt()


def correlation_loss(first: Tensor, second: Tensor) -> Tensor:
    """Eq. 4: one minus the Pearson correlation along the last axis."""
    covariance = ((first - first.mean(-1, keepdim=True)) * (second - second.mean(-1, keepdim=True))).mean(-1)
    return 1 - covariance / (spread(first) * spread(second))


def spread_loss(scores: Tensor) -> Tensor:
    """Eq. 5."""
    return 1 / spread(scores)


def pretraining_loss(first: Tensor, second: Tensor, nu: float) -> Tensor:
    """Eq. 3."""
    return correlation_loss(first, second) + nu * (spread_loss(first) + spread_loss(second))


def draw_views(n: int, ratio: float, generator: torch.Generator) -> Tensor:
    """(2, n) bool: the rows that each view keeps."""
    return torch.rand(2, n, generator=generator, device=generator.device).argsort(1) >= round(ratio * n)


def pretrain(
    scorer: Scorer,
    dataset: VideoSet,
    keys: Sequence[str],
    config: Stage1Config,
    seed: int,
    bf16: bool = False,
    on_step: Callable[[], None] = lambda: None,
) -> list[float]:
    """Train `scorer` in place, one video a step, and return each epoch's mean loss."""
    device = scorer.device
    rng, generator = np.random.default_rng(seed), torch.Generator(device).manual_seed(seed)
    optimizer = torch.optim.Adam(scorer.parameters(), config.lr, weight_decay=config.weight_decay, fused=True)
    videos = _ResidentVideos(scorer, dataset, bf16)
    losses = torch.zeros(config.epochs, device=device)  # read once, at the end: no step waits for the host
    for epoch in range(config.epochs):
        for index in rng.permutation(len(keys)).tolist():
            rows = videos.rows(keys[index])
            keep = draw_views(len(rows), rng.uniform(*config.mask_ratio), generator)
            with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
                logits = scorer.network(rows, keep)
            first, second = logits.sigmoid().unbind(1)
            loss = pretraining_loss(first, second, config.nu)
            optimizer.zero_grad()
            loss.sum().backward()
            optimizer.step()
            losses[epoch] += loss.detach().mean()
            on_step()
    require(losses.isfinite().all(), "Stage 1 diverged; scale the features down, or use --precision fp32.")
    return (losses / len(keys)).tolist()


class _ResidentVideos:
    """Rows as the network takes them. As many videos as fit stay on its device."""

    def __init__(self, scorer: Scorer, dataset: VideoSet, bf16: bool) -> None:
        self._scorer, self._dataset = scorer, dataset
        self._dtype = torch.bfloat16 if bf16 else torch.float32
        self._kept: dict[str, Tensor] = {}
        self._room = torch.cuda.mem_get_info(scorer.device)[0] // 2 if scorer.device.type == "cuda" else CACHE_BYTES

    def rows(self, key: str) -> Tensor:
        if key in self._kept:
            return self._kept[key]
        rows = self._scorer.prepare(self._dataset.features(key)).to(self._dtype)
        if rows.nbytes <= self._room:
            self._kept[key] = rows
            self._room -= rows.nbytes
        return rows
