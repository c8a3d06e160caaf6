"""Writing clips of a source as one H.264 + AAC file."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import av.filter
import numpy as np
from av.video.frame import PictureType

from trimmer_video.picture import Geometry, Scaler
from trimmer_video.plan import Clip
from trimmer_video.sound import Sound
from trimmer_video.source import Source

# The fastest preset, plus the cheap tools that it lacks: superfast's size, within 1 dB, in two thirds of its time.
X264 = {"preset": "ultrafast", "crf": "22", "x264-params": "cabac=1:deblock=0,0:8x8dct=1:bframes=2"}
STILL_SIDE = 180
FULL_RANGE, BT709 = 2, 1  # FFmpeg's codes


def encode(source: Source, clips: list[Clip], path: Path, tag: str, on_frame: Callable[[], None]) -> list[np.ndarray]:
    """Write an MP4 with `tag` as its comment. Returns an RGB still of each clip."""
    numbers = np.concatenate([np.arange(clip.start, clip.end) for clip in clips])
    # The source's own clock, made fine enough for MP4: every frame keeps its exact length.
    finer = -(-1000 * source.time_base.numerator // source.time_base.denominator)
    time_base, lengths = source.time_base / finer, np.diff(source.ticks)[numbers] * finer
    starts = (np.cumsum(lengths) - lengths).tolist()
    length_at = dict(zip(starts, lengths.tolist(), strict=True))
    decoded = source.frames(numbers)
    first = next(decoded)
    picture, sound = _Picture(first[1], source.pixel_aspect), Sound.of(source)
    scale, stills = Scaler(source.pixel_aspect, STILL_SIDE), []

    def frames_of(clip: Clip, stream: Iterator[tuple[int, av.VideoFrame]]) -> Iterator[av.VideoFrame]:
        moments = {clip.start + (clip.end - clip.start) * quarter // 4 for quarter in (1, 2, 3)}
        candidates = []
        for number, frame in itertools.islice(stream, clip.end - clip.start):
            if number in moments:
                candidates.append(scale(frame).copy())
            yield frame
        stills.append(max(candidates, key=np.std))  # not one from inside a fade

    with av.open(f"file:{path.absolute()}", "w", format="mp4", options={"movflags": "+faststart"}) as output:
        output.metadata["comment"] = tag
        video = output.add_stream("libx264", Fraction(source.fps).limit_denominator(1001), options=X264)
        assert isinstance(video, av.VideoStream)
        video.time_base = video.codec_context.time_base = time_base
        picture.describe(video.codec_context)
        spans_s = [(float(source.times[clip.start]), float(source.times[clip.end])) for clip in clips]
        audio = _AudioTrack(output, sound, spans_s) if sound else None

        def mux(frame: av.VideoFrame | None) -> None:
            for packet in video.encode(frame):
                packet.duration = length_at[packet.pts or 0]
                output.mux(packet)

        remaining, stamps = itertools.chain([first], decoded), iter(starts)
        for clip in clips:
            for index, frame in enumerate(picture.convert(frames_of(clip, remaining))):
                frame.pts, frame.time_base = (pts := next(stamps)), time_base
                frame.pict_type = PictureType.NONE if index else PictureType.I
                mux(frame)
                if audio:
                    audio.write_until(float(pts * time_base))
                on_frame()
        mux(None)
        if audio:
            audio.finish()
    return stills


class _AudioTrack:
    def __init__(self, output: av.container.OutputContainer, sound: Sound, spans_s: list[tuple[float, float]]) -> None:
        self._output, self._sound, self._blocks, self._written = output, sound, sound.blocks(spans_s), 0
        self._stream = output.add_stream("aac", sound.rate, options={"aac_coder": "fast"}, layout=sound.layout)
        self._stream.codec_context.bit_rate = 80_000 * sound.channels

    def write_until(self, seconds: float) -> None:
        while self._written <= seconds * self._sound.rate and (block := next(self._blocks, None)) is not None:
            frame = av.AudioFrame.from_ndarray(block, "fltp", self._sound.layout)
            frame.sample_rate, frame.pts, frame.time_base = (
                self._sound.rate,
                self._written,
                Fraction(1, self._sound.rate),
            )
            self._output.mux(self._stream.encode(frame))
            self._written += frame.samples

    def finish(self) -> None:
        self.write_until(np.inf)
        self._output.mux(self._stream.encode(None))


class _Picture:
    """Makes frames progressive, upright, square-pixelled, even-sized 8-bit 4:2:0, as every player takes them."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: Fraction) -> None:
        self.shown = shown = Geometry.of(first, pixel_aspect)
        self.width, self.height = (max(2, side // 2 * 2) for side in (shown.width, shown.height))
        self.is_rgb = first.format.is_rgb or first.format.has_palette
        self.full_range = not self.is_rgb and (first.color_range == FULL_RANGE or first.format.name.startswith("yuvj"))
        self.tags = {
            "colorspace": BT709 if self.is_rgb else first.colorspace,
            "color_range": 1 if self.is_rgb else FULL_RANGE if self.full_range else first.color_range,
            "color_primaries": first.color_primaries,
            "color_trc": first.color_trc,
        }

    def describe(self, codec: av.VideoCodecContext) -> None:
        codec.width, codec.height, codec.pix_fmt, codec.thread_type = self.width, self.height, "yuv420p", "FRAME"
        codec.sample_aspect_ratio = Fraction(1)
        for name, value in self.tags.items():
            setattr(codec, name, value)

    def convert(self, frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
        """One frame out for each frame in. Call it for each clip: deinterlacing must not look across a join."""
        for _, group in itertools.groupby(frames, lambda f: (f.width, f.height, f.format.name, f.interlaced_frame)):
            graph = None
            for count, frame in enumerate(group):
                graph = graph or self._graph(frame)
                frame.pts = count
                graph.vpush(frame)
                yield from _drain(graph)
            if graph:
                graph.vpush(None)
                yield from _drain(graph)

    def _graph(self, frame: av.VideoFrame) -> av.filter.Graph:
        size = (self.height, self.width) if self.shown.transpose else (self.width, self.height)
        colours = (
            "out_color_matrix=bt709:out_range=tv"
            if self.is_rgb
            else "out_range=pc"
            if self.full_range
            else "out_range=tv"
        )
        steps = [
            ("bwdif", "mode=send_frame", frame.interlaced_frame and frame.height > 4),
            ("crop", "trunc(iw/2)*2:trunc(ih/2)*2:0:0", min(frame.width, frame.height) > 1),
            ("scale", f"{size[0]}:{size[1]}:{colours}", True),
            ("format", "yuv420p", True),
            ("transpose", "cclock_flip", self.shown.transpose),
            ("hflip", None, self.shown.flip_x),
            ("vflip", None, self.shown.flip_y),
        ]
        graph = av.filter.Graph()
        buffer = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1000"
        nodes = [
            graph.add(
                "buffer", f"{buffer}:pixel_aspect=1/1:colorspace={int(frame.colorspace)}:range={int(frame.color_range)}"
            )
        ]
        nodes += [graph.add(name, arguments) for name, arguments, needed in steps if needed]
        graph.link_nodes(*nodes, graph.add("buffersink")).configure()
        return graph


def _drain(graph: av.filter.Graph) -> Iterator[av.VideoFrame]:
    try:
        while True:
            yield graph.vpull()
    except (av.BlockingIOError, av.EOFError):
        return
