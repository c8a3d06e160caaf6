"""Sets of videos that are made of others: several datasets as one, a video's streams as one, and a part of those."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from trimmer_env.data.spec import FeatureSpec
from trimmer_env.data.video import Video
from trimmer_env.data.video_set import CACHE_BYTES, VideoSet
from trimmer_env.support.errors import require
from trimmer_env.support.files import digest


class Pool(VideoSet):
    """The videos of `first` under their own keys, and those of the k-th other set as `+k/KEY`."""

    def __init__(self, first: VideoSet, others: Sequence[VideoSet]) -> None:
        for other in others:
            difference = first.spec.difference(other.spec)
            require(
                not difference,
                f"A network for the stream 'features' of {first.name} cannot read that of {other.name}: {difference}; "
                "use datasets from one extractor.",
            )
        parts = [first, *others]
        self._origins = {key: (first, key) for key in first.keys}
        for number, other in enumerate(others, 1):
            self._origins |= {f"+{number}/{key}": (other, key) for key in other.keys}
        self._videos = {
            key: dataclasses.replace(part.video(own), key=key) for key, (part, own) in self._origins.items()
        }
        self.name, self.synthetic = " + ".join(part.name for part in parts), any(part.synthetic for part in parts)
        self.keys, self.spec = tuple(self._origins), first.spec
        self.lengths = {key: part.lengths[own_key] for key, (part, own_key) in self._origins.items()}
        self.low, self.high = min(part.low for part in parts), max(part.high for part in parts)
        self.checksum = digest([part.checksum for part in parts])
        self.streams_checksum = digest([part.streams_checksum for part in parts])

    def video(self, key: str) -> Video:
        require(key in self._origins, f"{self.name} has no video {key!r}; use keys like {self.keys[0]!r}.")
        return self._videos[key]

    def features(self, key: str) -> np.ndarray:
        part, own_key = self._origins[key]
        return part.features(own_key)

    @functools.cached_property
    def hashes(self) -> dict[str, str]:
        return {key: part.hashes[own_key] for key, (part, own_key) in self._origins.items()}


class Joined(VideoSet):
    """The same videos, whose `features` are these streams side by side."""

    def __init__(self, videos: VideoSet, streams: Sequence[str]) -> None:
        self._videos, self.streams = videos, tuple(streams)
        self.name, self.synthetic, self.keys, self.lengths = videos.name, videos.synthetic, videos.keys, videos.lengths
        self.checksum = digest([videos.checksum, videos.streams_checksum, self.streams])
        self.streams_checksum = videos.streams_checksum
        self.low = self.high = 0.0
        self._resident: dict[str, np.ndarray] = {}
        self._latest = "", np.zeros(0)

        room, first_widths = CACHE_BYTES, self._widths(self.keys[0])
        for key in self.keys:
            for name, width in self._widths(key).items():
                require(
                    width == first_widths[name],
                    f"{key}: the stream '{name}' is {width} wide, and {first_widths[name]} before; use one extractor.",
                )
            rows = self.features(key)
            self.low, self.high = min(self.low, float(rows.min())), max(self.high, float(rows.max()))
            if rows.nbytes <= room:
                self._resident[key] = rows
                room -= rows.nbytes
        self.widths = tuple(first_widths.values())
        self.spec = dataclasses.replace(videos.spec, width=sum(self.widths))

    def video(self, key: str) -> Video:
        return self._videos.video(key)

    def features(self, key: str) -> np.ndarray:
        if key in self._resident:
            return self._resident[key]
        latest_key, rows = self._latest
        if latest_key != key:
            rows = self.video(key).joined(self.streams)
            rows.flags.writeable = False
            self._latest = key, rows
        return rows

    @functools.cached_property
    def hashes(self) -> dict[str, str]:
        return self._videos.hashes

    def _widths(self, key: str) -> dict[str, int]:
        streams = self.video(key).streams
        lacking = ", ".join(name for name in self.streams if name not in streams)
        require(not lacking, f"{key} of {self.name} has no stream {lacking}; add it with `trimmer import --onto`.")
        return {name: streams[name].shape[1] for name in self.streams}


class Columns(VideoSet):
    """The same videos, whose `features` are these columns alone."""

    def __init__(self, videos: VideoSet, columns: slice) -> None:
        self._videos, self._columns = videos, columns
        self.name, self.synthetic, self.keys, self.lengths = videos.name, videos.synthetic, videos.keys, videos.lengths
        self.low, self.high = videos.low, videos.high
        self.checksum = digest([videos.checksum, columns.start, columns.stop])
        self.streams_checksum = videos.streams_checksum
        self.spec = FeatureSpec(columns.stop - columns.start, videos.spec.scale)

    def video(self, key: str) -> Video:
        return self._videos.video(key)

    def features(self, key: str) -> np.ndarray:
        return self._videos.features(key)[:, self._columns]


@functools.lru_cache(maxsize=2)
def pooled(first: VideoSet, *others: VideoSet) -> VideoSet:
    return Pool(first, others) if others else first


@functools.lru_cache(maxsize=2)
def joined(videos: VideoSet, streams: tuple[str, ...]) -> VideoSet:
    return Joined(videos, streams) if len(streams) > 1 else videos


def streams_read(videos: VideoSet) -> tuple[str, ...]:
    """The names of the streams that `features` gives side by side; none if it gives the main one alone."""
    return videos.streams if isinstance(videos, Joined) else ()


def stream_widths(videos: VideoSet) -> tuple[int, ...]:
    """The width of each of `streams_read`."""
    return videos.widths if isinstance(videos, Joined) else ()
