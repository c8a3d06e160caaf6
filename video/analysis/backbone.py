"""Images -> pooled features."""

import contextlib
import copy
from collections.abc import Callable, Iterator

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from trimmer_env.support.errors import blame_input, require
from trimmer_pretrain.device import choose_device
from trimmer_video.analysis import int8
from trimmer_video.analysis.weights import DEFAULT_BACKBONE, Weights


class Backbone:
    """`exact=False` allows int8, for the default backbone on an x86 CPU."""

    def __init__(self, weights: Weights, device: str = "auto", exact: bool = True) -> None:
        self.device = choose_device(device)
        is_int8 = not exact and weights.name == DEFAULT_BACKBONE and self.device.type == "cpu" and int8.is_supported()
        self.identity = {"device": self.device.type, "precision": "int8" if is_int8 else "fp32"}

        def wrong_file(cause: str) -> str:
            return f"{weights.file.resolve()} does not hold {weights.name} ({cause:.100}); get that file again."

        with blame_input(wrong_file, safetensors.SafetensorError, KeyError):
            state = safetensors.torch.load_file(weights.file)
            network = int8.Int8ResNet50(state) if is_int8 else _timm_network(weights.architecture, state)
        if isinstance(network, nn.Module):
            network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.network: Callable[[Tensor], Tensor] = network
        self._mean, self._std = (255 * torch.tensor(v, device=self.device) for v in (weights.mean, weights.std))

    def normalise(self, images: np.ndarray) -> Tensor:
        """(batch, side, side, 3) uint8 -> the network's input."""
        return ((torch.from_numpy(images).to(self.device) - self._mean) / self._std).permute(0, 3, 1, 2)

    @torch.inference_mode()
    def __call__(self, images: np.ndarray) -> np.ndarray:
        with contextlib.nullcontext() if self.device.type == "cpu" else _without_tf32():
            return self.network(self.normalise(images)).float().cpu().numpy()

    @torch.no_grad()
    def typical_features(self, side: int) -> np.ndarray:
        """Rows whose means resemble those of real pictures: from noise, with batch norm adapting to it."""
        assert isinstance(self.network, nn.Module)
        network = copy.deepcopy(self.network).cpu()
        for module in network.modules():
            module.train(isinstance(module, nn.BatchNorm2d))
        noise = torch.randn(8, 3, side // 8, side // 8, generator=torch.Generator().manual_seed(0))
        return network(nn.functional.interpolate(noise, side)).numpy()


@contextlib.contextmanager
def _without_tf32() -> Iterator[None]:
    """Recent NVIDIA cards convolve with 10 bits of fp32's 23 unless they are told not to."""
    switches = torch.backends.cudnn.conv, torch.backends.cuda.matmul  # type: ignore[attr-defined]
    before = [switch.fp32_precision for switch in switches]
    for switch in switches:
        switch.fp32_precision = "ieee"
    try:
        yield
    finally:
        for switch, precision in zip(switches, before, strict=True):
            switch.fp32_precision = precision


def _timm_network(architecture: str, state: dict[str, Tensor]) -> nn.Module:
    """Raises KeyError if the weights are not of this architecture."""
    import timm
    from timm.models import is_model

    # create_model would follow a hub address in its place.
    require(is_model(architecture), f"timm {timm.__version__} has no architecture {architecture}; upgrade timm.")
    network = timm.create_model(architecture, num_classes=0)
    for name, tensor in network.state_dict().items():
        optional = name.endswith("num_batches_tracked") and name not in state
        if not optional and state[name].shape != tensor.shape:
            raise KeyError(f"{name} has another shape")
    network.load_state_dict(state, strict=False)  # the classifier's are left over
    return network.eval()
