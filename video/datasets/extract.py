"""`trimmer extract`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from trimmer_env.support.console import say
from trimmer_env.support.errors import require
from trimmer_video.datasets.building import BuildOptions, Entry, build_dataset
from trimmer_video.media.folders import find_videos, report_failures


@dataclass(frozen=True, kw_only=True)
class ExtractOptions(BuildOptions):
    """Turn videos into a dataset in the field's HDF5 layout. Run it again to resume, or to add videos."""

    videos: Annotated[tuple[Path, ...], tyro.conf.Positional, tyro.conf.arg(metavar="VIDEOS")]
    """Video files, or folders of them."""
    out: Annotated[Path, tyro.conf.arg(aliases=["-o"])]
    """The .h5 file to write."""


def main(options: ExtractOptions) -> None:
    require(options.videos, "No videos were named; write `trimmer extract VIDEOS... -o FILE.h5`.")
    entries = [Entry(path) for path in find_videos(options.videos)]
    built = build_dataset(entries, options.out, options, adding=True)
    report_failures(built.failures, len(entries))
    if built.added:
        say(f"Wrote {options.out}: {built.added} new video{'s' * (built.added > 1)}.")
    else:
        say(f"{options.out} holds these videos already.")
