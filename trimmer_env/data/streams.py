"""What a video's group holds for each of its rows, read and checked: the feature streams, and the time."""

import h5py
import numpy as np

from trimmer_env.data.layout import read_numbers
from trimmer_env.data.video import MAIN_STREAM, usual_times
from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.limits import MAX_ROWS, MAX_WIDTH


def other_stream_names(group: h5py.Group) -> tuple[str, ...]:
    """The streams beside the main one."""
    if "streams" not in group:
        return ()
    key, streams = _key(group), group["streams"]
    require(isinstance(streams, h5py.Group), f"{key}: 'streams' is not a group; store streams/NAME, or rename it.")
    require(MAIN_STREAM not in streams, f"{key}: 'streams/{MAIN_STREAM}' has the main stream's name; rename it.")
    return tuple(sorted(streams))


def read_stream(group: h5py.Group, name: str = MAIN_STREAM) -> np.ndarray:
    """(rows, d) float32. Read-only: it may be shared."""
    key, place = _key(group), name if name == MAIN_STREAM else f"streams/{name}"
    require(place in group, f"{key} has no '{place}'; extract it again or remove it.")
    shape: tuple[int, ...] = getattr(group[place], "shape", None) or (0,)
    require(0 not in shape, f"{key} has empty {place}; extract it again or remove it.")
    require(len(shape) == 2, f"{key} has {place} of shape {shape}; store them as rows x width.")
    require(shape[0] <= MAX_ROWS, f"{key} has {shape[0]:,} rows of {place}, past the limit of {MAX_ROWS:,}; split it.")
    require(shape[1] <= MAX_WIDTH, f"{key}: '{place}' is {shape[1]:,} wide, past the limit of {MAX_WIDTH:,}; pool it.")
    rows = np.ascontiguousarray(read_numbers(group, place), dtype=np.float32)
    rows.flags.writeable = False
    return rows


def read_times(group: h5py.Group, n_rows: int) -> np.ndarray:
    """(rows,) seconds: the stored `times`, else `picks` / `fps`, else the field's usual rate."""
    times = _stored_times(group, n_rows) if "times" in group else _times_of_picks(group, n_rows)
    times.flags.writeable = False
    return times


def _stored_times(group: h5py.Group, n_rows: int) -> np.ndarray:
    key, times = _key(group), np.asarray(read_numbers(group, "times"), np.float64).ravel()
    require(len(times) == n_rows, f"{key} has {n_rows} rows but {len(times)} 'times'; give one for each row.")
    require(_rises(times), f"{key}: 'times' must be seconds that rise from 0 or more; mend or remove it.")
    return times


def read_fps(group: h5py.Group) -> float | None:
    """Extractors store a rate of 0 or NaN where a file states none."""
    try:
        fps = read_numbers(group, "fps")
    except TrimmerError:
        return None
    return float(fps.item()) if fps is not None and fps.size == 1 and fps.item() > 0 else None


def _times_of_picks(group: h5py.Group, n_rows: int) -> np.ndarray:
    """Faulty picks are the evaluator's to report."""
    fps = read_fps(group)
    try:
        picks = None if fps is None else read_numbers(group, "picks")
    except TrimmerError:
        return usual_times(n_rows)
    if fps is None or picks is None:
        return usual_times(n_rows)
    times = picks.ravel().astype(np.float64) / fps
    return times if len(times) == n_rows and _rises(times) else usual_times(n_rows)


def _rises(times: np.ndarray) -> bool:
    return bool(times[0] >= 0 and (np.diff(times) > 0).all())


def _key(group: h5py.Group) -> str:
    return group.name.lstrip("/")
