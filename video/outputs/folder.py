"""The outputs of a folder of videos: its tree, mirrored."""

from collections import Counter
from pathlib import Path

from trimmer_env.support.errors import require
from trimmer_env.support.files import digest, fitted_name
from trimmer_video.outputs.files import EXTRAS, Outputs

ENDINGS = {"video": ".mp4", **EXTRAS}


def folder_outputs(source: Path, files: list[Path], folders: dict[str, Path]) -> list[Outputs]:
    """For each file of `source`. `folders` says where each kind of output goes, if it is wanted."""
    for folder in folders.values():
        looks_like_file = folder.is_file() or (not folder.exists() and folder.suffix in ENDINGS.values())
        require(not looks_like_file, f"{source} is a folder, so {folder} must be one too.")
    found = []
    for base in _distinct_bases([file.relative_to(source) for file in files]):
        paths = {}
        for kind, folder in folders.items():
            paths[kind] = folder.absolute() / base.parent / fitted_name(base.name, f".summary{ENDINGS[kind]}")
        found.append(Outputs(**paths))
    return found


def _distinct_bases(files: list[Path]) -> list[Path]:
    """Each file without its ending, unless another has that name too; many disks do not tell A from a."""
    names = Counter(str(file).casefold() for file in files)
    stems = Counter(str(file.with_suffix("")).casefold() for file in files)
    bases = []
    for file in files:
        stem = str(file.with_suffix("")).casefold()
        if names[str(file).casefold()] > 1:
            bases.append(file.with_name(f"{file.name}-{digest(str(file))[:8]}"))
        else:
            bases.append(file if stems[stem] > 1 or stem in names else file.with_suffix(""))
    return bases
