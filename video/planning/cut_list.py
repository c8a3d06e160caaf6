"""What planning gives, and rendering takes."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from trimmer_env.support.errors import require
from trimmer_env.support.files import digest
from trimmer_video.media.clock import Clip, Clock, joined

TAG = "TRIMMER summary"
OVERHANG_S = 1.0  # a segment may end this long after its source: people round up


@dataclass(frozen=True)
class Segment:
    """A clip of the source, in seconds from its first frame."""

    start: float
    end: float
    score: float = 0.0


@dataclass(frozen=True, kw_only=True)
class CutList:
    """Two are equal if they cut alike, whichever file they are of."""

    source: Path = field(compare=False)
    duration: float
    """Of the source, in seconds."""
    segments: tuple[Segment, ...] = ()
    """In the order in which they are played."""
    times: tuple[float, ...] = field(default=(), repr=False)
    """Of the frames that were scored."""
    scores: tuple[float, ...] = field(default=(), repr=False)
    notes: tuple[str, ...] = ()
    """What of the source is left out or changed, beyond being cut."""
    source_hash: str = field(default="", compare=False)
    damaged: bool = False
    """Whether the source must be decoded whole to tell which frames it can show."""
    tag: str = field(default="", compare=False)
    """Names the summary by all that decides it. Each of its files carries it."""

    @property
    def kept_s(self) -> float:
        return sum(segment.end - segment.start for segment in self.segments)

    def with_clips(self, clock: Clock, clips: Sequence[Clip]) -> CutList:
        """With these frames of the source as its segments."""
        starts, ends = clock.player_times.T
        scores = np.zeros(clock.n_frames)
        if self.times:
            scores[:] = np.interp(starts, self.times, self.scores)
        segments = tuple(
            Segment(float(starts[start]), float(ends[end - 1]), float(scores[start:end].mean()))
            for start, end in clock.split_at_seams(clips)
        )
        return dataclasses.replace(self, duration=float(ends[-1]), segments=segments)

    def clips(self, clock: Clock) -> list[Clip]:
        """The frames that lie mostly within each segment. Segments may have been edited, so they are checked here."""
        require(self.segments, "The cut list has no segments; keep at least one.")
        middles, end_s = clock.player_times.mean(1), float(clock.player_times[-1, 1])
        clips = []
        for number, segment in enumerate(self.segments, 1):
            name = f"Segment {number}, from {segment.start:g} to {segment.end:g} s,"
            require(segment.start < segment.end, f"{name} does not end after it starts; mend it.")
            is_inside = 0 <= segment.start < end_s and segment.end <= end_s + OVERHANG_S
            require(is_inside, f"{name} is outside {self.source.name}; give times from 0 to {end_s:.2f} s.")
            first, last = np.searchsorted(middles, [segment.start, segment.end]).tolist()
            require(first < last, f"{name} holds no whole frame that decodes; lengthen it, or remove it.")
            clips.append(Clip(first, last))
        _refuse_overlaps(clips)
        return clock.split_at_seams(joined(clips))  # the sound must not fade where one goes straight on


def summary_tag(*deciding: object) -> str:
    return f"{TAG} {digest(deciding)}"


def _refuse_overlaps(clips: list[Clip]) -> None:
    """An overlap may be meant as one longer clip, or as a repeat."""
    order = sorted(range(len(clips)), key=clips.__getitem__)
    for earlier, later in itertools.pairwise(order):
        require(
            clips[earlier].end <= clips[later].start,
            f"Segments {earlier + 1} and {later + 1} overlap; join them into one, or shorten one.",
        )
