"""Cuts and fades, to the frame, in and around the clips that are planned."""

from dataclasses import dataclass

import numpy as np

from trimmer_video.analysis.record import Analysis
from trimmer_video.media.clock import Clip, Clock

MARGIN_S = 1.0  # a clip may grow this far on each side
NEARBY_S = 0.4  # a frame is compared with those this close
FEWEST_NEARBY, MOST_NEARBY = 3, 48  # frames on each side
SHUN_S = 0.4  # around a sample that is black or a title card, up to the next cut
FADED = 0.7  # of the contrast of the frames nearby in the same shot
NOISE_LEVELS = 1  # of contrast: so that a flat picture is no fade
CUT_RATIO = 2.5  # a cut changes the picture this many times as much as the frames around it do
CUT_CHANGE = 8.0, 45.0  # in levels: a smaller change is never a cut, and a larger one always


@dataclass(frozen=True)
class Scan:
    """A bool for each frame of the video, set only around the planned clips."""

    cuts: np.ndarray
    """The frame opens a shot."""
    usable: np.ndarray
    """The frame is in or near a clip, and is neither in a fade nor shunned."""


def scan(analysis: Analysis, clips: list[Clip], shunned: np.ndarray) -> Scan:
    """No clip may grow up to one of the `shunned` frames."""
    clock = analysis.clock
    in_reach = np.zeros(clock.n_frames, bool)
    for clip in clips:
        in_reach[_around(clock, clock.times[clip.start] - MARGIN_S, clock.times[clip.end] + MARGIN_S)] = True
    n_nearby = int(np.clip(NEARBY_S * clock.fps, FEWEST_NEARBY, MOST_NEARBY))

    cuts = _cuts(analysis.change, in_reach, n_nearby)
    cuts[clock.seams] = in_reach[clock.seams]
    shot = np.cumsum(cuts)
    usable = _unfaded(analysis.contrast, in_reach, shot, 2 * n_nearby)
    for frame in shunned:
        near = _around(clock, clock.times[frame] - SHUN_S, clock.times[frame] + SHUN_S)
        near = slice(near.start, near.stop + 1)
        usable[near] &= shot[near] != shot[frame]
    return Scan(cuts, usable)


def _around(clock: Clock, first_s: float, last_s: float) -> slice:
    return slice(clock.frame_at(first_s), clock.frame_at(last_s))


def _cuts(all_change: np.ndarray, in_reach: np.ndarray, n_nearby: int) -> np.ndarray:
    """A frame is held against the second largest change nearby: another cut, or a repeated frame, must not decide."""
    follows_one_in_reach = in_reach & np.append(False, in_reach[:-1])
    change = np.where(follows_one_in_reach, all_change.astype(float), 0)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(change, n_nearby), 2 * n_nearby + 1)
    neighbours = np.delete(windows[in_reach], n_nearby, axis=1)
    second_largest = np.sort(neighbours, axis=1)[:, -2]
    cuts = np.zeros_like(in_reach)
    cuts[in_reach] = change[in_reach] > np.clip(CUT_RATIO * second_largest, *CUT_CHANGE)
    return cuts


def _unfaded(all_contrast: np.ndarray, in_reach: np.ndarray, shot: np.ndarray, n_nearby: int) -> np.ndarray:
    contrast = np.where(in_reach, all_contrast.astype(float), 0)
    frames = np.flatnonzero(in_reach)
    clearest = np.zeros(len(frames))
    for offset in range(-n_nearby, n_nearby + 1):
        others = np.clip(frames + offset, 0, len(contrast) - 1)
        clearest = np.maximum(clearest, contrast[others] * (shot[others] == shot[frames]))
    unfaded = np.zeros_like(in_reach)
    unfaded[frames] = contrast[frames] >= FADED * clearest - NOISE_LEVELS
    return unfaded
