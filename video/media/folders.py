"""Finding the video files among a user's files and folders."""

from collections.abc import Sequence
from pathlib import Path

from trimmer_env.data.layout import natural_order
from trimmer_env.support.console import warn
from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.files import is_hidden

SUFFIXES = ".3gp .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob .webm .wmv".split()  # noqa: SIM905


def find_videos(paths: Sequence[Path]) -> list[Path]:
    """Files as given, and the videos anywhere inside folders, but for hidden files and our own summaries."""
    found: dict[Path, Path] = {}
    for path in paths:
        require(path.exists(), f"No file or folder at {path}; check the path.")
        inside = [
            file
            for file in sorted(path.rglob("*"), key=lambda file: natural_order(str(file)))
            if file.suffix.lower() in SUFFIXES
            and file.is_file()
            and not file.name.endswith(".summary.mp4")
            and not any(map(is_hidden, file.relative_to(path).parts))
        ]
        require(inside or not path.is_dir(), f"{path} has no video files ({' '.join(SUFFIXES)}); name files directly.")
        for file in inside or [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def report_failures(failures: dict[Path, str], total: int) -> None:
    """List the files that failed, at the end, and fail too."""
    if total == 1 and failures:
        raise TrimmerError(next(iter(failures.values())))
    for path, error in failures.items():
        warn(error if str(path) in error else f"{path}: {error}")
    require(not failures, f"{len(failures)} of {total} files failed, as listed above; the others are done.")
