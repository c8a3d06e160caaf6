"""What a checkpoint says about itself. Reading it needs no torch."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors

from trimmer_env.data.spec import FeatureSpec
from trimmer_env.support.errors import blame_input, require
from trimmer_env.support.files import digest, file_hash
from trimmer_env.support.outputs import opening
from trimmer_env.support.plugins import is_plugin, plugin_hash

FORMAT_VERSION = 1
AGENT_SUFFIX = ".agent"  # of a file that an agent's own `save` wrote
ADDED_TO_SPEC = ("rms", "weights")  # stored apart from `features`, so that 0.2.0 can still read the file
ADDED_TO_ARCHITECTURE = ("activation", "blend", "widths")


@dataclass(frozen=True)
class Blend:
    """How each stream's networks and novelty become one score. The defaults are the plus recipe's."""

    trust: float | None = None
    """The networks' share against novelty's. None measures it, as the agreement of networks that share no video."""
    weigh_streams: bool = True
    """A further stream counts as much as it agrees with the main one. Otherwise all count the same."""
    edge_penalty: float = 2.0
    """Taken off the logits at both ends of the video."""
    edge_share: float = 0.05
    """The share of the video over which that penalty falls by a factor of e."""
    scene_reach: float = 0.5
    """How far smoothing over similar rows reaches, as a share of the video's mean cosine distance."""
    time_share: float = 0.005
    """The standard deviation of smoothing in time, as a share of the video."""

    def __post_init__(self) -> None:
        are_shares = 0 <= (self.trust or 0) <= 1 and 0 <= self.time_share <= 1
        are_positive = self.edge_share > 0 and self.scene_reach > 0
        require(
            are_shares and are_positive and math.isfinite(self.edge_penalty),
            f"{self} cannot be used; give trust and time_share from 0 to 1, and edge_share and scene_reach above 0.",
        )


@dataclass(frozen=True)
class Architecture:
    """The network's shape. The defaults are the paper's."""

    hidden: tuple[int, ...] = (1024, 512, 256)
    members: int = 1
    """Independent networks, trained side by side; their logits are averaged."""
    novelty: bool = False
    """Add each row's novelty to its logit, with a weight that starts at 0 and that a blend or Stage 2 sets."""
    smooth: bool = False
    """`score` averages over similar rows, then over time."""
    activation: bool = False
    """Add the rank of each row's mean activation to its logit, in the same way as `novelty`."""
    blend: Blend | None = None
    widths: tuple[int, ...] = ()
    """Of the streams that a blend reads side by side; none if it reads one. Each has `members` networks."""

    @property
    def copies(self) -> int:
        """The networks of all streams."""
        return self.members * max(1, len(self.widths))

    def stored(self) -> dict[str, Any]:
        """As files and hashes hold it. What 0.2.0 lacks is left out unless it is set, so that it can read the rest."""
        fields = dataclasses.asdict(self)
        return {name: value for name, value in fields.items() if value or name not in ADDED_TO_ARCHITECTURE}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Architecture:
        fields = _tuples(stored)
        if "blend" in fields:
            fields["blend"] = Blend(**fields["blend"])
        return cls(**fields)


@dataclass(frozen=True)
class Metadata:
    spec: FeatureSpec
    architecture: Architecture
    training: dict[str, Any]

    def encoded(self) -> dict[str, str]:
        features = dataclasses.asdict(self.spec)
        identity = {name: features.pop(name) for name in ADDED_TO_SPEC}
        fields = {
            "format_version": FORMAT_VERSION,
            "architecture": self.architecture.stored(),
            "features": features,
            "feature_identity": identity,
            "training": self.training,
        }
        return {name: json.dumps(value) for name, value in fields.items()}


@contextmanager
def reading_checkpoint(path: str | Path) -> Iterator[None]:
    """What goes wrong in the block is the file's fault, unless the machine failed."""
    require(Path(path).is_file(), f"No checkpoint at {path}; `trimmer pretrain` and `trimmer train` make them.")
    opening(Path(path), 1)  # safetensors reports a file that we may not read as absent

    def damaged(cause: str) -> str:
        cure = "use a .safetensors file from `trimmer pretrain` or `trimmer train`."
        return f"{path} is not a whole TRIMMER checkpoint ({cause:.100}); {cure}"

    with blame_input(damaged, safetensors.SafetensorError, ValueError, KeyError, TypeError, RuntimeError):
        yield


def read_metadata(path: str | Path) -> Metadata:
    with reading_checkpoint(path), safetensors.safe_open(path, "numpy") as file:
        fields = {name: json.loads(value) for name, value in (file.metadata() or {}).items()}
        version = fields["format_version"]
        require(version <= FORMAT_VERSION, f"{path} has the newer format {version}; upgrade trimmer-env.")
        spec = FeatureSpec(**_tuples(fields["features"]), **fields.get("feature_identity", {}))
        return Metadata(spec, Architecture.from_stored(fields["architecture"]), dict(fields["training"]))


def setup_file(agent_file: Path) -> Path:
    """Beside an agent's own file: a checkpoint of its scorer, which also records how the agent was built."""
    return agent_file.with_name(f"{agent_file.name}-setup")


def network_file(path: Path, agent: str | None) -> Path:
    """The checkpoint behind a model. Only the user names an agent's class: a file never decides what is imported."""
    if path.suffix != AGENT_SUFFIX:
        require(not agent, f"--agent goes with an {AGENT_SUFFIX} file, and {path} is none; drop it.")
        require(path.suffix != f"{AGENT_SUFFIX}-setup", f"{path} is half of a model; name the {AGENT_SUFFIX} file.")
        return path
    require(path.is_file(), f"No saved agent at {path}; check the path.")
    require(agent, f"{path} is in its agent's own format; name the agent's class with --agent module:Class.")
    require(
        setup_file(path).is_file(),
        f"{path} has no {setup_file(path).name} beside it; keep the two together. "
        "`trimmer train` writes both for an agent whose load gives back its scores.",
    )
    return setup_file(path)


def model_hash(path: Path, agent: str | None) -> str:
    """Of a checkpoint, or of an agent's two files and its code."""
    network = network_file(path, agent)
    if agent is None:
        return checkpoint_hash(network)
    built = read_metadata(network).training.get("agent")
    require(built, f"{network} does not say how the agent was built; use the file that `trimmer train` wrote.")
    code = plugin_hash(agent) if is_plugin(agent) else None
    return digest([checkpoint_hash(network), file_hash(path), built, agent, code])


def checkpoint_hash(path: str | Path) -> str:
    """Of what decides the scores. The file's own bytes differ each time that the same weights are saved."""
    metadata = read_metadata(path)
    checksum = hashlib.sha256(json.dumps([metadata.architecture.stored(), metadata.spec.scale]).encode())
    with reading_checkpoint(path), safetensors.safe_open(path, "numpy") as file:
        for name in sorted(file.keys()):
            checksum.update(file.get_tensor(name).tobytes())
    return checksum.hexdigest()[:16]


def _tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in dict(fields).items()}
