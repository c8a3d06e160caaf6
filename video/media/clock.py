"""When each frame of a video is shown, and stretches of frames. Arrays only, so that planning can use it."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Clip(NamedTuple):
    """Frames from `start` up to, and without, `end`."""

    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Clock:
    """Frames are numbered in the order of display. What is absent or does not decode has no frames."""

    times: np.ndarray
    """(frames + 1,) seconds of picture before each frame, and then in all. What is left out takes no time."""
    player_times: np.ndarray
    """(frames, 2) seconds: where a player starts and stops showing each frame."""
    seams: np.ndarray
    """The frames before which something is left out."""
    fps: float

    @property
    def n_frames(self) -> int:
        return len(self.times) - 1

    @property
    def duration_s(self) -> float:
        return float(self.times[-1])

    def seconds(self, clip: Clip) -> float:
        return float(self.times[clip.end] - self.times[clip.start])

    def frame_at(self, seconds: float) -> int:
        """The last frame boundary, 0 to n_frames, at or before a time."""
        return max(0, int(np.searchsorted(self.times, seconds + 1e-9, side="right")) - 1)

    def split_at_seams(self, clips: Iterable[Clip]) -> list[Clip]:
        parts: list[Clip] = []
        for clip in clips:
            inside = self.seams[(self.seams > clip.start) & (self.seams < clip.end)].tolist()
            parts += itertools.starmap(Clip, itertools.pairwise([clip.start, *inside, clip.end]))
        return parts


def joined(clips: Iterable[Clip]) -> list[Clip]:
    """In the same order, with each clip that starts within the one before it, or right at its end, made part of it."""
    found: list[Clip] = []
    for clip in clips:
        if found and found[-1].start <= clip.start <= found[-1].end:
            found[-1] = Clip(found[-1].start, max(clip.end, found[-1].end))
        else:
            found.append(clip)
    return found


def rising_runs[Span: tuple[float, float]](spans: Sequence[Span]) -> list[list[Span]]:
    """Split wherever a span starts before the last one ends. Each run can then be read in one pass."""
    runs: list[list[Span]] = []
    for span in spans:
        if not runs or span[0] < runs[-1][-1][1]:
            runs.append([])
        runs[-1].append(span)
    return runs


def as_clock(seconds: float) -> str:
    """83.4 -> 1:23"""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
