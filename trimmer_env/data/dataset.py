"""Feature datasets: finding, checking and reading them. Labels are not reachable from here."""

import functools
import hashlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import h5py
import numpy as np
import platformdirs

from trimmer_env.data.layout import as_text, check_links, natural_order, open_h5
from trimmer_env.data.spec import FeatureSurvey
from trimmer_env.data.streams import other_stream_names, read_stream, read_times
from trimmer_env.data.video import MAIN_STREAM, Video
from trimmer_env.data.video_set import CACHE_BYTES, VideoSet
from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.files import file_version


class Dataset(VideoSet):
    """The videos of one file. One pass checks them all; `video` and `features` then serve them by key."""

    def __init__(self, source: Path | bytes, name: str) -> None:
        self.source, self.name = source, name
        self.lengths = {}
        self._stream_widths: dict[str, int] = {}
        self._videos: dict[str, Video] = {}
        self._resident: dict[str, np.ndarray] = {}  # the main stream of as many videos as fit
        self._latest: tuple[str, dict[str, np.ndarray]] = "", {}  # whatever else was read of one video
        with open_h5(source) as file:
            check_links(file)
            self.synthetic = bool(file.attrs.get("synthetic", False))
            self._scan(file)
        self.keys = tuple(self.lengths)

    @property
    def path(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    def video(self, key: str) -> Video:
        require(key in self._videos, f"{self.name} has no video {key!r}; use keys like {self.keys[0]!r}.")
        return self._videos[key]

    def features(self, key: str, stream: str = MAIN_STREAM) -> np.ndarray:
        """(n, width) float32, as stored. Read-only: it may be shared."""
        if stream == MAIN_STREAM and key in self._resident:
            return self._resident[key]
        latest_key, streams = self._latest
        if latest_key != key:
            streams = {}
            self._latest = key, streams
        if stream not in streams:
            with open_h5(self.source) as file:
                streams[stream] = read_stream(file[key], stream)
        return streams[stream]

    def _scan(self, file: h5py.File) -> None:
        survey, room = FeatureSurvey(self.name), CACHE_BYTES
        main_checksum, other_checksum = hashlib.sha256(), hashlib.sha256()
        found: dict[str, tuple[np.ndarray, _Streams]] = {}
        for key in sorted(file, key=natural_order):
            group = file[key]
            if not isinstance(group, h5py.Group) or not {"features", "picks", "n_frames"} & set(group):
                continue
            rows = read_stream(group)
            survey.add(key, rows)
            self.lengths[key] = len(rows)
            main_checksum.update(f"{key}{rows.shape}".encode())
            main_checksum.update(rows.data)
            if rows.nbytes <= room:
                self._resident[key] = rows
                room -= rows.nbytes

            times, names = read_times(group, len(rows)), other_stream_names(group)
            other_checksum.update(times.data)
            for name in names:
                other_checksum.update(name.encode())
                other_checksum.update(self._checked_stream(key, group, name).data)
            found[key] = times, _Streams(self, key, (MAIN_STREAM, *names))
        require(found, f"{self.name} has no group with 'features'; `trimmer extract` makes such files.")

        extractor, weights = (
            as_text(file.attrs[name]) if name in file.attrs else None for name in ("extractor", "extractor_weights")
        )
        self.spec = survey.spec(extractor, weights)
        self.low, self.high = survey.low, survey.high
        self._videos = {key: Video(key, times, streams, self.spec.scale) for key, (times, streams) in found.items()}
        self.checksum = main_checksum.hexdigest()
        self.streams_checksum = other_checksum.hexdigest()[:16]

    def _checked_stream(self, key: str, group: h5py.Group, name: str) -> np.ndarray:
        rows = read_stream(group, name)
        n_rows, width = self.lengths[key], self._stream_widths.setdefault(name, rows.shape[1])
        where = f"{key}: 'streams/{name}'"
        require(
            len(rows) == n_rows, f"{where} has {len(rows)} rows and 'features' has {n_rows}; give it the same rows."
        )
        require(rows.shape[1] == width, f"{where} is {rows.shape[1]} wide, and {width} before; use one extractor.")
        require(np.isfinite(rows).all(), f"{where} overflows float32; rescale it.")
        return rows


class _Streams(Mapping[str, np.ndarray]):
    def __init__(self, dataset: Dataset, key: str, names: tuple[str, ...]) -> None:
        self._dataset, self._key, self._names = dataset, key, names

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._names:
            raise KeyError(f"{self._key} has no stream {name!r}; it has {', '.join(self._names)}")
        return self._dataset.features(self._key, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def data_folder(data_dir: str | Path | None = None) -> Path:
    """`data_dir`, else `$TRIMMER_DATA`, else the user's data folder."""
    chosen = data_dir or os.environ.get("TRIMMER_DATA") or platformdirs.user_data_dir("trimmer")
    return Path(chosen).expanduser()


def find_dataset(dataset: str | Path, data_dir: str | Path | None = None) -> Path:
    """The file that a dataset's name or path stands for."""
    name, folder = str(dataset), data_folder(data_dir)
    stems = dict.fromkeys([name, name.lower()])
    files = [name, *(f for s in stems for f in (f"{s}.h5", f"eccv16_dataset_{s}_google_pool5.h5"))]
    for path in [Path(name).expanduser(), *(folder / file for file in files)]:
        if path.is_file():
            return path.resolve()
    known = name.lower() in ("tvsum", "summe")
    make = f"fetch {name.lower()}" if known else "extract VIDEOS -o FILE.h5` or `trimmer import FOLDER -o FILE.h5"
    raise TrimmerError(
        f"No dataset '{name}' here or in {folder}; run `trimmer {make}`, "
        "or point --data-dir or TRIMMER_DATA at the folder that holds it."
    )


def open_dataset(dataset: str | Path = "demo", data_dir: str | Path | None = None) -> Dataset:
    """A dataset by name or path. It is checked once a process, and again if its file changes."""
    if dataset == "demo":
        return _open(None, None)
    path = find_dataset(dataset, data_dir)
    return _open(path, file_version(path))


@functools.lru_cache(maxsize=3)
def _open(path: Path | None, _version: object) -> Dataset:
    if path is None:
        from trimmer_env.data.demo import demo_file

        return Dataset(demo_file(), "demo")
    return Dataset(path, path.stem)
