"""The sound of a list of clips, placed by its timestamps and faded at the joins."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

import av
import numpy as np

from trimmer_video.source import Source, decoded, open_media, packets

FADE_S = 0.02
RUN_IN_S = 0.5  # decoded before each clip: audio codecs overlap their packets
JITTER_S = 0.01  # timestamps this close to where the last packet ended are rounding, not a gap


class Sound:
    """Stereo, or mono for a mono source."""

    def __init__(self, source: Source, index: int, rate: int, channels: int) -> None:
        self.source, self._index = source, index
        self.rate, self.channels = rate if rate in (44100, 48000) else 48000, min(channels, 2)
        self.layout = "mono" if self.channels == 1 else "stereo"

    @classmethod
    def of(cls, source: Source) -> "Sound | None":
        with open_media(source.path) as container:
            usable = [s for s in container.streams.audio if s.codec_context and s.codec_context.channels]
            if not usable:
                return None
            stream = max(usable, key=lambda s: bool(s.disposition & av.stream.Disposition.default))
            return cls(source, stream.index, stream.codec_context.sample_rate, stream.codec_context.channels)

    def blocks(self, spans_s: Sequence[tuple[float, float]]) -> Iterator[np.ndarray]:
        """(channels, samples) float32 blocks that add up to exactly the spans' length; gaps are silent."""
        played_s = 0.0
        with closing(self._chunks(spans_s)) as chunks:
            chunk = next(chunks, None)
            for start_s, end_s in spans_s:
                # Rounded on the output's clock, so that no error builds up from clip to clip.
                total = round((played_s + end_s - start_s) * self.rate) - round(played_s * self.rate)
                played_s += end_s - start_s
                first = round(start_s * self.rate)
                for offset in range(0, total, self.rate):
                    low, block = first + offset, np.zeros((self.channels, min(self.rate, total - offset)), np.float32)
                    high = low + block.shape[1]
                    while chunk is not None and chunk[0] < high:
                        at, samples = chunk
                        part = samples[:, max(low - at, 0) : high - at]
                        block[:, max(at - low, 0) :][:, : part.shape[1]] = part
                        if at + samples.shape[1] > high:
                            break
                        chunk = next(chunks, None)
                    position = np.arange(offset, offset + block.shape[1])
                    gain = np.minimum(position, total - 1 - position) / (FADE_S * self.rate)
                    yield np.nan_to_num(block) * np.minimum(gain, 1).astype(np.float32)

    def _chunks(self, spans_s: Sequence[tuple[float, float]]) -> Generator[tuple[int, np.ndarray], None, None]:
        """Decoded sound in and around the spans, with its position in samples from the first video frame."""
        starts_s, ends_s = np.array(spans_s).T
        resampler, form, position = av.AudioResampler(), None, 0
        with open_media(self.source.path) as container:
            stream = container.streams[self._index]
            assert isinstance(stream, av.AudioStream)
            for packet in packets(container, stream):
                if packet.pts is not None:
                    time_s = float(packet.pts * packet.time_base) - self.source.origin_s
                    length_s = float((packet.duration or 0) * packet.time_base)
                    span = int(np.searchsorted(ends_s + 0.1, time_s))
                    if span == len(ends_s):
                        return
                    if time_s + length_s < starts_s[span] - RUN_IN_S:
                        continue
                for frame in decoded(stream, packet):
                    if frame.pts is not None:
                        stamped = round((frame.time - self.source.origin_s) * self.rate)
                        if form is None or abs(stamped - position) > JITTER_S * self.rate:
                            position, form = stamped, None
                    if form != (form := (frame.format.name, frame.layout.name, frame.sample_rate)):
                        # Through integers, FFmpeg scales a downmix so that it cannot clip.
                        resampler = av.AudioResampler("s16p", self.layout, self.rate)
                    frame.pts = None
                    for converted in resampler.resample(frame):
                        yield position, converted.to_ndarray() / np.float32(32768)
                        position += converted.samples
