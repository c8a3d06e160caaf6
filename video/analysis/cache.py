"""Analyses on disk, one file each. The cache is only ever a short cut: if it fails, the work is done again."""

import contextlib
import importlib.metadata
import json
import os
import re
import stat
import zipfile
import zlib
from pathlib import Path

import numpy as np

from trimmer_env.data.video import Video
from trimmer_env.support.console import warn
from trimmer_env.support.files import atomic, cache_dir, digest
from trimmer_video.analysis.record import Analysis
from trimmer_video.media.clock import Clock

LAYOUT = 1  # raise it when an analysis comes to hold or mean something else
MAX_BYTES = 2**30  # about 30 hours of video; the analyses that were used longest ago make room
ENTRY_NAME = re.compile(r"[0-9a-f]{16}\.npz")

ARRAYS = ("picks", "scores", "appeal", "shots", "change", "contrast")
CLOCK_ARRAYS = ("times", "player_times", "seams")
STREAM = "stream "


def folder() -> Path:
    return cache_dir() / "analyses"


def holds(key: str) -> bool:
    return _entry(key).is_file()


def load(key: str, source: Path) -> Analysis | None:
    """None if it is absent or damaged. Each array of an .npz file has a checksum."""
    entry = _entry(key)
    try:
        if not _is_private(entry.parent):
            return None
        with entry.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            if stored.zip.testzip():  # NumPy would trust an array's header, and never reach its checksum
                return None
            analysis = _unpacked(dict(stored), key, source)
    except OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error:
        return None
    with contextlib.suppress(OSError):
        os.utime(entry)
    return analysis


def store(analysis: Analysis) -> None:
    arrays = _packed(analysis)
    size = sum(array.nbytes for array in arrays.values())
    if size > MAX_BYTES:
        return
    entry = _entry(analysis.key)
    try:
        _make_private(entry.parent)
        with atomic(entry) as scratch:
            scratch.touch(0o600)
            with scratch.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
        _evict(MAX_BYTES)
    except OSError as error:
        warn(f"The analysis is not cached in {entry.parent} ({error.strerror}); set TRIMMER_CACHE, or pass --no-cache.")


def _entry(key: str) -> Path:
    return folder() / f"{digest([key, LAYOUT, importlib.metadata.version('trimmer-env')])}.npz"


def _is_private(directory: Path) -> bool:
    """An analysis tells what a video shows, and decides its summary, so nobody else may read or plant one."""
    status = directory.stat()
    if not hasattr(os, "getuid"):  # on Windows, a user's cache folder is private already
        return True
    return status.st_uid == os.getuid() and not status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def _make_private(directory: Path) -> None:
    directory.mkdir(0o700, parents=True, exist_ok=True)
    if _is_private(directory):
        return
    directory.chmod(0o700)
    if not _is_private(directory):
        raise PermissionError(0, "it cannot be made private to you")
    _evict(room=0)  # what is there may be anyone's


def _evict(room: int) -> None:
    """Keep the entries that were used last, up to this many bytes."""
    entries = []
    for path in folder().iterdir():
        if ENTRY_NAME.fullmatch(path.name):
            with contextlib.suppress(FileNotFoundError):  # another process was quicker
                entries.append((path.stat(), path))
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        room -= status.st_size
        if room < 0:
            path.unlink(missing_ok=True)


def _packed(analysis: Analysis) -> dict[str, np.ndarray]:
    """Without the file's name, which is no part of its content."""
    facts = {name: getattr(analysis, name) for name in ("source_hash", "damaged", "notes")}
    arrays = {"facts": np.array(json.dumps(facts | {"fps": analysis.clock.fps}))}
    arrays |= {name: getattr(analysis, name) for name in ARRAYS}
    arrays |= {name: getattr(analysis.clock, name) for name in CLOCK_ARRAYS}
    return arrays | {STREAM + name: rows for name, rows in analysis.video.streams.items()}


def _unpacked(stored: dict[str, np.ndarray], key: str, source: Path) -> Analysis:
    facts = json.loads(stored["facts"].item())
    clock = Clock(**{name: stored[name] for name in CLOCK_ARRAYS}, fps=facts["fps"])
    streams = {name.removeprefix(STREAM): rows for name, rows in stored.items() if name.startswith(STREAM)}
    return Analysis(
        source=source,
        source_hash=facts["source_hash"],
        key=key,
        clock=clock,
        damaged=facts["damaged"],
        notes=tuple(facts["notes"]),
        video=Video(source.name, clock.player_times[stored["picks"], 0], streams),
        **{name: stored[name] for name in ARRAYS},
    )
