"""The one checkpoint format: safetensors, with JSON metadata."""

import dataclasses
import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch

from trimmer_env.data.spec import FeatureSpec
from trimmer_env.errors import TrimmerError, describe, require
from trimmer_env.files import atomic
from trimmer_pretrain.network import Architecture, Scorer

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    scorer: Scorer
    training: dict[str, Any]
    """How the weights were made: data, videos, settings."""


def save_checkpoint(path: Path, scorer: Scorer, training: dict[str, Any] | None = None) -> None:
    metadata = {
        "format_version": FORMAT_VERSION,
        "architecture": dataclasses.asdict(scorer.architecture),
        "features": dataclasses.asdict(scorer.spec),
        "training": training or {},
    }
    tensors = {name: value.cpu().contiguous() for name, value in scorer.state_dict().items()}
    with atomic(Path(path)) as scratch:
        scratch.write_bytes(safetensors.torch.save(tensors, {k: json.dumps(v) for k, v in metadata.items()}))


def load_checkpoint(path: str | Path, features: FeatureSpec | None = None) -> Checkpoint:
    """Read onto the CPU. With `features`, refuse a network that was made for other ones."""
    require(Path(path).is_file(), f"No checkpoint at {path}; `trimmer pretrain` and `trimmer train` make them.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = {name: json.loads(value) for name, value in (file.metadata() or {}).items()}
            version = metadata["format_version"]
            require(version <= FORMAT_VERSION, f"{path} has the newer format {version}; upgrade trimmer-env.")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        spec, shape = FeatureSpec(**_tuples(metadata["features"])), Architecture(**_tuples(metadata["architecture"]))
        weights = shape.members * sum(a * b for a, b in itertools.pairwise((3 * spec.width, *shape.hidden)))
        if weights > sum(tensor.numel() for tensor in tensors.values()):  # before allocating what it claims
            raise ValueError("its metadata and its weights disagree")
        scorer = Scorer(spec, shape)
        scorer.load_state_dict(tensors)
        training = dict(metadata["training"])
    except TrimmerError:
        raise
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise TrimmerError(
            f"{path} is not a whole TRIMMER checkpoint ({describe(error):.100}); "
            "use a .safetensors file from `trimmer pretrain` or `trimmer train`."
        ) from None
    require(all(t.isfinite().all() for t in tensors.values()), f"{path} has NaN weights; train it again.")
    require(
        not (features and spec.conflicts_with(features)),
        f"{path} was made for other features ({spec}) than these ({features}); "
        "use a checkpoint trained on features from the same extractor.",
    )
    return Checkpoint(scorer, training)


def _tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in dict(fields).items()}
