"""`trimmer summarize`."""

import dataclasses
import functools
import os
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

from trimmer_env.support.console import say, warn
from trimmer_env.support.errors import require
from trimmer_env.support.files import digest, fitted_name
from trimmer_env.support.jobs import run_jobs
from trimmer_env.support.outputs import ForceOption
from trimmer_video.media.folders import find_videos, report_failures
from trimmer_video.outputs.files import Outputs, video_output
from trimmer_video.pipeline import Summarizer
from trimmer_video.planning.cut_list import clock
from trimmer_video.settings import Settings

EXTRAS = {"json": ".json", "storyboard": ".jpg", "report": ".html", "otio": ".otio"}


@dataclass(frozen=True, kw_only=True)
class SummarizeOptions(ForceOption, Settings):
    """Make a short video, with sound, from a long one. For a folder of videos, every output is a folder too."""

    source: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="VIDEO")]
    """A video file, or a folder of them."""
    out: Annotated[Path | None, tyro.conf.arg(aliases=["-o"])] = None
    """The .mp4 to write. Default: NAME.summary.mp4 beside the input."""
    json: Path | None = None
    """Also write the segments and scores."""
    storyboard: Path | None = None
    """Also write an image with a still of each clip (.jpg, .png or .webp)."""
    report: Path | None = None
    """Also write a self-contained HTML page."""
    otio: Path | None = None
    """Also write an OpenTimelineIO timeline."""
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
    settings = tuple((f.name, _absolute(getattr(options, f.name))) for f in dataclasses.fields(Settings))
    command, progress = uuid.uuid4(), not options.scheduler
    summarizer = _summarizer(settings, command)
    many = options.source.is_dir()
    planned = _folder_outputs(options, files) if many else [_file_outputs(options)]
    inputs, jobs, failures = {os.path.realpath(file) for file in files}, [], {}
    for path, outputs in zip(files, planned, strict=True):
        # A link in the folder may lead to a file that is named like an output.
        linked = tuple(target for target in outputs.given().values() if os.path.realpath(target) in inputs)
        jobs.append(_Job(path.absolute(), outputs, settings, command, progress, options.force, many, linked))
    if many and not options.scheduler:
        summarizer.extractor.wait()  # a missing backbone is one error, not one for each file
    for outcome in run_jobs(_run, jobs, scheduler=options.scheduler):
        if outcome.error:
            failures[outcome.job.path] = outcome.error
            continue
        message, notes = outcome.value
        for note in notes:
            warn(f"{outcome.job.path.name}: {note}")
        say(message)
    report_failures(failures, len(files))


def _run(job: _Job) -> tuple[str, tuple[str, ...]]:
    summarizer = _summarizer(job.settings, job.command)
    if job.in_folder and job.outputs.all_hold(summarizer.tag(job.path), job.path):
        return f"{job.path}: already done", ()
    summary = summarizer.write(job.path, job.outputs, job.progress, job.force, job.other_inputs)
    clips = f"{len(summary.segments)} clip{'s' * (len(summary.segments) > 1)}"
    return f"Wrote {job.outputs.video}: {summary.kept_s:.1f} s of {clock(summary.duration)}, in {clips}.", summary.notes


@functools.lru_cache(maxsize=1)
def _summarizer(settings: tuple[tuple[str, Any], ...], _command: uuid.UUID) -> Summarizer:
    """Each process loads the models once for each command: by the next one, their files may have changed."""
    return Summarizer(**dict(settings))


def _absolute(value: Any) -> Any:
    return value.absolute() if isinstance(value, Path) else value


def _file_outputs(options: SummarizeOptions) -> Outputs:
    video = video_output(options.source, options.out)
    return Outputs(video.absolute(), **{name: _absolute(getattr(options, name)) for name in EXTRAS})


def _folder_outputs(options: SummarizeOptions, files: list[Path]) -> list[Outputs]:
    """The input's tree, mirrored."""
    folders = {name: getattr(options, name) for name in EXTRAS} | {"video": options.out or options.source}
    for folder in filter(None, folders.values()):
        looks_like_file = folder.is_file() or (not folder.exists() and folder.suffix in (".mp4", *EXTRAS.values()))
        require(not looks_like_file, f"{options.source} is a folder, so {folder} must be one too.")
    endings, found = EXTRAS | {"video": ".mp4"}, []
    for base in _distinct_bases([file.relative_to(options.source) for file in files]):
        names = {kind: fitted_name(base.name, f".summary{ending}") for kind, ending in endings.items()}
        paths = {kind: folder.absolute() / base.parent / names[kind] for kind, folder in folders.items() if folder}
        found.append(Outputs(**paths))
    return found


def _distinct_bases(files: list[Path]) -> list[Path]:
    """Each file without its ending, unless another has that name too; many disks do not tell A from a."""
    names = Counter(str(file).casefold() for file in files)
    stems = Counter(str(file.with_suffix("")).casefold() for file in files)
    bases = []
    for file in files:
        stem = str(file.with_suffix("")).casefold()
        if names[str(file).casefold()] > 1:
            bases.append(file.with_name(f"{file.name}-{digest(str(file))[:8]}"))
        else:
            bases.append(file if stems[stem] > 1 or stem in names else file.with_suffix(""))
    return bases
