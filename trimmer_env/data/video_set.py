"""What learners need of a set of videos, whether it is one file or is put together from several."""

import abc
import functools

import numpy as np

from trimmer_env.data.spec import FeatureSpec
from trimmer_env.data.video import Video

CACHE_BYTES = 256 * 2**20  # features past this are read from the file as they are needed


class VideoSet(abc.ABC):
    name: str
    synthetic: bool
    keys: tuple[str, ...]
    lengths: dict[str, int]
    spec: FeatureSpec
    low: float
    high: float
    """`low` to `high` holds 0 and every value of `features`."""
    checksum: str
    """Of the keys and `features`, which is all that Stage 1 reads."""
    streams_checksum: str
    """Of the times and the other streams."""

    @abc.abstractmethod
    def video(self, key: str) -> Video:
        """Its streams are read when they are asked for, so the record itself is small."""

    @abc.abstractmethod
    def features(self, key: str) -> np.ndarray:
        """(n, width) float32: what a network reads of the video. Read-only: it may be shared."""

    @property
    def title(self) -> str:
        return f"{self.name} (synthetic)" if self.synthetic else self.name

    @functools.cached_property
    def hashes(self) -> dict[str, str]:
        """Each video's `content_hash`."""
        return {key: self.video(key).content_hash for key in self.keys}

    @functools.cached_property
    def shared_streams(self) -> tuple[str, ...]:
        """The streams that every video has, the main one first."""
        names = [set(self.video(key).streams) for key in self.keys]
        return tuple(name for name in self.video(self.keys[0]).streams if all(name in each for each in names))
