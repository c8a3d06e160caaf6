"""Summarizing one file: sample, score, plan, cut, write."""

import contextlib
import functools
import itertools
import json
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import av
import numpy as np

from trimmer_env.data.rows import unit_rows
from trimmer_env.summary import SUMMARY_RATIO
from trimmer_env.support.console import progress as progress_bars
from trimmer_env.support.errors import blame_input
from trimmer_env.support.files import atomic, digest, file_hash
from trimmer_env.support.interrupts import remembering_interrupts
from trimmer_pretrain.metadata import checkpoint_hash
from trimmer_video.analysis.appeal import allowed, appeal
from trimmer_video.analysis.features import Extractor
from trimmer_video.analysis.shipped import backbone_for, check_features
from trimmer_video.analysis.weights import find_weights
from trimmer_video.media.container import main_video, open_media
from trimmer_video.media.encode import encode
from trimmer_video.media.source import Source
from trimmer_video.outputs import exports
from trimmer_video.outputs.files import TAG, Outputs, video_output
from trimmer_video.outputs.timeline import timeline
from trimmer_video.planning import cuts
from trimmer_video.planning.cut_list import Segment, Summary
from trimmer_video.planning.pieces import Clip, plan
from trimmer_video.settings import Settings

if TYPE_CHECKING:
    from trimmer_pretrain.network import Scorer

PathLike = str | Path


class Summarizer:
    """Holds the models, to summarize many files. Takes the fields of `Settings` as keywords."""

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings.from_keywords(settings)
        self._backbone = backbone_for(self.settings.checkpoint, self.settings.backbone)
        self._model_hash = checkpoint_hash(self.settings.checkpoint)

    @functools.cached_property
    def extractor(self) -> Extractor:
        settings = self.settings
        return Extractor(find_weights(self._backbone, settings.backbone_dir), settings.device, settings.exact)

    @functools.cached_property
    def scorer(self) -> "Scorer":
        from trimmer_pretrain.checkpoint import load_checkpoint

        return load_checkpoint(self.settings.checkpoint).scorer

    def score(self, features: np.ndarray) -> np.ndarray:
        spec, weights = self.scorer.spec, self.extractor.weights
        typical = functools.partial(self.extractor.wait().typical_features, weights.side)
        check_features(self.settings.checkpoint, spec, weights, features, typical)
        return self.scorer.score(unit_rows(features) if spec.unit_norm else features)

    def tag(self, path: Path) -> str:
        """Names the summary of a file by all that decides it. Each output carries it."""
        settings, extractor = self.settings, self.extractor
        ratio = None if settings.duration else settings.ratio or SUMMARY_RATIO
        choices = [float(value or 0) for value in (ratio, settings.duration, settings.min_clip, settings.exact)]
        models = self._model_hash, extractor.weights.identity, extractor.wait().identity
        return f"{TAG} {digest([file_hash(path), choices, models])}"

    def run(
        self,
        path: PathLike,
        out: PathLike | Outputs | None = None,
        progress: bool = False,
        *,
        json: PathLike | None = None,
        storyboard: PathLike | None = None,
        report: PathLike | None = None,
        otio: PathLike | None = None,
        force: bool = False,
    ) -> Summary:
        """As `summarize`, with this object's settings."""
        path = Path(path).expanduser()
        if not isinstance(out, Outputs):
            extras = (Path(extra).expanduser() if extra else None for extra in (json, storyboard, report, otio))
            out = Outputs(video_output(path, Path(out).expanduser() if out else None), *extras)
        with remembering_interrupts():
            summary = self.write(path, out, progress, force)
        for note in summary.notes:
            warnings.warn(f"{path}: {note}", stacklevel=2)
        return summary

    def write(
        self, path: Path, outputs: Outputs, progress: bool, force: bool, other_inputs: Iterable[Path] = ()
    ) -> Summary:
        """All outputs appear together at the end, or none does."""
        inputs = [path, self.settings.checkpoint, *other_inputs]
        outputs.check(inputs, force)
        with open_media(path) as container:
            main_video(path, container)  # what is no video is refused before any download
        inputs += self.extractor.weights.files
        outputs.check(inputs, force)
        with progress_bars(progress) as bars, contextlib.ExitStack() as stack:
            bar = bars.add_task("Watching")

            def each_second(source: Source) -> np.ndarray:
                picks = source.each_second(prefer_keyframes=True)
                bars.reset(bar, total=len(picks))
                return picks

            source, picks, samples = self.extractor.watch(path, each_second, lambda: bars.advance(bar))
            scores = self.score(samples.features)
            bars.reset(bar, description="Finding cuts", total=1)
            clips = self._choose(source, picks, samples.features, scores, appeal(samples.thumbnails))
            clips, tag = _split_at_seams(clips, source.seams), self.tag(path)

            bars.reset(bar, description="Writing", total=sum(clip.end - clip.start for clip in clips))
            scratch = {name: stack.enter_context(atomic(target)) for name, target in outputs.given().items()}
            with blame_input(lambda cause: f"FFmpeg cannot encode the summary of {path}: {cause}", av.FFmpegError):
                encoded = encode(source, clips, scratch["video"], tag, lambda: bars.advance(bar))
            summary = _describe(source, clips, picks, scores, [*source.notes, *source.track_notes, *encoded.notes])
            if outputs.json:
                scratch["json"].write_text(json.dumps(summary.as_json(tag)) + "\n")
            if outputs.storyboard:
                sheet = exports.storyboard(summary, encoded.stills, outputs.storyboard.suffix, tag)
                scratch["storyboard"].write_bytes(sheet)
            if outputs.report:
                link = exports.link_from(outputs.report.resolve(), outputs.video.resolve())
                page = exports.report(summary, encoded.stills, path.name, scratch["video"], link, tag)
                scratch["report"].write_bytes(page)
            if outputs.otio:
                scratch["otio"].write_bytes(timeline(summary, source, tag))
            outputs.check(inputs, force)  # a file may have appeared meanwhile
        return summary

    def _choose(
        self, source: Source, picks: np.ndarray, features: np.ndarray, scores: np.ndarray, factors: np.ndarray
    ) -> list[Clip]:
        budget_s = self.settings.duration or (self.settings.ratio or SUMMARY_RATIO) * source.duration_s
        if budget_s >= source.duration_s:
            return [Clip(0, source.n_frames)]
        min_clip_s = min(self.settings.min_clip, budget_s)
        worth = (0.25 + 0.75 * (scores - scores.min()) / max(np.ptp(scores), 1e-6)) * factors
        wanted = allowed(factors, budget_s / source.duration_s)
        by_frame, attempts = np.interp(np.arange(source.n_frames), picks, worth), {}
        for surplus in (1, 1.5, 2.5):  # fades and stubs may cost the planned clips much of their length
            planned = plan(features, worth, wanted, picks, source.times, surplus * budget_s, min_clip_s)
            clips = cuts.fit(
                planned, cuts.scan(source, planned, picks[~wanted]), by_frame, source.times, budget_s, min_clip_s
            )
            attempts[kept_s := sum(source.times[clip.end] - source.times[clip.start] for clip in clips)] = clips
            if kept_s >= 0.92 * budget_s - 1 / source.fps:
                break
        return attempts[max(attempts)]


