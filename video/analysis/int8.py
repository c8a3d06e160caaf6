"""ResNet-50 in 8-bit integers, on PyTorch's oneDNN kernels: twice fp32's speed on x86, and no timm to import."""

import json
import platform
from collections.abc import Iterable
from importlib import resources

import torch
from torch import Tensor, nn

BLOCKS = [f"layer{stage}.{index}" for stage, count in enumerate((3, 4, 6, 3), 1) for index in range(count)]
INPUT_RANGE = 2.7  # of ImageNet-normalised pixels
RANGES_FILE = "resnet50-ranges.json"


def is_supported() -> bool:
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    return x86 and torch.backends.mkldnn.is_available() and hasattr(torch.ops.onednn, "qconv2d_pointwise")


@torch.no_grad()
def measure_ranges(model: nn.Module, batches: Iterable[Tensor]) -> dict[str, float]:
    """How large each activation of timm's fp32 network gets, the rarest peaks aside. Made once, and shipped."""
    peaks: dict[str, list[float]] = {}
    points = {"conv1": "act1"} | {f"{b}.conv{i}": f"{b}.act{i}" for b in BLOCKS for i in (1, 2, 3)}
    points |= {f"{block}.downsample.0": f"{block}.downsample" for block in BLOCKS if block.endswith(".0")}
    hooks = [
        model.get_submodule(module).register_forward_hook(
            lambda _m, _i, output, name=name: peaks.setdefault(name, []).extend(output.abs().amax((1, 2, 3)).tolist())
        )
        for name, module in points.items()
    ]
    for batch in batches:
        model(batch)
    for hook in hooks:
        hook.remove()
    return {name: round(torch.tensor(values).quantile(0.9).item(), 4) for name, values in peaks.items()}


class _Convolution:
    """A convolution with its batch norm folded in. Tensors are uint8: value = scale * (stored - zero)."""

    def __init__(self, state: dict[str, Tensor], name: str, stride: int, given: tuple[float, int], peak: float) -> None:
        self.shortcut = "downsample" in name  # the only ones that no ReLU follows
        norm = name[:-1] + "1" if self.shortcut else name.replace("conv", "bn")
        gain = state[f"{norm}.weight"] / (state[f"{norm}.running_var"] + 1e-5).sqrt()
        self.bias = state[f"{norm}.bias"] - gain * state[f"{norm}.running_mean"]
        weight = state[f"{name}.weight"]
        # Without VNNI, pairs of products are summed in 16 bits. Only the pixels are large often enough to overflow.
        steps = weight.abs().amax((1, 2, 3)).clamp(min=1e-12) / (63 if name == "conv1" else 127)
        levels = (weight * (gain.sign() / steps)[:, None, None, None]).round_().to(torch.int8)
        scales = steps * gain.abs().clamp(min=1e-12)
        self.layout = [stride] * 2, [weight.shape[-1] // 2] * 2, [1, 1], 1
        packed = torch.ops.onednn.qconv_prepack(levels, scales, *given, *self.layout, None)
        self.operands = *given, packed, scales, torch.zeros(len(scales), dtype=torch.int64)
        self.output = (peak / 127, 128) if self.shortcut else (peak / 255, 0)

    def __call__(self, x: Tensor) -> Tensor:
        activation = "none" if self.shortcut else "relu"
        return torch.ops.onednn.qconv2d_pointwise(
            x, *self.operands, self.bias, *self.layout, *self.output, None, activation, [], ""
        )

    def plus(self, x: Tensor, residual: Tensor, stored_as: tuple[float, int]) -> Tensor:
        return torch.ops.onednn.qconv2d_pointwise.binary(
            x,
            *self.operands,
            residual,
            self.bias,
            *self.layout,
            *self.output,
            None,
            *stored_as,
            "sum",
            1.0,
            "relu",
            [],
            "",
        )


def _max_pool(x: Tensor) -> Tensor:
    """3 x 3, stride 2. PyTorch's own refuses channels-last uint8 images of more than 255 pixels."""
    for _ in range(2):
        pooled = torch.maximum(x[:, :, 0::2], x[:, :, 1::2])
        pooled[:, :, 1:] = torch.maximum(pooled[:, :, 1:], x[:, :, 1:-1:2])
        x = pooled.transpose(2, 3)
    return x.contiguous(memory_format=torch.channels_last)


class Int8ResNet50:
    """Normalised (batch, 3, 224, 224) images -> (batch, 2048) pooled features."""

    def __init__(self, state: dict[str, Tensor]) -> None:
        peaks = json.loads((resources.files("trimmer_video") / "model" / RANGES_FILE).read_text())

        def layer(name: str, stride: int, given: tuple[float, int]) -> _Convolution:
            return _Convolution(state, name, stride, given, peaks[name])

        self.stem = layer("conv1", 2, (INPUT_RANGE / 127, 128))
        self.blocks, stored_as = [], self.stem.output
        for block in BLOCKS:
            opens_stage = block.endswith(".0")
            stride = 2 if opens_stage and block != BLOCKS[0] else 1
            first = layer(f"{block}.conv1", 1, stored_as)
            second = layer(f"{block}.conv2", stride, first.output)
            third = layer(f"{block}.conv3", 1, second.output)
            shortcut = layer(f"{block}.downsample.0", stride, stored_as) if opens_stage else None
            self.blocks.append((first, second, third, shortcut, shortcut.output if shortcut else stored_as))
            stored_as = third.output
        self.scale = stored_as[0]

    def __call__(self, images: Tensor) -> Tensor:
        x = (images * (127 / INPUT_RANGE)).add_(128.5).to(torch.uint8).contiguous(memory_format=torch.channels_last)
        x = _max_pool(self.stem(x))
        for first, second, third, shortcut, stored_as in self.blocks:
            x = third.plus(second(first(x)), shortcut(x) if shortcut else x, stored_as)
        return x.float().mean((2, 3)) * self.scale
