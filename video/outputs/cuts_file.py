"""A cut list as JSON, which people may edit."""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any

from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.files import digest_by_value, read_json
from trimmer_env.support.limits import MAX_SEGMENTS
from trimmer_video.media.folders import SUFFIXES
from trimmer_video.planning.cut_list import CutList, Segment
from trimmer_video.planning.wishes import as_seconds

FORMAT_VERSION = 1
LARGEST_NUMBER = 1e300  # JSON also has NaN, Infinity and integers of any length
SHAPE = '{"source": "talk.mp4", "segments": [{"start": 48, "end": 54}]}'


def as_json(cuts: CutList) -> bytes:
    """One line for each segment, and the long lists last."""
    head = {
        "format_version": FORMAT_VERSION,
        "tag": cuts.tag,
        "source": str(cuts.source),
        "source_hash": cuts.source_hash,
        "damaged": cuts.damaged,
        "duration": cuts.duration,
    }
    segments = ",\n".join(f"  {json.dumps(dataclasses.asdict(segment))}" for segment in cuts.segments)
    checksum = digest_by_value([dataclasses.asdict(segment) for segment in cuts.segments])
    tail = {"segments_hash": checksum, "notes": cuts.notes, "times": cuts.times, "scores": cuts.scores}
    entries = [*_entries(head), f' "segments": [\n{segments}\n ]', *_entries(tail)]
    return ("{\n" + ",\n".join(entries) + "\n}\n").encode()


def read_cut_list(path: Path, source: Path | None = None) -> CutList:
    """`source` stands in where the file names none. Its notes are not read, since rendering finds them anew."""
    is_video = path.suffix.lower() in SUFFIXES
    require(not is_video, f"{path} is a video, not a cut list; make one with `trimmer summarize --dry-run --json`.")
    stored = read_json(path)
    is_cut_list = isinstance(stored, dict) and isinstance(stored.get("segments"), list)
    require(is_cut_list, f"{path} is not a cut list; use the file from `trimmer summarize --json`, or write {SHAPE}.")
    version = stored.get("format_version", FORMAT_VERSION)
    require(version == FORMAT_VERSION, f"{path} has the format {version!r:.20}; upgrade trimmer-env.")
    require(
        len(stored["segments"]) <= MAX_SEGMENTS, f"{path} is past the limit of {MAX_SEGMENTS:,} segments; split it."
    )
    named = stored.get("source")
    if isinstance(named, str) and named and "\0" not in named:
        source = path.absolute().parent / Path(named).expanduser()
    if source is None:
        raise TrimmerError(f"{path} does not name its video; name it with --source.")
    times, scores = _curve(path, stored)
    return CutList(
        source=source,
        duration=_seconds(stored.get("duration", 0), f"{path}: duration"),
        segments=tuple(_segment(entry, f"{path}, segment {n}") for n, entry in enumerate(stored["segments"], 1)),
        times=times,
        scores=scores,
        source_hash=str(stored.get("source_hash") or ""),
        damaged=stored.get("damaged") is True,
    )


def is_edited(stored: dict[str, Any]) -> bool:
    """Whether someone has changed the segments of a file that we wrote. One of 0.2.0 cannot tell."""
    return "segments_hash" in stored and stored["segments_hash"] != digest_by_value(stored["segments"])


def _entries(values: dict[str, Any]) -> list[str]:
    return [f' "{name}": {json.dumps(value)}' for name, value in values.items()]


def _segment(entry: Any, where: str) -> Segment:
    has_ends = isinstance(entry, dict) and "start" in entry and "end" in entry
    require(has_ends, f'{where} needs a start and an end; write it as {{"start": 48, "end": 54}}.')
    return Segment(_seconds(entry["start"], f"{where}: start"), _seconds(entry["end"], f"{where}: end"))


def _seconds(value: Any, where: str) -> float:
    try:
        seconds = as_seconds(value) if isinstance(value, str) else value
    except TrimmerError:
        seconds = math.nan
    require(_is_number(seconds), f'{where} is {value!r:.40}; write seconds, or a time such as "1:30".')
    return float(seconds)


def _curve(path: Path, stored: dict[str, Any]) -> tuple[tuple[float, ...], tuple[float, ...]]:
    times, scores = stored.get("times", []), stored.get("scores", [])
    are_numbers = all(isinstance(values, list) and all(map(_is_number, values)) for values in (times, scores))
    is_curve = are_numbers and len(times) == len(scores) and times == sorted(times)
    require(is_curve, f"{path}: times must rise, and scores must have a number for each; mend or remove both.")
    return tuple(map(float, times)), tuple(map(float, scores))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < LARGEST_NUMBER
