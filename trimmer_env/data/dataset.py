"""Feature datasets: finding, checking and reading them. Labels are not reachable from here."""

import functools
import hashlib
import os
from pathlib import Path

import h5py
import numpy as np
import platformdirs

from trimmer_env.data.layout import as_text, check_links, natural_order, open_h5, read_numbers
from trimmer_env.data.spec import RAW_NORM, FeatureSpec, feature_profile
from trimmer_env.data.video import Video
from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.files import file_version
from trimmer_env.support.limits import MAX_ROWS, MAX_WIDTH

CACHE_BYTES = 256 * 2**20  # features past this are read from the file each time


class Dataset:
    """The features of a set of videos. One pass checks them all; `features` then serves them by key."""

    def __init__(self, source: Path | bytes, name: str) -> None:
        self.source, self.name = source, name
        self.lengths: dict[str, int] = {}
        self.low = self.high = 0.0
        self._cache: dict[str, np.ndarray] = {}
        with open_h5(source) as file:
            check_links(file)
            self.synthetic = bool(file.attrs.get("synthetic", False))
            self._scan(file)
        self.keys = tuple(self.lengths)

    @property
    def path(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    @property
    def title(self) -> str:
        return f"{self.name} (synthetic)" if self.synthetic else self.name

    def features(self, key: str) -> np.ndarray:
        """(n, width) float32, as stored. Read-only: it may be shared."""
        if key in self._cache:
            return self._cache[key]
        with open_h5(self.source) as file:
            return _read_features(file[key])

    @functools.cached_property
    def hashes(self) -> dict[str, str]:
        """Each video's `content_hash`."""
        return {key: Video(key, self.features(key)).content_hash for key in self.keys}

    def _scan(self, file: h5py.File) -> None:
        checksum, room = hashlib.sha256(), CACHE_BYTES
        sums: np.ndarray | float = 0.0
        squares = 0.0
        widths: dict[int, str] = {}
        kinds: dict[bool, str] = {}  # whether rows have unit length -> a video where that is so
        for key in sorted(file, key=natural_order):
            group = file[key]
            if not isinstance(group, h5py.Group) or not {"features", "picks", "n_frames"} & set(group):
                continue
            rows = _read_features(group)
            widths.setdefault(rows.shape[1], key)
            require(len(widths) == 1, f"{self.name} mixes feature widths {widths}; use one extractor.")
            norms = np.sqrt(np.einsum("nd,nd->n", rows, rows))
            require(np.isfinite(norms).all(), f"{key}: the features overflow float32; rescale them.")
            if norms.any():
                kinds.setdefault(bool(np.abs(norms[norms > 0] - 1).max() < 0.02), key)
            self.lengths[key] = len(rows)
            sums, squares = sums + rows.sum(0, dtype=np.float64), squares + float(np.square(norms, dtype=float).sum())
            self.low, self.high = min(self.low, float(rows.min())), max(self.high, float(rows.max()))
            checksum.update(f"{key}{rows.shape}".encode())
            checksum.update(rows.data)
            if rows.nbytes <= room:
                self._cache[key], room = rows, room - rows.nbytes
        require(self.lengths, f"{self.name} has no group with 'features'; `trimmer extract` makes such files.")
        require(
            len(kinds) < 2,
            f"{self.name} mixes unit-norm rows ({kinds.get(True)}) with raw ones ({kinds.get(False)}); "
            "normalise all videos or none.",
        )
        extractor, weights = (
            as_text(file.attrs[name]) if name in file.attrs else None for name in ("extractor", "extractor_weights")
        )
        n, width = sum(self.lengths.values()), next(iter(widths))
        rms = (squares / n / width) ** 0.5
        profile = feature_profile(np.asarray(sums) / n, rms)
        self.spec = FeatureSpec(width, RAW_NORM if True in kinds else 1.0, extractor, profile, rms, weights)
        self.checksum = checksum.hexdigest()


def _read_features(group: h5py.Group) -> np.ndarray:
    key = group.name.lstrip("/")
    require("features" in group, f"{key} has no 'features'; extract it again or remove it.")
    shape: tuple[int, ...] = getattr(group["features"], "shape", None) or (0,)
    require(0 not in shape, f"{key} has empty features; extract it again or remove it.")
    require(len(shape) == 2, f"{key} has features of shape {shape}; store them as rows x width.")
    require(shape[0] <= MAX_ROWS, f"{key} has {shape[0]:,} rows, past the limit of {MAX_ROWS:,}; split it.")
    require(shape[1] <= MAX_WIDTH, f"{key} is {shape[1]:,} wide, past the limit of {MAX_WIDTH:,}; pool it.")
    rows = np.ascontiguousarray(read_numbers(group, "features"), dtype=np.float32)
    rows.flags.writeable = False
    return rows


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
    make = f"fetch {name.lower()}" if known else "extract VIDEOS -o FILE.h5"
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
