"""The names of one summary's files, and whether we may write them."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from trimmer_env.support.errors import require
from trimmer_env.support.files import fitted_name
from trimmer_env.support.outputs import Output, check_outputs, holds_ours, stored_object
from trimmer_video.outputs.tags import KINDS

PathLike = str | Path

EXTRAS = {"json": ".json", "storyboard": ".jpg", "report": ".html", "otio": ".otio"}  # and their usual endings


@dataclass(frozen=True)
class Outputs:
    video: Path | None = None
    """None in a dry run."""
    json: Path | None = None
    storyboard: Path | None = None
    report: Path | None = None
    otio: Path | None = None

    @classmethod
    def of(cls, source: Path, out: PathLike | None, extras: Mapping[str, PathLike | None], dry_run: bool) -> Outputs:
        for name in extras:
            require(name in EXTRAS, f"There is no output {name!r}; use {', '.join(EXTRAS)}.")
        paths = {name: as_path(path).absolute() for name, path in extras.items() if path}
        return cls(None if dry_run else _video_output(source, out).absolute(), **paths)

    def given(self) -> dict[str, Path]:
        return {name: path for name, path in dataclasses.asdict(self).items() if path}

    @property
    def need_the_source(self) -> bool:
        return bool(set(self.given()) - {"json"})

    def check(self, inputs: Iterable[Path], force: bool) -> None:
        check_outputs([_output(name, path) for name, path in self.given().items()], inputs, force)
        is_mp4 = self.video is None or self.video.suffix.lower() in (".mp4", ".m4v", ".mov")
        require(is_mp4, f"{self.video} will be MP4; end its name in .mp4.")
        is_image = self.storyboard is None or self.storyboard.suffix.lower() in (".jpg", ".jpeg", ".png", ".webp")
        require(is_image, f"{self.storyboard} will be an image; end its name in .jpg, .png or .webp.")

    def all_hold(self, tag: str, source: Path) -> bool:
        """Whether every file is there, is of this very summary, and has the source's present path. Not in a dry run."""
        if not self.video or not all(holds_ours(_output(name, path, tag)) for name, path in self.given().items()):
            return False
        json_is_current = not self.json or stored_object(self.json).get("source") == str(source.absolute())
        otio_is_current = not self.otio or f'"{source.absolute().as_uri()}"' in self.otio.read_text()
        return json_is_current and otio_is_current


def as_path(path: PathLike) -> Path:
    return Path(path).expanduser()


def _video_output(source: Path, out: PathLike | None) -> Path:
    """`out`; or NAME.summary.mp4, in `out` if that is a folder, else beside the source."""
    place = as_path(out) if out else source.parent
    if out and not os.path.isdir(place):  # noqa: PTH112 (pathlib raises for a name that is too long)
        return place
    return place / fitted_name(source.stem, ".summary.mp4")


def _output(name: str, path: Path, tag: str | None = None) -> Output:
    """With `tag`, only a file of that summary counts as ours."""
    kind, read_tag = KINDS[name]
    if tag is None:
        return Output(path, kind, lambda file: read_tag(file) is not None)
    return Output(path, kind, lambda file: read_tag(file) == tag)
