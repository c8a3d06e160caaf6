"""A folder, as videos that each have the same streams, and whatever else is known of them."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trimmer_env.data.importing.alignment import Timing, at_times, check_span, inferred_times
from trimmer_env.data.importing.arrays import StoredArray
from trimmer_env.data.importing.discovery import Found, find_arrays
from trimmer_env.data.importing.facts import Facts, as_facts, is_fact, read_label_file
from trimmer_env.data.layout import listing
from trimmer_env.data.video import MAIN_STREAM
from trimmer_env.support.errors import require
from trimmer_env.support.limits import MAX_ROWS, MAX_WIDTH

LIKELY_MAIN = (MAIN_STREAM, "rgb", "video")


@dataclass(frozen=True)
class Source:
    streams: tuple[str, ...]
    """The main one first."""
    found: Found
    records: Mapping[str, Facts]
    """What the label file says of each video."""
    rates: Mapping[str, float]
    """Rows a second, of the streams for which the user gave that."""
    notes: tuple[str, ...]

    def n_rows(self, video: str, stream: str) -> int:
        return _matrix_shape(self.found[video][stream].shape)[0]

    def rows(self, video: str, stream: str) -> np.ndarray:
        stored = self.found[video][stream]
        rows = stored.read().reshape(_matrix_shape(stored.shape))
        usable = rows.dtype.kind in "biuf" and np.isfinite(rows).all()
        require(usable, f"{video}: the stream '{stream}' in {stored.path} is not all finite numbers; extract it again.")
        return rows

    def facts(self, video: str) -> Facts:
        arrays = {name: stored.read() for name, stored in self.found[video].items() if not _is_stream(name, stored)}
        return {**self.records.get(video, {}), **as_facts(video, arrays)}

    def stated_times(self, video: str, stream: str, facts: Facts) -> np.ndarray | None:
        """From an array NAME_times, from the stream's rate, or for the main stream from an array `times`."""
        n_rows, name = self.n_rows(video, stream), f"{stream}_times"
        if name not in facts and stream in self.rates:
            return np.arange(n_rows) / self.rates[stream]
        if name not in facts and stream == self.streams[0]:
            name = "times"
        if name not in facts:
            return None
        times = facts[name].ravel().astype(np.float64)
        where = f"{video}: the stream '{stream}'"
        require(len(times) == n_rows, f"{where} has {n_rows} rows but {len(times)} '{name}'; give one for each row.")
        rises = times[0] >= 0 and (np.diff(times) > 0).all()
        require(rises, f"{where} has '{name}' that do not rise from 0 or more; mend or remove them.")
        return times

    def times_of(self, stream: str, timings: Mapping[str, Timing], stated: Mapping[str, np.ndarray]) -> StreamTimes:
        """For each video of `timings`: the stated times, checked, or else the inferred ones."""
        for video, times in stated.items():
            check_span(video, stream, times, timings[video])
        n_rows = {video: self.n_rows(video, stream) for video in timings if video not in stated}
        return StreamTimes(self, stream, {**stated, **inferred_times(stream, n_rows, timings)}, timings)


@dataclass(frozen=True)
class StreamTimes:
    source: Source
    stream: str
    times: Mapping[str, np.ndarray]
    main: Mapping[str, Timing]

    def aligned_rows(self, video: str) -> np.ndarray:
        return at_times(self.source.rows(video, self.stream), self.times[video], self.main[video].times)

    def describe(self) -> str | None:
        """What alignment does to the stream, unless it leaves it as it is."""
        if all(np.array_equal(times, self.main[video].times) for video, times in self.times.items()):
            return None
        ratio = np.median([len(times) / len(self.main[video].times) for video, times in self.times.items()])
        return f"The stream '{self.stream}' has {ratio:.3g} rows for each main one, and was aligned by time."


