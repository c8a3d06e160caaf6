"""`trimmer summarize`."""

import dataclasses
import functools
import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

from trimmer_env.support.console import say, warn
from trimmer_env.support.jobs import run_jobs
from trimmer_video.analysis.settings import AnalysisSettings
from trimmer_video.commands.writing import OutputOptions, outcome
from trimmer_video.media.folders import find_videos, report_failures
from trimmer_video.outputs.files import Outputs
from trimmer_video.outputs.folder import folder_outputs
from trimmer_video.pipeline import Summarizer
from trimmer_video.planning.wishes import Wishes


@dataclass(frozen=True, kw_only=True)
class SummarizeOptions(AnalysisSettings, Wishes, OutputOptions):
    """Make a short video, with sound, from a long one. For a folder of videos, every output is a folder too."""

    source: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="VIDEO")]
    """A video file, or a folder of them."""
    scheduler: str | None = None
    """Address of a Dask scheduler whose workers see the same files."""


@dataclass(frozen=True)
class _Job:
    path: Path
    outputs: Outputs
    settings: tuple[tuple[str, Any], ...]
    command: uuid.UUID
    progress: bool
    force: bool
    in_folder: bool
    """A file of a folder is skipped if it is done."""
    other_inputs: tuple[Path, ...]


def main(options: SummarizeOptions) -> None:
    files = find_videos([options.source])
    names = [field.name for record in (Wishes, AnalysisSettings) for field in dataclasses.fields(record)]
    settings = tuple((name, _absolute(getattr(options, name))) for name in names)
    command, progress, in_folder = uuid.uuid4(), not options.scheduler, options.source.is_dir()
    analyser = _summarizer(settings, command).analyser

    inputs, jobs = {os.path.realpath(file) for file in files}, []
    for path, outputs in zip(files, _outputs(options, files), strict=True):
        # A link in the folder may lead to a file that is named like an output.
        linked = tuple(target for target in outputs.given().values() if os.path.realpath(target) in inputs)
        jobs.append(_Job(path.absolute(), outputs, settings, command, progress, options.force, in_folder, linked))
    if in_folder and not options.scheduler and not all(map(analyser.has_cached, files)):
        analyser.extractor.wait()  # a missing backbone is one error, not one for each file

    failures = {}
    for done in run_jobs(_run, jobs, scheduler=options.scheduler):
        if done.error:
            failures[done.job.path] = done.error
            continue
        lines, notes = done.value
        for note in notes:
            warn(f"{done.job.path.name}: {note}")
        for line in lines:
            say(line)
    report_failures(failures, len(files))


def _outputs(options: SummarizeOptions, files: list[Path]) -> list[Outputs]:
    if not options.source.is_dir():
        return [Outputs.of(options.source, options.out, options.extras, options.dry_run)]
    folders = {kind: Path(folder) for kind, folder in options.extras.items() if folder}
    if not options.dry_run:
        folders["video"] = options.out or options.source
    return folder_outputs(options.source, files, folders)


def _run(job: _Job) -> tuple[list[str], tuple[str, ...]]:
    summarizer = _summarizer(job.settings, job.command)
    if job.in_folder and job.outputs.all_hold(summarizer.tag(job.path), job.path):
        return [f"{job.path}: already done"], ()
    cuts = summarizer.write(job.path, job.outputs, job.progress, job.force, job.other_inputs)
    return outcome(cuts, job.outputs), cuts.notes


@functools.lru_cache(maxsize=1)
def _summarizer(settings: tuple[tuple[str, Any], ...], _command: uuid.UUID) -> Summarizer:
    """Each process loads the models once for each command: by the next one, their files may have changed."""
    return Summarizer(**dict(settings))


def _absolute(value: Any) -> Any:
    return value.absolute() if isinstance(value, Path) else value
