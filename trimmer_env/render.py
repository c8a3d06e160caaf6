"""A selection on a timeline, as text or as a picture."""

import numpy as np

SELECTED, SKIPPED, PAPER = (230, 97, 1), (178, 186, 196), (255, 255, 255)
TEXT_COLUMNS = 72
WIDTH, HEIGHT, STRIP_HEIGHT, GAP = 640, 128, 24, 4  # pixels


def _column_means(values: np.ndarray, columns: int) -> np.ndarray:
    starts = np.arange(columns) * len(values) // columns
    return np.add.reduceat(values.astype(float), starts) / np.maximum(np.diff(starts, append=len(values)), 1)


def as_text(key: str, selected: np.ndarray) -> str:
    """One character for each stretch of rows: the darker, the more of them are selected."""
    shares = _column_means(selected, min(TEXT_COLUMNS, len(selected)))
    bar = "".join("·░▒▓█"[level] for level in np.ceil(shares * 4).astype(int))
    return f"{key}: {selected.sum()} of {len(selected)} rows selected\n|{bar}|\n"


def as_image(changes: np.ndarray, selected: np.ndarray) -> np.ndarray:
    """(HEIGHT, WIDTH, 3) uint8: bars of Δ over a timeline strip, orange where rows are selected."""
    shares = _column_means(selected, WIDTH)[:, None]
    colours = (shares * SELECTED + (1 - shares) * SKIPPED).astype(np.uint8)
    bars = _column_means(changes, WIDTH)
    strip = HEIGHT - STRIP_HEIGHT
    tops = (strip - GAP) * (1 - bars / max(bars.max(), 1e-12))
    y = np.arange(HEIGHT)[:, None]
    inked = (y >= strip) | ((y >= tops) & (y < strip - GAP))
    return np.where(inked[..., None], colours, np.array(PAPER, dtype=np.uint8))
