"""Two numbers for every frame, from which planning tells cuts and fades."""

import av
import numpy as np

from trimmer_video.media.picture import Scaler
from trimmer_video.media.source import Source

SIDE = 36  # pixels, of the shorter side of the copies that are compared
WHOLLY_CHANGED = 255


class ChangeMeter:
    """Give it each frame in turn. Its arrays are those of `Analysis`."""

    def __init__(self, source: Source) -> None:
        self.change = np.zeros(source.n_frames, np.float32)
        self.contrast = np.zeros(source.n_frames, np.float32)
        self._scale = Scaler(source.pixel_aspect, SIDE, "FAST_BILINEAR")
        self._previous: np.ndarray | None = None

    def add(self, number: int, frame: av.VideoFrame) -> None:
        image = self._scale(frame).astype(np.float32)
        self.contrast[number] = image.std()
        if self._previous is not None:
            same_shape = image.shape == self._previous.shape
            self.change[number] = np.abs(image - self._previous).mean() if same_shape else WHOLLY_CHANGED
        self._previous = image
