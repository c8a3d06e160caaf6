"""Finding a backbone's files: in a folder that the user names, the hub's cache, or the hub."""

import dataclasses
import os
import re
from dataclasses import dataclass
from pathlib import Path

import safetensors

from trimmer_env.support.console import warn
from trimmer_env.support.errors import TrimmerError, blame_input, require
from trimmer_env.support.files import file_hash, read_json

DEFAULT_BACKBONE = "timm/resnet50.tv_in1k"
FILES = ("config.json", "model.safetensors")
INTERPOLATIONS = {"bilinear": "BILINEAR", "bicubic": "BICUBIC", "lanczos": "LANCZOS", "nearest": "POINT"}  # timm: PyAV


@dataclass(frozen=True)
class Weights:
    name: str
    """`timm/ARCHITECTURE.TAG`: what datasets and checkpoints record as their extractor."""
    architecture: str
    file: Path
    hash: str
    side: int
    """Frames are scaled to `short_side`, and a square of `side` is cut from their centre."""
    short_side: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    interpolation: str = "bilinear"
    squash: bool = False
    """Scale both sides to `short_side`."""

    @property
    def files(self) -> list[Path]:
        return [self.file.with_name(name) for name in FILES]

    @property
    def identity(self) -> dict[str, object]:
        """All that decides the features, wherever the files are."""
        return {name: value for name, value in dataclasses.asdict(self).items() if name != "file"}


def find_weights(name: str = DEFAULT_BACKBONE, folder: Path | None = None) -> Weights:
    """`folder`, else `$TRIMMER_BACKBONE_DIR`, holds the two files of the model's page on the hub."""
    repo = name if "/" in name else f"timm/{name}"
    chosen = folder or os.environ.get("TRIMMER_BACKBONE_DIR")
    config_file, file = (Path(chosen) / base if chosen else _from_hub(repo, base) for base in FILES)
    require(
        config_file.is_file() and file.is_file(),
        f"{chosen} lacks {' or '.join(FILES)}; copy both from https://huggingface.co/{repo}.",
    )
    config = read_json(config_file)
    try:
        inputs, architecture = config["pretrained_cfg"], config["architecture"]
        side, found = inputs["input_size"][-1], ".".join(filter(None, [architecture, inputs.get("tag")]))
        sizes, levels = (side, int(side / inputs["crop_pct"])), (tuple(inputs["mean"]), tuple(inputs["std"]))
        interpolation, crop_mode = inputs.get("interpolation", "bilinear"), inputs.get("crop_mode", "center")
    except KeyError, TypeError:
        raise TrimmerError(f"{config_file} is not a timm model's; use one from https://huggingface.co/timm.") from None
    require(
        not chosen or repo.split("/")[1] == found, f"{chosen} holds {found}, not {repo}; name the folder of {repo}."
    )
    require(
        interpolation in INTERPOLATIONS and crop_mode in ("center", "squash"),
        f"{repo} wants {interpolation} scaling and a {crop_mode} crop, which we lack; choose another --backbone.",
    )
    return Weights(
        repo, architecture, file, file_hash(file)[:16], *sizes, *levels, interpolation, crop_mode == "squash"
    )


def _from_hub(repo: str, file: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub

    def failed(cause: str) -> str:
        return (
            f"Cannot download {repo} ({cause:.80}); check the name and go online once, or copy "
            f"{' and '.join(FILES)} from https://huggingface.co/{repo} into a folder and pass --backbone-dir."
        )

    with blame_input(failed, Exception):  # the hub's client raises its own types, and those of its HTTP library
        cached = huggingface_hub.try_to_load_from_cache(repo, file)  # once it is here, no request is made
        damaged = isinstance(cached, str) and not _is_whole(Path(cached))
        if isinstance(cached, str) and not damaged:
            return Path(cached)
        if damaged:
            warn(f"The cached {file} of {repo} is damaged, so it is downloaded again.")
        # Offline this fails at once, where the download would retry aloud for half a minute.
        huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(repo, file))
        return Path(huggingface_hub.hf_hub_download(repo, file, force_download=damaged))


def _is_whole(cached: Path) -> bool:
    """The hub's cache names a large file by its SHA-256. Where it has no links, as on Windows, the file must parse."""
    blob = cached.resolve().name
    if re.fullmatch(r"[0-9a-f]{64}", blob):
        return file_hash(cached) == blob
    try:
        if cached.suffix == ".json":
            return bool(read_json(cached))
        with safetensors.safe_open(cached, "numpy"):
            return True
    except TrimmerError, safetensors.SafetensorError:
        return False
