"""`trimmer fetch`."""

import functools
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import filelock
import numpy as np
import pooch
import requests
import tyro

from trimmer_env.console import progress, say
from trimmer_env.data.annotations import read_annotations, read_summe, simple_name
from trimmer_env.data.dataset import data_folder
from trimmer_env.errors import TrimmerError, describe, require
from trimmer_env.files import atomic, cache_dir, check_outputs, digest, file_version
from trimmer_env.limits import MAX_ARCHIVE_BYTES
from trimmer_env.summary import Timeline, select_shots
from trimmer_video.archives import Unpacker
from trimmer_video.building import BuildOptions, Entry, build_dataset
from trimmer_video.folders import report_failures

URLS = {
    "tvsum": "https://people.csail.mit.edu/yalesong/tvsum/tvsum50_ver_1_1.tgz",
    "summe": "https://data.vision.ee.ethz.ch/cvl/SumMe/SumMe.zip",
}
CREDITS = {
    "tvsum": "TVSum (640 MB) is by Song, Vallmitjana, Stent and Jaimes (CVPR 2015), rated by crowd workers. "
    "Its authors give the videos as CC-BY.",
    "summe": "SumMe (2.4 GB) is by Gygli, Grabner, Riemenschneider and Van Gool (ECCV 2014) and their participants.",
}
TERMS = (
    "Terms: for non-commercial research, and not for redistribution. Cite the paper; the archive has the full terms."
)
VIDEO_SUFFIXES = (".webm", ".mp4")  # SumMe has both, and its labels count the frames of the later one


@dataclass(frozen=True, kw_only=True)
class FetchOptions(BuildOptions):
    """Download TVSum or SumMe from its publisher, and build the labelled dataset. Run it again to resume."""

    name: Annotated[Literal["tvsum", "summe"], tyro.conf.Positional]
    source: Annotated[str | None, tyro.conf.arg(name="from", metavar="PATH")] = None
    """The archive, its unpacked folder, or a mirror's URL, instead of the official download."""
    data_dir: Path | None = None
    """Where NAME.h5 goes. Default: $TRIMMER_DATA, else the user's data folder."""
    stride: int | None = 15
    """Frames from one row to the next; the field uses 15."""


def main(options: FetchOptions) -> None:
    out = data_folder(options.data_dir) / f"{options.name}.h5"
    check_outputs([out], [])
    say(f"{CREDITS[options.name]} {TERMS}")
    if out.exists():
        say(f"{out} is already there; delete it, or name another --data-dir, to build it again.")
        return
    cache = cache_dir() / options.name
    cache.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(cache / ".lock"):
        for leftover in cache.glob(".*.partial"):  # of a download that was killed
            leftover.unlink()
        location = options.source or URLS[options.name]
        downloaded = location.startswith(("http://", "https://"))
        source = _download(location, cache) if downloaded else Path(location).expanduser()
        require(source.exists(), f"No archive or folder at {source}; check the path.")
        unpacked = cache / f"unpacked-{digest([source.resolve(), file_version(source)])}"
        for archive in sorted(source.rglob("[!.]*.zip")) if source.is_dir() else [source]:
            Unpacker(unpacked, (*VIDEO_SUFFIXES, ".tsv", ".mat")).unpack(archive)
        files = [file for root in (unpacked, source) if root.is_dir() for file in sorted(root.rglob("[!.]*"))]
        entries = _entries(options.name, files, location)
        report_failures(build_dataset(entries, out, options, partly=False), len(entries))
        shutil.rmtree(unpacked, ignore_errors=True)
    say(f"Wrote {out}: {len(entries)} videos. Its shots come from our KTS, not from the published files.")


def _entries(name: str, files: list[Path], location: str) -> list[Entry]:
    if name == "tvsum":
        tables = [file for file in files if file.name == "ydata-tvsum50-anno.tsv"]
        labels = read_annotations(tables[0]).videos if tables else {}
    else:
        labels = read_summe(sorted((file for file in files if file.suffix == ".mat"), key=lambda file: file.name))
    require(labels, f"{location} has no {name} labels; use the official archive, {URLS[name]}.")
    videos = {simple_name(f.name): f for suffix in VIDEO_SUFFIXES for f in files if f.suffix.lower() == suffix}
    entries = []
    for number, (title, values) in enumerate(labels.items(), 1):
        require(simple_name(title) in videos, f"{location} lacks the video {title}; use the official archive.")
        arrays = functools.partial(_label_arrays, name, values)
        entries.append(Entry(f"video_{number}", videos[simple_name(title)], values.shape[1], arrays))
    return entries


def _label_arrays(name: str, labels: np.ndarray, timeline: Timeline) -> dict[str, Any]:
    arrays = {"gtscore": labels[:, timeline.picks].mean(0).astype(np.float32)}
    if name == "summe":
        return arrays | {"user_summary": labels.astype(np.uint8)}
    # As the field does: a TVSum annotator's summary is the knapsack of their ratings.
    by_frame = Timeline(timeline.n_frames, np.arange(timeline.n_frames), timeline.shot_starts)
    summaries = np.repeat(select_shots(labels.astype(float) / 5, by_frame), timeline.shot_frames, axis=1)
    return arrays | {"user_scores": labels, "user_summary": summaries.astype(np.uint8)}


class _Meter:
    """Pooch's progress interface, which also enforces the size limit."""

    total = 0

    def __init__(self, bars: Any) -> None:
        self._bars, self._bar, self._received = bars, bars.add_task("Downloading"), 0

    def update(self, size: int) -> None:
        self._received += size
        limit = f"The download is past the limit of {MAX_ARCHIVE_BYTES >> 30} GiB; use the official archive."
        require(max(self.total, self._received) <= MAX_ARCHIVE_BYTES, limit)
        self._bars.update(self._bar, total=self.total or None, completed=self._received)

    def reset(self) -> None:
        self._received = 0

    def close(self) -> None:
        pass


def _download(url: str, cache: Path) -> Path:
    target = cache / f"archive-{digest(url)}"
    if not target.exists():
        try:
            with progress() as bars, atomic(target) as scratch:
                pooch.HTTPDownloader(_Meter(bars), chunk_size=2**20, timeout=60)(url, str(scratch), None)
        except requests.RequestException as error:
            raise TrimmerError(
                f"Cannot download {url} ({describe(error):.100}); try again, or get it yourself and pass --from PATH."
            ) from None
    return target
