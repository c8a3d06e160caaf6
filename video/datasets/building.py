"""Building a dataset from video files, resumably: each video is a small file of its own until the end."""

import dataclasses
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from trimmer_env.data.layout import open_h5, rewriting, write_video
from trimmer_env.summary import Timeline, kts
from trimmer_env.support.console import printable, progress, warn
from trimmer_env.support.errors import require
from trimmer_env.support.files import digest, file_hash, fitted_name
from trimmer_env.support.jobs import run_jobs
from trimmer_env.support.limits import MAX_ROWS
from trimmer_env.support.outputs import FORCE, ForceOption, check_outputs, holds_ours
from trimmer_video.analysis.features import Extractor, Samples
from trimmer_video.analysis.weights import DEFAULT_BACKBONE, Weights, find_weights
from trimmer_video.datasets.collection import Collection, dataset_output, next_number
from trimmer_video.media.source import Source, read_past_damage

FORMAT_VERSION = 1


@dataclass(frozen=True)
class BuildOptions(ForceOption):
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
    path: Path
    key: str | None = None
    """Default: the next free one."""
    n_frames: int | None = None
    """The labels' frame count, where there are labels."""
    labels: Callable[[Timeline], dict[str, Any]] | None = None


@dataclass(frozen=True)
class Built:
    added: int
    failures: dict[Path, str]


def build_dataset(entries: Sequence[Entry], out: Path, options: BuildOptions, adding: bool) -> Built:
    """With `adding`, the videos that `out` lacks join it. Else it is written anew, and only if no video fails."""
    output, inputs = dataset_output(out), [entry.path for entry in entries]
    check_outputs([output], inputs, options.force)
    weights = find_weights(options.backbone, options.backbone_dir)
    inputs += weights.files
    check_outputs([output], inputs, options.force)
    out.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(out.with_name(fitted_name(f".{out.name}", ".lock"))):
        stored = Collection.read(out) if adding and holds_ours(output) else Collection()
        stored = _to_continue(stored, out, weights, options)
        if stored.attributes and "scaling" not in stored.attributes and _scaling(weights) != "bilinear":
            warn(
                f"{out} was begun with bilinear scaling, which its new videos get too; {weights.name} asks for another."
            )
            weights = dataclasses.replace(weights, interpolation="bilinear", squash=False)

        hashed = list(run_jobs(lambda entry: file_hash(entry.path), entries))
        failures = {outcome.job.path: outcome.error for outcome in hashed if outcome.error}
        hashes = _new_videos({outcome.job: outcome.value for outcome in hashed if not outcome.error}, stored)
        folder = out.with_name(fitted_name(f".{out.name}", ".parts"))
        parts = {
            entry: folder / digest([content, entry.key, weights.identity, options.stride])
            for entry, content in hashes.items()
            if not stored.key_by_origin(entry.path)
        }
        failures |= _extract({entry: part for entry, part in parts.items() if not part.exists()}, weights, options)
        hashes = {entry: content for entry, content in hashes.items() if entry.path not in failures}
        if not hashes or (failures and not adding):
            return Built(0, failures)
        check_outputs([output], inputs, options.force)  # a file may have appeared meanwhile
        added = _write(out, stored, _attributes(weights, options), hashes, parts)
        shutil.rmtree(folder, ignore_errors=True)
    return Built(added, failures)


def _scaling(weights: Weights) -> str:
    return weights.interpolation + ", squashed" * weights.squash


def _attributes(weights: Weights, options: BuildOptions) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "extractor": weights.name,
        "extractor_weights": weights.hash,
        "scaling": _scaling(weights),
        "stride": options.stride or 0,
        "shots": "kts",
    }


