"""Finding a backbone's files: in a folder that the user names, the hub's cache, or the hub."""

import os
from dataclasses import dataclass
from pathlib import Path

from trimmer_env.errors import TrimmerError, describe, require
from trimmer_env.files import read_json

DEFAULT_BACKBONE = "timm/resnet50.tv_in1k"
FILES = ("config.json", "model.safetensors")


@dataclass(frozen=True)
class Weights:
    name: str
    """`timm/ARCHITECTURE.TAG`: what datasets and checkpoints record as their extractor."""
    architecture: str
    file: Path
    side: int
    """Frames are scaled to `short_side`, and a square of `side` is cut from their centre."""
    short_side: int
    mean: tuple[float, ...]
    std: tuple[float, ...]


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
        weights = Weights(
            repo, architecture, file, side, int(side / inputs["crop_pct"]), tuple(inputs["mean"]), tuple(inputs["std"])
        )
    except (KeyError, TypeError):
        raise TrimmerError(f"{config_file} is not a timm model's; use one from https://huggingface.co/timm.") from None
    require(
        not chosen or repo.split("/")[1] == found, f"{chosen} holds {found}, not {repo}; name the folder of {repo}."
    )
    return weights


def _from_hub(repo: str, file: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub

    try:
        cached = huggingface_hub.try_to_load_from_cache(repo, file)  # once it is here, no request is made
        if isinstance(cached, str):
            return Path(cached)
        # Offline this fails at once, where the download would retry aloud for half a minute.
        huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(repo, file))
        return Path(huggingface_hub.hf_hub_download(repo, file))
    except Exception as error:
        raise TrimmerError(
            f"Cannot download {repo} ({describe(error):.80}); check the name and go online once, or copy "
            f"{' and '.join(FILES)} from https://huggingface.co/{repo} into a folder and pass --backbone-dir."
        ) from None
