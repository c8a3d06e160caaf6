"""One small picture of each clip."""

from collections.abc import Sequence

import av
import numpy as np

from trimmer_video.media.clock import Clip
from trimmer_video.media.framing import Framing
from trimmer_video.media.picture import scaled_size
from trimmer_video.media.source import Source

STILL_SIDE = 180  # pixels, of the shorter side


def still_frames(clip: Clip) -> list[int]:
    """The frames of which one becomes the clip's still."""
    count = clip.end - clip.start
    return sorted({clip.start + quarter * count // 4 for quarter in (1, 2, 3)})


def as_still(frame: av.VideoFrame) -> np.ndarray:
    """(height, width, 3) uint8, of a frame that `Framing` gave."""
    return frame.reformat(*scaled_size(frame.width, frame.height, STILL_SIDE), "rgb24").to_ndarray().copy()


def clearest(candidates: Sequence[np.ndarray]) -> np.ndarray:
    """Not one from inside a fade."""
    return max(candidates, key=np.std)


def read_stills(source: Source, clips: Sequence[Clip]) -> list[np.ndarray]:
    """For when no video is encoded, which would give them on its way."""
    numbers = np.unique([number for clip in clips for number in still_frames(clip)])
    framing, pictures = None, {}
    for number, frame in source.frames(numbers):
        framing = framing or Framing(frame, source.pixel_aspect)
        (framed,) = framing.convert([frame])
        pictures[number] = as_still(framed)
    return [clearest([pictures[number] for number in still_frames(clip)]) for clip in clips]
