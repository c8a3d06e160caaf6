"""A decoded frame as it is meant to be seen: upright, with square pixels."""

from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import VideoReformatter


@dataclass(frozen=True)
class Geometry:
    """Transpose, then flip, turns the stored picture upright; phones store it sideways."""

    width: int
    height: int
    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame, pixel_aspect: Fraction) -> "Geometry":
        width, height = max(1, round(frame.width * pixel_aspect)), frame.height
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls(width, height)
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            return cls(height, width, True, c < 0, b < 0)
        return cls(width, height, False, a < 0, d < 0)


class Scaler:
    """Small upright RGB copies of a file's frames."""

    def __init__(self, pixel_aspect: Fraction, short_side: int, interpolation: str = "BILINEAR") -> None:
        self._pixel_aspect, self._short_side, self._interpolation = pixel_aspect, short_side, interpolation
        self._reformatter = VideoReformatter()
        self._geometry: Geometry | None = None

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        """(height, width, 3) uint8, of one size even if the stream changes its own."""
        self._geometry = shown = self._geometry or Geometry.of(frame, self._pixel_aspect)
        shortest = min(shown.width, shown.height)
        size = [min(side * self._short_side // shortest, 8 * self._short_side) for side in (shown.width, shown.height)]
        width, height = size[::-1] if shown.transpose else size
        small = self._reformatter.reformat(frame, width, height, "rgb24", interpolation=self._interpolation, threads=1)
        image = small.to_ndarray().swapaxes(0, 1) if shown.transpose else small.to_ndarray()
        return image[:: -1 if shown.flip_y else 1, :: -1 if shown.flip_x else 1]


def centre_crop(image: np.ndarray, side: int) -> np.ndarray:
    top, left = (round((size - side) / 2) for size in image.shape[:2])
    return image[top : top + side, left : left + side]
