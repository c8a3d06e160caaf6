"""The packets of a file's video track, on one rising clock.

Headers often lack a duration or a frame count, or have them wrong, so both come from the packets.
"""

import functools
import itertools
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.limits import MAX_FRAMES
from trimmer_video.media.container import fraction, main_video, open_media, packets, sound_streams, stated_end_s

BACK_JUMP_FRAMES = 4  # a clock that falls by less has only stuttered
GAP_S = 1.0  # without a frame for longer, a picture is either held or absent
SILENT_JUMP_S = 10.0  # as in FFmpeg: in a broadcast stream, a longer gap is a jump of the clock
SOUND_OVERHANG_S = 2.0  # the sound of a recording may start or end this far from its picture
SKIPPED_BYTES = 4096  # more than Matroska ever puts between two packets
MISSING_S = 0.5  # headers round their durations
ESTIMATE_S, ESTIMATE_SHARE = 1.5, 0.05  # and one for the whole file may overstate by the lesser of these
UNREAD_SHARE, UNREAD_BYTES = 0.05, 2**14  # less than either after the last packet is the container's own


class PacketIndex:
    """Arrays have an entry for each packet, in the order of the file. Times are ticks of `time_base`, unless `_s`.

    Where the clock jumps back, a new run starts, and is moved to follow the one before.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_media(path) as container:
            stream = main_video(path, container)
            self.stream_index = stream.index
            self.stated_rate = fraction(stream.guessed_rate or stream.average_rate) or Fraction(25)
            self.is_broadcast = bool(container.format.flags & av.format.Flags.ts_discont.value)
            """MPEG-TS and its kin: their clock may jump, and players close the jumps."""
            self._stated_end = stated_end_s(container, stream)
            self._states_length = bool(stream.frames or (self._stated_end[0] and not self._stated_end[1]))
            self._video_alone = "matroska" in container.format.name and len(container.streams) == 1
            guessed_order = container.format.name in ("avi", "mpeg") and stream.codec_context.has_b_frames
            time_base = fraction(stream.time_base)
            listed = _list_packets(path, container, stream)
            self._has_every_frame = len(listed) == stream.frames
        stamps, decode_stamps, lengths, keys, hidden, positions, sizes, corrupt, zeroed = zip(*listed, strict=True)
        stamped, count = None not in stamps, np.arange(len(stamps))
        self.time_base: Fraction = time_base if stamped and time_base else 1 / self.stated_rate
        self.is_timed = stamped and not guessed_order
        """False where packets' timestamps are absent or not their frames': the k-th decoded is then the k-th shown."""
        self.is_key, self.is_hidden, self._is_corrupt = np.array(keys), np.array(hidden), np.array(corrupt)
        self.looks_damaged = any(zeroed) or (any(corrupt) and not self.is_broadcast)  # those flag each join, too
        self._positions, self._sizes = np.maximum.accumulate(positions), np.array(sizes)
        self._stored = np.array(stamps) if stamped else count
        self._decode_order = np.array(decode_stamps) if stamped else count

        steps = np.diff(np.unique(self._stored))
        self.usual_step = float(np.median(steps)) if len(steps) else float(1 / (self.stated_rate * self.time_base))
        self._runs = self._find_runs()
        self._offsets = self._join_runs()
        self.pts = self._stored + np.repeat(self._offsets, [run.stop - run.start for run in self._runs])
        last_length = lengths[int(self.pts.argmax())] if stamped else 1
        if not self.is_timed:
            self.pts = np.maximum.accumulate(np.sort(self.pts) - count) + count
        self.shown = np.unique(self.pts[~self.is_hidden])
        """The start of each frame, rising."""
        self.end = int(self.shown[-1]) + max(last_length, round(self.usual_step), 1)

    @property
    def jumps_back(self) -> int:
        return len(self._runs) - 1

    def placed_s(self, stored_s: float, position: int) -> float | None:
        """Where a sound packet at this byte of the file lies on the rising clock; None if it overhangs its run."""
        if not self.jumps_back:
            return stored_s
        stored, near = stored_s / float(self.time_base), int(np.searchsorted(self._run_positions, position))
        overhang, distances = SOUND_OVERHANG_S / float(self.time_base), {}
        # Sound is stored a little before or after its picture, so the byte alone does not tell the run.
        for number in range(max(near - 2, 0), min(near + 1, len(self._runs))):
            times, positions = self._run_layouts[number]
            if times[0] - overhang <= stored <= times[-1] + overhang:
                expected = positions[min(int(np.searchsorted(times, stored)), len(times) - 1)]
                distances[number] = abs(expected - position)
        if not distances:
            return None
        number = min(distances, key=distances.__getitem__)
        times = self._run_layouts[number][0]
        if not times[0] - self.usual_step <= stored <= times[-1] + self.usual_step:
            return None
        return stored_s + float(int(self._offsets[number]) * self.time_base)

    def empty_after(self) -> np.ndarray:
        """A bool for each of `shown`: a gap follows in which nothing was recorded, and not a picture that is held."""
        empty = np.zeros(len(self.shown), bool)
        times_s = self.shown * float(self.time_base)
        gaps = np.flatnonzero(np.diff(times_s) > GAP_S)
        order = np.argsort(self.pts, kind="stable")
        for frame in gaps.tolist():
            verdict = self._sound_pauses(times_s[frame], times_s[frame + 1])
            if verdict is None:
                verdict = self._stream_breaks(
                    int(order[np.searchsorted(self.pts, self.shown[frame + 1], sorter=order)])
                )
            empty[frame] = verdict
        return empty

    def missing_s(self) -> float:
        """How much the header promises beyond the last packet, as in an unfinished download."""
        if self._has_every_frame:
            return 0.0
        stated_s, of_this_stream = self._stated_end
        end_s = float(self.end * self.time_base)
        slack_s = MISSING_S if of_this_stream else max(MISSING_S, min(ESTIMATE_S, ESTIMATE_SHARE * stated_s))
        if stated_s - end_s > slack_s and not of_this_stream:
            with open_media(self.path) as container:
                for packet in packets(container, *container.streams):
                    end_s = max(end_s, float(((packet.pts or 0) + (packet.duration or 0)) * packet.time_base))
        return stated_s - end_s if stated_s - end_s > slack_s else 0.0

    def unread_share(self) -> float:
        """Of a file that does not state its length, the share of the bytes that lie beyond the last packet."""
        size, read = self.path.stat().st_size, int(self._positions[-1] + self._sizes[-1])
        least = max(UNREAD_SHARE * size, UNREAD_BYTES)
        if self._states_length or not self._positions[-1] or size - read < least:
            return 0.0
        with open_media(self.path) as container:
            read = max((packet.pos or 0) + packet.size for packet in packets(container, *container.streams))
        return (size - read) / size if size - read >= least else 0.0

    def _find_runs(self) -> list[slice]:
        limit = -BACK_JUMP_FRAMES * self.usual_step
        if self.is_broadcast:
            falls = np.diff(self._decode_order) < limit
        else:  # other frames may well be shown before the packet ahead of them
            falls = self.is_key[1:] & (np.diff(self._stored) < limit)
        bounds = [0, *(np.flatnonzero(falls) + 1).tolist(), len(self._stored)]
        return list(itertools.starmap(slice, itertools.pairwise(bounds)))

    def _join_runs(self) -> np.ndarray:
        step = max(1, round(self.usual_step))
        joins = [self._stored[a].max() + step - self._stored[b].min() for a, b in itertools.pairwise(self._runs)]
        return np.cumsum([0, *joins])

    @functools.cached_property
    def _run_positions(self) -> np.ndarray:
        return self._positions[[run.start for run in self._runs]]

    @functools.cached_property
    def _run_layouts(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(np.sort(self._stored[run]).astype(float), self._positions[run]) for run in self._runs]

    @functools.cached_property
    def _sound_times_s(self) -> np.ndarray:
        times, position = [], 0
        with open_media(self.path) as container:
            streams = sound_streams(container)
            for packet in packets(container, *streams) if streams else ():
                position = packet.pos or position
                if packet.pts is not None:
                    times.append(self.placed_s(float(packet.pts * packet.time_base), position))
        return np.unique([time for time in times if time is not None])

    def _sound_pauses(self, start_s: float, end_s: float) -> bool | None:
        """Whether the sound has the same gap; None if there is no sound on both sides of it."""
        times = self._sound_times_s
        after = int(np.searchsorted(times, (start_s + end_s) / 2))
        if not 0 < after < len(times):
            return None
        shared_s = min(times[after], end_s) - max(times[after - 1], start_s)
        return bool(shared_s > max(GAP_S, end_s - start_s - SOUND_OVERHANG_S))

    def _stream_breaks(self, packet: int) -> bool:
        """Without sound to go by: whether the file shows that something else starts at this packet."""
        if packet == 0:
            return False
        if not self.is_broadcast:
            skipped = self._positions[packet] - self._positions[packet - 1] - self._sizes[packet - 1]
            return bool(self._video_alone and skipped > SKIPPED_BYTES)
        step_s = float(int(self._decode_order[packet] - self._decode_order[packet - 1]) * self.time_base)
        joined = self._is_corrupt[max(packet - 3, 0) : packet + 1].any()  # the packet counter skipped
        return bool(joined or (self.is_key[packet] and step_s > SILENT_JUMP_S))


def _list_packets(path: Path, container: av.container.InputContainer, stream: av.VideoStream) -> list[tuple]:
    listed = []
    for packet in packets(container, stream):
        zeroed = not any(memoryview(packet)[:16])  # space that a download set aside, and never filled
        times = packet.pts, packet.pts if packet.dts is None else packet.dts, packet.duration or 0
        place = packet.pos or 0, packet.size
        listed.append((*times, packet.is_keyframe, packet.is_discard, *place, packet.is_corrupt, zeroed))
        if len(listed) > MAX_FRAMES:
            raise TrimmerError(f"{path} is past the limit of {MAX_FRAMES:,} frames; split it.")
    require(any(not entry[4] for entry in listed), f"{path} has no video frames; give a whole video file.")
    return listed
