"""Writing clips of a source as one H.264 + AAC file."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.frame import PictureType

from trimmer_video.media.clock import Clip, rising_runs
from trimmer_video.media.framing import Framing
from trimmer_video.media.sound import Sound, default_track
from trimmer_video.media.source import Source
from trimmer_video.media.stills import as_still, clearest, still_frames

# The fastest preset, plus the cheap tools that it lacks: superfast's size, within 1 dB, in two thirds of its time.
X264 = {"preset": "ultrafast", "crf": "22"}
X264_TOOLS = "cabac=1:deblock=0,0:8x8dct=1"
STEADY_S = 0.002  # frames whose lengths differ by no more than this have one rate, rounded


@dataclass(frozen=True)
class Encoded:
    stills: list[np.ndarray]
    """An RGB picture of each clip."""
    notes: list[str]


def encode(source: Source, clips: list[Clip], path: Path, tag: str, on_frame: Callable[[], None]) -> Encoded:
    """Write an MP4 with `tag` as its comment. No clip may span one of the source's seams."""
    numbers = _frame_numbers(clips)
    # The source's own clock, made fine enough for MP4: every frame keeps its exact length.
    finer = -(-1000 * source.time_base.numerator // source.time_base.denominator)
    time_base, lengths = source.time_base / finer, np.diff(source.ticks)[numbers] * finer
    starts = (np.cumsum(lengths) - lengths).tolist()
    length_at = dict(zip(starts, lengths.tolist(), strict=True))
    # MP4 takes a track's length from its decoding times, and B-frames of unequal lengths make those wrong.
    b_frames = 2 if int(np.ptp(lengths)) * time_base <= STEADY_S else 0
    decoded = (frame for run in rising_runs(clips) for _, frame in source.frames(_frame_numbers(run)))
    first = next(decoded)
    framing, stills = Framing(first, source.pixel_aspect), []
    spans_s = [(float(source.sound_times[c.start, 0]), float(source.sound_times[c.end - 1, 1])) for c in clips]
    sounds = Sound.tracks(source)
    default, notes = default_track(sounds, spans_s)

    with av.open(f"file:{path.absolute()}", "w", format="mp4", options={"movflags": "+faststart"}) as output:
        output.metadata["comment"] = tag
        options = X264 | {"x264-params": f"{X264_TOOLS}:bframes={b_frames}"}
        video = output.add_stream("libx264", Fraction(source.fps).limit_denominator(1001), options=options)
        assert isinstance(video, av.VideoStream)
        video.time_base = video.codec_context.time_base = time_base
        framing.describe(video.codec_context)
        tracks = [_AudioTrack(output, sound, spans_s, sound is default) for sound in sounds]

        def mux(frame: av.VideoFrame | None) -> None:
            for packet in video.encode(frame):
                packet.duration = length_at[packet.pts or 0]
                output.mux(packet)

        remaining, stamps = itertools.chain([first], decoded), iter(starts)
        for clip in clips:
            for_still, candidates = still_frames(clip), []
            frames = framing.convert(itertools.islice(remaining, clip.end - clip.start))
            for number, frame in enumerate(frames, clip.start):
                if number in for_still:
                    candidates.append(as_still(frame))
                pts = next(stamps)
                frame.pts, frame.time_base = pts, time_base
                frame.pict_type = PictureType.I if number == clip.start else PictureType.NONE
                mux(frame)
                for track in tracks:
                    track.write_until(float(pts * time_base))
                on_frame()
            stills.append(clearest(candidates))
        mux(None)
        for track in tracks:
            track.finish()
    if any(sound.met_damage for sound in sounds):
        notes.append("Some of its sound is missing or does not decode; the summary is silent there.")
    return Encoded(stills, notes)


def _frame_numbers(clips: list[Clip]) -> np.ndarray:
    return np.concatenate([np.arange(clip.start, clip.end) for clip in clips])


class _AudioTrack:
    def __init__(
        self, output: av.container.OutputContainer, sound: Sound, spans_s: list[tuple[float, float]], default: bool
    ) -> None:
        self._output, self._sound, self._blocks, self._written = output, sound, sound.blocks(spans_s), 0
        self._stream = output.add_stream("aac", sound.rate, options={"aac_coder": "fast"}, layout=sound.layout)
        self._stream.codec_context.bit_rate = 80_000 * sound.channels
        self._stream.metadata.update(sound.tags)
        if default:
            self._stream.disposition = av.stream.Disposition.default

    def write_until(self, seconds: float) -> None:
        rate = self._sound.rate
        while self._written <= seconds * rate:
            block = next(self._blocks, None)
            if block is None:
                return
            frame = av.AudioFrame.from_ndarray(block, "fltp", self._sound.layout)
            frame.sample_rate, frame.pts, frame.time_base = rate, self._written, Fraction(1, rate)
            self._output.mux(self._stream.encode(frame))
            self._written += frame.samples

    def finish(self) -> None:
        self.write_until(np.inf)
        self._output.mux(self._stream.encode(None))
