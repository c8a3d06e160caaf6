"""A video file: an index of its frames, and decoding of just the frames that are asked for.

Headers often lack a duration or a frame count, or have them wrong, so the index comes from the packets.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from trimmer_env.errors import TrimmerError, require
from trimmer_env.limits import MAX_FRAMES, MAX_PIXELS, MAX_ROWS

LONGEST_FRAME_S = 1.0  # a frame that lasts longer, as in screen recordings, is repeated twice a second


@contextmanager
def open_media(path: Path) -> Iterator[av.container.InputContainer]:
    require(path.is_file(), f"No file at {path}; check the path.")
    try:
        # "file:" keeps a colon in the name from being read as a protocol.
        options = {"fflags": "+genpts", "protocol_whitelist": "file"}
        container = av.open(f"file:{path.absolute()}", container_options=options)
    except av.FFmpegError as error:
        raise TrimmerError(f"Cannot read {path} as video ({error.strerror}); give a whole video file.") from None
    with container:
        yield container


def packets(container: av.container.InputContainer, stream: av.stream.Stream) -> Iterator[av.Packet]:
    """The stream's packets, up to the end or to where a truncated file stops making sense."""
    for other in container.streams:
        other.discard = av.stream.Discard.default if other is stream else av.stream.Discard.all
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except (av.InvalidDataError, av.EOFError):
        return


def decoded(stream: av.VideoStream | av.AudioStream, packet: av.Packet | None) -> list:
    """A damaged packet loses its own frames, and no others."""
    try:
        return stream.decode(packet)
    except av.FFmpegError:
        return []


