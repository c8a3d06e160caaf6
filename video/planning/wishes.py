"""What a user wants of a summary."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import tyro

from trimmer_env.summary import SUMMARY_RATIO
from trimmer_env.support.errors import TrimmerError, require


def as_seconds(text: str) -> float:
    """20, 20s, 0:20, 1:02:03.5 or 1m30s."""
    number, typed = r"\d+(?:\.\d+)?", text.strip().lower()
    on_a_clock = re.fullmatch(r"(?:(\d+):)?(\d+):([0-5]\d(?:\.\d+)?)", typed)
    with_units = re.fullmatch(rf"(?=.)(?:({number}) ?h ?)?(?:({number}) ?m(?:in)? ?)?(?:({number}) ?s(?:ec)?)?", typed)
    parts = on_a_clock or with_units
    if parts:
        hours, minutes, seconds = (float(part or 0) for part in parts.groups())
        return 3600 * hours + 60 * minutes + seconds
    return _number(typed, f"{text!r} is not a time; write seconds, 1:30 or 1m30s.")


def as_share(text: str) -> float:
    """0.15 or 15%."""
    typed = text.strip()
    value = _number(typed.removesuffix("%"), f"{text!r} is not a share; write 0.15 or 15%.")
    return value / 100 if typed.endswith("%") else value


def _number(text: str, complaint: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise TrimmerError(complaint) from None


def _typed_as(read: Callable[[str], float], metavar: str) -> Any:
    return tyro.constructors.PrimitiveConstructorSpec(
        1, metavar, lambda words: read(words[0]), lambda _: True, lambda value: [str(value)]
    )


TIME, SHARE = _typed_as(as_seconds, "TIME"), _typed_as(as_share, "SHARE")


@dataclass(frozen=True, kw_only=True)
class Wishes:
    ratio: Annotated[float | None, SHARE] = None
    """The share of the video to keep, as 0.15 or 15%. Default: 0.15."""
    duration: Annotated[float | None, TIME] = None
    """The time to keep, instead of a ratio: seconds, 1:30 or 1m30s."""
    min_clip: Annotated[float, TIME] = 2.0
    """The shortest clip, where the budget allows."""

    def __post_init__(self) -> None:
        ratio, duration = self.ratio, self.duration
        require(ratio is None or duration is None, "Give --ratio or --duration, not both.")
        require(ratio is None or 0 < ratio <= 1, f"--ratio is {ratio}; give a share up to 1, such as 0.15 or 15%.")
        require(duration is None or 0 < duration < math.inf, f"--duration is {duration}; give seconds above 0.")
        require(0 < self.min_clip < math.inf, f"--min-clip is {self.min_clip}; give seconds above 0.")

    @classmethod
    def as_typed(cls, **values: Any) -> Wishes:
        """Takes times and shares as the command line does, too."""
        readers = {"ratio": as_share, "duration": as_seconds, "min_clip": as_seconds}
        return cls(**{name: readers[name](v) if isinstance(v, str) else v for name, v in values.items()})

    def budget_s(self, duration_s: float) -> float:
        return self.duration or (self.ratio or SUMMARY_RATIO) * duration_s

    @property
    def identity(self) -> dict[str, float]:
        """The same however the wishes were written."""
        length = {"duration": self.duration} if self.duration else {"ratio": self.ratio or SUMMARY_RATIO}
        return {name: float(value) for name, value in (length | {"min_clip": self.min_clip}).items()}
