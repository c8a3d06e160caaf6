"""One video, as every learner may know it: without labels."""

import functools
import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

MAIN_STREAM = "features"
USUAL_ROWS_PER_S = 2.0  # the field samples every 15th frame of 30 a second
HALF_PRECISION_PEAKS = 1e-2, 6e4  # float16 holds features whose largest value lies between these


@dataclass(frozen=True, eq=False)
class Video:
    key: str
    times: np.ndarray
    """(rows,) seconds, rising: when each row was sampled."""
    streams: Mapping[str, np.ndarray]
    """Each kind of features by name, as (rows, d) float32. `features` is the main one."""
    scale: float = 1.0
    """Brings the main stream to the size of raw features. It is 1 unless the rows have unit length."""

    @classmethod
    def of(cls, features: np.ndarray, scale: float = 1.0) -> Video:
        """A video of which only the main stream is known."""
        return cls("", usual_times(len(features)), {MAIN_STREAM: features}, scale)

    @property
    def features(self) -> np.ndarray:
        return self.streams[MAIN_STREAM]

    @property
    def n_rows(self) -> int:
        return len(self.times)

    @functools.cached_property
    def durations(self) -> np.ndarray:
        """(rows,) seconds."""
        durations = row_durations(self.times)
        durations.flags.writeable = False
        return durations

    def joined(self, streams: Iterable[str] | None = None) -> np.ndarray:
        """(rows, total width) these streams, or all, side by side. Each is scaled to the size of the main one."""
        size = _root_mean_square(self.features)
        parts = [self.streams[name] for name in streams or self.streams]
        return np.hstack([part * np.float32(size / _root_mean_square(part)) for part in parts])

    @functools.cached_property
    def content_hash(self) -> str:
        """Of the main stream: the same under any key, in any file, and whether it is stored in 16, 32 or 64 bits."""
        rows = self.features
        low, high = HALF_PRECISION_PEAKS
        if low <= np.abs(rows).max() <= high:
            rows = rows.astype(np.float16)
        checksum = hashlib.sha256(str(rows.shape).encode())
        checksum.update(np.ascontiguousarray(rows).data)
        return checksum.hexdigest()[:16]


def _root_mean_square(rows: np.ndarray) -> float:
    """1 for rows of zeros, which no scale changes."""
    return float(np.sqrt(np.einsum("nd,nd->n", rows, rows).sum(dtype=np.float64) / rows.size)) or 1.0


def row_durations(times: np.ndarray) -> np.ndarray:
    """A row lasts until the next, and the last as long as a typical one."""
    gaps = np.diff(times)
    return np.append(gaps, np.median(gaps) if len(gaps) else 1 / USUAL_ROWS_PER_S)


def usual_times(n_rows: int) -> np.ndarray:
    return np.arange(n_rows) / USUAL_ROWS_PER_S
