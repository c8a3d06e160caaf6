"""How much a blend believes each stream's networks, and each stream. Both are measured without labels."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from trimmer_env.data.rows import novelty, standard_ranks
from trimmer_env.data.video_set import VideoSet
from trimmer_pretrain.halves import member_groups
from trimmer_pretrain.metadata import Blend
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.network.scorer import CUE_GAIN

UNMEASURED_TRUST = 0.5  # with one member or one video there are no halves to compare
LEAST_SPREAD = 1e-6


@dataclass(frozen=True)
class _Evidence:
    """What one stream says of the training videos."""

    logits: list[np.ndarray]
    """For each video, the (n,) mean of the stream's members."""
    novelties: list[np.ndarray]
    trust: float

    @property
    def gain(self) -> float:
        """Brings the logits' usual spread within a video to `trust`. That of novelty is 1."""
        spread = float(np.mean([logits.std() for logits in self.logits]))
        return self.trust / max(spread, LEAST_SPREAD)

    @property
    def centre(self) -> float:
        return float(np.mean([logits.mean() for logits in self.logits]))

    def scores(self) -> list[np.ndarray]:
        gain, pairs = self.gain, zip(self.logits, self.novelties, strict=True)
        return [gain * logits + (1 - self.trust) * unusual for logits, unusual in pairs]


def weigh(scorer: Scorer, blend: Blend, dataset: VideoSet, keys: Sequence[str]) -> dict[str, list[float]]:
    """Make the logit Σ share × (trust × networks + (1 − trust) × novelty), over the streams. Returns the weights."""
    streams = _evidence(scorer, dataset, keys)
    fixed_trust = 1.0 if scorer.novelty_weight is None else blend.trust
    if fixed_trust is not None:
        streams = [dataclasses.replace(stream, trust=fixed_trust) for stream in streams]

    shares = np.ones(len(streams))
    if blend.weigh_streams:
        main = streams[0].scores()
        shares[1:] = [agreement(main, stream.scores()) for stream in streams[1:]]
    shares /= shares.sum()
    _apply(scorer, streams, shares)
    return {"trust": [stream.trust for stream in streams], "shares": shares.tolist()}


def agreement(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> float:
    """Spearman's ρ of two scores, averaged over the videos; 0 if that is negative."""
    by_video = [standard_ranks(a) @ standard_ranks(b) / len(a) for a, b in zip(first, second, strict=True)]
    return float(np.clip(np.mean(by_video), 0, 1))


def _evidence(scorer: Scorer, dataset: VideoSet, keys: Sequence[str]) -> list[_Evidence]:
    n_members = scorer.architecture.members
    logits, novelties = [], []  # for each video: (streams, members, n) and (streams, n)
    for key in keys:
        features = dataset.features(key)
        logits.append(scorer.infer(features).cpu().numpy().reshape(-1, n_members, len(features)))
        novelties.append([novelty(features[:, columns]) for columns in scorer.columns])

    groups, streams = member_groups(n_members, len(keys)), []
    for stream in range(len(scorer.columns)):
        trust = UNMEASURED_TRUST
        if len(groups) == 2:
            trust = float(np.clip(np.mean([_between_halves(video[stream], groups) for video in logits]), 0, 1))
        means = [video[stream].mean(0) for video in logits]
        streams.append(_Evidence(means, [video[stream] for video in novelties], trust))
    return streams


def _between_halves(logits: np.ndarray, groups: Sequence[range]) -> float:
    """(members, n) -> the mean Spearman's ρ of a member of one group with a member of the other."""
    first, second = (standard_ranks(logits[members]).mean(0) for members in groups)
    return float(first @ second) / len(first)


@torch.no_grad()
def _apply(scorer: Scorer, streams: Sequence[_Evidence], shares: np.ndarray) -> None:
    output, n_members = scorer.network.output, scorer.architecture.members
    for index, (stream, share) in enumerate(zip(streams, shares.tolist(), strict=True)):
        members = slice(index * n_members, (index + 1) * n_members)
        gain = share * stream.gain * len(streams)  # the scorer averages over the members of all streams
        output.bias[members] = gain * (output.bias[members] - stream.centre)
        output.weight[members] *= gain
        scorer.stream_shares[index] = share
        if scorer.novelty_weight is not None:
            scorer.novelty_weight[index] = share * (1 - stream.trust) / CUE_GAIN
