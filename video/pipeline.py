"""The public functions. `summarize` is `analyse`, `plan` and `render`."""

import dataclasses
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trimmer_env.support.errors import require
from trimmer_env.support.interrupts import remembering_interrupts
from trimmer_video.analysis.analyser import Analyser
from trimmer_video.analysis.record import Analysis
from trimmer_video.analysis.settings import AnalysisSettings
from trimmer_video.media.container import require_video
from trimmer_video.media.source import Source
from trimmer_video.outputs.cuts_file import read_cut_list
from trimmer_video.outputs.files import Outputs, PathLike, as_path
from trimmer_video.outputs.origin import locate, open_source
from trimmer_video.outputs.writer import write_outputs
from trimmer_video.planning.cut_list import CutList, summary_tag
from trimmer_video.planning.planner import plan_cuts, planned_tag
from trimmer_video.planning.wishes import Wishes


def analyse(path: PathLike, *, progress: bool = False, **settings: Any) -> Analysis:
    """Watch a video file, or take its analysis from the cache.

    Settings are `model`, `agent`, `backbone`, `backbone_dir`, `exact`, `device` and `cache`, as on the command line.
    """
    _require_known(settings, AnalysisSettings)
    with remembering_interrupts():
        return Analyser(AnalysisSettings(**settings)).analyse(as_path(path), progress)


def plan(analysis: Analysis, **wishes: Any) -> CutList:
    """Choose the clips. No file is read or written. Wishes are `ratio` or `duration`, and `min_clip`."""
    require(isinstance(analysis, Analysis), f"plan takes an analysis, not {analysis!r:.60}; write plan(analyse(path)).")
    _require_known(wishes, Wishes)
    return plan_cuts(analysis, Wishes.as_typed(**wishes))


def render(
    cuts: CutList | PathLike,
    out: PathLike | None = None,
    *,
    source: PathLike | None = None,
    json: PathLike | None = None,
    storyboard: PathLike | None = None,
    report: PathLike | None = None,
    otio: PathLike | None = None,
    dry_run: bool = False,
    progress: bool = False,
    force: bool = False,
) -> CutList:
    """Write the video of a cut list, or of its JSON file, to `out` (default: NAME.summary.mp4 beside the source).

    `source` names the video, if it is not where the cut list says. Returns the cut list as it was written.
    """
    with remembering_interrupts():
        extras = {"json": json, "storyboard": storyboard, "report": report, "otio": otio}
        written, _ = render_files(cuts, out, source, extras, dry_run, progress, force)
    _warn(written)
    return written


def summarize(
    path: PathLike,
    out: PathLike | None = None,
    *,
    json: PathLike | None = None,
    storyboard: PathLike | None = None,
    report: PathLike | None = None,
    otio: PathLike | None = None,
    dry_run: bool = False,
    progress: bool = False,
    force: bool = False,
    **settings: Any,
) -> CutList:
    """Write the summary of a video file to `out` (default: NAME.summary.mp4 beside it), and return its cut list.

    Only our own earlier outputs are replaced, unless `force`. Each of the cut list's `notes` is a warning, too.
    `dry_run` writes everything but the video. Other keywords are those of `analyse` and `plan`.
    """
    extras = {"json": json, "storyboard": storyboard, "report": report, "otio": otio}
    return Summarizer(**settings).run(path, out, progress, **extras, dry_run=dry_run, force=force)


class Summarizer:
    """Holds the models, to summarize many files. Takes the keywords of `analyse` and `plan`."""

    def __init__(self, **settings: Any) -> None:
        _require_known(settings, Wishes, AnalysisSettings)
        wishes = {
            field.name: settings.pop(field.name) for field in dataclasses.fields(Wishes) if field.name in settings
        }
        self.wishes = Wishes.as_typed(**wishes)
        self.analyser = Analyser(AnalysisSettings(**settings))

    def run(
        self,
        path: PathLike,
        out: PathLike | None = None,
        progress: bool = False,
        *,
        dry_run: bool = False,
        force: bool = False,
        **extras: PathLike | None,
    ) -> CutList:
        """As `summarize`, with this object's settings. `extras` are `json`, `storyboard`, `report` and `otio`."""
        with remembering_interrupts():
            written = self.write(as_path(path), Outputs.of(as_path(path), out, extras, dry_run), progress, force)
        _warn(written)
        return written

    def tag(self, path: Path) -> str:
        return planned_tag(self.analyser.key(path), self.wishes)

    def write(
        self, path: Path, outputs: Outputs, progress: bool, force: bool, other_inputs: Iterable[Path] = ()
    ) -> CutList:
        """Whatever is refused, is refused before the slow work."""
        settings = self.analyser.settings
        inputs = [path, settings.model_file, settings.checkpoint, *other_inputs]
        outputs.check(inputs, force)
        require_video(path)  # before any download
        inputs += self.analyser.weights.files
        outputs.check(inputs, force)

        analysis = self.analyser.analyse(path, progress)
        cuts = plan_cuts(analysis, self.wishes)
        source = Source(path, verify=cuts.damaged) if outputs.need_the_source else None
        return write_outputs(cuts, source, outputs, inputs, force, progress)


def render_files(
    cuts: CutList | PathLike,
    out: PathLike | None,
    source: PathLike | None,
    extras: dict[str, PathLike | None],
    dry_run: bool,
    progress: bool,
    force: bool,
) -> tuple[CutList, Outputs]:
    """`render` without its warnings, and with the names that it wrote."""
    require(isinstance(cuts, CutList | str | Path), "render takes a cut list or its JSON file; write plan(analysis).")
    video = as_path(source) if source else None
    inputs, folder = [], None
    if not isinstance(cuts, CutList):
        file = as_path(cuts)
        cuts, inputs, folder = read_cut_list(file, video), [file], file.parent
    video = video or locate(cuts, folder)
    inputs += [video, cuts.source]
    outputs = Outputs.of(video, out, extras, dry_run)
    outputs.check(inputs, force)

    cuts, opened = open_source(cuts, video)
    tag = summary_tag(cuts.source_hash, cuts.clips(opened.clock))  # the cut list may have been edited
    return write_outputs(dataclasses.replace(cuts, tag=tag), opened, outputs, inputs, force, progress), outputs


def _require_known(keywords: Iterable[str], *records: Any) -> None:
    names = [field.name for record in records for field in dataclasses.fields(record)]
    for name in keywords:
        require(name in names, f"There is no setting {name!r} here; use {', '.join(names)}.")


def _warn(cuts: CutList) -> None:
    for note in cuts.notes:
        warnings.warn(f"{cuts.source}: {note}", stacklevel=2)
