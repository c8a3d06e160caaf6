"""Writing the files of one summary. All appear together at the end, or none does."""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np

from trimmer_env.support.console import progress as progress_bars
from trimmer_env.support.errors import blame_input
from trimmer_env.support.files import atomic
from trimmer_video.media.clock import Clip
from trimmer_video.media.encode import Encoded, encode
from trimmer_video.media.source import Source
from trimmer_video.media.stills import read_stills
from trimmer_video.outputs.cuts_file import as_json
from trimmer_video.outputs.files import Outputs
from trimmer_video.outputs.report import link_from, report
from trimmer_video.outputs.storyboard import storyboard
from trimmer_video.outputs.timeline import timeline
from trimmer_video.planning.cut_list import CutList


def write_outputs(
    cuts: CutList, source: Source | None, outputs: Outputs, inputs: Sequence[Path], force: bool, progress: bool
) -> CutList:
    """Returns the cut list as it was written: to the frame, and with all notes. Its JSON alone needs no `source`."""
    with contextlib.ExitStack() as stack:
        scratch = {name: stack.enter_context(atomic(target)) for name, target in outputs.given().items()}
        if source:
            clips = cuts.clips(source.clock)
            encoded = _pictures(source, clips, outputs, scratch.get("video"), cuts.tag, progress)
            notes = dict.fromkeys([*cuts.notes, *source.notes, *source.track_notes, *encoded.notes])
            cuts = dataclasses.replace(cuts.with_clips(source.clock, clips), notes=tuple(notes))
            _write_side_files(cuts, source, encoded.stills, outputs, scratch)
        if outputs.json:
            scratch["json"].write_bytes(as_json(cuts))
        outputs.check(inputs, force)  # a file may have appeared meanwhile
    return cuts


def _pictures(
    source: Source, clips: list[Clip], outputs: Outputs, video: Path | None, tag: str, progress: bool
) -> Encoded:
    def failed(cause: str) -> str:
        return f"FFmpeg cannot encode the summary of {source.path}: {cause}"

    with blame_input(failed, av.FFmpegError), progress_bars(progress and video is not None) as bars:
        if video is None:
            return Encoded(read_stills(source, clips) if outputs.storyboard or outputs.report else [], notes=[])
        bar = bars.add_task("Writing", total=sum(clip.end - clip.start for clip in clips))
        return encode(source, clips, video, tag, lambda: bars.advance(bar))


def _write_side_files(
    cuts: CutList, source: Source, stills: list[np.ndarray], outputs: Outputs, scratch: dict[str, Path]
) -> None:
    if outputs.storyboard:
        scratch["storyboard"].write_bytes(storyboard(cuts, stills, outputs.storyboard.suffix))
    if outputs.report:
        link = link_from(outputs.report.resolve(), (outputs.video or source.path).resolve())
        scratch["report"].write_bytes(report(cuts, stills, scratch.get("video"), link))
    if outputs.otio:
        scratch["otio"].write_bytes(timeline(cuts, source))
