"""What the two commands share: the options that name outputs, and saying what was written."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from trimmer_env.support.outputs import ForceOption
from trimmer_video.media.clock import as_clock
from trimmer_video.outputs.files import EXTRAS, Outputs, PathLike
from trimmer_video.planning.cut_list import CutList


@dataclass(frozen=True, kw_only=True)
class OutputOptions(ForceOption):
    out: Annotated[Path | None, tyro.conf.arg(aliases=["-o"])] = None
    """The .mp4 to write. Default: NAME.summary.mp4 beside the video."""
    json: Path | None = None
    """Also write the cut list, with the scores. `trimmer render` takes it, edited or not."""
    storyboard: Path | None = None
    """Also write an image with a still of each clip (.jpg, .png or .webp)."""
    report: Path | None = None
    """Also write a self-contained HTML page."""
    otio: Path | None = None
    """Also write an OpenTimelineIO timeline."""
    dry_run: bool = False
    """List the clips, and write everything but the video."""

    @property
    def extras(self) -> dict[str, PathLike | None]:
        return {name: getattr(self, name) for name in EXTRAS}


def outcome(cuts: CutList, outputs: Outputs) -> list[str]:
    """The lines to print."""
    count = len(cuts.segments)
    length = f"{cuts.kept_s:.1f} s of {as_clock(cuts.duration)}, in {count} clip{'s' if count > 1 else ''}."
    if outputs.video:
        return [f"Wrote {outputs.video}: {length}"]
    lines = [f"Planned {cuts.source}: {length}"]
    for segment in cuts.segments:
        lines.append(f"  {_in_tenths(segment.start)} - {_in_tenths(segment.end)}  score {segment.score:.2f}")
    return lines + [f"Wrote {path}" for path in outputs.given().values()]


def _in_tenths(seconds: float) -> str:
    whole, tenths = divmod(round(seconds * 10), 10)
    return f"{as_clock(whole)}.{tenths}"
