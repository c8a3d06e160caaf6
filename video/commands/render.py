"""`trimmer render`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from trimmer_env.support.console import say, warn
from trimmer_video.commands.writing import OutputOptions, outcome
from trimmer_video.pipeline import render_files


@dataclass(frozen=True, kw_only=True)
class RenderOptions(OutputOptions):
    """Make the video of a cut list. No model is loaded."""

    cuts: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="CUTS")]
    """The file from `trimmer summarize --json`, edited or not."""
    source: Path | None = None
    """The video to cut. Default: the one that the cut list names."""


def main(options: RenderOptions) -> None:
    cuts, outputs = render_files(
        options.cuts, options.out, options.source, options.extras, options.dry_run, progress=True, force=options.force
    )
    for note in cuts.notes:
        warn(f"{cuts.source.name}: {note}")
    for line in outcome(cuts, outputs):
        say(line)
