"""The arrays in .npy and .npz files. Shapes come from the headers, so nothing too large or pickled is ever read."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from trimmer_env.support.errors import blame_input, require
from trimmer_env.support.limits import MAX_VALUES

SUFFIXES = (".npy", ".npz")
LARGEST_NUMBER_BYTES = 8


@dataclass(frozen=True)
class StoredArray:
    path: Path
    member: str | None
    """Its file within an .npz."""
    shape: tuple[int, ...]

    def read(self) -> np.ndarray:
        with _opened(self.path, self.member) as file:
            return np.lib.format.read_array(file, allow_pickle=False)


def arrays_in(path: Path) -> dict[str | None, StoredArray]:
    """By name. That of an .npy file has none."""
    if path.suffix.lower() == ".npy":
        return {None: _described(path, None)}
    with _reading(path), zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
    return {member.removesuffix(".npy"): _described(path, member) for member in members}


def _described(path: Path, member: str | None) -> StoredArray:
    with _opened(path, member) as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(file)
    where = f"{path} ({member.removesuffix('.npy')})" if member else path
    require(
        not dtype.hasobject,
        f"{where} is an object array, which only unpickling could read; save it as numbers, with allow_pickle=False.",
    )
    require(dtype.kind in "biufUS", f"{where} holds {dtype} values; save plain numbers.")
    fits = math.prod(shape) * max(dtype.itemsize / LARGEST_NUMBER_BYTES, 1) <= MAX_VALUES
    require(fits, f"{where} is past the limit of {MAX_VALUES:,} values; split the video.")
    return StoredArray(path, member, shape)


@contextmanager
def _opened(path: Path, member: str | None) -> Iterator[IO[bytes]]:
    with _reading(path):
        if member is None:
            with path.open("rb") as file:
                yield file
        else:
            with zipfile.ZipFile(path) as archive, archive.open(member) as file:
                yield file


def _reading(path: Path) -> AbstractContextManager[None]:
    def damaged(cause: str) -> str:
        return f"Cannot read {path} ({cause:.100}); write it again with numpy.save or numpy.savez, or remove it."

    kinds = (ValueError, OSError, EOFError, RuntimeError, SyntaxError, tokenize.TokenError, zipfile.BadZipFile)
    return blame_input(damaged, *kinds, zlib.error)
