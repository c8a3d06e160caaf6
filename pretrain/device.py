"""Where the network runs, and in which precision."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import threadpoolctl
import torch

from trimmer_env.errors import require

Precision = Literal["auto", "fp32", "bf16"]


def choose_device(name: str = "auto") -> torch.device:
    """`auto` takes CUDA, then MPS, then the CPU. A named device that is absent is an error."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    known = re.fullmatch(r"cpu|mps|cuda(:\d+)?", name)
    require(known, f"Unknown device '{name}'; use auto, cpu, cuda, cuda:N or mps.")
    device = torch.device(name)
    if device.type == "cuda":
        found = torch.cuda.is_available() and (device.index or 0) < torch.cuda.device_count()
    else:
        found = device.type == "cpu" or torch.backends.mps.is_available()
    require(found, f"--device {name}: PyTorch finds no such GPU; use --device cpu or auto.")
    return device


def uses_bf16(device: torch.device, precision: Precision = "auto") -> bool:
    """`auto` means bf16 only where the hardware multiplies it: emulated, it is far slower than fp32."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For loops that alternate NumPy and PyTorch: each one's idle threads would spin while the other works."""
    with threadpoolctl.threadpool_limits(1, user_api="blas"):
        yield
