"""The sound of a list of clips, placed by its timestamps and faded at the joins."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

import av
import numpy as np

from trimmer_env.support.console import printable
from trimmer_video.media.clock import rising_runs
from trimmer_video.media.container import decoded, is_default, open_media, packets, sound_streams
from trimmer_video.media.source import Source

FADE_S = 0.02
RUN_IN_S = 0.5  # decoded before each clip: audio codecs overlap their packets
JITTER_S = 0.01  # timestamps this close to where the last packet ended are rounding, not a gap
MOST_SPEAKERS = 8
SILENT_SHARE = 0.03  # of the loudest track's peak, -30 dB: an unused input still hisses


class Sound:
    """One track: stereo, or mono for a mono source."""

    def __init__(self, source: Source, stream: av.AudioStream) -> None:
        self.source, self._index, self.is_default = source, stream.index, is_default(stream)
        rate, channels = stream.codec_context.sample_rate, stream.codec_context.channels
        self.rate, self.channels = rate if rate in (44100, 48000) else 48000, min(channels, 2)
        self.layout = "mono" if self.channels == 1 else "stereo"
        stored = {name.lower(): printable(value) for name, value in stream.metadata.items()}
        title = stored.get("title") or stored.get("name")
        tags = {"language": stored.get("language"), "title": title, "handler_name": title or stored.get("handler_name")}
        self.tags = {name: value for name, value in tags.items() if value}
        self.met_damage = False

    @classmethod
    def tracks(cls, source: Source) -> list[Sound]:
        with open_media(source.path) as container:
            return [cls(source, stream) for stream in sound_streams(container)]

    def blocks(self, spans_s: Sequence[tuple[float, float]]) -> Iterator[np.ndarray]:
        """(channels, samples) float32 blocks that add up to exactly the spans' length; gaps are silent."""
        played_s = 0.0
        for run in rising_runs(spans_s):
            yield from self._rising_blocks(run, played_s)
            for start_s, end_s in run:
                played_s += end_s - start_s

    def _rising_blocks(self, spans_s: Sequence[tuple[float, float]], played_s: float) -> Iterator[np.ndarray]:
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

    def _chunks(self, spans_s: Sequence[tuple[float, float]]) -> Generator[tuple[int, np.ndarray]]:
        """Decoded sound in and around the spans, with its position in samples from the first video frame."""
        starts_s, ends_s = np.array(spans_s).T
        resampler, form, position = av.AudioResampler(), None, 0
        byte, shift_s, time_s, length_s = 0, -self.source.origin_s, 0.0, 0.0
        with open_media(self.source.path) as container:
            stream = container.streams[self._index]
            assert isinstance(stream, av.AudioStream)
            for packet in packets(container, stream):
                byte, audible = packet.pos or byte, True
                if packet.pts is not None:
                    stored_s = float(packet.pts * packet.time_base)
                    placed_s = self.source.index.placed_s(stored_s, byte)
                    if placed_s is None:
                        continue
                    shift_s = placed_s - stored_s - self.source.origin_s
                    time_s, length_s = stored_s + shift_s, float((packet.duration or 0) * packet.time_base)
                    span = int(np.searchsorted(ends_s + 0.1, time_s))
                    if span == len(ends_s) or time_s + length_s < starts_s[span] - RUN_IN_S:
                        continue
                    audible = starts_s[span] <= time_s < ends_s[span]
                frames = decoded(stream, packet)
                self.met_damage = self.met_damage or (frames is None and audible)
                for frame in frames or ():
                    if frame.pts is not None:
                        stamped = round((frame.time + shift_s) * self.rate)
                        if form is None or abs(stamped - position) > JITTER_S * self.rate:
                            position, form = stamped, None
                    new_form = frame.format.name, frame.layout.name, frame.sample_rate
                    if new_form != form:
                        resampler, form = self._resampler(frame.layout), new_form
                    frame.pts = None
                    for converted in resampler.resample(frame):
                        yield position, self._samples(converted)
                        position += converted.samples
            if stream.frames and stream.duration and stream.time_base:  # an index of the whole track, as MP4 has
                stated_s = float(((stream.start_time or 0) + stream.duration) * stream.time_base) + shift_s
                self.met_damage = self.met_damage or time_s + length_s + RUN_IN_S < min(stated_s, ends_s[-1])

    def _resampler(self, layout: av.AudioLayout) -> av.AudioResampler:
        """A recorder's channels are inputs, not loudspeakers. FFmpeg would guess a layout, and drop some."""
        if layout.nb_channels > 2 and (layout.name.endswith("channels") or layout.nb_channels > MOST_SPEAKERS):
            return av.AudioResampler("s16", layout, self.rate)
        # Through integers, FFmpeg scales a downmix so that it cannot clip.
        return av.AudioResampler("s16", self.layout, self.rate, options={"lfe_mix_level": "0.5"})

    def _samples(self, frame: av.AudioFrame) -> np.ndarray:
        samples = frame.to_ndarray().reshape(frame.samples, -1).T / np.float32(32768)
        if len(samples) == self.channels:
            return samples
        mixed = samples.sum(0) / np.float32(len(samples) ** 0.5)
        return np.tile(mixed.clip(-1, 1), (self.channels, 1))


def default_track(sounds: list[Sound], spans_s: Sequence[tuple[float, float]]) -> tuple[Sound | None, list[str]]:
    """The track for players to start with, and a note if that is not the source's because that one is silent."""
    stated = max(sounds, key=lambda sound: sound.is_default, default=None)
    if len(sounds) < 2:
        return stated, []
    peaks = [max((float(np.abs(block).max()) for block in sound.blocks(spans_s)), default=0.0) for sound in sounds]
    heard = [sound for sound, peak in zip(sounds, peaks, strict=True) if peak >= SILENT_SHARE * max(peaks)]
    if stated in heard:
        return stated, []
    return heard[0], [f"Its default sound track is silent, so track {sounds.index(heard[0]) + 1} is the default here."]
