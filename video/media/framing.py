"""Frames of any shape and format, as the one kind that a summary holds."""

import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import av.filter

from trimmer_video.media.colours import BT709, UNSPECIFIED
from trimmer_video.media.filters import chain, drain
from trimmer_video.media.picture import Geometry, stored_shape

LIMITED_RANGE, FULL_RANGE = 1, 2  # FFmpeg's codes
SAME_SHAPE = 0.02  # aspect ratios closer than this differ by rounding, and get no bars


class Framing:
    """Makes frames progressive, upright, square-pixelled, even-sized 8-bit 4:2:0, as every player takes them.

    The first frame sets the size and the colour tags. Frames of another shape are fitted into it, with bars.
    """

    def __init__(self, first: av.VideoFrame, pixel_aspect: Fraction) -> None:
        self._pixel_aspect, self._first_shape = pixel_aspect, stored_shape(first)
        self._first = Geometry.of(first, pixel_aspect)
        self.width, self.height = _even(self._first.width), _even(self._first.height)
        is_rgb = first.format.is_rgb or first.format.has_palette
        full_range = not is_rgb and (first.color_range == FULL_RANGE or first.format.name.startswith("yuvj"))
        self._tags = {
            "colorspace": BT709 if is_rgb else first.colorspace,
            "color_range": LIMITED_RANGE if is_rgb else FULL_RANGE if full_range else first.color_range,
            "color_primaries": first.color_primaries,
            "color_trc": first.color_trc,
        }

    def describe(self, codec: av.VideoCodecContext) -> None:
        codec.width, codec.height, codec.pix_fmt, codec.thread_type = self.width, self.height, "yuv420p", "FRAME"
        codec.sample_aspect_ratio = Fraction(1)
        for name, value in self._tags.items():
            setattr(codec, name, value)

    def convert(self, frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
        """One frame out for each frame in. Call it for each clip: deinterlacing must not look across a join."""

        def form(frame: av.VideoFrame) -> tuple[object, ...]:
            return stored_shape(frame), frame.format.name, frame.interlaced_frame, frame.colorspace, frame.color_range

        for _, group in itertools.groupby(frames, form):
            graph = None
            for count, frame in enumerate(group):
                graph = graph or self._graph(frame)
                frame.pts = count
                graph.vpush(frame)
                yield from drain(graph)
            if graph:
                graph.vpush(None)
                yield from drain(graph)

    def _graph(self, frame: av.VideoFrame) -> av.filter.Graph:
        same = stored_shape(frame) == self._first_shape
        shown = self._first if same else Geometry.of(frame, self._pixel_aspect)
        fitted = self._fitted(shown)
        width, height = fitted[::-1] if shown.transpose else fitted
        colours = "out_range=pc" if self._tags["color_range"] == FULL_RANGE else "out_range=tv"
        if self._tags["colorspace"] != UNSPECIFIED:
            colours += f":out_color_matrix={int(self._tags['colorspace'])}"
        steps = [
            ("bwdif", "mode=send_frame", frame.interlaced_frame and frame.height > 4),
            ("crop", "trunc(iw/2)*2:trunc(ih/2)*2:0:0", min(frame.width, frame.height) > 1),
            ("scale", f"{width}:{height}:{colours}", True),
            ("format", "yuv420p", True),
            ("transpose", "cclock_flip", shown.transpose),
            ("hflip", None, shown.flip_x),
            ("vflip", None, shown.flip_y),
            ("pad", f"{self.width}:{self.height}:-1:-1:black", fitted != (self.width, self.height)),
            ("setsar", "1", True),
        ]
        return chain(frame, [(name, arguments) for name, arguments, needed in steps if needed])

    def _fitted(self, shown: Geometry) -> tuple[int, int]:
        wider = shown.width * self._first.height / (shown.height * self._first.width)
        if abs(wider - 1) < SAME_SHAPE:
            return self.width, self.height
        return (self.width, _even(self.height / wider)) if wider > 1 else (_even(self.width * wider), self.height)


def _even(size: float) -> int:
    return max(2, int(size) // 2 * 2)
