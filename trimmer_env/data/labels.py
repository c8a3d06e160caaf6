"""A video's timeline and human labels, read and checked. For evaluation only."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import h5py
import numpy as np

from trimmer_env.data.annotations import Annotations
from trimmer_env.data.layout import read_name, read_numbers
from trimmer_env.summary import Timeline
from trimmer_env.support.errors import require
from trimmer_env.support.limits import MAX_FRAMES

FRAME_LABELS = ("user_scores", "user_summary")  # the field's two kinds, each (annotators, frames)


@dataclass(frozen=True)
class Labels:
    """`labels[KEY]` gives an array as it is stored, but for `user_summary`, which is bool."""

    n_frames: int
    picks: np.ndarray
    """(rows,) the frame of each row."""
    shot_starts: np.ndarray | None
    arrays: Mapping[str, np.ndarray]
    annotated: bool
    """Whether the annotation file had this video."""

    def __getitem__(self, kind: str) -> np.ndarray:
        return self.arrays[kind]

    def for_each_row(self, kind: str) -> np.ndarray:
        """(rows,) labels that are stored as one number a row."""
        values, n_rows = self.arrays[kind], len(self.picks)
        fits = values.size == n_rows and np.squeeze(values).ndim <= 1
        require(fits, f"'{kind}' has shape {values.shape} and the video has {n_rows} rows; give one number a row.")
        return values.ravel()

    @property
    def timeline(self) -> Timeline:
        require(self.shot_starts is not None, 'The video has no shots; a metric with judges="summary" gets ours.')
        return Timeline(self.n_frames, self.picks, np.asarray(self.shot_starts))


def has_labels(group: h5py.Group, kind: str) -> bool:
    """An empty array is none. What is no array at all counts, so that reading it names the fault."""
    return kind in group and getattr(group[kind], "size", None) != 0


def read_labels(
    group: h5py.Group, n_rows: int, kinds: Sequence[str] = (), annotations: Annotations | None = None
) -> Labels:
    """The timeline, and those of these kinds of label that the video has."""
    key = group.name.lstrip("/")
    picks, shots = _read_picks_and_shots(group, n_rows)
    arrays = {kind: np.asarray(read_numbers(group, kind)) for kind in kinds if has_labels(group, kind)}
    sources = {kind: f"'{kind}'" for kind in arrays}
    n_frames, name = _stated_frames(group), read_name(group)
    outside = annotations.find(key, name, n_frames) if annotations else None
    if outside is not None and n_frames and abs(outside.shape[1] - n_frames) == 1:  # decoders differ on the last frame
        outside = np.pad(outside, ((0, 0), (0, 1)), mode="edge")[:, :n_frames]
    if annotations and outside is not None and annotations.kind in kinds:
        arrays[annotations.kind], sources[annotations.kind] = outside, f"its record in {annotations.path}"
    if n_frames is None:
        n_frames = _implied_frames(n_rows, picks, shots) if outside is None else outside.shape[1]
    require(n_frames <= MAX_FRAMES, f"{key} has {n_frames:,} frames, past the limit of {MAX_FRAMES:,}; split it.")
    require(n_frames >= n_rows, f"{key} has {n_rows} rows but only {n_frames} frames; mend 'n_frames'.")

    for kind in FRAME_LABELS:
        if kind in arrays:
            arrays[kind] = np.atleast_2d(arrays[kind])
            require(
                arrays[kind].shape[1:] == (n_frames,),
                f"{key} has {n_frames} frames but {sources[kind]} has shape {arrays[kind].shape}; "
                "labels must be annotators x frames of the same video.",
            )
    if "user_summary" in arrays:
        arrays["user_summary"] = arrays["user_summary"] > 0
    picks = _even_picks(n_rows, n_frames) if picks is None else picks.ravel().astype(np.int64)
    inside = picks[0] >= 0 and picks[-1] < n_frames and (np.diff(picks) > 0).all()
    require(inside, f"{key}: 'picks' must rise from 0 or more to below n_frames ({n_frames}); mend it.")
    starts = None if shots is None else _shot_starts(key, shots.astype(np.int64), n_frames, n_rows)
    return Labels(n_frames, picks, starts, arrays, outside is not None)


def _read_picks_and_shots(group: h5py.Group, n_rows: int) -> tuple[np.ndarray | None, np.ndarray | None]:
    key, picks, shots = group.name.lstrip("/"), read_numbers(group, "picks"), read_numbers(group, "change_points")
    if picks is not None:
        require(picks.size == n_rows, f"{key} has {n_rows} rows but {picks.size} picks; mend it.")
    if shots is None or not shots.size:
        return picks, None
    are_pairs = shots.ndim == 2 and shots.shape[1] == 2
    require(are_pairs, f"{key}: 'change_points' must be pairs of first and last frames; mend or remove it.")
    return picks, shots


def _stated_frames(group: h5py.Group) -> int | None:
    """`n_frames`, else the length of the stored labels."""
    stored = read_numbers(group, "n_frames")
    if stored is not None:
        require(stored.size == 1, f"{group.name.lstrip('/')}: 'n_frames' must be one number; mend it.")
        return int(stored.item())
    shapes = (getattr(group[kind], "shape", None) for kind in FRAME_LABELS if has_labels(group, kind))
    return next((shape[-1] for shape in shapes if shape), None)


def _implied_frames(n_rows: int, picks: np.ndarray | None, shots: np.ndarray | None) -> int:
    last_pick = n_rows - 1 if picks is None else int(picks.max())
    if shots is not None:
        return max(int(shots.max()), last_pick) + 1
    return last_pick + max(1, last_pick // max(1, n_rows - 1))


def _even_picks(n_rows: int, n_frames: int) -> np.ndarray:
    """The usual stride that gives this many rows, else an even spread."""
    for stride in (15, 30, -(-n_frames // n_rows)):
        if len(range(0, n_frames, stride)) == n_rows:
            return np.arange(0, n_frames, stride)
    return np.arange(n_rows) * n_frames // n_rows


def _shot_starts(key: str, shots: np.ndarray, n_frames: int, n_rows: int) -> np.ndarray:
    """Shots run from start to start, so an end that is off by less than a row changes nothing."""
    slack = max(2, -(-n_frames // n_rows))
    gaps = np.append(shots[:, 0], n_frames) - np.append(0, shots[:, 1] + 1)
    require(
        np.abs(gaps).max() <= slack and (np.diff(shots[:, 0]) >= 0).all(),
        f"{key}: 'change_points' do not cover its {n_frames} frames in order; give frames, not rows, "
        "or remove the key so that KTS finds the shots.",
    )
    return np.unique(np.append(0, shots[1:, 0]).clip(0, n_frames - 1))
