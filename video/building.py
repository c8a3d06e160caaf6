"""Building a dataset from video files, resumably: each video is a small file of its own until the end."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import h5py
import numpy as np

from trimmer_env.console import printable, progress
from trimmer_env.data.layout import as_text, open_h5, write_video
from trimmer_env.errors import TrimmerError, require
from trimmer_env.files import atomic, check_outputs, digest, file_version
from trimmer_env.jobs import run_jobs
from trimmer_env.limits import MAX_ROWS
from trimmer_env.summary import Timeline, kts
from trimmer_video.features import Extractor
from trimmer_video.source import Source
from trimmer_video.weights import DEFAULT_BACKBONE, find_weights

FORMAT_VERSION = 1


@dataclass(frozen=True)
class BuildOptions:
    backbone: str = DEFAULT_BACKBONE
    """A timm model with its tag, such as resnet18.a1_in1k."""
    backbone_dir: Path | None = None
    """A folder with the backbone's config.json and model.safetensors. Default: download it once."""
    stride: int | None = None
    """Frames from one row to the next. Default: one row a second, by timestamp."""
    device: str = "auto"
    """auto (CUDA, then MPS, then the CPU), cpu, cuda, cuda:N or mps."""

    def __post_init__(self) -> None:
        require(self.stride is None or self.stride >= 1, f"--stride is {self.stride}; give 1 or more.")


@dataclass(frozen=True)
class Entry:
    key: str
    path: Path
    n_frames: int | None = None
    """The labels' frame count, where there are labels."""
    labels: Callable[[Timeline], dict[str, Any]] | None = None


def build_dataset(entries: Sequence[Entry], out: Path, options: BuildOptions, partly: bool) -> dict[Path, str]:
    """Write `out`, and return the videos that failed. Unless `partly`, one failure leaves it unwritten."""
    check_outputs([out], [entry.path for entry in entries])
    weights = find_weights(options.backbone, options.backbone_dir)
    settings = {
        "format_version": FORMAT_VERSION,
        "extractor": weights.name,
        "stride": options.stride or 0,
        "shots": "kts",
    }
    parts = out.with_name(f".{out.name}.parts")
    origins = {entry: digest([entry.path.name, file_version(entry.path), settings]) for entry in entries}
    out.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(out.with_name(f".{out.name}.lock")):
        stored = _reusable(out, settings, {printable(entry.path.stem) for entry in entries})
        todo = [e for e in entries if origins[e] not in stored and not (parts / origins[e]).exists()]
        failures = {}
        if todo:
            extractor = Extractor(weights, options.device)
            extractor.wait()
            with progress() as bars:
                videos, rows = bars.add_task("Videos", total=len(todo)), bars.add_task("")

                def extract(entry: Entry) -> None:
                    source = Source(entry.path)
                    n_frames, picks = _rows(entry, source, options.stride)
                    bars.reset(rows, total=len(picks), description=printable(entry.path.name))
                    features = extractor.sample(source, picks, lambda: bars.advance(rows)).features
                    timeline = Timeline(n_frames, picks, np.append(0, picks[kts(features)]))
                    extra = {"video_name": printable(entry.path.stem), "fps": float(source.fps)}
                    extra |= entry.labels(timeline) if entry.labels else {}
                    with _new_h5(parts / origins[entry]) as file:
                        write_video(file.create_group("video"), features, picks, timeline.change_points, **extra)

                for outcome in run_jobs(extract, todo):
                    bars.advance(videos)
                    if outcome.error:
                        failures[outcome.job.path] = outcome.error
        good = [entry for entry in entries if entry.path not in failures]
        if good and (not failures or (partly and set(stored) <= {origins[entry] for entry in good})):
            with _new_h5(out) as file:
                file.attrs.update(settings)
                for entry in good:
                    origin = origins[entry]
                    with open_h5(out if origin in stored else parts / origin) as part:
                        part.copy(stored.get(origin, "video"), file, entry.key)
                    file[entry.key].attrs["origin"] = origin
            shutil.rmtree(parts, ignore_errors=True)
    return failures


@contextmanager
def _new_h5(path: Path) -> Iterator[h5py.File]:
    # Through a Python file: HDF5's own driver crashes on closing a file once the disk is full.
    with atomic(path) as scratch, scratch.open("w+b") as stream, h5py.File(stream, "w") as file:
        yield file


def _rows(entry: Entry, source: Source, stride: int | None) -> tuple[int, np.ndarray]:
    """The frame count to record, and the frames to sample."""
    n_frames = entry.n_frames or source.n_frames
    require(
        abs(n_frames - source.n_frames) <= max(3.0, float(source.fps)),  # decoders disagree on the last few frames
        f"{entry.path.name} has {source.n_frames} frames but its labels have {n_frames}; use the official files.",
    )
    picks = np.arange(0, source.n_frames, stride) if stride else source.each_second()
    require(len(picks) <= MAX_ROWS, f"{entry.path} gives more than the limit of {MAX_ROWS:,} rows; raise --stride.")
    return n_frames, picks[picks < n_frames]


def _reusable(out: Path, settings: dict[str, Any], names: set[str]) -> dict[str, str]:
    """Origin -> key of the videos already in `out`. A file whose content would be lost is refused."""
    if not out.exists():
        return {}
    cure = "choose another output, or delete it."
    if not h5py.is_hdf5(out):
        raise TrimmerError(f"{out} exists and is not a dataset; {cure}")
    with open_h5(out) as file:
        same = all(file.attrs.get(name) == value for name, value in settings.items())
        require(
            same and all("origin" in file[key].attrs for key in file), f"{out} exists and was made otherwise; {cure}"
        )
        lost = [key for key in file if as_text(file[key]["video_name"][()]) not in names]
        require(not lost, f"{out} holds {len(lost)} videos that are not among these; name them too, or {cure}")
        return {as_text(file[key].attrs["origin"]): key for key in file}
