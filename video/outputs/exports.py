"""A summary as a storyboard image and an HTML report."""

import base64
import io
import itertools
import math
import os
import posixpath
from importlib import resources
from pathlib import Path, PurePath
from urllib.parse import quote

import numpy as np

from trimmer_env.support.console import printable
from trimmer_video.planning.cut_list import Summary, clock

EMBED_BYTES = 100 * 2**20  # a larger video is linked from the report; browsers fail on huge data URLs
STORYBOARD_STILLS = 400
GAP, CAPTION = 8, 22  # pixels around a storyboard's stills, and below each
BACKGROUND = 24, 26, 30


def storyboard(summary: Summary, stills: list[np.ndarray], suffix: str, tag: str = "") -> bytes:
    """One captioned still for each clip, in the image format of `suffix`."""
    from PIL import ExifTags, Image, ImageDraw, ImageFont

    shown = list(zip(summary.segments, stills, strict=True))[:: -(-len(stills) // STORYBOARD_STILLS)]
    height, width = stills[0].shape[:2]
    columns, gap, caption = min(len(shown), max(4, math.isqrt(len(shown)))), GAP, CAPTION
    cell = width + gap, height + caption + gap
    sheet = Image.new("RGB", (columns * cell[0] + gap, -(-len(shown) // columns) * cell[1] + gap), BACKGROUND)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for index, (segment, still) in enumerate(shown):
        left, top = gap + index % columns * cell[0], gap + index // columns * cell[1]
        sheet.paste(Image.fromarray(still), (left, top))
        pen.text((left, top + height + 4), f"{clock(segment.start)} - {clock(segment.end)}", (225, 228, 232), font)
    buffer, exif = io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.Software] = tag
    sheet.save(buffer, Image.registered_extensions()[suffix.lower()], quality=88, exif=exif)
    return buffer.getvalue()


def report(summary: Summary, stills: list[np.ndarray], title: str, video: Path, link: str, tag: str = "") -> bytes:
    """One HTML file, with the summary inside it. `link` is the video's URL, for one that is too large."""
    import jinja2
    from PIL import Image

    def jpeg(still: np.ndarray) -> str:
        buffer = io.BytesIO()
        Image.fromarray(still).save(buffer, "JPEG", quality=80)
        return _data_url("image/jpeg", buffer.getvalue())

    offsets = itertools.accumulate((segment.end - segment.start for segment in summary.segments), initial=0.0)
    scores = np.array(summary.scores)
    heights = 95 - 90 * (scores - scores.min()) / np.ptp(scores) if np.ptp(scores) > 1e-6 else np.full(len(scores), 50)
    points = zip((*summary.times, summary.duration), (*heights, heights[-1]), strict=True)
    template = (resources.files("trimmer_video.outputs") / "report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        title=printable(title),
        summary=summary,
        clips=[
            {"segment": s, "still": jpeg(i), "at": at}
            for s, i, at in zip(summary.segments, stills, offsets, strict=False)
        ],
        curve=" ".join(f"{time:.2f},{height:.1f}" for time, height in points),
        video=_data_url("video/mp4", video.read_bytes()) if video.stat().st_size <= EMBED_BYTES else link,
        tag=tag,
        clock=clock,
    )
    return page.encode()


def link_from(page: PurePath, target: PurePath) -> str:
    """The URL of one absolute path from another: relative, unless they are on different drives."""
    if page.drive.lower() != target.drive.lower():
        return target.as_uri()
    start, end = ("/" + "/".join(path.parts[1:]) for path in (page.parent, target))
    return quote(os.fsencode(posixpath.relpath(end, start)))


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
