"""Analysing a file. One pass decodes it; a file that is in the cache needs neither that nor torch."""

import dataclasses
import functools
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from trimmer_env.data.rows import unit_rows
from trimmer_env.data.video import MAIN_STREAM, Video
from trimmer_env.summary import kts, unit_interval
from trimmer_env.support.console import progress as progress_bars
from trimmer_env.support.errors import require
from trimmer_env.support.files import digest, file_hash
from trimmer_pretrain.metadata import model_hash, read_metadata
from trimmer_video.analysis import cache
from trimmer_video.analysis.appeal import appeal
from trimmer_video.analysis.changes import ChangeMeter
from trimmer_video.analysis.features import Extractor, Samples
from trimmer_video.analysis.record import Analysis
from trimmer_video.analysis.settings import AnalysisSettings
from trimmer_video.analysis.shipped import backbone_for, check_features
from trimmer_video.analysis.weights import Weights, find_weights
from trimmer_video.media.container import require_video
from trimmer_video.media.source import Source, read_past_damage

if TYPE_CHECKING:
    from trimmer_agents.stored import Model

SHOT_PENALTY = 0.5  # KTS's vmax: at one row a second, 1 merges a trailer's short shots


class Analyser:
    """Loads the models when a file first needs them, and keeps them."""

    def __init__(self, settings: AnalysisSettings) -> None:
        self.settings = settings
        self._model = _model_identity(settings)
        self._backbone = backbone_for(settings.checkpoint, settings.backbone)

    @functools.cached_property
    def weights(self) -> Weights:
        return find_weights(self._backbone, self.settings.backbone_dir)

    @functools.cached_property
    def extractor(self) -> Extractor:
        return Extractor(self.weights, self.settings.device, self.settings.exact)

    @functools.cached_property
    def model(self) -> Model:
        from trimmer_agents.stored import load_model

        settings = self.settings
        model = load_model(settings.model_file, settings.agent)
        is_same = _model_identity(settings) == self._model
        require(is_same, f"{settings.model_file} changed while it was in use; start again.")
        return model

    def key(self, path: Path) -> str:
        """Of all that decides the analysis. The device counts as it was typed: only torch could say what `auto` is."""
        settings = self.settings
        return digest([file_hash(path), self._model, self.weights.identity, bool(settings.exact), settings.device])

    def has_cached(self, path: Path) -> bool:
        try:
            return self.settings.cache and cache.holds(self.key(path))
        except OSError:  # that is reported when the file is analysed
            return False

    def analyse(self, path: Path, progress: bool = False) -> Analysis:
        require_video(path)  # before any download
        path = path.absolute()
        if not self.settings.cache:
            return self._analyse(path, progress)
        analysis = cache.load(self.key(path), path)
        if analysis is None:
            analysis = self._analyse(path, progress)
            if analysis.key == self.key(path):  # else the file changed while it was read
                cache.store(analysis)
        return analysis

    def score(self, video: Video) -> np.ndarray:
        spec, features = self.model.checkpoint.scorer.spec, video.features
        typical = functools.partial(self.extractor.wait().typical_features, self.weights.side)
        check_features(self.settings.model_file, spec, self.weights, features, typical)
        if spec.unit_norm:
            video = Video(video.key, video.times, {MAIN_STREAM: unit_rows(features)}, spec.scale)
        return unit_interval(self.model.score(video, video.features))

    def _analyse(self, path: Path, progress: bool) -> Analysis:
        extractor = self.extractor
        source_hash, key = file_hash(path), self.key(path)
        with progress_bars(progress) as bars:
            bar = bars.add_task("Watching")

            def watch(source: Source) -> tuple[np.ndarray, Samples, ChangeMeter]:
                picks, meter = source.each_second(prefer_keyframes=True), ChangeMeter(source)
                bars.reset(bar, total=len(picks))
                return picks, extractor.sample(source, picks, lambda: bars.advance(bar), meter.add), meter

            source, (picks, samples, meter) = read_past_damage(path, watch)
        video = Video(path.name, source.clock.player_times[picks, 0], {MAIN_STREAM: samples.features})
        return Analysis(
            source=path,
            source_hash=source_hash,
            key=key,
            clock=source.clock,
            damaged=source.is_verified,
            notes=(*source.notes, *source.track_notes),
            video=video,
            picks=picks,
            scores=self.score(video),
            appeal=appeal(samples.thumbnails),
            shots=kts(samples.features, SHOT_PENALTY),
            change=meter.change,
            contrast=meter.contrast,
        )


def _model_identity(settings: AnalysisSettings) -> tuple[str, dict[str, object]]:
    """Its weights, and the features that it accepts."""
    metadata = read_metadata(settings.checkpoint)
    streams = ", ".join(metadata.training.get("streams", ()))
    require(
        not streams,
        f"{settings.model_file} reads the streams {streams}, and a video file gives one; train with --no-all-streams.",
    )
    return model_hash(settings.model_file, settings.agent), dataclasses.asdict(metadata.spec)
