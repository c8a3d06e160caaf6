"""Frames that nobody wants in a summary: black, fading, frozen, or a title card. Told from thumbnails.

Levels run from 0 to 255. The limits were set by eye, on three real videos.
"""

from dataclasses import dataclass

import numpy as np

BLANK, CARD, FROZEN = 0.0004, 0.02, 0.3  # factors for a row's score

DARK_LEVEL = 28  # of a blank frame's brightest pixels
FLAT_CONTRAST = 3  # in levels
SAME_COLOUR_LEVELS = 10
CHANGED_LEVELS = 6  # a pixel that changes by more has moved
TWO_TONE_SHARE = 0.9  # of a card's pixels, in its two main colours
PLAIN_SHARE, STILL_SHARE = 0.65, 0.02  # or in one colour, while no more than this moves
FROZEN_SHARE = 0.002  # of the pixels that move
SAME_PICTURE = 0.6  # correlation between two samples of one fade
FADED_CONTRAST = 0.6  # as a share of the neighbour's
FADED_LEVELS = 15


@dataclass(frozen=True)
class _Look:
    """One thumbnail."""

    level: float
    contrast: float
    brightest: float
    plain: float
    """The share of pixels in the main colour."""
    two_tone: float
    """And in the two main colours."""


@dataclass(frozen=True)
class _Step:
    """From one thumbnail to the next. The default is for the two ends of the video."""

    moved: float = np.inf
    """The share of the middle's pixels that change. A card's border may be animated."""
    likeness: float = 0.0


def appeal(thumbnails: np.ndarray) -> np.ndarray:
    """(rows,) factors for (rows, height, width, 3) consecutive samples; 1 for ordinary footage."""
    looks, steps = _measure(thumbnails)
    moved = [min(steps[row].moved, steps[row + 1].moved) for row in range(len(looks))]
    blank = [_is_blank(look) for look in looks]
    card = [_is_card(look, share) for look, share in zip(looks, moved, strict=True)]
    junk = np.logical_or(blank, card)

    fading = np.zeros(len(looks), bool)
    for row, look in enumerate(looks):
        for neighbour, opposite in ((row - 1, row + 1), (row + 1, row - 1)):
            if 0 <= neighbour < len(looks):
                towards_junk = 0 <= opposite < len(looks) and junk[opposite]
                fading[row] |= _is_fade(look, looks[neighbour], steps[max(row, neighbour)], towards_junk)
    frozen = np.less(moved, FROZEN_SHARE)
    return np.select([blank, card | fading, frozen], [BLANK, CARD, FROZEN], 1.0)


def _is_blank(look: _Look) -> bool:
    return look.brightest < DARK_LEVEL or look.contrast < FLAT_CONTRAST


def _is_card(look: _Look, moved: float) -> bool:
    return look.two_tone > TWO_TONE_SHARE or (look.plain > PLAIN_SHARE and moved < STILL_SHARE)


def _is_fade(look: _Look, neighbour: _Look, step: _Step, towards_junk: bool) -> bool:
    """It has its neighbour's picture, but fainter, or drawn towards a blank or a card on its other side."""
    is_fainter = look.contrast < FADED_CONTRAST * neighbour.contrast
    is_drawn = towards_junk and abs(look.level - neighbour.level) > FADED_LEVELS
    return step.likeness > SAME_PICTURE and (is_fainter or is_drawn)


def _measure(thumbnails: np.ndarray) -> tuple[list[_Look], list[_Step]]:
    """Step i leads to row i."""
    looks, steps = [], [_Step()]
    previous = None
    for thumbnail in thumbnails:
        pixels = thumbnail.astype(np.float32)
        grey = pixels.mean(2)
        looks.append(_look(pixels.reshape(-1, 3), grey))
        centred = grey - grey.mean()
        if previous is not None:
            steps.append(_step(previous, centred, looks[-2].contrast * looks[-1].contrast))
        previous = centred
    return looks, [*steps, _Step()]


def _look(pixels: np.ndarray, grey: np.ndarray) -> _Look:
    without_first = _without_main_colour(pixels)
    without_second = _without_main_colour(without_first)
    return _Look(
        level=float(grey.mean()),
        contrast=float(grey.std()),
        brightest=float(np.quantile(pixels.max(1), 0.95)),
        plain=1 - len(without_first) / len(pixels),
        two_tone=1 - len(without_second) / len(pixels),
    )


def _step(before: np.ndarray, after: np.ndarray, contrasts: float) -> _Step:
    """Of two grey pictures with a mean of 0, and the product of their contrasts."""
    height, width = after.shape
    changed = np.abs(after - before) > CHANGED_LEVELS
    middle = changed[height // 5 : height - height // 5, width // 5 : width - width // 5]
    return _Step(float(middle.mean()), float((before * after).mean()) / max(contrasts, 1e-6))


def _without_main_colour(pixels: np.ndarray) -> np.ndarray:
    if not len(pixels):
        return pixels
    distances = np.abs(pixels - np.median(pixels, axis=0)).max(1)
    return pixels[distances >= SAME_COLOUR_LEVELS]
