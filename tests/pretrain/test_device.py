"""Devices that fail. The GPUs here are mocks."""

import pytest
import torch

from trimmer_pretrain import pretraining
from trimmer_pretrain.device import choose_device

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture
def unsupported_card(monkeypatch):
    ones = torch.ones

    def failing(*shape, device=None, **options):
        if device is not None and torch.device(device).type == "cuda":
            raise RuntimeError(NO_KERNEL)
        return ones(*shape, device=device, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch, "ones", failing)


def test_auto_takes_a_device_that_works(unsupported_card, capfd):
    assert choose_device().type == "cpu" and "no kernel image" in capfd.readouterr().err


def test_a_named_card_that_does_not_work_is_named_as_the_cause(unsupported_card, refused):
    assert "no kernel image" in refused("pretrain", "--device", "cuda", "--out", "p")


@pytest.mark.parametrize("where", ["Stage 1", "the agent"])
def test_running_out_of_memory_is_not_blamed_on_the_input(refused, monkeypatch, where):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")

    monkeypatch.setattr(*((pretraining, "pretrain") if where == "Stage 1" else (pretraining.Scorer, "logits")), full)
    assert refused("train", "--pretrain-epochs", 0).startswith("error: Out of memory (CUDA out of memory")