def read_source(
    folder: Path, label_file: Path | None, chosen: Sequence[str], rates: Sequence[str], known_ids: Collection[str] = ()
) -> Source:
    """Only headers and the label file are read."""
    records = read_label_file(label_file) if label_file else {}
    found = find_arrays(folder, {*records, *known_ids})
    streams, notes = _choose_streams(folder, found, chosen)
    if records:
        matches = not set(records).isdisjoint(found)
        require(matches, f"{label_file} has none of the videos of {folder}; use IDs like {next(iter(found))!r}.")

    for stream in streams:
        lacking = [video for video, arrays in found.items() if stream not in arrays]
        if lacking:
            notes.append(f"Skipped, since the stream '{stream}' is missing: {listing(lacking, None)}.")
    without_files = [video for video in records if video not in found]
    if without_files:
        notes.append(f"Skipped, since they have labels and no files: {listing(without_files, None)}.")
    found = {video: arrays for video, arrays in found.items() if set(streams) <= set(arrays)}
    require(found, f"No video of {folder} has all of {', '.join(streams)}; choose some with --streams.")
    for stream in streams:
        _check_shapes(stream, {video: arrays[stream] for video, arrays in found.items()})
    return Source(streams, found, records, _read_rates(rates, streams), tuple(notes))


def _choose_streams(folder: Path, found: Found, chosen: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    counts = Counter(name for arrays in found.values() for name, stored in arrays.items() if _is_stream(name, stored))
    require(counts, f"{folder} has no array of rows × width; save each video's features as one.")
    unknown = ", ".join(name for name in chosen if name not in counts)
    require(not unknown, f"{folder} has no stream {unknown}; it has {listing(counts)}.")
    if chosen:
        return tuple(dict.fromkeys(chosen)), []
    usual = sorted(name for name, count in counts.items() if count >= max(counts.values()) / 2)
    main = next((name for name in LIKELY_MAIN if name in usual), usual[0])
    rare = [name for name in counts if name not in usual]
    notes = [f"Left out, since most videos lack them: {listing(rare)}; --streams names those to take."] if rare else []
    return (main, *(name for name in usual if name != main)), notes


def _is_stream(name: str, stored: StoredArray) -> bool:
    return name == MAIN_STREAM or (len(stored.shape) >= 2 and not is_fact(name))


def _matrix_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Without the axes of length 1 that a batch or a pooling leaves behind."""
    while len(shape) > 2 and 1 in shape:
        last = len(shape) - 1 - shape[::-1].index(1)
        shape = shape[:last] + shape[last + 1 :]
    return shape


def _check_shapes(stream: str, arrays: Mapping[str, StoredArray]) -> None:
    shapes = {video: _matrix_shape(stored.shape) for video, stored in arrays.items()}
    for video, shape in shapes.items():
        where = f"{video}: the stream '{stream}' has shape {arrays[video].shape}"
        require(len(shape) == 2 and 0 not in shape, f"{where}; save it as rows × width.")
        fits = shape[0] <= MAX_ROWS and shape[1] <= MAX_WIDTH
        require(fits, f"{where}, past the limit of {MAX_ROWS:,} × {MAX_WIDTH:,}; split or pool it.")
    ((usual, _),) = Counter(width for _, width in shapes.values()).most_common(1)
    for video, (_, width) in shapes.items():
        require(
            width == usual,
            f"{video}: the stream '{stream}' is {width} wide, and {usual} in other videos; use one extractor.",
        )


def _read_rates(words: Sequence[str], streams: Sequence[str]) -> dict[str, float]:
    rates: dict[str, float] = {}
    for word in words:
        name, _, number = word.rpartition("=")
        require(not name or name in streams, f"--rate names the stream '{name}'; there are {', '.join(streams)}.")
        try:
            rate = float(number)
        except ValueError:
            rate = math.nan
        require(0 < rate < math.inf, f"--rate got '{word}'; write rows a second, as 2 or NAME=0.5.")
        rates = rates | {name: rate} if name else dict.fromkeys(streams, rate) | rates
    return rates
