"""All that is known of a video besides its streams: its timeline and its labels, under the dataset's names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from trimmer_env.data.labels import FRAME_LABELS
from trimmer_env.support.errors import require
from trimmer_env.support.files import is_hidden, read_json

RENAMED = {"frames": "n_frames", "anno": "user_scores"} | dict.fromkeys(("mturk", "labels", "label", "scores"), "votes")
TEXTS = ("domain", "title", "video_name")
ROW_LABELS = ("votes", "match")
TABLES = frozenset({"clip", "change_points", *FRAME_LABELS, *ROW_LABELS})  # two-dimensional, perhaps, yet no streams
LABEL_FILES = ("*anno*.json", "labels.json")

Facts = dict[str, Any]
"""Name -> an array, or a text."""


def is_fact(name: str) -> bool:
    return RENAMED.get(name, name) in TABLES or name in ("times", "picks") or name.endswith("_times")


def find_label_file(folder: Path) -> Path | None:
    files = sorted({path for pattern in LABEL_FILES for path in folder.glob(pattern) if not is_hidden(path.name)})
    require(len(files) < 2, f"{folder} has {' and '.join(path.name for path in files)}; choose one with --labels.")
    return files[0] if files else None


def read_label_file(path: Path) -> dict[str, Facts]:
    """UMT's annotation file, `{ID: {name: value}}`, or `{ID: [a vote for each row]}`."""
    entries = read_json(path)
    usable = isinstance(entries, dict) and all(isinstance(entry, dict | list) for entry in entries.values())
    require(usable, f'{path} must look like {{"ID": [0, 3, 1, ...]}} or {{"ID": {{"fps": 30, "votes": [...]}}}}.')
    return {
        video: as_facts(video, entry if isinstance(entry, dict) else {"votes": entry})
        for video, entry in entries.items()
    }


def as_facts(video: str, entries: Mapping[str, Any]) -> Facts:
    facts: Facts = {}
    for given_name, value in entries.items():
        name = RENAMED.get(given_name, given_name)
        if value is None or "/" in name or name in ("", ".", "features", "streams"):
            continue
        if name in TEXTS:
            facts[name] = str(np.asarray(value).astype(str).ravel()[0]) if np.size(value) else ""
            continue
        numbers = _numbers(value)
        is_ours = is_fact(name) or name in ("fps", "n_frames")
        usable = numbers is not None and np.isfinite(numbers).all()
        require(usable or not is_ours, f"{video}: '{given_name}' is not an array of finite numbers; mend or remove it.")
        if numbers is not None and numbers.size:
            facts[name] = numbers
    for name in ("fps", "n_frames"):
        if name in facts:
            is_usable = facts[name].size == 1 and facts[name].item() > 0
            require(is_usable, f"{video}: '{name}' must be one number above 0; mend or remove it.")
            facts[name] = facts[name].item() if name == "fps" else round(facts[name].item())
    return facts


def fitted_labels(video: str, stream: str, facts: Facts, n_rows: int, picks: np.ndarray | None) -> Facts:
    """With votes as one a row, and ratings as annotators × frames, whichever way they came."""
    facts, n_frames = dict(facts), facts.get("n_frames")
    if "votes" in facts and facts["votes"].squeeze().ndim == 2:
        facts.setdefault("user_scores", facts.pop("votes"))
    for name in ROW_LABELS:
        if name in facts:
            values = np.atleast_1d(facts[name].squeeze())
            if picks is not None and values.shape == (n_frames,):
                values = values[picks]
            require(
                values.shape == (n_rows,),
                f"{video}: the stream '{stream}' has {n_rows} rows, and '{name}' has shape {values.shape}; "
                "give one label for each row.",
            )
            facts[name] = values
    for name in FRAME_LABELS:
        if name in facts:
            values = np.atleast_2d(facts[name])
            if values.shape[1] not in (n_rows, n_frames) and values.shape[0] in (n_rows, n_frames):
                values = values.T
            if picks is not None and n_frames and values.shape[1] == n_rows:
                values = values[:, np.maximum(np.searchsorted(picks, np.arange(n_frames), side="right") - 1, 0)]
            facts[name] = values
    return facts


def _numbers(value: Any) -> np.ndarray | None:
    """Numbers that were written as text count too."""
    try:
        array = np.asarray(value)
        return array if array.dtype.kind in "biuf" else array.astype(np.float64)
    except TypeError, ValueError, OverflowError:
        return None
