"""From planned clips to exact ones: ends on true shot changes, and a total that fills the budget."""

from dataclasses import dataclass

import numpy as np

from trimmer_video.media.picture import Scaler
from trimmer_video.media.source import Source
from trimmer_video.planning.pieces import Clip

MARGIN_S = 1.0  # looked at on each side of a clip
FLASH_S = 0.9  # no clip opens or closes with less of a shot than this
SHUN_S = 0.4  # around a sample that is black or a title card, up to the next cut
FADED = 0.7  # of the contrast of the frames nearby in the same shot
CUT_RATIO = 2.5  # a cut changes the picture this many times as much as the frames around it do
CUT_CHANGE = 8.0, 45.0  # in levels: a smaller change is never a cut, and a larger one always


@dataclass(frozen=True)
class Scan:
    """A bool for each frame of the video, set only around the planned clips."""

    cuts: np.ndarray
    """The frame opens a shot."""
    usable: np.ndarray
    """The frame was looked at, and is neither in a fade nor shunned."""


def scan(source: Source, clips: list[Clip], shunned: np.ndarray) -> Scan:
    """Look at every frame in and around the clips. No clip may grow up to one of the `shunned` frames."""
    seen = np.zeros(source.n_frames, bool)
    for clip in clips:
        first, last = source.times[clip.start] - MARGIN_S, source.times[clip.end] + MARGIN_S
        seen[source.frame_at(first) : source.frame_at(last)] = True
    change, contrast = np.zeros(source.n_frames), np.zeros(source.n_frames)
    scale, previous = Scaler(source.pixel_aspect, 36, "FAST_BILINEAR"), np.zeros(1, np.float32)
    for number, frame in source.frames(np.flatnonzero(seen), rough=True, tone_map=False):
        image = scale(frame).astype(np.float32)
        contrast[number] = image.std()
        if number and seen[number - 1]:
            change[number] = np.abs(image - previous).mean() if image.shape == previous.shape else 255
        previous = image
    # The second largest change nearby: another cut, or a repeated frame, must not decide.
    reach = int(np.clip(0.4 * source.fps, 3, 48))
    nearby = np.delete(np.lib.stride_tricks.sliding_window_view(np.pad(change, reach), 2 * reach + 1)[seen], reach, 1)
    cuts, usable = np.zeros_like(seen), np.zeros_like(seen)
    cuts[seen] = change[seen] > np.clip(CUT_RATIO * np.sort(nearby, axis=1)[:, -2], *CUT_CHANGE)
    cuts[source.seams] = seen[source.seams]
    shot = np.cumsum(cuts)
    for number in np.flatnonzero(seen).tolist():
        near = slice(max(number - 2 * reach, 0), number + 2 * reach + 1)
        usable[number] = contrast[number] >= FADED * contrast[near][shot[near] == shot[number]].max() - 1
    for number in shunned:
        near = slice(source.frame_at(source.times[number] - SHUN_S), source.frame_at(source.times[number] + SHUN_S) + 1)
        usable[near] &= shot[near] != shot[number]
    return Scan(cuts, usable)


def fit(
    clips: list[Clip], found: Scan, worth: np.ndarray, times: np.ndarray, budget_s: float, min_clip_s: float
) -> list[Clip]:
    """Exact clips within the budget, or one frame if that is longer. `worth` has a value for each frame."""
    editor = _Editor(found, times)
    # Out to the shot change where one is near, else in to it.
    clips = _merged([editor.tidy(editor.widen(clip, MARGIN_S * 0.6, only_to_cuts=True)) for clip in clips])
    clips = [c if editor.seconds(c) >= min_clip_s else editor.tidy(editor.widen(c, MARGIN_S)) for c in clips]
    ranked = sorted(
        _merged(clips), key=lambda c: (editor.seconds(c) < min_clip_s - 1e-6, -worth[c.start : c.end].mean())
    )
    long_enough = sum(editor.seconds(clip) >= min_clip_s - 1e-6 for clip in ranked)
    while True:
        kept = ranked[: max(1, long_enough)]
        floors = [editor.shortest(clip, min_clip_s) for clip in kept]
        if len(kept) == 1 or sum(map(editor.seconds, floors)) <= budget_s + 1e-6:
            break
        long_enough -= 1

    def spare_s() -> float:
        return budget_s - sum(map(editor.seconds, kept))

    for index in reversed(range(len(kept))):  # the least worth gives up its time first
        if (excess_s := -spare_s()) > 1e-6:
            shorter = editor.shorten(kept[index], editor.seconds(kept[index]) - excess_s, worth)
            too_short = editor.seconds(shorter) < min_clip_s - 1e-6 and (
                len(kept) > 1 or editor.seconds(floors[0]) <= budget_s
            )
            kept[index] = floors[index] if too_short else shorter
    for index, clip in enumerate(kept):
        others = kept[:index] + kept[index + 1 :]
        kept[index] = editor.grow(clip, spare_s(), others)
    return _merged(kept)


