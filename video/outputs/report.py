"""A summary as an HTML page."""

import base64
import io
import itertools
import os
import posixpath
from importlib import resources
from pathlib import Path, PurePath
from urllib.parse import quote

import numpy as np

from trimmer_env.support.console import printable
from trimmer_video.media.clock import as_clock
from trimmer_video.planning.cut_list import CutList

EMBED_BYTES = 100 * 2**20  # a larger video is linked from the report; browsers fail on huge data URLs
CURVE_TOP, CURVE_BOTTOM = 5, 95  # in hundredths of the chart's height, from above


def report(cuts: CutList, stills: list[np.ndarray], video: Path | None, link: str) -> bytes:
    """One HTML file, with the summary's `video` inside it. One that is too large is played from the URL `link`.

    Without a video, `link` is the source's URL, and the page plays the clips from there.
    """
    import jinja2

    if video is None:
        positions = [segment.start for segment in cuts.segments]
    else:
        lengths = [segment.end - segment.start for segment in cuts.segments]
        positions = list(itertools.accumulate(lengths[:-1], initial=0.0))
        if video.stat().st_size <= EMBED_BYTES:
            link = _data_url("video/mp4", video.read_bytes())
    template = (resources.files("trimmer_video.outputs") / "report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        title=printable(cuts.source.name),
        cuts=cuts,
        clips=[
            {"segment": segment, "still": _jpeg(still), "at": position}
            for segment, still, position in zip(cuts.segments, stills, positions, strict=True)
        ],
        curve=_curve(cuts),
        video=link,
        plays_source=video is None,
        clock=as_clock,
    )
    return page.encode()


def _curve(cuts: CutList) -> str:
    """The points of an SVG line, up to the end of the video."""
    if not cuts.scores:
        return ""
    scores = np.array(cuts.scores)
    shares = (scores - scores.min()) / np.ptp(scores) if np.ptp(scores) > 1e-6 else np.full(len(scores), 0.5)
    heights = CURVE_BOTTOM - shares * (CURVE_BOTTOM - CURVE_TOP)
    points = zip((*cuts.times, cuts.duration), (*heights, heights[-1]), strict=True)
    return " ".join(f"{time:.2f},{height:.1f}" for time, height in points)


def _jpeg(still: np.ndarray) -> str:
    from PIL import Image

    buffer = io.BytesIO()
    Image.fromarray(still).save(buffer, "JPEG", quality=80)
    return _data_url("image/jpeg", buffer.getvalue())


def link_from(page: PurePath, target: PurePath) -> str:
    """The URL of one absolute path from another: relative, unless they are on different drives."""
    if page.drive.lower() != target.drive.lower():
        return target.as_uri()
    start, end = ("/" + "/".join(path.parts[1:]) for path in (page.parent, target))
    return quote(os.fsencode(posixpath.relpath(end, start)))


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
