"""What summarizing a file gives."""

import dataclasses
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Segment:
    """A clip of the source, in seconds from its first frame."""

    start: float
    end: float
    score: float


@dataclass(frozen=True)
class Summary:
    duration: float
    """Of the source, in seconds."""
    segments: tuple[Segment, ...]
    times: tuple[float, ...]
    """Of the frames that were scored."""
    scores: tuple[float, ...]
    notes: tuple[str, ...] = ()
    """What of the source is left out or changed, beyond being cut."""

    @property
    def kept_s(self) -> float:
        return sum(segment.end - segment.start for segment in self.segments)

    def as_json(self, tag: str = "") -> dict[str, Any]:
        return {"format_version": 1, "tag": tag, **dataclasses.asdict(self)}


def clock(seconds: float) -> str:
    """83.4 -> 1:23"""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
