"""How each file of a summary is recognised as ours.

Each carries the summary's tag, so that files of different summaries are not taken for a set. A reader
gives that tag; "" for a file of 0.2.0 that has none; or None for a file that we did not make.
"""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from trimmer_env.support.errors import blame_input
from trimmer_env.support.outputs import opening, stored_object
from trimmer_video.media.container import open_media
from trimmer_video.media.stills import STILL_SIDE
from trimmer_video.outputs import storyboard
from trimmer_video.outputs.cuts_file import is_edited
from trimmer_video.planning.cut_list import TAG


def _video_tag(path: Path) -> str | None:
    with open_media(path) as container:
        comment = container.metadata.get("comment", "")
    return comment if comment.startswith(TAG) else None


def _json_tag(path: Path) -> str | None:
    """A cut list that was edited is the user's work."""
    stored = stored_object(path)
    ours = {"format_version", "duration", "segments", "times", "scores"} <= set(stored)
    return str(stored.get("tag", "")) if ours and not is_edited(stored) else None


def _report_tag(path: Path) -> str | None:
    head = opening(path).decode(errors="replace")
    tagged = re.search(f'<meta name="generator" content="({TAG}[^"]*)">', head)
    if tagged:
        return tagged[1]
    untagged_opening = ": summary</title>\n<style>\n  :root { color-scheme: light dark; --accent: #e66101; }"
    return "" if untagged_opening in head else None


def _timeline_tag(path: Path) -> str | None:
    """A timeline to which an editor has added clips is no longer ours."""
    edit = stored_object(path)
    try:
        clips = [clip for track in edit["tracks"]["children"] for clip in track["children"]]
        ours = clips and all("trimmer" in clip["metadata"] for clip in clips)
        return str(edit["metadata"].get("trimmer", {}).get("tag", "")) if ours else None
    except KeyError, TypeError, AttributeError:
        return None


def _storyboard_tag(path: Path) -> str | None:
    """Those of 0.2.0 are known by their grid and their background."""
    from PIL import ExifTags, Image

    unreadable = OSError, SyntaxError, ValueError, Image.DecompressionBombError
    with blame_input(str, *unreadable), Image.open(path, formats=("JPEG", "PNG", "WEBP")) as image:
        software = str(image.getexif().get(ExifTags.Base.Software, ""))
        if software:
            return software if software.startswith(TAG) else None
        width, height = (side - storyboard.GAP for side in image.size)
        if width % (STILL_SIDE + storyboard.GAP) and height % (STILL_SIDE + storyboard.CAPTION + storyboard.GAP):
            return None
        pixels = np.asarray(image.convert("RGB"), dtype=np.int16)
    margin = np.concatenate([pixels[0], pixels[-1], pixels[:, 0]])
    return "" if np.abs(margin - storyboard.BACKGROUND).mean() < 3 else None


KINDS: dict[str, tuple[str, Callable[[Path], str | None]]] = {
    "video": ("summary video", _video_tag),
    "json": ("summary's JSON", _json_tag),
    "storyboard": ("storyboard", _storyboard_tag),
    "report": ("report", _report_tag),
    "otio": ("timeline", _timeline_tag),
}
