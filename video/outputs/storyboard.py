"""A summary as one image."""

import io
import math

import numpy as np

from trimmer_video.media.clock import as_clock
from trimmer_video.planning.cut_list import CutList

MOST_STILLS = 400
GAP, CAPTION = 8, 22  # pixels around the stills, and below each
BACKGROUND, INK = (24, 26, 30), (225, 228, 232)


def storyboard(cuts: CutList, stills: list[np.ndarray], suffix: str) -> bytes:
    """One captioned still for each clip, in the image format of `suffix`."""
    from PIL import ExifTags, Image, ImageDraw, ImageFont

    step = math.ceil(len(stills) / MOST_STILLS)
    shown = list(zip(cuts.segments, stills, strict=True))[::step]
    height, width = stills[0].shape[:2]
    cell_width, cell_height = width + GAP, height + CAPTION + GAP
    columns = min(len(shown), max(4, math.isqrt(len(shown))))
    rows = math.ceil(len(shown) / columns)
    sheet = Image.new("RGB", (columns * cell_width + GAP, rows * cell_height + GAP), BACKGROUND)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for index, (segment, still) in enumerate(shown):
        row, column = divmod(index, columns)
        left, top = GAP + column * cell_width, GAP + row * cell_height
        sheet.paste(Image.fromarray(still), (left, top))
        pen.text((left, top + height + 4), f"{as_clock(segment.start)} - {as_clock(segment.end)}", INK, font)
    buffer, exif = io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.Software] = cuts.tag
    sheet.save(buffer, Image.registered_extensions()[suffix.lower()], quality=88, exif=exif)
    return buffer.getvalue()
