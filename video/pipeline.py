"""Summarizing one file: sample, score, plan, cut, write."""

import contextlib
import dataclasses
import functools
import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import av
import numpy as np

from trimmer_env.console import progress as progress_bars
from trimmer_env.errors import TrimmerError, describe, require
from trimmer_env.files import atomic, check_outputs, digest, file_version
from trimmer_env.rows import unit_rows
from trimmer_env.summary import SUMMARY_RATIO
from trimmer_video import cuts, exports
from trimmer_video.appeal import allowed, appeal
from trimmer_video.encode import encode
from trimmer_video.features import Extractor
from trimmer_video.plan import Clip, plan
from trimmer_video.shipped import SHIPPED_MODEL, backbone_for
from trimmer_video.source import Source, open_media
from trimmer_video.summary import Segment, Summary
from trimmer_video.weights import find_weights

if TYPE_CHECKING:
    from trimmer_pretrain.network import Scorer

TAG = "TRIMMER summary"
PathLike = str | Path


@dataclass(frozen=True)
class Settings:
    ratio: float | None = None
    """The share of the video to keep. Default: 0.15."""
    duration: float | None = None
    """The seconds to keep, instead of a ratio."""
    min_clip: float = 2.0
    """The shortest clip, in seconds, where the budget allows."""
    model: Path | None = None
    """A checkpoint from `trimmer train`. Default: the shipped one."""
    backbone: str | None = None
    """The timm model behind the checkpoint's features, where the checkpoint does not say."""
    backbone_dir: Path | None = None
    """A folder with the backbone's config.json and model.safetensors. Default: download it once."""
    exact: bool = False
    """Run the backbone in fp32 on every sampled frame. Slower on a CPU."""
    device: str = "auto"
    """auto (CUDA, then MPS, then the CPU), cpu, cuda, cuda:N or mps."""

    def __post_init__(self) -> None:
        require(self.ratio is None or self.duration is None, "Give --ratio or --duration, not both.")
        require(
            self.ratio is None or 0 < self.ratio <= 1, f"--ratio is {self.ratio}; give a share up to 1, such as 0.15."
        )
        require(
            self.duration is None or 0 < self.duration < math.inf,
            f"--duration is {self.duration}; give seconds above 0.",
        )
        require(0 < self.min_clip < math.inf, f"--min-clip is {self.min_clip}; give seconds above 0.")

    @property
    def checkpoint(self) -> Path:
        return Path(self.model or SHIPPED_MODEL)

    def tag(self, source: Path) -> str:
        """Stored in the output, so that a finished file can be told from one made otherwise."""
        choices = self.ratio, self.duration, self.min_clip, self.exact
        return f"{TAG} {digest([choices, file_version(source), file_version(self.checkpoint)])}"


@dataclass(frozen=True)
class Outputs:
    video: Path
    json: Path | None = None
    storyboard: Path | None = None
    report: Path | None = None
    otio: Path | None = None

    def given(self) -> dict[str, Path]:
        return {name: path for name, path in dataclasses.asdict(self).items() if path}

    def stored_tag(self) -> str | None:
        """The comment of the video that is already there, if one is."""
        try:
            with open_media(self.video) as container:
                return container.metadata.get("comment", "")
        except TrimmerError:
            return None

    def check(self, *inputs: Path) -> None:
        check_outputs(self.given().values(), inputs)
        require(
            self.video.suffix.lower() in (".mp4", ".m4v", ".mov"), f"{self.video} will be MP4; end its name in .mp4."
        )
        tag = self.stored_tag()
        require(
            tag is None or tag.startswith(TAG), f"{self.video} is a video that we did not make; choose another name."
        )
        image = self.storyboard is None or self.storyboard.suffix.lower() in (".jpg", ".jpeg", ".png", ".webp")
        require(image, f"{self.storyboard} will be an image; end its name in .jpg, .png or .webp.")


