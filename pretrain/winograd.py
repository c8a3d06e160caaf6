"""The three-row convolution with half the multiplications: Winograd's F(4, 3) (Lavin and Gray, 2016).

In fp32 on a CPU that convolution is four fifths of a Stage 2 step. Stage 1 gains nothing from this,
since its two views already share one product.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

CHUNK = 64  # input dimensions at a time: the transformed weights then stay in the cache
_INPUT = torch.tensor(
    [
        [4.0, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL = torch.tensor([[6.0, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_OUTPUT = torch.tensor([[1.0, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])


def pays_off(rows: Tensor, taps: Tensor) -> bool:
    """Only for training a wide network on enough rows, in fp32 on a CPU."""
    training = torch.is_grad_enabled() and not rows.requires_grad
    fp32_cpu = rows.is_cpu and not torch.is_autocast_enabled("cpu")
    return training and fp32_cpu and len(rows) >= 64 and taps.shape[1] >= 1536


def convolve(rows: Tensor, taps: Tensor) -> Tensor:
    """(n, d) rows and (d, 3 * h) taps -> (n, h), with zeros beyond both ends."""
    n = len(rows)
    tiles = functional.pad(rows, (0, 0, 1, 1 + -n % 4)).unfold(0, 6, 4).mT  # (n / 4, 6, d)
    products = _Products.apply((_INPUT @ tiles).transpose(0, 1), taps.view(len(taps), 3, -1))
    return (_OUTPUT @ products.transpose(0, 1)).flatten(0, 1)[:n]


class _Products(torch.autograd.Function):
    """(6, tiles, d) inputs and (d, 3, h) taps -> (6, tiles, h). Autograd would keep all the transformed weights."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, taps: Tensor) -> Tensor:
        ctx.save_for_backward(inputs)
        products = inputs.new_zeros(6, inputs.shape[1], taps.shape[2])
        for part, weights in zip(inputs.split(CHUNK, dim=2), taps.detach().split(CHUNK), strict=True):
            products.baddbmm_(part, (_KERNEL @ weights).transpose(0, 1))
        return products

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[None, Tensor]:
        (inputs,), upstream = ctx.saved_tensors, upstream.contiguous()
        gradient = inputs.new_empty(inputs.shape[2], 3, upstream.shape[2])
        for part, target in zip(inputs.split(CHUNK, dim=2), gradient.split(CHUNK), strict=True):
            torch.matmul(_KERNEL.T, (part.mT @ upstream).transpose(0, 1), out=target)
        return None, gradient
