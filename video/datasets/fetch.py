"""`trimmer fetch`."""

import functools
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import filelock
import numpy as np
import tyro

from trimmer_env.data.annotations import read_annotations, read_summe, simple_name
from trimmer_env.data.dataset import data_folder, open_dataset
from trimmer_env.summary import Timeline, select_shots
from trimmer_env.support.console import say, warn
from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.files import cache_dir, digest, file_hash
from trimmer_env.support.outputs import check_outputs
from trimmer_video.datasets.archives import Unpacker
from trimmer_video.datasets.building import BuildOptions, Entry, build_dataset
from trimmer_video.datasets.collection import dataset_output
from trimmer_video.datasets.download import download
from trimmer_video.media.folders import report_failures

URLS = {
    "tvsum": "https://people.csail.mit.edu/yalesong/tvsum/tvsum50_ver_1_1.tgz",
    "summe": "https://data.vision.ee.ethz.ch/cvl/SumMe/SumMe.zip",
}
SHA256 = {  # the publishers give none; these are what other projects' scripts check
    "tvsum": "407d340bcd06fdc6d17374ebe6760b4a96816bcace228559c8283d9fb2520dea",
    "summe": "42aac7668888ae30885abdb61bb4a10a2e82543695354a54de82e48868b8fb05",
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
    source: Annotated[str | None, tyro.conf.arg(name="from", metavar="PATH")] = field(
        default=None, metadata={"flag": "--from"}
    )
    """The archive, its unpacked folder, or a mirror's URL, instead of the official download."""
    data_dir: Path | None = None
    """Where NAME.h5 goes. Default: $TRIMMER_DATA, else the user's data folder."""
    stride: int | None = 15
    """Frames from one row to the next; the field uses 15."""


def main(options: FetchOptions) -> None:
    out = data_folder(options.data_dir) / f"{options.name}.h5"
    say(f"{CREDITS[options.name]} {TERMS}")
    if _is_dataset(out) and not options.force:
        say(f"{out} is already there, and is kept; name another --data-dir, or pass --force to build it again.")
        return
    check_outputs([dataset_output(out)], [Path(options.source).expanduser()] if options.source else [], options.force)
    cache = cache_dir() / options.name
    cache.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(cache / ".lock"):
        location = options.source or URLS[options.name]
        downloaded = location.startswith(("http://", "https://"))
        source = _downloaded(location, cache) if downloaded else Path(location).expanduser()
        require(source.exists(), f"No archive or folder at {source}; check the path.")
        _verify(options.name, source, location)
        archives = sorted(source.rglob("[!.]*.zip")) if source.is_dir() else [source]
        unpacked = cache / f"unpacked-{digest([file_hash(archive) for archive in archives])}"
        for archive in archives:
            Unpacker(unpacked, (*VIDEO_SUFFIXES, ".tsv", ".mat")).unpack(archive)
        files = [file for root in (unpacked, source) if root.is_dir() for file in sorted(root.rglob("[!.]*"))]
        entries = _entries(options.name, files, location)
        report_failures(build_dataset(entries, out, options, adding=False).failures, len(entries))
        shutil.rmtree(unpacked, ignore_errors=True)
    say(f"Wrote {out}: {len(entries)} videos. Its shots come from our KTS, not from the published files.")


def _is_dataset(path: Path) -> bool:
    try:
        return path.is_file() and bool(open_dataset(path).keys)
    except TrimmerError:
        return False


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
        entries.append(Entry(videos[simple_name(title)], f"video_{number}", values.shape[1], arrays))
    return entries


def _label_arrays(name: str, labels: np.ndarray, timeline: Timeline) -> dict[str, Any]:
    mean = labels[:, timeline.picks].mean(0).astype(np.float32)
    if name == "summe":
        return {"gtscore": mean, "user_summary": labels.astype(np.uint8)}
    # As the field does: a TVSum annotator's summary is the knapsack of their ratings.
    by_frame = Timeline(timeline.n_frames, np.arange(timeline.n_frames), timeline.shot_starts)
    summaries = np.repeat(select_shots(labels.astype(float) / 5, by_frame), timeline.shot_frames, axis=1)
    gtscore = (mean - 1) / 4  # ratings run from 1 to 5, and the field's files hold 0 to 1
    return {"gtscore": gtscore, "user_scores": labels, "user_summary": summaries.astype(np.uint8)}


def _downloaded(url: str, cache: Path) -> Path:
    target = cache / f"archive-{digest(url)}"
    if not target.exists():
        download(url, target)
    return target


def _verify(name: str, archive: Path, location: str) -> None:
    """The publisher's download must have the known checksum. An archive that the user names may be repacked."""
    if archive.is_dir() or file_hash(archive) == SHA256[name]:
        return
    if location != URLS[name]:
        warn(f"{location} does not have the SHA-256 of the official archive, so its data may differ.")
        return
    kept = archive.replace(archive.with_name("unverified-archive"))
    raise TrimmerError(
        f"The download of {location} does not have the known SHA-256 checksum; run again to download it again, "
        f"or pass --from {kept} to use it as it is."
    )
