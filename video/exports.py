"""A summary as a storyboard image, an HTML report and an editor's timeline."""

import base64
import io
import itertools
import math
import os
from importlib import resources
from pathlib import Path
from urllib.parse import quote

import numpy as np

from trimmer_env.console import printable
from trimmer_video.source import Source
from trimmer_video.summary import Summary, clock

EMBED_BYTES = 100 * 2**20  # a larger video is linked from the report; browsers fail on huge data URLs
STORYBOARD_STILLS = 400


def storyboard(summary: Summary, stills: list[np.ndarray], suffix: str) -> bytes:
    """One captioned still for each clip, in the image format of `suffix`."""
    from PIL import Image, ImageDraw, ImageFont

    shown = list(zip(summary.segments, stills, strict=True))[:: -(-len(stills) // STORYBOARD_STILLS)]
    height, width = stills[0].shape[:2]
    columns, gap, caption = min(len(shown), max(4, math.isqrt(len(shown)))), 8, 22
    cell = width + gap, height + caption + gap
    sheet = Image.new("RGB", (columns * cell[0] + gap, -(-len(shown) // columns) * cell[1] + gap), (24, 26, 30))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for index, (segment, still) in enumerate(shown):
        left, top = gap + index % columns * cell[0], gap + index // columns * cell[1]
        sheet.paste(Image.fromarray(still), (left, top))
        pen.text((left, top + height + 4), f"{clock(segment.start)} - {clock(segment.end)}", (225, 228, 232), font)
    buffer = io.BytesIO()
    sheet.save(buffer, Image.registered_extensions()[suffix.lower()], quality=88)
    return buffer.getvalue()


def report(summary: Summary, stills: list[np.ndarray], title: str, video: Path, link: str) -> bytes:
    """One HTML file, with the summary inside it. `link` is the video's path from the report's folder."""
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
    template = (resources.files("trimmer_video") / "report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        title=printable(title),
        summary=summary,
        clips=[
            {"segment": s, "still": jpeg(i), "at": at}
            for s, i, at in zip(summary.segments, stills, offsets, strict=False)
        ],
        curve=" ".join(f"{time:.2f},{height:.1f}" for time, height in points),
        video=_data_url("video/mp4", video.read_bytes())
        if video.stat().st_size <= EMBED_BYTES
        else quote(os.fsencode(link)),
        clock=clock,
    )
    return page.encode()


def timeline(summary: Summary, source: Source) -> bytes:
    """OpenTimelineIO JSON whose clips refer to the source file."""
    import opentimelineio as otio

    rate = float(source.fps)

    def span(start_s: float, end_s: float) -> otio.opentime.TimeRange:
        first, last = (otio.opentime.RationalTime(round(seconds * rate), rate) for seconds in (start_s, end_s))
        return otio.opentime.range_from_start_end_time(first, last)

    name = printable(source.path.stem)
    edit = otio.schema.Timeline(name=name)
    for kind in ("Video", "Audio")[: 1 + source.has_audio]:
        track = otio.schema.Track(name=kind, kind=kind)
        for number, segment in enumerate(summary.segments, 1):
            media = otio.schema.ExternalReference(source.path.absolute().as_uri(), span(0, summary.duration))
            extra = {"trimmer": {"score": segment.score}}
            track.append(otio.schema.Clip(f"{name} {number}", media, span(segment.start, segment.end), extra))
        edit.tracks.append(track)
    return otio.core.serialize_json_to_string(edit).encode()


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