def _to_continue(stored: Collection, out: Path, weights: Weights, options: BuildOptions) -> Collection:
    """The stored dataset if it was made the same way. By force, one that was not is begun again."""
    wanted = _attributes(weights, options)
    del wanted["shots"]  # a user may have stored others
    other = ", ".join(name for name, value in wanted.items() if stored.attributes.get(name, value) != value)
    require(options.force or not other, f"{out} was made otherwise ({other}); choose another output, or {FORCE}.")
    return Collection() if other else stored


def _new_videos(hashes: dict[Entry, str], stored: Collection) -> dict[Entry, str]:
    """Without those that are stored, and without copies."""
    first: dict[tuple[str, str | None], Entry] = {}
    for entry, content in hashes.items():
        original = first.setdefault((content, entry.key), entry)
        if original is not entry:
            warn(f"{entry.path} is a copy of {original.path}; the dataset holds it once.")
    return {entry: content for (content, _), entry in first.items() if content not in stored.keys}


def _extract(parts: dict[Entry, Path], weights: Weights, options: BuildOptions) -> dict[Path, str]:
    """Write each video's part, and return the errors of those that failed."""
    if not parts:
        return {}
    extractor, failures = Extractor(weights, options.device), {}
    extractor.wait()
    with progress() as bars:
        videos, rows = bars.add_task("Videos", total=len(parts)), bars.add_task("")

        def extract(entry: Entry) -> None:
            def sample(source: Source) -> tuple[np.ndarray, Samples]:
                picks = _picks(entry, source, options.stride)
                bars.reset(rows, total=len(picks), description=printable(entry.path.name))
                return picks, extractor.sample(source, picks, lambda: bars.advance(rows))

            source, (picks, samples) = read_past_damage(entry.path, sample)
            for note in source.notes:
                warn(f"{entry.path.name}: {note}")
            times = source.clock.player_times[picks, 0]
            picks, features = source.file_numbers[picks], samples.features
            timeline = Timeline(entry.n_frames or _n_frames(source), picks, np.append(0, picks[kts(features)]))
            extra = {"video_name": printable(entry.path.stem), "fps": float(source.fps), "times": times}
            extra |= entry.labels(timeline) if entry.labels else {}
            with rewriting(parts[entry]) as file:
                write_video(file.create_group("video"), features, picks, timeline.change_points, **extra)

        for outcome in run_jobs(extract, list(parts)):
            bars.advance(videos)
            if outcome.error:
                failures[outcome.job.path] = outcome.error
    return failures


def _write(
    out: Path, stored: Collection, attributes: dict[str, Any], hashes: dict[Entry, str], parts: dict[Entry, Path]
) -> int:
    """Returns how many videos are new. The others were there from 0.2.0, and only get their hash."""
    added = 0
    with rewriting(out, out if stored.attributes else None) as file:
        if not stored.attributes:
            file.attrs.update(attributes)
        number = next_number(file)
        for entry, content in hashes.items():
            key = stored.key_by_origin(entry.path)
            if key is None:
                with open_h5(parts[entry]) as part:
                    key = stored.key_by_features(file, part["video"])
                    if key is None:
                        key, added = entry.key or f"video_{number + added}", added + 1
                        part.copy("video", file, key)
            file[key].attrs["file_hash"] = content
        file.attrs["last_number"] = number + added - 1
    return added


def _n_frames(source: Source) -> int:
    return int(source.file_numbers[-1]) + 1


def _picks(entry: Entry, source: Source, stride: int | None) -> np.ndarray:
    """The frames to sample."""
    found, n_frames = _n_frames(source), entry.n_frames or _n_frames(source)
    require(
        abs(n_frames - found) <= max(3.0, float(source.fps)),  # decoders disagree on the last few frames
        f"{entry.path.name} has {found} frames but its labels have {n_frames}; use the official files.",
    )
    picks = np.union1d(0, np.flatnonzero(source.file_numbers % stride == 0)) if stride else source.each_second()
    require(len(picks) <= MAX_ROWS, f"{entry.path} gives more than the limit of {MAX_ROWS:,} rows; raise --stride.")
    return picks[source.file_numbers[picks] < n_frames]
