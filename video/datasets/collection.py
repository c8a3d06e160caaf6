"""A dataset file that we made, as something to add videos to. Nothing in it is changed or removed."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from trimmer_env.data.layout import as_text, check_links, open_h5, read_numbers
from trimmer_env.support.files import digest
from trimmer_env.support.outputs import Output

MARKS = ("format_version", "extractor", "stride", "shots")  # the attributes of every release's datasets
SAME_FEATURES = 0.01  # relative difference: another machine rounds otherwise


def dataset_output(path: Path) -> Output:
    def is_ours(candidate: Path) -> bool:
        with open_h5(candidate) as file:
            return all(name in file.attrs for name in MARKS)

    return Output(path, "dataset", is_ours)


@dataclass(frozen=True)
class Collection:
    """What a dataset holds. The default is one that does not exist yet."""

    attributes: dict[str, Any] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    """The hash of a video's file -> its key."""
    unhashed: dict[str, str] = field(default_factory=dict)
    """The `origin` of each video that 0.2.0 extracted -> its key."""

    @classmethod
    def read(cls, path: Path) -> Collection:
        with open_h5(path) as file:
            check_links(file)
            found = {key: dict(item.attrs) for key, item in file.items() if item is not None}
            keys = {as_text(attrs["file_hash"]): key for key, attrs in found.items() if "file_hash" in attrs}
            older = {key: attrs for key, attrs in found.items() if "origin" in attrs and "file_hash" not in attrs}
            return cls(dict(file.attrs), keys, {as_text(attrs["origin"]): key for key, attrs in older.items()})

    def key_by_origin(self, video: Path) -> str | None:
        """0.2.0 knew a file by its name, size and time. If none has changed, it need not be extracted again."""
        if not self.unhashed:
            return None
        status, settings = video.stat(), {name: np.asarray(self.attributes[name]).item() for name in MARKS}
        return self.unhashed.get(digest([video.name, (status.st_size, status.st_mtime_ns), settings]))

    def key_by_features(self, file: h5py.File, video: h5py.Group) -> str | None:
        """The video of 0.2.0 that has the same features as this newly extracted one."""
        if not self.unhashed:
            return None
        features = video["features"][()]
        for key in self.unhashed.values():
            if "file_hash" not in file[key].attrs and getattr(file[key].get("features"), "shape", ()) == features.shape:
                difference = np.linalg.norm(read_numbers(file[key], "features") - features, axis=1)
                if (difference <= SAME_FEATURES * np.linalg.norm(features, axis=1)).all():
                    return key
        return None


def next_number(file: h5py.File) -> int:
    """For a new key. That of a video which the user removed is not given again: splits may still name it."""
    numbers = [int(match[1]) for match in (re.fullmatch(r"video_(\d+)", key) for key in file) if match]
    return max([int(file.attrs.get("last_number", 0)), *numbers]) + 1
