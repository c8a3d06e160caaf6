"""Frames that nobody wants in a summary: black, fading, frozen, or a title card. Told from thumbnails."""

import numpy as np

UNWANTED = 0.02
FROZEN = 0.3


def allowed(factors: np.ndarray, share: float) -> np.ndarray:
    """The rows that a summary of this share may use: cards, then blanks, only where it could not be filled without."""
    return next((rows for rows in (factors > UNWANTED, factors >= UNWANTED) if rows.mean() >= 0.8 * share), factors > 0)


def appeal(thumbnails: np.ndarray) -> np.ndarray:
    """(rows,) factors for the scores of (rows, height, width, 3) consecutive samples; 1 for ordinary footage."""
    n = len(thumbnails)
    contrast, bright, plain = np.empty(n), np.empty(n), np.empty(n)
    change, likeness = np.full(n + 1, np.inf), np.zeros(n + 1)  # between rows i - 1 and i
    previous = None
    for row, thumbnail in enumerate(thumbnails):
        pixels = thumbnail.reshape(-1, 3).astype(np.float32)
        grey = pixels.mean(1)
        contrast[row], bright[row] = grey.std(), np.quantile(pixels.max(1), 0.95)
        plain[row] = (np.abs(pixels - np.median(pixels, axis=0)).max(1) < 10).mean()
        grey -= grey.mean()
        if previous is not None:
            change[row] = (np.abs(grey - previous) > 6).mean()
            likeness[row] = (grey * previous).mean() / max(contrast[row] * contrast[row - 1], 1e-6)
        previous = grey
    moved = np.minimum(change[:-1], change[1:])  # share of pixels, against the more alike neighbour
    around = np.pad(contrast, 1)
    fading = ((contrast < 0.6 * around[:-2]) & (likeness[:-1] > 0.6)) | (
        (contrast < 0.6 * around[2:]) & (likeness[1:] > 0.6)
    )
    blank = (bright < 28) | (contrast < 3)
    card = (plain > 0.9) | ((plain > 0.65) & (moved < 0.02))
    return np.select([blank, card | fading, moved < 0.002], [UNWANTED**2, UNWANTED, FROZEN], 1.0)
