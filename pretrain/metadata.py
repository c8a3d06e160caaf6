"""What a checkpoint says about itself. Reading it needs no torch."""

import dataclasses
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors

from trimmer_env.data.spec import FeatureSpec
from trimmer_env.errors import TrimmerError, describe, require

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Architecture:
    """The network's shape. The defaults are the paper's."""

    hidden: tuple[int, ...] = (1024, 512, 256)
    members: int = 1
    """Independent networks, trained side by side; their logits are averaged."""
    novelty: bool = False
    """Add each row's novelty to its logit, with a weight that starts at 0 and that only Stage 2 trains."""
    smooth: bool = False
    """`score` averages over similar rows, then over time."""


@dataclass(frozen=True)
class Metadata:
    spec: FeatureSpec
    architecture: Architecture
    training: dict[str, Any]

    def encoded(self) -> dict[str, str]:
        fields = {
            "format_version": FORMAT_VERSION,
            "architecture": dataclasses.asdict(self.architecture),
            "features": dataclasses.asdict(self.spec),
            "training": self.training,
        }
        return {name: json.dumps(value) for name, value in fields.items()}


@contextmanager
def reading_checkpoint(path: str | Path) -> Iterator[None]:
    """Whatever goes wrong in the block is the file's fault."""
    require(Path(path).is_file(), f"No checkpoint at {path}; `trimmer pretrain` and `trimmer train` make them.")
    try:
        yield
    except TrimmerError:
        raise
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise TrimmerError(
            f"{path} is not a whole TRIMMER checkpoint ({describe(error):.100}); "
            "use a .safetensors file from `trimmer pretrain` or `trimmer train`."
        ) from None


def read_metadata(path: str | Path) -> Metadata:
    with reading_checkpoint(path), safetensors.safe_open(path, "numpy") as file:
        fields = {name: json.loads(value) for name, value in (file.metadata() or {}).items()}
        version = fields["format_version"]
        require(version <= FORMAT_VERSION, f"{path} has the newer format {version}; upgrade trimmer-env.")
        spec, shape = FeatureSpec(**_tuples(fields["features"])), Architecture(**_tuples(fields["architecture"]))
        return Metadata(spec, shape, dict(fields["training"]))


def _tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in dict(fields).items()}
