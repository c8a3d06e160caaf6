"""`trimmer summarize`."""

import dataclasses
import functools
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

from trimmer_env.console import say
from trimmer_env.errors import require
from trimmer_env.files import file_version
from trimmer_env.jobs import run_jobs
from trimmer_video.folders import find_videos, report_failures
from trimmer_video.pipeline import Outputs, Settings, Summarizer, default_output
from trimmer_video.summary import clock

EXTRAS = {"json": ".json", "storyboard": ".jpg", "report": ".html", "otio": ".otio"}


@dataclass(frozen=True, kw_only=True)
class SummarizeOptions(Settings):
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
    progress: bool


def main(options: SummarizeOptions) -> None:
    files = find_videos([options.source])
    settings = tuple((f.name, _absolute(getattr(options, f.name))) for f in dataclasses.fields(Settings))
    summarizer = _summarizer(settings)
    many = options.source.is_dir()
    planned = _folder_outputs(options, files) if many else [_file_outputs(options)]
    jobs, failures = [], {}
    for path, outputs in zip(files, planned, strict=True):
        written = all(target.exists() for target in outputs.given().values())
        if many and written and outputs.stored_tag() == options.tag(path):
            say(f"{path}: already done")
        else:
            jobs.append(_Job(path.absolute(), outputs, settings, not options.scheduler))
    if many and jobs and not options.scheduler:
        summarizer.extractor.wait()  # a missing backbone is one error, not one for each file
    for outcome in run_jobs(_run, jobs, scheduler=options.scheduler):
        if outcome.error:
            failures[outcome.job.path] = outcome.error
        else:
            say(outcome.value)
    report_failures(failures, len(files))


def _run(job: _Job) -> str:
    summarizer = _summarizer(job.settings)
    summary = summarizer.run(job.path, job.outputs, job.progress)
    clips = f"{len(summary.segments)} clip{'s' * (len(summary.segments) > 1)}"
    return f"Wrote {job.outputs.video}: {summary.kept_s:.1f} s of {clock(summary.duration)}, in {clips}."


def _summarizer(settings: tuple[tuple[str, Any], ...]) -> Summarizer:
    model = dict(settings)["model"]
    return _cached_summarizer(settings, file_version(model) if model and model.exists() else None)


@functools.lru_cache(maxsize=1)
def _cached_summarizer(settings: tuple[tuple[str, Any], ...], _model_version: object) -> Summarizer:
    """Each process loads the models once."""
    return Summarizer(**dict(settings))


def _absolute(value: Any) -> Any:
    return value.absolute() if isinstance(value, Path) else value


def _file_outputs(options: SummarizeOptions) -> Outputs:
    video = options.out or default_output(options.source)
    video = video / default_output(options.source).name if video.is_dir() else video
    return Outputs(video.absolute(), **{name: _absolute(getattr(options, name)) for name in EXTRAS})


def _folder_outputs(options: SummarizeOptions, files: list[Path]) -> list[Outputs]:
    """The input's tree, mirrored. `a.mp4` and `a.mov` keep their endings, so that they do not collide."""
    folders = {name: getattr(options, name) for name in EXTRAS} | {"video": options.out or options.source}
    for folder in filter(None, folders.values()):
        looks_like_file = folder.is_file() or (not folder.exists() and folder.suffix in (".mp4", *EXTRAS.values()))
        require(not looks_like_file, f"{options.source} is a folder, so {folder} must be one too.")
    stems = Counter(str(file.with_suffix("")).lower() for file in files)
    found = []
    for file in files:
        inner = file.relative_to(options.source)
        base = inner if stems[str(file.with_suffix("")).lower()] > 1 else inner.with_suffix("")
        endings = EXTRAS | {"video": ".mp4"}
        found.append(Outputs(**{k: v.absolute() / f"{base}.summary{endings[k]}" for k, v in folders.items() if v}))
    return found
