"""The field's HDF5 layout: one group a video. Guarded reads, and the one writer."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from trimmer_env.errors import TrimmerError, describe, require
from trimmer_env.limits import MAX_VALUES


def natural_order(key: str) -> list[Any]:
    """Sort key that puts video_2 before video_10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", key))]


@contextmanager
def open_h5(source: Path | bytes) -> Iterator[h5py.File]:
    """Open for reading. Damage met inside the block is reported as bad input, too."""
    try:
        stream = io.BytesIO(source) if isinstance(source, bytes) else source
        with h5py.File(stream, "r", locking=False) as file:
            yield file
    except (OSError, KeyError, RuntimeError) as error:
        raise TrimmerError(
            f"Cannot read {source!s:.300}: it is truncated, damaged or not HDF5 ({describe(error):.120}); "
            "copy or build it again."
        ) from None


def read_numbers(group: h5py.Group, name: str) -> np.ndarray | None:
    """A finite numeric array of a video, or None if the video lacks it."""
    if name not in group:
        return None
    item, where = group[name], f"{group.name.lstrip('/')}: '{name}'"
    numeric = isinstance(item, h5py.Dataset) and item.dtype.kind in "biuf" and item.shape is not None
    require(numeric, f"{where} is not an array of numbers; write it again.")
    require(item.size <= MAX_VALUES, f"{where} is past the limit of {MAX_VALUES:,} values; split the video.")
    values = np.asarray(item[()])
    if values.dtype == np.float16:
        values = values.astype(np.float32)
    require(np.isfinite(values).all(), f"{where} has NaN or infinite values; mend it or remove the video.")
    return values


def as_text(value: Any) -> str:
    """An HDF5 string, however it was stored."""
    value = np.asarray(value).ravel()[0]
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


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
