"""The field's HDF5 layout: one group a video. Guarded reads, and the one writer."""

import io
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from trimmer_env.support.errors import TrimmerError, blame_input, require
from trimmer_env.support.files import atomic
from trimmer_env.support.limits import MAX_VALUES, MAX_VIDEO_NAME_BYTES


def natural_order(key: str) -> list[Any]:
    """Sort key that puts video_2 before video_10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", key))]


def listing(keys: Iterable[str], most: int | None = 8) -> str:
    """For a message: the first few keys, or with None all."""
    ordered = sorted(keys, key=natural_order)
    shown = ordered[:most]
    return ", ".join(shown) + (f" and {len(ordered) - len(shown)} more" if len(ordered) > len(shown) else "")


@contextmanager
def open_h5(source: Path | bytes) -> Iterator[h5py.File]:
    """Open for reading. Damage met inside the block is reported as bad input, too."""

    def damaged(cause: str) -> str:
        if "already open for write" in cause:
            return (
                f"Another program is writing {source!s:.300}, or was killed at it; close it there, or run h5clear -s."
            )
        return (
            f"Cannot read {source!s:.300}: it is truncated, damaged or not HDF5 ({cause:.120}); copy or build it again."
        )

    with blame_input(damaged, OSError, KeyError, RuntimeError), _opened(source) as file:
        yield file


def _opened(source: Path | bytes) -> h5py.File:
    if isinstance(source, bytes):
        return h5py.File(io.BytesIO(source), "r")
    try:
        return h5py.File(source, "r", locking=False)  # locks fail on many network drives
    except OSError as error:
        if "locking" not in str(error):
            raise
    return h5py.File(source, "r")  # this process has it open already, and HDF5 wants the same flags


def check_links(file: h5py.File) -> None:
    """Refuse a file that leads into other files."""

    def external(name: bytes, link: Any) -> bytes | None:
        return name if link.type == h5py.h5l.TYPE_EXTERNAL else None

    found = file.id.links.visit(external, info=True)
    if found is not None:
        raise TrimmerError(
            f"{file.filename}: '{as_text(found)}' is a link to another file; copy its data into this one."
        )


def read_array(item: h5py.Dataset, where: str) -> np.ndarray:
    """The values, if there are not too many and the file itself holds them. HDF5 gives zeros for absent ones."""
    require(item.size <= MAX_VALUES, f"{where} is past the limit of {MAX_VALUES:,} values; split the video.")
    elsewhere = item.is_virtual or item.external
    require(not elsewhere, f"{where} has virtual or external storage; write its values into the file itself.")
    require(item.id.get_storage_size() or not item.size, f"{where} was declared but never written; write it again.")
    return np.asarray(item[()])


def read_name(group: h5py.Group, name: str = "video_name") -> str | None:
    """A video's `video_name` or another short text, or None if it has none."""
    item, where = group.get(name), f"{group.name.lstrip('/')}: '{name}'"
    if not isinstance(item, h5py.Dataset) or not item.size:
        return None
    fits = item.nbytes <= MAX_VIDEO_NAME_BYTES
    require(fits, f"{where} is past the limit of {MAX_VIDEO_NAME_BYTES:,} bytes; store one name.")
    return as_text(read_array(item, where))


def read_numbers(group: h5py.Group, name: str) -> np.ndarray | None:
    """A finite numeric array of a video, or None if the video lacks it."""
    if name not in group:
        return None
    item, where = group[name], f"{group.name.lstrip('/')}: '{name}'"
    numeric = isinstance(item, h5py.Dataset) and item.dtype.kind in "biuf" and item.shape is not None
    require(numeric, f"{where} is not an array of numbers; write it again.")
    values = read_array(item, where)
    if values.dtype == np.float16:
        values = values.astype(np.float32)
    require(np.isfinite(values).all(), f"{where} has NaN or infinite values; mend it or remove the video.")
    return values


def as_text(value: Any) -> str:
    """An HDF5 string, however it was stored."""
    value = np.asarray(value).ravel()[0]
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


@contextmanager
def rewriting(path: Path, copy_of: Path | None = None) -> Iterator[h5py.File]:
    """A new file, or a copy of another, that takes the path's place if the block succeeds."""
    with atomic(path) as scratch, writing(scratch, copy_of) as file:
        yield file


@contextmanager
def writing(path: Path, copy_of: Path | None = None) -> Iterator[h5py.File]:
    if copy_of:
        shutil.copyfile(copy_of, path)
    # Through a Python file: HDF5's own driver crashes on closing a file once the disk is full.
    with path.open("r+b" if copy_of else "w+b") as stream, h5py.File(stream, "r+" if copy_of else "w") as file:
        yield file


def write_video(group: h5py.Group, features: np.ndarray, picks: np.ndarray, shots: np.ndarray, **extra: Any) -> None:
    """Fill a video's group. `shots` is (m, 2): the first and the last frame of each shot."""
    items = {
        "features": features,
        "picks": picks,
        "n_steps": len(picks),
        "n_frames": shots[-1, 1] + 1,
        "change_points": shots,
        "n_frame_per_seg": shots[:, 1] - shots[:, 0] + 1,
    }
    for name, value in (items | extra).items():
        group.create_dataset(name, data=value, compression="gzip" if name.startswith("user_") else None)
