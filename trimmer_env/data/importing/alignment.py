"""When each row of a stream was sampled, and its rows at the times of the main stream's."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trimmer_env.data.video import row_durations
from trimmer_env.support.errors import require

SLACK_ROWS, SLACK_SHARE = 2, 0.02  # by which two streams of one video may differ in length, in the coarser one's rows
ONE_ROW = 1.1  # stated lengths are a few frames off
ROUNDING_S = 1e-6
FEWEST_WITNESSES = 3  # videos that must agree on an odd ratio of rows before it counts as a rate


@dataclass(frozen=True)
class Timing:
    """Of one video's main stream."""

    times: np.ndarray
    stated_s: float | None = None
    """The video's length, where its frames and their rate say."""

    @property
    def end_s(self) -> float:
        return self.stated_s or float(self.times[-1] + row_durations(self.times)[-1])


def round_step(n_rows: Mapping[str, int], lengths_s: Mapping[str, float]) -> float | None:
    """The round number of seconds a row, such as 2, that gives every video its rows to within one."""
    step_s = float(f"{np.median([lengths_s[video] / n for video, n in n_rows.items()]):.1g}")
    return step_s if all(abs(lengths_s[video] / step_s - n) <= ONE_ROW for video, n in n_rows.items()) else None


def inferred_times(stream: str, n_rows: Mapping[str, int], timings: Mapping[str, Timing]) -> dict[str, np.ndarray]:
    """For a stream that states no times. The videos vouch for each other: one that differs from the rest is refused."""
    n_main = {video: len(timings[video].times) for video in n_rows}
    unequal = [video for video, n in n_rows.items() if n != n_main[video]]
    if len(unequal) <= len(n_rows) / 2:
        for video in unequal:
            _refuse(video, stream, n_rows[video], n_main[video], "where the other videos have as many of each")
        return {video: timings[video].times for video in n_rows}

    lengths_s = {video: timings[video].end_s for video in n_rows}
    step_s = round_step(n_rows, lengths_s) if all(timings[video].stated_s for video in n_rows) else None
    if step_s:
        return {video: np.arange(n) * step_s for video, n in n_rows.items()}

    # A stride in frames keeps the ratio of rows from video to video, and one in seconds keeps the rate.
    ratio = float(np.median([n / n_main[video] for video, n in n_rows.items()]))
    rate = float(np.median([n / lengths_s[video] for video, n in n_rows.items()]))
    if len(n_rows) < FEWEST_WITNESSES:
        ratio, rate = round(ratio) if ratio >= 1 else 1 / round(1 / ratio), 0.0
    for video, n in n_rows.items():
        slack = SLACK_ROWS * max(1, ratio) + SLACK_SHARE * n
        if min(abs(n - ratio * n_main[video]), abs(n - rate * lengths_s[video])) > slack:
            _refuse(video, stream, n, n_main[video], f"where a ratio of {ratio:.3g} was to be expected")
    starts_s = {video: timings[video].times[0] for video in n_rows}
    return {video: np.linspace(starts_s[video], lengths_s[video], n, endpoint=False) for video, n in n_rows.items()}


def check_span(video: str, stream: str, times: np.ndarray, main: Timing) -> None:
    """Refuse a stream whose stated times end far from the video's end."""
    step_s = row_durations(times)[-1]
    end_s, coarser_s = times[-1] + step_s, max(step_s, row_durations(main.times)[-1])
    require(
        abs(end_s - main.end_s) <= SLACK_ROWS * coarser_s + SLACK_SHARE * main.end_s,
        f"{video}: the {len(times)} rows of the stream '{stream}' last {end_s:.1f} s, and the video "
        f"{main.end_s:.1f} s; extract it again, or give each stream's rows a second with --rate NAME=NUMBER.",
    )


def at_times(rows: np.ndarray, times: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted time, the row that is showing; of a finer stream, the mean of its rows until the next time."""
    if np.array_equal(times, wanted):
        return rows
    edges = np.append(wanted, wanted[-1] + row_durations(wanted)[-1])
    showing = np.searchsorted(np.append(times, times[-1] + row_durations(times)[-1]), edges + ROUNDING_S) - 1
    first = showing[:-1].clip(0, len(rows) - 1)
    stop = np.maximum(showing[1:], first + 1)
    aligned = rows[first].astype(np.promote_types(rows.dtype, np.float16))
    for row in np.flatnonzero(stop - first > 1):
        aligned[row] = rows[first[row] : stop[row]].mean(0, dtype=np.float64)
    return aligned


def _refuse(video: str, stream: str, n_rows: int, n_main: int, unlike: str) -> None:
    require(
        False,
        f"{video}: the stream '{stream}' has {n_rows} rows and the main one {n_main}, {unlike}; "
        "extract it again, or give each stream's rows a second with --rate NAME=NUMBER.",
    )
