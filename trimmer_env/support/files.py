"""Reading text, and writing files so that a crash leaves the old file or the new one."""

import functools
import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.interrupts import stop_if_interrupted
from trimmer_env.support.limits import MAX_TEXT_BYTES

MAX_NAME_BYTES = 255  # of one file or folder, on every common file system


def cache_dir() -> Path:
    """Where downloads and derived models are kept: `$TRIMMER_CACHE`, else the user's cache folder."""
    return Path(os.environ.get("TRIMMER_CACHE") or platformdirs.user_cache_dir("trimmer")).expanduser()


def is_hidden(name: str) -> bool:
    """Whether a search of a folder passes over this entry: a dot file, or the folder that macOS adds to archives."""
    return name.startswith((".", "__MACOSX"))


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds, and is removed if it fails."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        yield scratch
        stop_if_interrupted()
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    write_text(path, json.dumps(value, indent=indent, allow_nan=False, default=str) + "\n")


def read_text(path: Path) -> str:
    require(path.exists() and not path.is_dir(), f"No file at {path}; check the path.")
    limit = f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB for text; is it the right file?"
    require(path.stat().st_size <= MAX_TEXT_BYTES, limit)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise TrimmerError(f"{path} is not UTF-8 text; save it as UTF-8.") from None


def read_json(path: Path) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            require(key not in found, f"{path} has the key {key!r} twice; keep one.")
            found[key] = value
        return found

    try:
        return json.loads(read_text(path), object_pairs_hook=without_repeats)
    except (json.JSONDecodeError, RecursionError) as error:
        raise TrimmerError(f"{path} is not valid JSON ({error}); mend it or write it again.") from None


def digest(value: Any) -> str:
    """A short, stable name for a JSON-like value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def digest_by_value(value: Any) -> str:
    """A `digest` for which 1 and 1.0 are the same."""
    return digest(json.loads(json.dumps(value, default=str), parse_int=float))


def file_version(path: Path) -> tuple[int, ...]:
    """Changes when the file does, without reading it. It guards caches within a process, and identifies nothing."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def file_hash(path: Path) -> str:
    """The SHA-256 of a file's content."""
    return _file_hash(path.absolute(), file_version(path))


@functools.lru_cache(maxsize=2**14)  # a whole folder of videos, each of which is asked about several times
def _file_hash(path: Path, _version: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fitted_name(stem: str, ending: str) -> str:
    """`stem + ending`. Where that is too long for a file, the stem is cut, and a digest of it keeps it distinct."""
    if len(os.fsencode(stem + ending)) <= MAX_NAME_BYTES:
        return stem + ending
    ending = f"-{digest(stem)[:8]}{ending}"
    while len(os.fsencode(stem + ending)) > MAX_NAME_BYTES:
        stem = stem[:-1]
    return stem + ending
