"""Decoding just the frames that are asked for."""

from collections.abc import Iterator
from fractions import Fraction

import av
import numpy as np

from trimmer_env.support.errors import require
from trimmer_video.media.container import decoded, fraction, open_media, packets
from trimmer_video.media.index import PacketIndex

FROM_THE_START = 2  # the last resort of `_lead_in`
NEAR_S = 0.25  # a packet may give no frame of its own, as a second field does; its neighbour is then no fake


class Decoder:
    def __init__(self, index: PacketIndex) -> None:
        self._index = index
        self._lead_in = 0
        """How many keyframes earlier decoding starts. With intra refresh, a picture is whole only by the next one."""
        self._met_error = False
        self.met_damage = False
        """Whether a frame that was asked for was patched up, or another stood in for it."""

    def frames(self, wanted: np.ndarray, rough: bool = False) -> Iterator[av.VideoFrame]:
        """A frame for each of these rising timestamps; a neighbour stands in for a damaged one."""
        index, served = self._index, 0
        while served < len(wanted):
            for distance, frame in self._nearest(wanted[served:], rough):
                if (frame is None or distance) and index.is_timed and self._lead_in < FROM_THE_START:
                    self._lead_in += 1
                    break
                require(frame, f"No frame of {index.path} can be decoded; the file is damaged, so copy it again.")
                assert frame is not None
                faked = distance and (self._met_error or distance * index.time_base > NEAR_S)
                self.met_damage = self.met_damage or bool(faked) or _is_patched(frame)
                served += 1
                yield frame

    def lost(self) -> np.ndarray:
        """A bool for each of the index's `shown`: it does not decode whole. This decodes the entire file."""
        index = self._index
        everything = np.ones(len(index.pts), bool)
        return ~np.isin(
            index.shown, [pts for pts, f in self._decode(everything, everything, True) if not _is_patched(f)]
        )

    def _nearest(self, wanted: np.ndarray, rough: bool) -> Iterator[tuple[int, av.VideoFrame | None]]:
        """For each timestamp, the nearest frame that decodes, after its distance in ticks."""
        is_wanted, stamps = np.isin(self._index.pts, wanted), wanted.tolist()
        served, previous_pts, previous = 0, 0, None
        for pts, frame in self._decode(self._needed(is_wanted), is_wanted, rough):
            while served < len(stamps) and stamps[served] <= pts:
                behind, ahead = stamps[served] - previous_pts, pts - stamps[served]
                yield (behind, previous) if previous and behind < ahead else (ahead, frame)
                served += 1
            if served == len(stamps):
                return
            previous_pts, previous = pts, frame
        for stamp in stamps[served:]:
            yield stamp - previous_pts, previous

    def _needed(self, is_wanted: np.ndarray) -> np.ndarray:
        """The packets from the keyframe before each wanted frame up to that frame."""
        index = self._index
        if not index.is_timed or self._lead_in == FROM_THE_START:
            return np.ones(len(index.pts), bool)
        keys, positions = np.union1d(0, np.flatnonzero(index.is_key)), np.flatnonzero(is_wanted)
        group = np.searchsorted(keys, positions, side="right") - 1
        group -= index.pts[positions] < index.pts[keys[group]]  # an open GOP refers back
        changes = np.zeros(len(index.pts) + 1, np.int64)
        np.add.at(changes, keys[np.maximum(group - self._lead_in, 0)], 1)
        np.add.at(changes, positions + 1, -1)
        return (np.cumsum(changes) > 0)[: positions[-1] + 1]

    def _decode(self, feed: np.ndarray, is_wanted: np.ndarray, rough: bool) -> Iterator[tuple[int, av.VideoFrame]]:
        """Feeds the decoder these packets, and nothing else."""
        index = self._index
        with open_media(index.path) as container:
            stream = container.streams[index.stream_index]
            assert isinstance(stream, av.VideoStream)
            codec, count, busy = stream.codec_context, 0, False
            codec.thread_type = "AUTO"
            if rough:
                codec.options = {"skip_loop_filter": "all"}
            can_skip = index.is_timed and codec.name == "h264"  # elsewhere "non-reference" frames may be referred to
            stream_packets = packets(container, stream)
            for position, take in enumerate([*feed.tolist(), False]):
                packet = next(stream_packets, None)
                if not (take or busy):
                    continue
                if take and can_skip:
                    codec.skip_frame = "DEFAULT" if is_wanted[position] else "NONREF"
                if take and packet and index.jumps_back:
                    packet.pts = int(index.pts[position])
                frames = decoded(stream, packet if take else None)
                self._met_error = self._met_error or frames is None
                for frame in frames or ():
                    pts = frame.pts if index.is_timed else int(index.pts[min(count, len(index.pts) - 1)])
                    if index.is_broadcast:  # the shape of the pixels changes from programme to programme
                        frame.opaque = fraction(codec.sample_aspect_ratio) or Fraction(1)
                    if pts is not None:
                        yield pts, frame
                    count += 1
                if not take:
                    codec.flush_buffers()
                busy = take


def _is_patched(frame: av.VideoFrame) -> bool:
    return bool(frame.is_corrupt or frame.decode_error_flags)
