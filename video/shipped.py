"""The scorer that comes with the package, and which backbone a checkpoint needs."""

from importlib import resources
from pathlib import Path

from trimmer_env.errors import require
from trimmer_pretrain.metadata import read_metadata
from trimmer_video.weights import DEFAULT_BACKBONE

SHIPPED_MODEL = Path(str(resources.files("trimmer_video") / "model" / "scorer.safetensors"))


def backbone_for(model: Path, asked: str | None) -> str:
    """The backbone whose features the checkpoint was trained on. Any other is refused."""
    spec = read_metadata(model).spec
    known = spec.extractor
    if known is None:
        shipped = read_metadata(SHIPPED_MODEL).spec
        known = DEFAULT_BACKBONE if spec.width == shipped.width and spec.same_profile(shipped) else None
    require(known or asked, f"{model} does not say which backbone made its features; name it with --backbone.")
    require(
        not (known and asked) or known in (asked, f"timm/{asked}"),
        f"{model} was made for features from {known}, not {asked}; drop --backbone, or use another model.",
    )
    require(
        known is None or "/" in known,
        f"{model} was trained on {known} features; train on a dataset from `trimmer extract`.",
    )
    return str(known or asked)
