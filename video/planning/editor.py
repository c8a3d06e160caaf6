"""Moving the ends of one clip, with regard to cuts and fades."""

import numpy as np

from trimmer_video.media.clock import Clip
from trimmer_video.planning.scan import Scan

FLASH_S = 0.9  # no clip opens or closes with less of a shot than this
ROUNDING_S = 1e-6


class Editor:
    def __init__(self, found: Scan, times: np.ndarray) -> None:
        self.times, self.usable = times, found.usable
        self.cuts = np.flatnonzero(found.cuts)
        self.walls = np.concatenate([[-1], np.flatnonzero(~found.usable), [len(found.usable)]])

    def seconds(self, clip: Clip) -> float:
        return float(self.times[clip.end] - self.times[clip.start])

    def total_s(self, clips: list[Clip]) -> float:
        return sum(map(self.seconds, clips))

    def lasts(self, clip: Clip, seconds: float) -> bool:
        return self.seconds(clip) >= seconds - ROUNDING_S

    def after(self, frame: int, seconds: float) -> int:
        """The furthest frame boundary within `seconds` of `frame`, either way."""
        target = self.times[frame] + seconds
        if seconds < 0:
            return int(np.searchsorted(self.times, target - ROUNDING_S))
        return int(np.searchsorted(self.times, target + ROUNDING_S, side="right")) - 1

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
            if self.lasts(opening, min_clip_s) and self.tidy(opening).end == end:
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
        later_starts = [other.start for other in others if other.start >= clip.end]
        end = min([self.room(clip, spare_s).end, *later_starts])
        longer = Clip(clip.start, max(clip.end, self.tidy(Clip(clip.start, end)).end))
        spare_s = max(spare_s - self.seconds(longer) + self.seconds(clip), 1e-9)
        earlier_ends = [other.end for other in others if other.end <= clip.start]
        start = max([self.room(clip, spare_s).start, *earlier_ends])
        return Clip(min(clip.start, self.tidy(Clip(start, longer.end)).start), longer.end)
