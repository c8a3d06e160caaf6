"""The one checkpoint format: safetensors, with JSON metadata."""

import dataclasses
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch

from trimmer_env.data.spec import FeatureSpec
from trimmer_env.data.video_set import VideoSet
from trimmer_env.support.errors import require
from trimmer_env.support.files import atomic
from trimmer_env.support.outputs import Output, check_outputs
from trimmer_pretrain.metadata import Metadata, read_metadata, reading_checkpoint
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.network.stored import stored_names


@dataclass(frozen=True)
class Checkpoint:
    scorer: Scorer
    training: dict[str, Any]
    """How the weights were made: data, videos, settings."""

    def hashes_seen(self, dataset: VideoSet) -> set[str] | None:
        """The content hashes of the videos that the weights were trained on; None if that cannot be told.

        Checkpoints of 0.2.0 name their videos by key, which means something only in the very same dataset.
        """
        if "video_hashes" in self.training:
            hashes = self.training["video_hashes"]
            return None if hashes is None else set(hashes)
        began_elsewhere = self.training.get("run", {}).get("pretrained")
        if self.training.get("checksum") == dataset.checksum and not began_elsewhere:
            return {dataset.hashes[key] for key in self.training["videos"]}
        return None


def checkpoint_output(path: Path) -> Output:
    """A checkpoint on its own. That of a run's fold is another kind: the run's results stand for it."""
    return Output(path, "checkpoint", lambda file: "run" not in read_metadata(file).training)


def checkpoint_bytes(scorer: Scorer, training: dict[str, Any]) -> bytes:
    stored = {name: stored_name for stored_name, name in stored_names(scorer.architecture).items()}
    tensors = {stored.get(name, name): value.cpu().contiguous() for name, value in scorer.state_dict().items()}
    return safetensors.torch.save(tensors, Metadata(scorer.spec, scorer.architecture, training).encoded())


def save_checkpoint(
    path: str | Path, scorer: Scorer, training: dict[str, Any] | None = None, force: bool = False
) -> None:
    """Replaces an earlier checkpoint. Any other file, and the checkpoint of a run's fold, takes `force`."""
    output = checkpoint_output(Path(path))
    if training and "run" in training:  # a fold's checkpoint, saved again
        output = dataclasses.replace(output, is_ours=read_metadata)
    check_outputs([output], force=force)
    with atomic(output.path) as scratch:
        scratch.write_bytes(checkpoint_bytes(scorer, training or {}))


def load_checkpoint(path: str | Path, features: FeatureSpec | None = None) -> Checkpoint:
    """Read onto the CPU. With `features`, refuse a network that was made for other ones."""
    metadata = read_metadata(path)
    spec, shape = metadata.spec, metadata.architecture
    with reading_checkpoint(path):
        tensors = safetensors.torch.load_file(path)
        weights = shape.copies * sum(a * b for a, b in itertools.pairwise((3 * spec.width, *shape.hidden)))
        if weights > sum(tensor.numel() for tensor in tensors.values()):  # before allocating what it claims
            raise ValueError("its metadata and its weights disagree")
        if shape.widths and (sum(shape.widths) != spec.width or min(shape.widths) < 1):
            raise ValueError("its streams and its features disagree")
        scorer = Scorer(spec, shape)
        scorer.load_state_dict(tensors)
    require(all(t.isfinite().all() for t in tensors.values()), f"{path} has NaN weights; train it again.")
    difference = spec.difference(features) if features else None
    require(
        not difference,
        f"{path} was made for other features: {difference}; use a checkpoint that was trained on features like these.",
    )
    return Checkpoint(scorer, metadata.training)
