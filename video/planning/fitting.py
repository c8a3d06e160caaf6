"""From rough clips to exact ones: ends on true shot changes, and a total that fills the budget."""

import numpy as np

from trimmer_video.media.clock import Clip, joined
from trimmer_video.planning.editor import ROUNDING_S, Editor
from trimmer_video.planning.scan import MARGIN_S, Scan

NEAR_CUT_S = 0.6  # an end moves out to a shot change that is this close


def fit(
    clips: list[Clip], found: Scan, worth: np.ndarray, times: np.ndarray, budget_s: float, min_clip_s: float
) -> list[Clip]:
    """Exact clips within the budget, or one frame if that is longer. `worth` has a value for each frame."""
    editor = Editor(found, times)
    clips = _onto_cuts(editor, clips, min_clip_s)
    kept = _best_that_fit(editor, clips, worth, budget_s, min_clip_s)
    kept = _shortened(editor, kept, worth, budget_s, min_clip_s)
    for index, clip in enumerate(kept):  # the best takes any spare time first
        others = kept[:index] + kept[index + 1 :]
        kept[index] = editor.grow(clip, budget_s - editor.total_s(kept), others)
    return joined(sorted(kept))


def _onto_cuts(editor: Editor, clips: list[Clip], min_clip_s: float) -> list[Clip]:
    """Each end goes out to a shot change where one is near, else in to it. What is then too short is widened."""
    snapped = joined(sorted(editor.tidy(editor.widen(clip, NEAR_CUT_S, only_to_cuts=True)) for clip in clips))
    for index, clip in enumerate(snapped):
        if editor.seconds(clip) < min_clip_s:
            snapped[index] = editor.tidy(editor.widen(clip, MARGIN_S))
    return joined(sorted(snapped))


def _best_that_fit(
    editor: Editor, clips: list[Clip], worth: np.ndarray, budget_s: float, min_clip_s: float
) -> list[Clip]:
    """Best first: as many as the budget holds if each is cut to its shortest, and at least one."""
    ranked = sorted(clips, key=lambda clip: -worth[clip.start : clip.end].mean())
    kept = [clip for clip in ranked if editor.lasts(clip, min_clip_s)] or ranked[:1]
    shortest = [editor.shortest(clip, min_clip_s) for clip in kept]
    while len(kept) > 1 and editor.total_s(shortest) > budget_s + ROUNDING_S:
        kept.pop()
        shortest.pop()
    return kept


def _shortened(editor: Editor, ranked: list[Clip], worth: np.ndarray, budget_s: float, min_clip_s: float) -> list[Clip]:
    """The clip of least worth gives up its time first."""
    kept = list(ranked)
    for index, clip in reversed(list(enumerate(ranked))):
        excess_s = editor.total_s(kept) - budget_s
        if excess_s <= ROUNDING_S:
            break
        shorter = editor.shorten(clip, editor.seconds(clip) - excess_s, worth)
        shortest = editor.shortest(clip, min_clip_s)
        shortest_fits = len(kept) > 1 or editor.seconds(shortest) <= budget_s
        kept[index] = shortest if shortest_fits and not editor.lasts(shorter, min_clip_s) else shorter
    return kept
