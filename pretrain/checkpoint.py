"""The one checkpoint format: safetensors, with JSON metadata."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch

from trimmer_env.data.spec import FeatureSpec
from trimmer_env.errors import require
from trimmer_env.files import atomic
from trimmer_pretrain.metadata import Metadata, read_metadata, reading_checkpoint
from trimmer_pretrain.network import Scorer


@dataclass(frozen=True)
class Checkpoint:
    scorer: Scorer
    training: dict[str, Any]
    """How the weights were made: data, videos, settings."""

    def videos_seen(self, checksum: str) -> set[str]:
        """The videos of the dataset with this checksum that the weights were trained on."""
        return set(self.training.get("videos", ()) if self.training.get("checksum") == checksum else ())


def save_checkpoint(path: str | Path, scorer: Scorer, training: dict[str, Any] | None = None) -> None:
    metadata = Metadata(scorer.spec, scorer.architecture, training or {})
    tensors = {name: value.cpu().contiguous() for name, value in scorer.state_dict().items()}
    with atomic(Path(path)) as scratch:
        scratch.write_bytes(safetensors.torch.save(tensors, metadata.encoded()))


def load_checkpoint(path: str | Path, features: FeatureSpec | None = None) -> Checkpoint:
    """Read onto the CPU. With `features`, refuse a network that was made for other ones."""
    metadata = read_metadata(path)
    spec, shape = metadata.spec, metadata.architecture
    with reading_checkpoint(path):
        tensors = safetensors.torch.load_file(path)
        weights = shape.members * sum(a * b for a, b in itertools.pairwise((3 * spec.width, *shape.hidden)))
        if weights > sum(tensor.numel() for tensor in tensors.values()):  # before allocating what it claims
            raise ValueError("its metadata and its weights disagree")
        scorer = Scorer(spec, shape)
        scorer.load_state_dict(tensors)
    require(all(t.isfinite().all() for t in tensors.values()), f"{path} has NaN weights; train it again.")
    require(
        not (features and spec.conflicts_with(features)),
        f"{path} was made for other features ({spec}) than these ({features}); "
        "use a checkpoint trained on features from the same extractor.",
    )
    return Checkpoint(scorer, metadata.training)