class Source:
    """Frames are numbered in the order of display. Frame i lasts from `times[i]` to `times[i + 1]`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_media(path) as container:
            stream = _main_video(path, container)
            self._stream_index, self.has_audio = stream.index, bool(container.streams.audio)
            self.pixel_aspect = _fraction(stream.sample_aspect_ratio) or Fraction(1)
            self.short_side = min(stream.codec_context.width, stream.codec_context.height)
            pixels = _pixels(stream)
            require(pixels <= MAX_PIXELS, f"{path} is past the limit of {MAX_PIXELS:,} pixels a frame; scale it down.")
            rate = _fraction(stream.guessed_rate or stream.average_rate) or Fraction(25)
            listed = []
            for packet in packets(container, stream):
                listed.append((packet.pts, packet.duration or 0, packet.is_keyframe, packet.is_discard))
                if len(listed) > MAX_FRAMES:
                    raise TrimmerError(f"{path} is past the limit of {MAX_FRAMES:,} frames; split it.")
            require(any(not entry[3] for entry in listed), f"{path} has no video frames; give a whole video file.")
            time_base = _fraction(stream.time_base)
            guessed_order = container.format.name in ("avi", "mpeg") and stream.codec_context.has_b_frames
        stamps, lengths, keys, hidden = zip(*listed, strict=True)
        stamped = None not in stamps
        self.time_base: Fraction = time_base if stamped and time_base else 1 / rate
        # Where packets' timestamps are absent or not their frames', the k-th frame decoded is the k-th shown.
        self._timed = stamped and not guessed_order
        self._pts, count = np.array(stamps if stamped else range(len(stamps))), np.arange(len(stamps))
        if not self._timed:
            self._pts = np.maximum.accumulate(np.sort(self._pts) - count) + count
        self._is_key = np.array(keys)
        continuous = (np.diff(self._pts[self._is_key]) >= 0).all()
        require(continuous, f"The timestamps of {path} jump back; mend them with `ffmpeg -i FILE -c copy NEW.mkv`.")
        shown = np.unique(self._pts[~np.array(hidden)])
        usual = float(np.median(np.diff(shown))) if len(shown) > 1 else float(1 / (rate * self.time_base))
        last = lengths[int(self._pts.argmax())] if stamped else 1
        self._build_grid(shown, int(shown[-1]) + max(last, round(usual), 1))
        self.fps = rate if abs(rate * self.time_base * usual - 1) < 0.05 else 1 / (self.time_base * Fraction(usual))

    def _build_grid(self, shown: np.ndarray, end: int) -> None:
        spans = np.diff(shown, append=end)
        seconds = spans * float(self.time_base)
        require(seconds.sum() <= MAX_ROWS, f"{self.path} is past the limit of {MAX_ROWS // 3600} hours; split it.")
        repeats = np.where(seconds > LONGEST_FRAME_S, np.minimum(np.ceil(2 * seconds), spans), 1).astype(np.int64)
        self._frame_pts = np.repeat(shown, repeats)
        within = np.arange(repeats.sum()) - np.repeat(np.cumsum(repeats) - repeats, repeats)
        starts = self._frame_pts + within * np.repeat(spans, repeats) // np.repeat(repeats, repeats)
        self.ticks = np.append(starts, end) - shown[0]
        self.times = self.ticks * self.time_base.numerator / self.time_base.denominator
        self.n_frames, self.duration_s = len(starts), float(self.times[-1])
        self.origin_s = float(int(shown[0]) * self.time_base)

    def frame_at(self, seconds: float) -> int:
        """The last frame boundary, 0 to n_frames, at or before a time."""
        return max(0, int(np.searchsorted(self.times, seconds + 1e-9, side="right")) - 1)

    def each_second(self, prefer_keyframes: bool = False) -> np.ndarray:
        """About one frame a second. A keyframe within a quarter second costs far less to decode."""
        keyframes = np.flatnonzero(np.isin(self._frame_pts, self._pts[self._is_key]))
        key_times, picks, target = self.times[keyframes], [0], 1.0
        while target < self.duration_s:
            low, high = np.searchsorted(key_times, [target - 0.25, target + 0.25])
            if prefer_keyframes and low < high:
                target = float(key_times[low + np.abs(key_times[low:high] - target).argmin()])
            picks.append(min(self.frame_at(target + 0.002), self.n_frames - 1))  # containers round to 1 ms
            target += 1
        return np.unique(picks)

    def frames(self, numbers: np.ndarray, rough: bool = False) -> Iterator[tuple[int, av.VideoFrame]]:
        """A frame for each of these rising numbers; a neighbour stands in for a damaged one.

        `rough` skips the deblocking filter: faster, and good enough for a much smaller copy.
        """
        wanted, served, previous = self._frame_pts[numbers].tolist(), 0, None
        for pts, frame in self._decode(self._frame_pts[numbers], rough):
            while served < len(wanted) and wanted[served] <= pts:
                # Where this one is lost, the frame before is of the same scene; the next may be far away.
                lost = wanted[served] < pts and previous and wanted[served] - previous[0] < pts - wanted[served]
                yield int(numbers[served]), previous[1] if previous and lost else frame
                served += 1
            if served == len(wanted):
                return
            previous = pts, frame
        if previous is None:
            raise TrimmerError(f"No frame of {self.path} can be decoded; the file is damaged, so copy it again.")
        for number in numbers[served:]:
            yield int(number), previous[1]

    def _decode(self, wanted: np.ndarray, rough: bool) -> Iterator[tuple[int, av.VideoFrame]]:
        """Feeds the decoder from the keyframe before each wanted frame up to that frame, and nothing else."""
        is_wanted, needed = np.isin(self._pts, wanted), np.zeros(len(self._pts) + 1, np.int64)
        keys = np.union1d(0, np.flatnonzero(self._is_key))
        positions = np.flatnonzero(is_wanted)
        group = np.searchsorted(keys, positions, side="right") - 1
        group -= (self._pts[positions] < self._pts[keys[group]]) & (group > 0)  # an open GOP refers back
        np.add.at(needed, keys[group], 1)
        np.add.at(needed, positions + 1, -1)
        feed = (np.cumsum(needed) > 0)[: positions[-1] + 1] if self._timed else np.ones(len(self._pts), bool)
        with open_media(self.path) as container:
            stream = container.streams[self._stream_index]
            assert isinstance(stream, av.VideoStream)
            codec, count, busy = stream.codec_context, 0, False
            codec.thread_type = "AUTO"
            if rough:
                codec.options = {"skip_loop_filter": "all"}
            can_skip = self._timed and codec.name == "h264"  # elsewhere "non-reference" frames may be referred to
            stream_packets = packets(container, stream)
            for position, take in enumerate([*feed.tolist(), False]):
                packet = next(stream_packets, None)
                if not (take or busy):
                    continue
                if take and can_skip:
                    codec.skip_frame = "DEFAULT" if is_wanted[position] else "NONREF"
                for frame in decoded(stream, packet if take else None):
                    pts = frame.pts if self._timed else int(self._pts[min(count, len(self._pts) - 1)])
                    if pts is not None:
                        yield pts, frame
                    count += 1
                if not take:
                    codec.flush_buffers()
                busy = take


def _main_video(path: Path, container: av.container.InputContainer) -> av.VideoStream:
    name = container.format.name
    still = name in ("tty", "image2", "bin", "xbin", "adf", "idf") or name.endswith("_pipe")
    moving = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    require(moving and not still, f"{path} has no video stream; give a video file.")
    decodable = [stream for stream in moving if stream.codec_context]
    require(decodable, f"{path} uses a video codec that PyAV lacks; convert it to H.264.")
    return max(decodable, key=lambda s: (bool(s.disposition & av.stream.Disposition.default), _pixels(s)))


def _pixels(stream: av.VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def _fraction(value: av.AVRational) -> Fraction:
    """0 where FFmpeg does not know the value."""
    return Fraction(value.numerator, value.denominator) if value else Fraction(0)