def _split_at_seams(clips: list[Clip], seams: np.ndarray) -> list[Clip]:
    parts: list[Clip] = []
    for clip in clips:
        inside = seams[(seams > clip.start) & (seams < clip.end)].tolist()
        parts += itertools.starmap(Clip, itertools.pairwise([clip.start, *inside, clip.end]))
    return parts


def _describe(source: Source, clips: list[Clip], picks: np.ndarray, scores: np.ndarray, notes: list[str]) -> Summary:
    starts, ends = source.player_times.T
    segments = []
    for clip in clips:
        score = np.interp(range(clip.start, clip.end), picks, scores).mean()
        segments.append(Segment(float(starts[clip.start]), float(ends[clip.end - 1]), float(score)))
    times = tuple(starts[picks].tolist())
    return Summary(float(ends[-1]), tuple(segments), times, tuple(scores.tolist()), tuple(notes))


def summarize(
    path: PathLike,
    out: PathLike | None = None,
    *,
    json: PathLike | None = None,
    storyboard: PathLike | None = None,
    report: PathLike | None = None,
    otio: PathLike | None = None,
    progress: bool = False,
    force: bool = False,
    **settings: Any,
) -> Summary:
    """Write the summary of a video file to `out` (default: NAME.summary.mp4 beside it), and describe it.

    Only our own earlier outputs are replaced, unless `force`. Each of the summary's `notes` is a warning, too.
    Other keywords are the fields of `Settings`: `ratio`, `duration`, `min_clip`, `model`, `device`, ...
    """
    summarizer = Summarizer(**settings)
    return summarizer.run(path, out, progress, json=json, storyboard=storyboard, report=report, otio=otio, force=force)
