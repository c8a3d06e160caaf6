"""The files of one summary, and how each is recognised as ours.

Each file carries the summary's tag, so that files of different summaries are not taken for a set. A reader
gives that tag; "" for a file of 0.2.0 that has none; or None for a file that we did not make.
"""

import dataclasses
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trimmer_env.support.errors import blame_input, require
from trimmer_env.support.files import fitted_name
from trimmer_env.support.outputs import Output, check_outputs, holds_ours, opening, stored_object
from trimmer_video.media.container import open_media
from trimmer_video.media.encode import STILL_SIDE
from trimmer_video.outputs import exports

TAG = "TRIMMER summary"


@dataclass(frozen=True)
class Outputs:
    video: Path
    json: Path | None = None
    storyboard: Path | None = None
    report: Path | None = None
    otio: Path | None = None

    def given(self) -> dict[str, Path]:
        return {name: path for name, path in dataclasses.asdict(self).items() if path}

    def check(self, inputs: Iterable[Path], force: bool) -> None:
        check_outputs([_output(name, path) for name, path in self.given().items()], inputs, force)
        is_mp4 = self.video.suffix.lower() in (".mp4", ".m4v", ".mov")
        require(is_mp4, f"{self.video} will be MP4; end its name in .mp4.")
        is_image = self.storyboard is None or self.storyboard.suffix.lower() in (".jpg", ".jpeg", ".png", ".webp")
        require(is_image, f"{self.storyboard} will be an image; end its name in .jpg, .png or .webp.")

    def all_hold(self, tag: str, source: Path) -> bool:
        """Whether every file is there, and is of this very summary."""
        if not all(holds_ours(_output(name, path, tag)) for name, path in self.given().items()):
            return False
        return not self.otio or f'"{source.absolute().as_uri()}"' in self.otio.read_text()  # the source may have moved


def video_output(source: Path, out: Path | None) -> Path:
    """`out`; or NAME.summary.mp4, in `out` if that is a folder, else beside the source."""
    if out and not os.path.isdir(out):  # noqa: PTH112 (pathlib raises for a name that is too long)
        return out
    return (out or source.parent) / fitted_name(source.stem, ".summary.mp4")


def _output(name: str, path: Path, tag: str | None = None) -> Output:
    """With `tag`, only a file of that summary counts as ours."""
    kind, read_tag = KINDS[name]
    if tag is None:
        return Output(path, kind, lambda file: read_tag(file) is not None)
    return Output(path, kind, lambda file: read_tag(file) == tag)


def _video_tag(path: Path) -> str | None:
    with open_media(path) as container:
        comment = container.metadata.get("comment", "")
    return comment if comment.startswith(TAG) else None


def _json_tag(path: Path) -> str | None:
    stored = stored_object(path)
    ours = {"format_version", "duration", "segments", "times", "scores"} <= set(stored)
    return str(stored.get("tag", "")) if ours else None


def _report_tag(path: Path) -> str | None:
    head = opening(path).decode(errors="replace")
    tagged = re.search(f'<meta name="generator" content="({TAG}[^"]*)">', head)
    if tagged:
        return tagged[1]
    return (
        "" if ": summary</title>\n<style>\n  :root { color-scheme: light dark; --accent: #e66101; }" in head else None
    )


def _timeline_tag(path: Path) -> str | None:
    """A timeline to which an editor has added clips is no longer ours."""
    edit = stored_object(path)
    try:
        clips = [clip for track in edit["tracks"]["children"] for clip in track["children"]]
        ours = clips and all("trimmer" in clip["metadata"] for clip in clips)
        return str(edit["metadata"].get("trimmer", {}).get("tag", "")) if ours else None
    except (KeyError, TypeError, AttributeError):
        return None


def _storyboard_tag(path: Path) -> str | None:
    """Those of 0.2.0 are known by their grid and their background."""
    from PIL import ExifTags, Image

    unreadable = OSError, SyntaxError, ValueError, Image.DecompressionBombError
    with blame_input(str, *unreadable), Image.open(path, formats=("JPEG", "PNG", "WEBP")) as image:
        software = str(image.getexif().get(ExifTags.Base.Software, ""))
        if software:
            return software if software.startswith(TAG) else None
        width, height = (side - exports.GAP for side in image.size)
        if width % (STILL_SIDE + exports.GAP) and height % (STILL_SIDE + exports.CAPTION + exports.GAP):
            return None
        pixels = np.asarray(image.convert("RGB"), dtype=np.int16)
    margin = np.concatenate([pixels[0], pixels[-1], pixels[:, 0]])
    return "" if np.abs(margin - exports.BACKGROUND).mean() < 3 else None


KINDS: dict[str, tuple[str, Callable[[Path], str | None]]] = {
    "video": ("summary video", _video_tag),
    "json": ("summary's JSON", _json_tag),
    "storyboard": ("storyboard", _storyboard_tag),
    "report": ("report", _report_tag),
    "otio": ("timeline", _timeline_tag),
}
