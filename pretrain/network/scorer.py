"""The paper's network, wrapped in what a recipe may add: an ensemble, cues and smoothing."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trimmer_env.data.rows import novelty, row_blocks, smooth_scores, standard_ranks
from trimmer_env.data.spec import FeatureSpec
from trimmer_env.support.errors import require
from trimmer_pretrain.metadata import Architecture
from trimmer_pretrain.network.finishing import smoothed, without_edges
from trimmer_pretrain.network.paper import Network
from trimmer_pretrain.network.stored import accept_stored_names, stored_names

CUE_GAIN = 100.0  # lets a cue's one weight reach about 1 at the learning rate of the other weights
BLOCK_VALUES = 2**23  # of the largest array while scoring: 32 MB


class Scorer(nn.Module):
    """(n, d) features, as the dataset stores them -> (n,) probabilities of selecting each row.

    With the default `architecture` this is the paper's network and nothing else.
    """

    stream_shares: Tensor
    """(streams,) how much each counts in a blend's smoothing."""

    def __init__(self, spec: FeatureSpec, architecture: Architecture | None = None, seed: int = 0) -> None:
        super().__init__()
        self.spec, self.architecture = spec, architecture or Architecture()
        self.network = Network(spec.width, self.architecture.hidden, self.architecture.copies, seed)
        by_stream = (len(self.columns),) if self.architecture.blend else ()
        self.novelty_weight = nn.Parameter(torch.zeros(by_stream)) if self.architecture.novelty else None
        self.activation_weight = nn.Parameter(torch.zeros(())) if self.architecture.activation else None
        if self.architecture.blend:
            self.register_buffer("stream_shares", torch.full(by_stream, 1 / len(self.columns)))
        self.register_load_state_dict_pre_hook(accept_stored_names)

    @property
    def device(self) -> torch.device:
        return self.network.conv1d.weight.device

    @property
    def columns(self) -> list[slice]:
        """Where each stream that has its own members lies in a row."""
        ends = itertools.accumulate(self.architecture.widths or (self.spec.width,), initial=0)
        return [slice(first, last) for first, last in itertools.pairwise(ends)]

    def forward(self, features: Tensor | np.ndarray) -> Tensor:
        return self.logits(features).sigmoid()

    def logits(self, features: Tensor | np.ndarray) -> Tensor:
        """(n,) log-odds of selecting each row: the policy of Stage 2."""
        by_member = self.network(self.prepare(features))[:, 0]
        return self._combined(by_member, features)

    @torch.no_grad()
    def score(self, features: np.ndarray) -> np.ndarray:
        """(n,) importance in [0, 1], for a video of any length."""
        logits = self._combined(self.infer(features), features)
        logits = logits.cpu().double()  # so that confident rows do not tie at 1
        blend, smooth = self.architecture.blend, self.architecture.smooth
        if blend is None:
            scores = logits.sigmoid().numpy()
            return smooth_scores(features, scores) if smooth else scores
        values = without_edges(logits.numpy(), blend)
        if smooth:
            streams = [features[:, columns] for columns in self.columns]
            values = smoothed(values, streams, self.stream_shares.tolist(), blend)
        return torch.from_numpy(values).sigmoid().numpy()

    @torch.no_grad()
    def infer(self, features: np.ndarray) -> Tensor:
        """(members, n) logits, a block of rows at a time. Each block takes in its two neighbouring rows."""
        parts = []
        for block in row_blocks(len(features), max(self.network.conv1d.weight.shape), BLOCK_VALUES):
            first = max(block.start - 1, 0)
            logits = self.network(self.prepare(features[first : block.stop + 1]))[:, 0]
            parts.append(logits[:, block.start - first : block.stop - first])
        return torch.cat(parts, dim=1)

    def prepare(self, features: Tensor | np.ndarray) -> Tensor:
        """Scaled float32 rows on the network's device."""
        require(
            features.ndim == 2 and features.shape[1] == self.spec.width,
            f"The scorer takes one video of shape (n, {self.spec.width}), not {tuple(features.shape)}.",
        )
        if isinstance(features, np.ndarray):
            features = torch.from_numpy(np.require(features, np.float32, ["C", "W"]))
        rows = features.to(self.device, torch.float32)
        return rows if self.spec.scale == 1 else rows * self.spec.scale

    @torch.no_grad()
    def flip(self, members: Tensor) -> None:
        """Turn p into 1 - p for the members where this (members,) bool is set."""
        for parameter in self.network.output.parameters():
            parameter[members] *= -1

    def parameters(self, recurse: bool = True) -> Iterator[nn.Parameter]:
        """In their stored order. A saved optimiser knows them by it, and a gradient's norm is rounded by it."""
        places = {name: place for place, name in enumerate(stored_names(self.architecture).values())}
        named = sorted(self.named_parameters(recurse=recurse), key=lambda item: places.get(item[0], len(places)))
        return (parameter for _, parameter in named)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A Stable-Baselines3 .zip holds the scorer itself. One of 0.2.0 has no `network`, only its weights."""
        super().__setstate__(state)
        if not hasattr(self, "network"):
            weights = self.state_dict()
            vars(self).clear()
            Scorer.__init__(self, state["spec"], state["architecture"])
            self.load_state_dict(weights)

    def _combined(self, by_member: Tensor, features: Tensor | np.ndarray) -> Tensor:
        """The ensemble's mean logit, plus the cues that the architecture has."""
        logits = by_member.mean(0)
        if self.novelty_weight is None and self.activation_weight is None:
            return logits
        rows = features if isinstance(features, np.ndarray) else features.detach().cpu().numpy()
        if self.novelty_weight is not None:
            for weight, columns in zip(self.novelty_weight.reshape(-1), self.columns, strict=True):
                logits = logits + CUE_GAIN * weight * logits.new_tensor(novelty(rows[:, columns]))
        if self.activation_weight is not None:
            logits = logits + CUE_GAIN * self.activation_weight * logits.new_tensor(standard_ranks(rows.mean(1)))
        return logits
