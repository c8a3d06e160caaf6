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
    def of(cls, frame: av.VideoFrame, pixel_aspect: Fraction) -> Geometry:
        """`pixel_aspect` is the file's. Where it can change, the decoder leaves the frame's own in `opaque`."""
        own_aspect = frame.opaque if isinstance(frame.opaque, Fraction) else pixel_aspect
        width, height = max(1, round(frame.width * own_aspect)), frame.height
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls(width, height)
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            return cls(height, width, True, c < 0, b < 0)
        return cls(width, height, False, a < 0, d < 0)


def stored_shape(frame: av.VideoFrame) -> tuple[object, ...]:
    """Changes when a stream changes the shape of its picture."""
    return frame.width, frame.height, frame.opaque


def scaled_size(width: int, height: int, short_side: int) -> tuple[int, int]:
    shortest = min(width, height)
    return min(width * short_side // shortest, 8 * short_side), min(height * short_side // shortest, 8 * short_side)


class Scaler:
    """Small upright RGB copies of a file's frames. `squash` makes them square, whatever their shape."""

    def __init__(
        self, pixel_aspect: Fraction, short_side: int, interpolation: str = "BILINEAR", squash: bool = False
    ) -> None:
        self._pixel_aspect, self._short_side, self._interpolation = pixel_aspect, short_side, interpolation
        self._squash, self._reformatter = squash, VideoReformatter()
        self._geometries: dict[tuple[object, ...], Geometry] = {}

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        """(height, width, 3) uint8, in the frame's own shape."""
        shape = stored_shape(frame)
        if shape not in self._geometries:
            self._geometries[shape] = Geometry.of(frame, self._pixel_aspect)
        shown, side = self._geometries[shape], self._short_side
        size = (side, side) if self._squash else scaled_size(shown.width, shown.height, side)
        width, height = size[::-1] if shown.transpose else size
        small = self._reformatter.reformat(frame, width, height, "rgb24", interpolation=self._interpolation, threads=1)
        image = small.to_ndarray().swapaxes(0, 1) if shown.transpose else small.to_ndarray()
        return image[:: -1 if shown.flip_y else 1, :: -1 if shown.flip_x else 1]


def resampled(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Stretched to this height and width, for comparing with other frames; not for looking at."""
    if image.shape[:2] == shape[:2]:
        return image
    rows, columns = (np.arange(new) * old // new for new, old in zip(shape[:2], image.shape[:2], strict=True))
    return image[rows][:, columns]


def centre_crop(image: np.ndarray, side: int) -> np.ndarray:
    top, left = (round((size - side) / 2) for size in image.shape[:2])
    return image[top : top + side, left : left + side]
