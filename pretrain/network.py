"""The scorer network (Section 3.3): a convolution over three rows, then a perceptron."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from trimmer_env.data.rows import novelty, row_blocks, smooth_scores
from trimmer_env.data.spec import FeatureSpec
from trimmer_env.support.errors import require
from trimmer_pretrain import winograd
from trimmer_pretrain.metadata import Architecture

NOVELTY_GAIN = 100.0  # lets the one novelty weight reach about 1 at the learning rate of the other weights


class Scorer(nn.Module):
    """(n, d) features, as the dataset stores them -> (n,) probabilities of selecting each row."""

    def __init__(self, spec: FeatureSpec, architecture: Architecture | None = None, seed: int = 0) -> None:
        super().__init__()
        self.spec, self.architecture = spec, architecture or Architecture()
        generator = torch.Generator().manual_seed(seed)
        members, sizes = self.architecture.members, (*self.architecture.hidden, 1)

        def uniform(fan_in: int, *shape: int) -> nn.Parameter:  # PyTorch's default for Conv1d and Linear
            return nn.Parameter((torch.rand(shape, generator=generator) * 2 - 1) * fan_in**-0.5)

        # Columns: the previous row's tap, this row's, the next row's.
        self.taps = uniform(3 * spec.width, spec.width, 3 * members * sizes[0])
        self.tap_bias = uniform(3 * spec.width, members * sizes[0])
        layers = list(itertools.pairwise(sizes))
        self.weights = nn.ParameterList(uniform(a, members, a, b) for a, b in layers)
        self.biases = nn.ParameterList(uniform(a, members, 1, b) for a, b in layers)
        self.novelty_weight = nn.Parameter(torch.zeros(())) if self.architecture.novelty else None

    @property
    def device(self) -> torch.device:
        return self.taps.device

    def forward(self, features: Tensor | np.ndarray) -> Tensor:
        return self.logits(features).sigmoid()

    def logits(self, features: Tensor | np.ndarray) -> Tensor:
        """(n,) log-odds of selecting each row: the policy of Stage 2."""
        return self._add_novelty(self.member_logits(self.prepare(features))[:, 0].mean(0), features)

    @torch.no_grad()
    def score(self, features: np.ndarray) -> np.ndarray:
        """(n,) importance in [0, 1], for a video of any length."""
        # In float64, so that confident rows do not tie at 1.
        scores = self._add_novelty(self.infer(features).mean(0), features).cpu().double().sigmoid().numpy()
        return smooth_scores(features, scores) if self.architecture.smooth else scores

    @torch.no_grad()
    def infer(self, features: np.ndarray) -> Tensor:
        """(members, n) logits, a block of rows at a time."""
        parts = []
        for block in row_blocks(len(features), max(self.taps.shape), values=2**23):
            first = max(block.start - 1, 0)
            logits = self.member_logits(self.prepare(features[first : block.stop + 1]))[:, 0]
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

    def member_logits(self, rows: Tensor, keep: Tensor | None = None) -> Tensor:
        """(members, views, n) logits of prepared rows. `keep` is (views, n) bool; other rows count as zero."""
        n, members = len(rows), self.architecture.members
        hidden = self._convolve(rows, keep).reshape(-1, members, self.architecture.hidden[0]).transpose(0, 1)
        for weight, bias in list(zip(self.weights, self.biases, strict=True))[:-1]:
            hidden = torch.baddbmm(bias, hidden.relu(), weight)
        # Always in fp32: early scores differ by less than bf16 resolves.
        logits = (hidden.relu().float() * self.weights[-1].mT).sum(-1) + self.biases[-1][:, 0]
        return logits.reshape(members, -1, n)

    def _convolve(self, rows: Tensor, keep: Tensor | None) -> Tensor:
        """Masking commutes with the convolution's matrix product, so all views share one product."""
        n = len(rows)
        if keep is None and winograd.pays_off(rows, self.taps):
            return winograd.convolve(rows, self.taps) + self.tap_bias
        # Leaving out the rows that no view keeps would stall a GPU's stream. In bf16 it would give each step a new
        # shape, for which the CPU compiles and keeps a kernel: gigabytes in one run.
        if keep is not None and rows.is_cpu and not torch.is_autocast_enabled("cpu"):
            seen = keep.any(0).nonzero()[:, 0]
            product = rows[seen] @ self.taps
            taps = product.new_zeros(n + 2, product.shape[1]).index_copy_(0, seen + 1, product)
        else:
            taps = functional.pad(rows @ self.taps, (0, 0, 1, 1))
        gate = functional.pad(taps.new_ones(1, n) if keep is None else keep.to(taps.dtype), (1, 1))[..., None]
        hidden = self.tap_bias.to(taps.dtype)
        for shift, tap in enumerate(taps.chunk(3, dim=1)):
            hidden = torch.addcmul(hidden, gate[:, shift : shift + n], tap[shift : shift + n])
        return hidden

    @torch.no_grad()
    def flip(self, members: Tensor) -> None:
        """Turn p into 1 - p for the members where this (members,) bool is set."""
        for parameter in (self.weights[-1], self.biases[-1]):
            parameter[members] *= -1

    def _add_novelty(self, logits: Tensor, features: Tensor | np.ndarray) -> Tensor:
        if self.novelty_weight is None:
            return logits
        values = novelty(features if isinstance(features, np.ndarray) else features.detach().cpu().numpy())
        return logits + NOVELTY_GAIN * self.novelty_weight * logits.new_tensor(values)
