"""Images -> pooled features."""

from collections.abc import Callable

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from trimmer_env.errors import TrimmerError, describe
from trimmer_pretrain.device import choose_device
from trimmer_video import int8
from trimmer_video.weights import DEFAULT_BACKBONE, Weights


class Backbone:
    """`exact=False` allows int8, for the default backbone on an x86 CPU."""

    def __init__(self, weights: Weights, device: str = "auto", exact: bool = True) -> None:
        self.device = choose_device(device)
        quantised = not exact and weights.name == DEFAULT_BACKBONE and self.device.type == "cpu" and int8.is_supported()
        try:
            state = safetensors.torch.load_file(weights.file)
            self.network: Callable[[Tensor], Tensor] = (
                int8.Int8ResNet50(state) if quantised else _timm_network(weights.architecture, state, self.device)
            )
        except (safetensors.SafetensorError, RuntimeError, KeyError) as error:
            raise TrimmerError(
                f"{weights.file} does not hold {weights.name} ({describe(error):.100}); delete it and get it again."
            ) from None
        self._mean, self._std = (255 * torch.tensor(v, device=self.device) for v in (weights.mean, weights.std))

    def normalise(self, images: np.ndarray) -> Tensor:
        """(batch, side, side, 3) uint8 -> the network's input."""
        return ((torch.from_numpy(images).to(self.device) - self._mean) / self._std).permute(0, 3, 1, 2)

    @torch.inference_mode()
    def __call__(self, images: np.ndarray) -> np.ndarray:
        return self.network(self.normalise(images)).float().cpu().numpy()


def _timm_network(architecture: str, state: dict[str, Tensor], device: torch.device) -> nn.Module:
    import timm
    from timm.models import is_model

    if not is_model(architecture):  # create_model would follow a hub address in its place
        raise KeyError(f"timm has no architecture {architecture}")
    network = timm.create_model(architecture, num_classes=0)
    if missing := network.load_state_dict(state, strict=False).missing_keys:  # the classifier's are left over
        raise KeyError(missing[0])
    return network.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
