"""What analysing a file gives."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trimmer_env.data.video import Video
from trimmer_video.media.clock import Clock


@dataclass(frozen=True, eq=False)
class Analysis:
    """All that is needed to plan a summary of any length. A row is one sampled frame, about one a second."""

    source: Path
    source_hash: str
    """The SHA-256 of the file."""
    key: str
    """Stands for the file's content, the models and the settings."""
    clock: Clock
    damaged: bool
    """Whether the whole file had to be decoded to tell which frames it can show."""
    notes: tuple[str, ...]
    """What of the source a summary leaves out or changes."""

    video: Video
    """Each row's features, and its time in a player."""
    picks: np.ndarray
    """(rows,) the frame of each row."""
    scores: np.ndarray
    """(rows,) importance, from 0 to 1."""
    appeal: np.ndarray
    """(rows,) 1 for ordinary footage; less for frozen pictures, and far less for title cards, fades and blanks."""
    shots: np.ndarray
    """The first row of every shot but the first."""

    change: np.ndarray
    """(frames,) the mean difference from the frame before, in levels of 255."""
    contrast: np.ndarray
    """(frames,) the standard deviation of the frame's levels."""
