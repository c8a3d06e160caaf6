"""The names and the order under which a scorer's weights are stored. Files outlive the layout of the code."""

from typing import Any

from trimmer_pretrain.metadata import Architecture


def stored_names(architecture: Architecture) -> dict[str, str]:
    """Each tensor's name in format 1 -> its parameter in a `Scorer`."""
    dense = [*(f"network.fc.{index}" for index in range(len(architecture.hidden) - 1)), "network.output"]
    names = {"taps": "network.conv1d.weight", "tap_bias": "network.conv1d.bias"}
    if architecture.novelty:
        names["novelty_weight"] = "novelty_weight"
    if architecture.activation:
        names["activation_weight"] = "activation_weight"
    names |= {f"weights.{index}": f"{layer}.weight" for index, layer in enumerate(dense)}
    names |= {f"biases.{index}": f"{layer}.bias" for index, layer in enumerate(dense)}
    return names


def accept_stored_names(scorer: Any, state: dict[str, Any], prefix: str, *_: Any) -> None:
    """A hook that lets `load_state_dict` take either set of names."""
    for stored, name in stored_names(scorer.architecture).items():
        if prefix + stored in state:
            state[prefix + name] = state.pop(prefix + stored)
