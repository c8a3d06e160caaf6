"""Scores for each row of a video."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from trimmer_env.support.errors import TrimmerError, require


def as_scores(scores: Any, n_rows: int, key: str, source: str) -> np.ndarray:
    """Finite float64 of any shape, or an error that names the source and the video."""
    try:
        values = np.atleast_1d(np.asarray(scores, dtype=np.float64).squeeze())
    except TypeError, ValueError, OverflowError:
        raise TrimmerError(f"{source} has scores for {key} that are not numbers; {_cure(n_rows)}") from None
    require(np.isfinite(values).all(), f"{source} has NaN or infinite scores for {key}; {_cure(n_rows)}")
    return values


def check_scores(scores: Any, n_rows: int, key: str, source: str) -> np.ndarray:
    """The same, of shape (n_rows,)."""
    values = as_scores(scores, n_rows, key, source)
    size = f"{values.size} scores" if values.ndim == 1 else f"scores of shape {values.shape}"
    require(values.shape == (n_rows,), f"{source} has {size} for {key}; {_cure(n_rows)}")
    return values


def _cure(n_rows: int) -> str:
    return f"give one finite number for each of its {n_rows} feature rows."


def mean_scores(parts: Iterable[Mapping[str, Any]], keys: Sequence[str]) -> dict[str, list[float]]:
    """As scores.json holds them. A video that several folds or models scored gets their mean."""
    by_video: dict[str, list[Any]] = {}
    for part in parts:
        for key, scores in part.items():
            by_video.setdefault(key, []).append(scores)
    return {key: np.mean(by_video[key], axis=0).tolist() for key in keys if key in by_video}