def _merged(clips: list[Clip]) -> list[Clip]:
    merged: list[Clip] = []
    for clip in sorted(clips, key=lambda clip: clip.start):
        if merged and clip.start <= merged[-1].end:
            clip = Clip(merged[-1].start, max(clip.end, merged.pop().end))
        merged.append(clip)
    return merged


class _Editor:
    def __init__(self, found: Scan, times: np.ndarray) -> None:
        self.times, self.usable = times, found.usable
        self.cuts = np.flatnonzero(found.cuts)
        self.walls = np.concatenate([[-1], np.flatnonzero(~found.usable), [len(found.usable)]])

    def seconds(self, clip: Clip) -> float:
        return float(self.times[clip.end] - self.times[clip.start])

    def after(self, frame: int, seconds: float) -> int:
        """The furthest frame boundary within `seconds` of `frame`, either way."""
        target = self.times[frame] + seconds
        if seconds < 0:
            return int(np.searchsorted(self.times, target - 1e-6))
        return int(np.searchsorted(self.times, target + 1e-6, side="right")) - 1

    def cuts_in(self, low: int, high: int) -> np.ndarray:
        """Cuts at frames from `low` to `high`, both included."""
        return self.cuts[np.searchsorted(self.cuts, low) : np.searchsorted(self.cuts, high, side="right")]

    def room(self, clip: Clip, seconds: float) -> Clip:
        """As far as the clip could reach over usable frames."""
        low = self.walls[np.searchsorted(self.walls, clip.start) - 1] + 1
        high = self.walls[np.searchsorted(self.walls, clip.end)]
        return Clip(int(max(low, self.after(clip.start, -seconds))), int(min(high, self.after(clip.end, seconds))))

    def widen(self, clip: Clip, seconds: float, only_to_cuts: bool = False) -> Clip:
        """Out to the next cut on each side, or as far as there is room."""
        room = self.room(clip, seconds)
        fallback = clip if only_to_cuts else room
        before, behind = self.cuts_in(room.start, clip.start), self.cuts_in(clip.end, room.end)
        return Clip(int(before[-1]) if len(before) else fallback.start, int(behind[0]) if len(behind) else fallback.end)

    def tidy(self, clip: Clip) -> Clip:
        """Without faint frames, or the stub of another shot, at either end."""
        good = np.flatnonzero(self.usable[clip.start : clip.end]) + clip.start
        start, end = (int(good[0]), int(good[-1]) + 1) if len(good) else (clip.start, clip.end)
        middle = (start + end) // 2
        head = self.cuts_in(start + 1, min(middle, self.after(start, FLASH_S)))
        tail = self.cuts_in(max(middle + 1, self.after(end, -FLASH_S)), end - 1)
        return Clip(int(head[-1]) if len(head) else start, int(tail[0]) if len(tail) else end)

    def shortest(self, clip: Clip, min_clip_s: float) -> Clip:
        """The shortest tidy opening of the clip that lasts `min_clip_s`."""
        for end in range(max(clip.start + 1, self.after(clip.start, min_clip_s)), clip.end):
            opening = Clip(clip.start, end)
            if self.seconds(opening) >= min_clip_s - 1e-6 and self.tidy(opening).end == end:
                return opening
        return clip

    def shorten(self, clip: Clip, seconds: float, worth: np.ndarray) -> Clip:
        """To at most `seconds`, keeping the better end."""
        opening = Clip(clip.start, max(clip.start + 1, self.after(clip.start, max(seconds, 0))))
        closing = Clip(min(clip.end - 1, self.after(clip.end, -max(seconds, 1e-9))), clip.end)
        return max(map(self.tidy, (opening, closing)), key=lambda part: worth[part.start : part.end].sum())

    def grow(self, clip: Clip, spare_s: float, others: list[Clip]) -> Clip:
        """By up to `spare_s`: first at the end, then at the start."""
        if spare_s <= 0:
            return clip
        end = min([self.room(clip, spare_s).end, *(other.start for other in others if other.start >= clip.end)])
        longer = Clip(clip.start, max(clip.end, self.tidy(Clip(clip.start, end)).end))
        spare_s = max(spare_s - self.seconds(longer) + self.seconds(clip), 1e-9)
        start = max([self.room(clip, spare_s).start, *(other.end for other in others if other.end <= clip.start)])
        return Clip(min(clip.start, self.tidy(Clip(start, longer.end)).start), longer.end)
