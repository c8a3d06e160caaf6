"""The one rule for writing: replace only our own earlier output of the same kind, or by force. Never an input."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.files import MAX_NAME_BYTES, read_json

FORCE = "pass --force to replace it"


@dataclass(frozen=True)
class Output:
    path: Path
    kind: str
    """For messages, such as "checkpoint"."""
    is_ours: Callable[[Path], object]
    """Tells from its content whether a file is one that we wrote as this kind. TrimmerError means no."""


@dataclass(frozen=True, kw_only=True)
class ForceOption:
    force: bool = False
    """Replace files that we did not make, and results of other settings. An input is never replaced."""


def check_outputs(outputs: Iterable[Output], inputs: Iterable[Path | None] = (), force: bool = False) -> None:
    """Refuse outputs that the rule forbids, that cannot be written, or that would replace each other."""
    sources = {_inode(path) for path in inputs if path and path.exists()}
    outputs, seen = list(outputs), set()
    for path in (output.path for output in outputs):
        _check_place(path)
        is_input = path.exists() and _inode(path) in sources
        require(not is_input, f"{path} is an input and is never overwritten; choose another output name.")
        require(path.resolve() not in seen, f"{path} is named for two outputs; give each its own name.")
        seen.add(path.resolve())
    for output in outputs:
        require(
            force or not os.path.lexists(output.path) or holds_ours(output),
            f"{output.path} is a file that we did not make as a {output.kind}; choose another name, or {FORCE}.",
        )


def holds_ours(output: Output) -> bool:
    try:
        return output.path.is_file() and bool(output.is_ours(output.path))
    except TrimmerError:
        return False


def opening(path: Path, size: int = 4096) -> bytes:
    """The first bytes of a file."""
    with path.open("rb") as file:
        return file.read(size)


def stored_object(path: Path) -> dict[str, Any]:
    """The JSON object that a file holds. Another kind of file is not read to its end."""
    require(opening(path, 1) == b"{", f"{path} is not a JSON object; choose another file.")
    return read_json(path)


def has_keys(*keys: str) -> Callable[[Path], bool]:
    """Recognises a JSON file of ours by its keys."""
    return lambda path: set(keys) <= set(stored_object(path))


def _check_place(path: Path) -> None:
    fits = all(len(os.fsencode(part)) <= MAX_NAME_BYTES for part in path.parts)
    require(fits, f"{path} has a name of more than {MAX_NAME_BYTES} bytes; choose a shorter one.")
    require(not path.is_dir(), f"{path} is a folder; name a file to write.")
    require(path.is_file() or not path.exists(), f"{path} is not a regular file; name a file to write.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    writable = folder.is_dir() and os.access(folder, os.W_OK)
    require(writable, f"Cannot write {path}: {folder} is not a writable folder; choose another place.")


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
