"""Frame rates and timecodes, as an editor counts them."""

import re
from fractions import Fraction

import numpy as np

NTSC = Fraction(1000, 1001)
JITTER = 0.05  # of the rate: how far a variable one may be from the rate that it was meant to have


def frame_rate(starts: np.ndarray, time_base: Fraction, stated: Fraction) -> Fraction:
    """The stated rate if the frames' `starts` bear it out, else a usual rate that they do, else their own."""
    steps = np.diff(starts)
    if not len(steps):
        return stated
    median = np.sort(steps)[len(steps) // 2]
    regular = steps[np.abs(steps - median) <= median / 4]  # the mean of these undoes the container's rounding
    measured = len(regular) / (int(regular.sum()) * time_base)
    constant = len(regular) == len(steps) and np.ptp(steps) <= 1
    tolerance = min(JITTER, 1 / int(steps.sum())) if constant else JITTER
    usual = sorted([Fraction(round(measured)), round(measured / NTSC) * NTSC], key=lambda rate: abs(rate - measured))
    fitting = (rate for rate in (stated, *usual) if abs(rate / measured - 1) <= tolerance)
    return next(fitting, measured)


def frames_since_midnight(timecode: str | None, rate: Fraction) -> int:
    """10:00:00:00 as a frame number; 0 without a timecode. A semicolon or a dot before the frames means drop-frame."""
    parts = re.fullmatch(r"(\d+)[:;](\d\d)[:;](\d\d)([:;.,])(\d+)", (timecode or "").strip())
    if not parts:
        return 0
    minutes, per_second = 60 * int(parts[1]) + int(parts[2]), round(rate)
    number = (60 * minutes + int(parts[3])) * per_second + int(parts[5])
    if parts[4] != ":" and per_second % 30 == 0:  # each minute but every tenth skips its first two numbers in 30
        number -= per_second // 15 * (minutes - minutes // 10)
    return number
