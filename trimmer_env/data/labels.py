"""A video's timeline and human labels, read and checked. For evaluation only."""

from dataclasses import dataclass

import h5py
import numpy as np

from trimmer_env.data.annotations import Annotations
from trimmer_env.data.layout import read_name, read_numbers
from trimmer_env.support.errors import require
from trimmer_env.support.limits import MAX_FRAMES


@dataclass(frozen=True)
class Labels:
    n_frames: int
    picks: np.ndarray
    shot_starts: np.ndarray | None
    user_scores: np.ndarray | None
    """(annotators, frames) ratings."""
    user_summary: np.ndarray | None
    """(annotators, frames) bool."""
    annotated: bool
    """Whether the annotation file had this video."""


def read_labels(group: h5py.Group, n_rows: int, annotations: Annotations | None = None) -> Labels:
    key = group.name.lstrip("/")
    picks, shots, stored = (read_numbers(group, name) for name in ("picks", "change_points", "n_frames"))
    require(stored is None or stored.size == 1, f"{key}: 'n_frames' must be one number; mend it.")
    if picks is not None:
        require(picks.size == n_rows, f"{key} has {n_rows} rows but {picks.size} picks; mend it.")
    if shots is not None and not shots.size:
        shots = None
    pairs = shots is None or (shots.ndim == 2 and shots.shape[1] == 2)
    require(pairs, f"{key}: 'change_points' must be pairs of first and last frames; mend or remove it.")
    found = {
        name: np.atleast_2d(values)
        for name in ("user_scores", "user_summary")
        if (values := read_numbers(group, name)) is not None and values.size
    }
    lengths = [int(stored.item())] if stored is not None else [labels.shape[-1] for labels in found.values()]
    outside, title = None, read_name(group)
    if annotations:
        outside = annotations.find(key, title, lengths[0] if lengths else None)
        if outside is not None:
            found[annotations.kind] = outside
            lengths.append(outside.shape[1])
    n_frames = lengths[0] if lengths else _implied_frames(n_rows, picks, shots)
    require(n_frames <= MAX_FRAMES, f"{key} has {n_frames:,} frames, past the limit of {MAX_FRAMES:,}; split it.")
    require(n_frames >= n_rows, f"{key} has {n_rows} rows but only {n_frames} frames; mend 'n_frames'.")
    for kind, labels in found.items():
        source = f"its record in {annotations.path}" if annotations and labels is outside else f"'{kind}'"
        require(
            labels.shape[1:] == (n_frames,),
            f"{key} has {n_frames} frames but {source} has shape {labels.shape}; "
            "labels must be annotators x frames of the same video.",
        )
    picks = _even_picks(n_rows, n_frames) if picks is None else picks.ravel().astype(np.int64)
    inside = picks[0] >= 0 and picks[-1] < n_frames and (np.diff(picks) > 0).all()
    require(inside, f"{key}: 'picks' must rise from 0 or more to below n_frames ({n_frames}); mend it.")
    starts = None if shots is None else _shot_starts(key, shots.astype(np.int64), n_frames, n_rows)
    summary = found["user_summary"] > 0 if "user_summary" in found else None
    return Labels(n_frames, picks, starts, found.get("user_scores"), summary, outside is not None)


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
