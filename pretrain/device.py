"""Where the network runs, and in which precision."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import threadpoolctl
import torch

from trimmer_env.support.console import warn
from trimmer_env.support.errors import describe, require

Precision = Literal["auto", "fp32", "bf16"]


@dataclass(frozen=True)
class Compute:
    """What `--device` and `--precision` come to on a machine."""

    device: str
    precision: Literal["fp32", "bf16"]

    @property
    def kind(self) -> str:
        return self.device.partition(":")[0]

    @property
    def identity(self) -> dict[str, str]:
        """What decides a result: the kind of device, and not which card of that kind."""
        return {"device": self.kind, "precision": self.precision}


def choose_compute(device: str = "auto", precision: Precision = "auto") -> Compute:
    chosen = choose_device(device)
    return Compute(str(chosen), "bf16" if uses_bf16(chosen, precision) else "fp32")


def choose_device(name: str = "auto") -> torch.device:
    """`auto` takes the first that works of CUDA, MPS and the CPU. A named device that does not work is an error."""
    if name == "auto":
        for device in filter(_is_present, map(torch.device, ("cuda", "mps"))):
            fault = _fault(device)
            if fault is None:
                return device
            warn(f"The {device} device does not work, so it is not used: {fault}")
        return torch.device("cpu")
    known = re.fullmatch(r"cpu|mps|cuda(:\d{1,2})?", name)
    require(known, f"Unknown device '{name}'; use auto, cpu, cuda, cuda:N or mps.")
    device = torch.device(name)
    if device.type != "cpu":
        require(_is_present(device), f"--device {name}: PyTorch finds no such GPU; use --device cpu or auto.")
        fault = _fault(device)
        require(fault is None, f"--device {name} does not work: {fault}")
    return device


def _is_present(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_available() and (not device.index or device.index < torch.cuda.device_count())
    return torch.backends.mps.is_available()


def _fault(device: torch.device) -> str | None:
    """Why the device cannot compute. PyTorch calls a card available even if it is full, or has no kernels for it."""
    try:
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).sum().item()
    except (RuntimeError, AssertionError) as error:  # a build without CUDA asserts
        return describe(error)
    return None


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
