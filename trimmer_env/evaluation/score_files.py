"""Scores as the field publishes them: JSON or HDF5, in one file or in one for each split."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from trimmer_env.data.layout import check_links, listing, natural_order, open_h5, read_array
from trimmer_env.data.names import names_of
from trimmer_env.evaluation.evaluator import Evaluator
from trimmer_env.evaluation.figures import mean_by_video
from trimmer_env.evaluation.protocol import Metrics
from trimmer_env.evaluation.strides import on_rows
from trimmer_env.support.errors import require
from trimmer_env.support.files import is_hidden, read_json

SUFFIXES = (".json", ".h5", ".hdf5")
USUAL_FILES = ("result.h5", "scores.json")  # DR-DSN's and ours; the other files beside them are logs
SCORE_NAMES = ("score", "scores")


@dataclass(frozen=True)
class Predictions:
    parts: list[dict[str, np.ndarray]]
    """For each file or model: video key -> (rows,) scores."""
    notes: list[str]

    @property
    def keys(self) -> set[str]:
        return {key for part in self.parts for key in part}

    def judged(self, evaluator: Evaluator) -> dict[str, Metrics]:
        """A video in several parts gets the mean of its figures: the mean of its scores would be an ensemble's."""
        by_video = mean_by_video(evaluator.evaluate(part) for part in self.parts)
        return {key: by_video[key] for key in evaluator.dataset.keys if by_video.get(key)}


def score_files(path: Path) -> list[Path]:
    """The file itself, or those in a folder and in the folders within it."""
    if not path.is_dir():
        return [path]
    inner = [file for folder in _visible(path) if folder.is_dir() for file in _files_in(folder)]
    own = _files_in(path)
    files = own if any(file.name in USUAL_FILES for file in own) else inner or own
    require(files, f"{path} has no .json or .h5 file of scores; name the files, or the folder that holds them.")
    return files


def read_predictions(paths: Sequence[Path], evaluator: Evaluator) -> Predictions:
    files = list({file.resolve(): file for path in paths for file in score_files(path)}.values())
    dataset, names = evaluator.dataset, names_of(evaluator.dataset)
    parts, notes, unknown = [], [], set()
    for file in files:
        entries = _from_hdf5(file) if h5py.is_hdf5(file) else _from_json(file)
        by_key: dict[str, Any] = {}
        for name, values in entries.items():
            key = names.get(name) or names.get(name.replace("\\", "/").rpartition("/")[2])  # DSNet puts a path first
            if key is None:
                unknown.add(name)
                continue
            require(key not in by_key, f"{file} has {key} twice, once as {name!r}; keep one.")
            by_key[key] = values
        require(
            by_key,
            f"{file} has {next(iter(entries))!r}, and no video of {dataset.name}; use keys like {dataset.keys[0]!r}, "
            "or name the right --dataset.",
        )
        scores, note = on_rows(by_key, evaluator, str(file))
        parts.append(scores)
        notes += [note] if note else []

    if unknown:
        notes.append(f"Left out, since {dataset.name} lacks them: {listing(unknown)}.")
    repeated = [key for key, count in Counter(key for part in parts for key in part).items() if count > 1]
    if repeated:
        notes.append(f"{len(repeated)} videos are in several of the {len(files)} files; their figures are averaged.")
    return Predictions(parts, list(dict.fromkeys(notes)))


def _visible(folder: Path) -> list[Path]:
    paths = [path for path in folder.iterdir() if not is_hidden(path.name)]
    return sorted(paths, key=lambda path: natural_order(path.name))


def _files_in(folder: Path) -> list[Path]:
    files = [path for path in _visible(folder) if path.suffix.lower() in SUFFIXES and path.is_file()]
    return [file for file in files if file.name in USUAL_FILES][:1] or files


def _from_json(path: Path) -> dict[str, Any]:
    entries = read_json(path)
    require(isinstance(entries, dict) and entries, f'{path} must look like {{"video_1": [0.1, 0.7, ...]}}.')
    for video, entry in entries.items():
        if isinstance(entry, dict):
            entries[video] = next((entry[name] for name in SCORE_NAMES if name in entry), entry)
    return entries


def _from_hdf5(path: Path) -> dict[str, Any]:
    """`VIDEO/score`, at any depth, or one array for each video."""
    entries = {}

    def visit(name: str, item: h5py.HLObject) -> None:
        video, _, last = name.rpartition("/")
        if isinstance(item, h5py.Dataset) and item.ndim and (not video or last in SCORE_NAMES):
            entries[video or last] = read_array(item, f"{path}: '{name}'")

    with open_h5(path) as file:
        check_links(file)
        file.visititems(visit)
    require(entries, f"{path} has no array such as video_1/score; name a file like DR-DSN's result.h5.")
    return entries
