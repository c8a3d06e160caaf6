"""What a blend does to a video's logits before they are its scores."""

from collections.abc import Sequence

import numpy as np

from trimmer_env.data.rows import scene_means, smooth_in_time
from trimmer_pretrain.metadata import Blend

LONGEST_ROWS = 1000  # lengths grow with the video up to here, so that an hour's events are not smoothed away


def without_edges(logits: np.ndarray, blend: Blend) -> np.ndarray:
    """Lower the start and the end of a video, where it is being introduced or wound up."""
    n = len(logits)
    middles = np.arange(n) + 0.5
    rows_from_edge = np.minimum(middles, n - middles)
    return logits - blend.edge_penalty * np.exp(-rows_from_edge / (blend.edge_share * min(n, LONGEST_ROWS)))


def smoothed(logits: np.ndarray, streams: Sequence[np.ndarray], shares: Sequence[float], blend: Blend) -> np.ndarray:
    """Average over similar rows, then over time."""
    by_scene = scene_means(logits, streams, shares, blend.scene_reach)
    sigma_rows = blend.time_share * min(len(logits), LONGEST_ROWS)
    return smooth_in_time(by_scene, sigma_rows) if sigma_rows else by_scene
