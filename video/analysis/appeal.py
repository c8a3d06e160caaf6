"""Frames that nobody wants in a summary: black, fading, frozen, or a title card. Told from thumbnails."""

import numpy as np

BLANK, CARD, FROZEN = 0.0004, 0.02, 0.3  # factors for a row's score


def appeal(thumbnails: np.ndarray) -> np.ndarray:
    """(rows,) factors for (rows, height, width, 3) consecutive samples; 1 for ordinary footage."""
    n, height, width, _ = thumbnails.shape
    level, contrast, brightest, plain, two_tone = np.empty((5, n))
    change, likeness = np.full(n + 1, np.inf), np.zeros(n + 1)  # between rows i - 1 and i
    previous = None
    for row, thumbnail in enumerate(thumbnails):
        pixels = thumbnail.reshape(-1, 3).astype(np.float32)
        grey = pixels.mean(1)
        level[row], contrast[row], brightest[row] = grey.mean(), grey.std(), np.quantile(pixels.max(1), 0.95)
        rest = _without_main_colour(pixels)
        plain[row], two_tone[row] = 1 - len(rest) / len(pixels), 1 - len(_without_main_colour(rest)) / len(pixels)
        grey -= grey.mean()
        if previous is not None:
            changed = (np.abs(grey - previous) > 6).reshape(height, width)
            change[row] = changed[height // 5 : height - height // 5, width // 5 : width - width // 5].mean()
            likeness[row] = (grey * previous).mean() / max(contrast[row] * contrast[row - 1], 1e-6)
        previous = grey
    moved = np.minimum(change[:-1], change[1:])  # share of the middle's pixels: a card's border may be animated
    blank = (brightest < 28) | (contrast < 3)
    card = (two_tone > 0.9) | ((plain > 0.65) & (moved < 0.02))

    # In a fade, the picture of one neighbour is fainter, or is drawn towards a blank or a card on the other side.
    fading, padded = np.zeros(n, bool), np.pad([level, contrast, blank | card], ((0, 0), (1, 1)))
    before, after = padded[:, :-2], padded[:, 2:]
    for alike, (its_level, its_contrast, _), (*_, other_is_junk) in (
        (likeness[:-1], before, after),
        (likeness[1:], after, before),
    ):
        drawn = (other_is_junk > 0) & (np.abs(level - its_level) > 15)
        fading |= (alike > 0.6) & ((contrast < 0.6 * its_contrast) | drawn)
    return np.select([blank, card | fading, moved < 0.002], [BLANK, CARD, FROZEN], 1.0)


def allowed(factors: np.ndarray, share: float) -> np.ndarray:
    """The rows that a summary of this share may use: cards, then blanks, only if it cannot be filled without."""
    return next((rows for rows in (factors > CARD, factors > BLANK) if rows.mean() >= 0.8 * share), factors > 0)


def _without_main_colour(pixels: np.ndarray) -> np.ndarray:
    return pixels[np.abs(pixels - np.median(pixels, axis=0)).max(1) >= 10] if len(pixels) else pixels
