"""The paper's network (Section 3.3):

Conv1D[2048 → 1024] → FC[1024 → 512] → FC[512 → 256] → FC[256 → 1]

A ReLU follows each layer but the last. The sigmoid of the last one's output is the frame's score p_t.
"""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from trimmer_pretrain.network.layers import Conv1D, FullyConnected, Output


class Network(nn.Module):
    """`hidden` is (1024, 512, 256) in the paper. `copies` is a batch of independent weights, which never mix."""

    def __init__(self, width: int, hidden: Sequence[int], copies: int = 1, seed: int = 0) -> None:
        super().__init__()
        self.conv1d = Conv1D(width, hidden[0], copies)  # 2048 → 1024, with a kernel of 3 and a padding of 1
        self.fc = nn.ModuleList(FullyConnected(a, b, copies) for a, b in itertools.pairwise(hidden))  # → 512 → 256
        self.output = Output(hidden[-1], copies)  # 256 → 1
        self._initialise(torch.Generator().manual_seed(seed))

    def forward(self, rows: Tensor, keep: Tensor | None = None) -> Tensor:
        """(n, d) rows -> (copies, views, n) logits. `keep` is (views, n) bool: a view has zeros for its other rows."""
        hidden = self.conv1d(rows, keep).relu()
        for layer in self.fc:
            hidden = layer(hidden).relu()
        logits = self.output(hidden)
        return logits.unflatten(1, (-1, len(rows)))

    @torch.no_grad()
    def _initialise(self, generator: torch.Generator) -> None:
        """PyTorch's default: uniform within ±1 / √fan_in. The order of the draws decides what a seed gives."""
        dense = [*self.fc, self.output]
        draws = [(self.conv1d.weight, self.conv1d.fan_in), (self.conv1d.bias, self.conv1d.fan_in)]
        draws += [(layer.weight, layer.fan_in) for layer in dense]
        draws += [(layer.bias, layer.fan_in) for layer in dense]
        for parameter, fan_in in draws:
            uniform = torch.rand(parameter.shape, generator=generator) * 2 - 1
            parameter.copy_(uniform * fan_in**-0.5)
