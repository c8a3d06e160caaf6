"""The publishers' annotation files: TVSum's ratings (.tsv or .mat) and SumMe's GT files."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import h5py
import numpy as np

from trimmer_env.data.layout import check_links, open_h5, read_array
from trimmer_env.support.errors import TrimmerError, blame_input, require
from trimmer_env.support.files import is_hidden, read_text


@dataclass(frozen=True)
class Annotations:
    path: Path
    kind: Literal["user_scores", "user_summary"]
    """The HDF5 key that these labels stand in for."""
    videos: dict[str, np.ndarray]
    """Video name -> (annotators, frames), in the publisher's order."""

    def find(self, key: str, name: str | None, n_frames: int | None) -> np.ndarray | None:
        """A video's labels: by name where it has one, else TVSum's by number and SumMe's by length."""
        if name is not None:
            loose = (v for other, v in self.videos.items() if simple_name(other) == simple_name(name))
            return self.videos[name] if name in self.videos else next(loose, None)
        records = list(self.videos.values())
        if self.kind == "user_summary":
            records = [labels for labels in records if labels.shape[1] == n_frames]
            return records[0] if len(records) == 1 else None
        number = re.fullmatch(r"video_(\d+)", key)
        return records[int(number[1]) - 1] if number and 0 < int(number[1]) <= len(records) else None


def simple_name(name: str) -> str:
    """SumMe's names circulate with spaces or underscores, and with or without the file ending."""
    return re.sub(r"\.(mp4|webm|avi|mkv)$", "", name.strip().lower()).replace(" ", "_")


def read_annotations(path: Path) -> Annotations:
    """TVSum's .tsv or .mat, one SumMe GT file, or a folder of those."""
    require(path.exists(), f"No annotations at {path}; check the path.")
    if path.is_dir():
        files = [file for file in sorted(path.glob("*.mat")) if not is_hidden(file.name)]
        require(files, f"{path} has no .mat files; name SumMe's GT folder, or TVSum's .tsv or .mat file.")
    elif path.suffix.lower() != ".mat":
        return Annotations(path, "user_scores", _read_tvsum_tsv(path))
    else:
        files = [path]
    if h5py.is_hdf5(files[0]):
        return Annotations(path, "user_scores", _read_tvsum_mat(files[0]))
    return Annotations(path, "user_summary", read_summe(files))


def read_summe(files: list[Path]) -> dict[str, np.ndarray]:
    return {file.stem: _read_summe_mat(file) for file in files}


def _read_tvsum_tsv(path: Path) -> dict[str, np.ndarray]:
    """Lines of id, category and one rating a frame. A spreadsheet may have changed the separators."""
    rows: dict[str, list[np.ndarray]] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        cells = re.split(r"\s*[\t,;|]\s*", line.replace('"', "").strip(" \t,;|\xa0"), maxsplit=2)
        is_data = len(cells) == 3 and re.match(r"\d+(\.\d*)?\s*[\t,;]\s*\d", cells[2])
        if not is_data and (cells == [""] or line.startswith("#") or not rows):  # blank, comment, title or header
            continue
        where = f"{path}, line {number}"
        require(is_data, f"{where} is not an id, a category and comma-separated ratings; mend or remove it.")
        try:
            ratings = np.array(cells[2].replace("\t", ",").replace(";", ",").split(","), dtype=np.float32)
        except ValueError as error:
            raise TrimmerError(f"{where} has a rating that is no number ({error!s:.80}); mend it.") from None
        require(np.isfinite(ratings).all(), f"{where} has a NaN or infinite rating; mend it.")
        earlier = rows.setdefault(cells[0].strip(), [])
        expected = len(earlier[0]) if earlier else len(ratings)
        require(
            len(ratings) == expected,
            f"{where} has {len(ratings)} ratings where {cells[0]} had {expected}; use the original file.",
        )
        earlier.append(ratings)
    require(rows, f"{path} has no lines of id, category and ratings; use ydata-tvsum50-anno.tsv.")
    # A mistyped id would silently take an annotator from its video.
    strays = [name for name, ratings in rows.items() if len(ratings) == 1]
    require(len(strays) in (0, len(rows)), f"{path} has only one line for {strays[:3]}; mend the id, or remove it.")
    return {name: np.stack(ratings) for name, ratings in rows.items()}


def _read_tvsum_mat(path: Path) -> dict[str, np.ndarray]:
    with open_h5(path) as file:
        check_links(file)
        require("tvsum50" in file, f"{path} has no 'tvsum50' record; use ydata-tvsum50.mat.")

        def read(item: h5py.Dataset) -> np.ndarray:
            return read_array(item, f"{path}: '{item.name}'")

        names, ratings = (read(file["tvsum50"][field]).ravel() for field in ("video", "user_anno"))
        return {
            "".join(map(chr, read(file[name]).ravel())): read(file[rating]).astype(np.float32)
            for name, rating in zip(names, ratings, strict=True)
        }


def _read_summe_mat(path: Path) -> np.ndarray:
    from scipy.io import loadmat

    # SciPy raises half a dozen types on a damaged file.
    with blame_input(lambda cause: f"{path} is not a SumMe GT file ({cause:.80}); copy it again.", Exception):
        return np.asarray(loadmat(path, variable_names=["user_score"])["user_score"].T > 0)
