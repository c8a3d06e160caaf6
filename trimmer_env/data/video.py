"""One video of a dataset, as every learner may know it: without labels."""

import functools
import hashlib
from dataclasses import dataclass

import numpy as np

HALF_PRECISION_PEAKS = 1e-2, 6e4  # float16 holds features whose largest value lies between these


@dataclass(frozen=True, eq=False)
class Video:
    key: str
    features: np.ndarray
    """(rows, d) float32."""

    @functools.cached_property
    def content_hash(self) -> str:
        """The same under any key, in any file, and whether the rows are stored in 16, 32 or 64 bits."""
        rows = self.features
        low, high = HALF_PRECISION_PEAKS
        if low <= np.abs(rows).max() <= high:
            rows = rows.astype(np.float16)
        checksum = hashlib.sha256(str(rows.shape).encode())
        checksum.update(np.ascontiguousarray(rows).data)
        return checksum.hexdigest()[:16]
