"""Scores from outside: an agent's output, or a JSON file of `{video key: [score per row]}`."""

from pathlib import Path
from typing import Any

import numpy as np

from trimmer_env.data.dataset import Dataset
from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.files import read_json


def check_scores(scores: Any, n_rows: int, key: str, source: str) -> np.ndarray:
    """(n_rows,) finite float64, or an error that names the source and the video."""
    cure = f"give one finite number for each of its {n_rows} feature rows."
    try:
        values = np.atleast_1d(np.asarray(scores, dtype=np.float64).squeeze())
    except (TypeError, ValueError, OverflowError):
        raise TrimmerError(f"{source} has scores for {key} that are not numbers; {cure}") from None
    size = f"{values.size} scores" if values.ndim == 1 else f"scores of shape {values.shape}"
    require(values.shape == (n_rows,), f"{source} has {size} for {key}; {cure}")
    require(np.isfinite(values).all(), f"{source} has NaN or infinite scores for {key}; {cure}")
    return values


def read_scores(path: Path, dataset: Dataset) -> dict[str, np.ndarray]:
    entries = read_json(path)
    require(isinstance(entries, dict) and entries, f'{path} must look like {{"video_1": [0.1, 0.7, ...]}}.')
    for key in entries:
        known = key in dataset.lengths
        require(known, f"{path} has {key!r}, which {dataset.name} lacks; use keys like {dataset.keys[0]!r}.")
    return {key: check_scores(entries[key], n, key, str(path)) for key, n in dataset.lengths.items() if key in entries}
