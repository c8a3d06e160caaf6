"""Speed cases that read video. Commands are timed whole, with the backbone already downloaded."""

import io
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from trimmer_benchmarks.speed.inputs import Inputs
from trimmer_benchmarks.speed.timing import TRIMMER, Pair, Timing, timed, timed_command
from trimmer_video import CutList, Segment, Summarizer
from trimmer_video.analysis.weights import find_weights
from trimmer_video.outputs.report import report as report_page
from trimmer_video.outputs.storyboard import storyboard


def _decoding(path: Path, seconds: int) -> Timing | None:
    return timed_command("ffmpeg", "-i", path, "-an", "-f", "null", "-") if seconds < 1800 else None


def _first_run(inputs: Inputs, path: Path) -> Timing:
    """With an empty cache, which later commands of this case then find filled."""
    find_weights()
    os.environ["TRIMMER_CACHE"] = tempfile.mkdtemp(dir=inputs.scratch)
    return timed_command(*TRIMMER, "summarize", path, "-o", inputs.scratch / "summary.mp4", "--device", inputs.device)


def _summarize(inputs: Inputs, seconds: int, height: int) -> Pair:
    path = inputs.video(seconds, height)
    return _first_run(inputs, path), _decoding(path, seconds)


def replan(inputs: Inputs, seconds: int) -> Pair:
    path = inputs.video(seconds)
    first = _first_run(inputs, path)
    return timed_command(*TRIMMER, "summarize", path, "--dry-run", "--duration", 40, "--device", inputs.device), first


def render(inputs: Inputs, seconds: int) -> Pair:
    path, cuts = inputs.video(seconds), inputs.scratch / "cuts.json"
    first = _first_run(inputs, path)
    timed_command(*TRIMMER, "summarize", path, "--dry-run", "--json", cuts, "--device", inputs.device)
    return timed_command(*TRIMMER, "render", cuts, "-o", inputs.scratch / "summary.mp4"), first


def summarize(inputs: Inputs, seconds: int) -> Pair:
    return _summarize(inputs, seconds, 720)


def summarize_1080p(inputs: Inputs, seconds: int) -> Pair:
    return _summarize(inputs, seconds, 1080)


def summarize_loaded(inputs: Inputs, seconds: int) -> Pair:
    path, summarizer = inputs.video(seconds), Summarizer(device=inputs.device, cache=False)
    summarizer.analyser.extractor.wait()
    return timed(lambda: summarizer.run(path, inputs.scratch / "summary.mp4")), _decoding(path, seconds)


def extract(inputs: Inputs, seconds: int) -> Pair:
    find_weights()
    path, out = inputs.video(seconds), inputs.scratch / f"extracted-{seconds}.h5"
    ours = timed_command(*TRIMMER, "extract", path, "-o", out, "--stride", 30, "--device", inputs.device)
    script = "import sys; from trimmer_benchmarks.speed import plain; plain.extract(sys.argv[1], 30)"
    return ours, timed_command(sys.executable, "-c", script, path)


def report(inputs: Inputs, n_clips: int) -> Pair:
    from matplotlib.figure import Figure

    rng, times = np.random.default_rng(0), np.arange(n_clips * 30.0)
    stills = [rng.integers(0, 256, (18, 32, 3), np.uint8).repeat(10, 0).repeat(10, 1) for _ in range(n_clips)]
    segments = tuple(Segment(30.0 * clip, 30.0 * clip + 4.5, 0.5) for clip in range(n_clips))
    scores = tuple(rng.random(len(times)))
    cuts = CutList(source=Path(), duration=float(len(times)), segments=segments, times=tuple(times), scores=scores)
    video = inputs.scratch / "stand-in.mp4"
    video.write_bytes(rng.bytes(n_clips * 1_500_000))  # the size of its summary at 720p

    def plotted() -> None:
        page = Figure((13, 2 * (n_clips // 4 + 2)))
        curve, *panels = page.subplots(n_clips // 4 + 2, 4).flat
        curve.plot(cuts.times, cuts.scores)
        for panel, still in zip(panels, stills, strict=False):
            panel.imshow(still)
        page.savefig(io.BytesIO(), format="jpg")

    ours = timed(lambda: (storyboard(cuts, stills, ".jpg"), report_page(cuts, stills, video, "")))
    return ours, timed(plotted)