class Summarizer:
    """Holds the models, to summarize many files. Takes the fields of `Settings` as keywords."""

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings(**settings)
        self._backbone = backbone_for(self.settings.checkpoint, self.settings.backbone)

    @functools.cached_property
    def extractor(self) -> Extractor:
        settings = self.settings
        return Extractor(find_weights(self._backbone, settings.backbone_dir), settings.device, settings.exact)

    @functools.cached_property
    def scorer(self) -> "Scorer":
        from trimmer_pretrain.checkpoint import load_checkpoint

        return load_checkpoint(self.settings.checkpoint).scorer

    def score(self, features: np.ndarray) -> np.ndarray:
        spec = self.scorer.spec
        fits = features.shape[1] == spec.width
        require(fits, f"The model takes {spec}, which {self._backbone} does not give; name the right --backbone.")
        return self.scorer.score(unit_rows(features) if spec.unit_norm else features)

    def run(self, path: Path, outputs: Outputs, progress: bool = False) -> Summary:
        """All outputs appear together at the end, or none does."""
        outputs.check(path, self.settings.checkpoint)
        source = Source(path)
        with progress_bars(progress) as bars, contextlib.ExitStack() as stack:
            picks = source.each_second(prefer_keyframes=True)
            bar = bars.add_task("Watching", total=len(picks))
            samples = self.extractor.sample(source, picks, lambda: bars.advance(bar))
            scores = self.score(samples.features)
            bars.reset(bar, description="Finding cuts", total=1)
            clips = self._choose(source, picks, samples.features, scores, appeal(samples.thumbnails))
            summary = _describe(source, clips, picks, scores)

            bars.reset(bar, description="Writing", total=sum(clip.end - clip.start for clip in clips))
            scratch = {name: stack.enter_context(atomic(target)) for name, target in outputs.given().items()}
            try:
                stills = encode(source, clips, scratch["video"], self.settings.tag(path), lambda: bars.advance(bar))
            except av.FFmpegError as error:
                raise TrimmerError(f"Cannot write {outputs.video}: {describe(error)}") from None
            if outputs.json:
                scratch["json"].write_text(json.dumps(summary.as_json()) + "\n")
            if outputs.storyboard:
                scratch["storyboard"].write_bytes(exports.storyboard(summary, stills, outputs.storyboard.suffix))
            if outputs.report:
                link = os.path.relpath(outputs.video, outputs.report.parent)
                scratch["report"].write_bytes(exports.report(summary, stills, path.name, scratch["video"], link))
            if outputs.otio:
                scratch["otio"].write_bytes(exports.timeline(summary, source))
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


def _describe(source: Source, clips: list[Clip], picks: np.ndarray, scores: np.ndarray) -> Summary:
    times = source.times
    segments = tuple(
        Segment(
            float(times[c.start]), float(times[c.end]), float(np.interp(range(c.start, c.end), picks, scores).mean())
        )
        for c in clips
    )
    return Summary(source.duration_s, segments, tuple(times[picks].tolist()), tuple(scores.tolist()))


def default_output(path: Path) -> Path:
    return path.with_name(f"{path.stem}.summary.mp4")


def summarize(
    path: PathLike,
    out: PathLike | None = None,
    *,
    json: PathLike | None = None,
    storyboard: PathLike | None = None,
    report: PathLike | None = None,
    otio: PathLike | None = None,
    progress: bool = False,
    **settings: Any,
) -> Summary:
    """Write the summary of a video file to `out` (default: NAME.summary.mp4 beside it), and describe it.

    Other keywords are the fields of `Settings`: `ratio`, `duration`, `min_clip`, `model`, `device`, ...
    """
    extras = (Path(extra) if extra else None for extra in (json, storyboard, report, otio))
    outputs = Outputs(Path(out) if out else default_output(Path(path)), *extras)
    return Summarizer(**settings).run(Path(path), outputs, progress)
