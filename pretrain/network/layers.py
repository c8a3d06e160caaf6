"""`nn.Conv1d` and `nn.Linear`, in the form that trains fastest. The tests hold them equal to PyTorch's.

Each has `copies` independent sets of weights, so that many narrow networks cost one call.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

KERNEL_SIZE = 3


class Conv1D(nn.Module):
    """A convolution over time, with zeros beyond both ends.

    Each row is multiplied once by the kernel's three matrices, and the products are then shifted and added.
    Masking a row only leaves its products out, so all the views of a video share that one multiplication.
    """

    def __init__(self, n_in: int, n_out: int, copies: int) -> None:
        super().__init__()
        self.fan_in, self.n_out, self.copies = KERNEL_SIZE * n_in, n_out, copies
        # Columns: the matrix for the previous row, for this row, and for the next.
        self.weight = nn.Parameter(torch.empty(n_in, KERNEL_SIZE * copies * n_out))
        self.bias = nn.Parameter(torch.empty(copies * n_out))

    def forward(self, rows: Tensor, keep: Tensor | None = None) -> Tensor:
        """(n, n_in) rows and (views, n) bool -> (copies, views × n, n_out). Without `keep` there is one view."""
        n = len(rows)
        products = self._padded_products(rows, keep)
        kept = products.new_ones(1, n) if keep is None else keep.to(products.dtype)
        kept = functional.pad(kept, (1, 1))[..., None]
        total = self.bias.to(products.dtype)
        for shift, product in enumerate(products.chunk(KERNEL_SIZE, dim=1)):
            total = torch.addcmul(total, kept[:, shift : shift + n], product[shift : shift + n])
        return total.reshape(-1, self.copies, self.n_out).transpose(0, 1)

    def _padded_products(self, rows: Tensor, keep: Tensor | None) -> Tensor:
        # Skipping the rows that no view keeps would stall a GPU's stream. In bf16 it would give each step a new
        # shape, for which the CPU compiles and keeps a kernel: gigabytes in one run.
        if keep is None or not rows.is_cpu or torch.is_autocast_enabled("cpu"):
            return functional.pad(rows @ self.weight, (0, 0, 1, 1))
        seen = keep.any(0).nonzero()[:, 0]
        products = rows[seen] @ self.weight
        return products.new_zeros(len(rows) + 2, products.shape[1]).index_copy_(0, seen + 1, products)


class FullyConnected(nn.Module):
    def __init__(self, n_in: int, n_out: int, copies: int) -> None:
        super().__init__()
        self.fan_in = n_in
        self.weight = nn.Parameter(torch.empty(copies, n_in, n_out))
        self.bias = nn.Parameter(torch.empty(copies, 1, n_out))

    def forward(self, hidden: Tensor) -> Tensor:
        """(copies, n, n_in) -> (copies, n, n_out): `hidden @ weight + bias`."""
        return torch.baddbmm(self.bias, hidden, self.weight)


class Output(FullyConnected):
    """Fully connected to one unit. It is always in fp32: early scores differ by less than bf16 resolves."""

    def __init__(self, n_in: int, copies: int) -> None:
        super().__init__(n_in, 1, copies)

    def forward(self, hidden: Tensor) -> Tensor:
        """(copies, n, n_in) -> (copies, n). Autocast would turn a matrix product back into bf16."""
        return (hidden.float() * self.weight.mT).sum(-1) + self.bias[:, 0]
