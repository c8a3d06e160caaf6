"""Inputs of any size for the speed table, made from a dataset's rows and from footage."""

import itertools
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from trimmer_env.data.dataset import open_dataset
from trimmer_env.data.layout import open_h5
from trimmer_env.support.errors import require


@dataclass(frozen=True)
class Inputs:
    dataset: str
    footage: Path | None
    device: str
    scratch: Path

    def rows(self, n: int) -> np.ndarray:
        """The dataset's videos end to end, again from the start if they run out."""
        dataset, filled = open_dataset(self.dataset), 0
        rows = np.empty((n, dataset.spec.width), np.float32)
        for key in itertools.cycle(dataset.keys):
            part = dataset.features(key)[: n - filled]
            rows[filled : filled + len(part)], filled = part, filled + len(part)
            if filled == n:
                break
        return rows

    def unlabelled(self, lengths: Sequence[int]) -> str:
        """A dataset of videos with these numbers of rows."""
        path, rows = self.scratch / "unlabelled.h5", self.rows(2 * max(lengths) + 4000)
        with h5py.File(path, "w") as file:
            for index, n in enumerate(lengths):
                file[f"video_{index + 1}/features"] = rows[index * 997 % (len(rows) - n) :][:n]
        return str(path)

    def labelled(self, n_videos: int) -> str:
        """The dataset's videos with their labels, repeated up to this many."""
        dataset, path = open_dataset(self.dataset), self.scratch / "tvsum-repeated.h5"
        with open_h5(dataset.source) as source, h5py.File(path, "w") as file:
            for index, key in zip(range(n_videos), itertools.cycle(dataset.keys)):
                source.copy(key, file, f"video_{index + 1}")
        return str(path)

    def video(self, seconds: int, height: int = 720) -> Path:
        """30 frames a second, H.264 at 3 Mbit/s for 720p, with AAC: up to a minute of footage, looped."""
        require(shutil.which("ffmpeg"), "Timing video needs the ffmpeg program as its baseline; install it.")
        loop, path = self.scratch / f"loop-{height}.mp4", self.scratch / f"{seconds}s-{height}p.mp4"
        ffmpeg = ["ffmpeg", "-v", "error", "-y"]
        if not loop.exists():
            picture = (
                ["-stream_loop", "-1", "-i", str(self.footage)] if self.footage else ["-f", "lavfi", "-i", "testsrc2"]
            )
            coding = f"-t 60 -map 0:v:0 -map 1:a -vf scale={height * 16 // 9}:{height},setsar=1,fps=30 -pix_fmt yuv420p"
            coding += f" -c:v libx264 -preset veryfast -b:v {3e6 * (height / 720) ** 2:.0f} -c:a aac"
            subprocess.run([*ffmpeg, *picture, "-f", "lavfi", "-i", "sine", *coding.split(), loop], check=True)
        subprocess.run([*ffmpeg, "-stream_loop", "-1", "-i", loop, "-t", str(seconds), "-c", "copy", path], check=True)
        return path
