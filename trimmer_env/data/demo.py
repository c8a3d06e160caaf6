"""The synthetic demo dataset: shots, planted highlights and simulated raters, all from a seed."""

import io

import h5py
import numpy as np

from trimmer_env.data.layout import write_video
from trimmer_env.summary import Timeline, select_shots

STRIDE, RATERS = 15, 8


def demo_file(seed: int = 0, n_videos: int = 15, width: int = 64) -> bytes:
    """The bytes of an HDF5 file. Highlights share one direction, and are more active and more restless."""
    rng = np.random.default_rng(seed)
    highlight_direction = rng.gamma(1.0, 0.8, width)
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        file.attrs.update(synthetic=True, extractor=f"synthetic-{seed}")
        for number in range(1, n_videos + 1):
            shot_rows = rng.integers(4, 11, rng.integers(9, 16))
            interest = np.where(rng.permutation(len(shot_rows)) < len(shot_rows) // 3, 1.0, 0.0)
            interest += rng.uniform(0, 0.3, len(shot_rows))
            scenes = rng.normal(0, 0.5, width) + rng.normal(0, 0.8, (len(shot_rows), width))
            rows = np.repeat(scenes + interest[:, None] * highlight_direction, shot_rows, axis=0)
            rows += rng.normal(0, 1, rows.shape) * np.repeat(0.15 + 0.15 * interest, shot_rows)[:, None]
            starts = (np.cumsum(shot_rows) - shot_rows) * STRIDE
            timeline = Timeline(len(rows) * STRIDE, np.arange(len(rows)) * STRIDE, starts)
            ratings = (1.5 + 2.5 * interest + rng.normal(0, 0.8, (RATERS, len(shot_rows)))).round().clip(1, 5)
            summaries = select_shots(np.repeat(ratings / 5, shot_rows, axis=1), timeline)
            write_video(
                file.create_group(f"video_{number}"),
                rows.clip(0).astype(np.float32),
                timeline.picks,
                timeline.change_points,
                user_scores=np.repeat(ratings, timeline.shot_frames, axis=1).astype(np.uint8),
                user_summary=np.repeat(summaries, timeline.shot_frames, axis=1).astype(np.uint8),
                video_name=f"synthetic_{number}",
            )
    return buffer.getvalue()
