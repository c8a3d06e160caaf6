"""A video file as the frames that it can really show, one after the other."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from trimmer_env.data.rows import true_runs
from trimmer_env.support.errors import require
from trimmer_env.support.limits import MAX_ROWS
from trimmer_video.media.clock import Clock
from trimmer_video.media.colours import Colours
from trimmer_video.media.container import (
    fraction,
    main_video,
    notes_on_tracks,
    open_media,
    sound_streams,
    start_timecode,
)
from trimmer_video.media.decoder import NEAR_S, Decoder
from trimmer_video.media.index import GAP_S, PacketIndex
from trimmer_video.media.timecode import frame_rate

BRIDGED_S = 2.0  # neighbouring frames stand in for a shorter damaged stretch; a longer one is left out

FrameWatcher = Callable[[int, av.VideoFrame], None]


class Source:
    """Its `clock` says when each frame is shown. What is absent or does not decode has no frames.

    With `verify`, or where the packets look damaged, the whole file is decoded once to find that out.
    """

    def __init__(self, path: Path, verify: bool = False) -> None:
        self.path = path
        with open_media(path) as container:
            stream = main_video(path, container)
            self.pixel_aspect = fraction(stream.sample_aspect_ratio) or Fraction(1)
            self.short_side = min(stream.codec_context.width, stream.codec_context.height)
            self.has_audio, self.timecode = bool(sound_streams(container)), start_timecode(container, stream)
            self.track_notes = notes_on_tracks(container)
        self.index = index = PacketIndex(path)
        self.time_base, self.fps = index.time_base, frame_rate(index.shown, index.time_base, index.stated_rate)
        self.origin_s = float(int(index.shown[0]) * self.time_base)
        self._decoder, self._colours = Decoder(index), Colours()
        self.is_verified = verify or index.looks_damaged
        self._notes: list[str] = []

        spans, empty = np.diff(index.shown, append=index.end), index.empty_after()
        self._note_jumps(int(empty.sum()), float(spans[empty].sum() * self.time_base))
        spans[empty] = np.minimum(spans[empty], max(1, round(1 / (self.fps * self.time_base))))
        require(
            spans.sum() * self.time_base <= MAX_ROWS, f"{path} is past the limit of {MAX_ROWS // 3600} hours; split it."
        )
        self._build_grid(spans, self._usable(spans * float(self.time_base)))

    @property
    def needs_verifying(self) -> bool:
        """Whether decoding has met damage whose extent is unknown."""
        return self._decoder.met_damage and not self.is_verified

    @property
    def notes(self) -> list[str]:
        """What was left out of the picture, or is not as the file has it, in the frames decoded so far."""
        patched = ["Some frames are damaged; they are patched, or neighbours stand in."] if self.needs_verifying else []
        return [*self._notes, *patched, *self._colours.notes]

    def each_second(self, prefer_keyframes: bool = False) -> np.ndarray:
        """About one frame a second. A keyframe within a quarter second costs far less to decode."""
        keyframes = np.flatnonzero(np.isin(self._frame_pts, self.index.pts[self.index.is_key]))
        key_times, picks, target = self.clock.times[keyframes], [0], 1.0
        while target < self.duration_s:
            low, high = np.searchsorted(key_times, [target - 0.25, target + 0.25])
            if prefer_keyframes and low < high:
                target = float(key_times[low + np.abs(key_times[low:high] - target).argmin()])
            picks.append(min(self.clock.frame_at(target + 0.002), self.n_frames - 1))  # containers round to 1 ms
            target += 1
        return np.unique(picks)

    def frames(
        self, numbers: np.ndarray, rough: bool = False, watcher: FrameWatcher | None = None
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        """A frame for each of these rising numbers, in colours that FFmpeg's scaler takes.

        `rough` skips the deblocking filter: faster, and good enough for a much smaller copy. A `watcher` is
        shown every frame of the video on the way, without the cost of tone mapping.
        """
        decoded = np.arange(self.n_frames) if watcher else numbers
        frames = self._decoder.frames(self._frame_pts[decoded], rough)
        for number, is_wanted, frame in zip(decoded.tolist(), np.isin(decoded, numbers), frames, strict=True):
            if watcher:
                frame = self._colours.convert(frame, tone_map=False)
                watcher(number, frame)
            if is_wanted:
                yield number, self._colours.convert(frame, tone_map=True)

    def _note_jumps(self, gaps: int, gaps_s: float) -> None:
        jumps = self.index.jumps_back + gaps * self.index.is_broadcast
        if jumps:
            self._notes.append(f"Its timestamps jump ({jumps}×); the parts are joined.")
        if gaps and not self.index.is_broadcast:
            self._notes.append(f"It has neither picture nor sound for {gaps_s:.1f} s, which are left out.")

    def _usable(self, lengths_s: np.ndarray) -> np.ndarray:
        """A bool for each frame of the index."""
        index, dropped = self.index, np.zeros(len(lengths_s), bool)
        keyframes = np.flatnonzero(np.isin(index.shown, index.pts[index.is_key]))
        if index.is_broadcast and index.is_timed and len(keyframes):  # a recording starts wherever the stream was
            dropped[: keyframes[0]] = True
        lost = self._decoder.lost() if self.is_verified else dropped.copy()
        bridged_s = 0.0
        for first, last in true_runs(lost).tolist():
            if lengths_s[first:last].sum() > NEAR_S:  # the frames up to the next keyframe build on what is lost
                last = int(np.append(keyframes, len(lost))[np.searchsorted(keyframes, last)])
            if last == len(lost) or lengths_s[first:last].sum() >= BRIDGED_S:
                dropped[first:last] = True
            elif not dropped[first]:
                bridged_s += lengths_s[first:last].sum()
        require(not dropped.all(), f"No frame of {self.path} can be decoded; the file is damaged, so copy it again.")

        absent_s = index.missing_s()
        missing_s = absent_s + lengths_s[dropped].sum()
        if missing_s > NEAR_S or (missing_s and self.is_verified):
            whole_s = absent_s + lengths_s.sum()
            self._notes.append(
                f"{missing_s:.1f} s of its {whole_s:.1f} s are missing or do not decode; the rest is used."
            )
        unread = index.unread_share()
        if unread:
            self._notes.append(f"The last {unread:.0%} of the file cannot be read; the rest is used.")
        if bridged_s:
            self._notes.append(f"{bridged_s:.2f} s are damaged; they are patched, or neighbouring frames stand in.")
        return ~dropped

    def _build_grid(self, spans: np.ndarray, usable: np.ndarray) -> None:
        """A frame that is held for long, as in screen recordings, is repeated twice a second."""
        shown, seconds = self.index.shown, spans * float(self.time_base)
        in_gaps = np.minimum(np.ceil(2 * seconds), spans)
        repeats = np.where(seconds > GAP_S, in_gaps, 1).astype(np.int64)
        of_frame = np.repeat(np.arange(len(shown)), repeats)
        within = np.arange(len(of_frame)) - (np.cumsum(repeats) - repeats)[of_frame]
        starts, ends = (shown[of_frame] + part * spans[of_frame] // repeats[of_frame] for part in (within, within + 1))

        self.file_numbers = kept = np.flatnonzero(usable[of_frame])
        """Each frame's number if the damaged ones are counted too."""
        self._frame_pts, starts, ends = shown[of_frame[kept]], starts[kept], ends[kept]
        self.ticks = np.append(0, np.cumsum(ends - starts))
        self.sound_times = self._seconds(np.stack([starts, ends], axis=1) - shown[0])
        """(frames, 2): each frame's start and end on the clock of the sound, from `origin_s`."""
        times, seams = self._seconds(self.ticks), np.flatnonzero(starts[1:] != ends[:-1]) + 1
        closed_up = np.stack([times[:-1], times[1:]], axis=1)
        self.clock = Clock(times, closed_up if self.index.is_broadcast else self.sound_times, seams, float(self.fps))
        self.n_frames, self.duration_s = self.clock.n_frames, self.clock.duration_s

    def _seconds(self, ticks: np.ndarray) -> np.ndarray:
        return ticks * self.time_base.numerator / self.time_base.denominator


def read_past_damage[Result](path: Path, read: Callable[[Source], Result]) -> tuple[Source, Result]:
    """Apply `read` to the file. If that meets damage, apply it once more, to only what decodes."""
    source = Source(path)
    result = read(source)
    if source.needs_verifying:
        n_frames, source = source.n_frames, Source(path, verify=True)
        if source.n_frames != n_frames:
            result = read(source)
    return source, result
