"""Taking the wanted files out of a downloaded archive. Paths inside the archive are never used."""

import gzip
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from trimmer_env.support.errors import blame_input, require
from trimmer_env.support.files import atomic
from trimmer_env.support.limits import MAX_ARCHIVE_BYTES, MAX_ARCHIVE_MEMBERS


class Unpacker:
    """Copies the files with some endings, from an archive and the zips directly in it, flat into a folder."""

    def __init__(self, folder: Path, suffixes: tuple[str, ...]) -> None:
        self.folder, self.suffixes = folder, suffixes
        self._bytes = self._members = 0

    def unpack(self, archive: Path, nested: bool = False) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        damaged = tarfile.TarError, zipfile.BadZipFile, zlib.error, gzip.BadGzipFile, EOFError, RuntimeError
        cure = "delete it and get it again."
        with blame_input(
            lambda cause: f"{archive} is not a whole .zip or .tgz archive ({cause:.80}); {cure}", *damaged
        ):
            for name, size, content in _members(archive):
                self._bytes, self._members = self._bytes + size, self._members + 1
                require(
                    self._bytes <= MAX_ARCHIVE_BYTES and self._members <= MAX_ARCHIVE_MEMBERS,
                    f"{archive} unpacks to more than the limit of {MAX_ARCHIVE_BYTES >> 30} GiB or "
                    f"{MAX_ARCHIVE_MEMBERS:,} files; use the official archive.",
                )
                if content:
                    self._take(name.replace("\\", "/").rsplit("/", 1)[-1], content, nested)

    def _take(self, name: str, content: IO[bytes], nested: bool) -> None:
        suffix = Path(name).suffix.lower()
        if name.startswith(".") or Path(name).name != name:
            return
        if suffix == ".zip" and not nested:
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                with (Path(scratch) / name).open("wb") as file:
                    shutil.copyfileobj(content, file)
                self.unpack(Path(scratch) / name, nested=True)
        elif suffix in self.suffixes and not (self.folder / name).exists():
            with atomic(self.folder / name) as target, target.open("wb") as file:
                shutil.copyfileobj(content, file)


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    """Name, size and content of each member; no content for links, folders and devices."""
    if tarfile.is_tarfile(archive):  # first: a tar that ends in a zip passes for one
        with tarfile.open(archive) as tar:
            for member in tar:
                yield member.name, member.size, tar.extractfile(member) if member.isfile() else None
    else:
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                with zipped.open(info) as content:
                    yield info.filename, info.file_size, None if info.is_dir() else content
