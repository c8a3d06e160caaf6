"""Chosen frames of a file -> feature rows. Decoding and the backbone run side by side."""

import functools
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import threadpoolctl

from trimmer_env.support.jobs import usable_cores
from trimmer_video.analysis.weights import INTERPOLATIONS, Weights
from trimmer_video.media.picture import Scaler, centre_crop, resampled
from trimmer_video.media.source import FrameWatcher, Source

if TYPE_CHECKING:
    from trimmer_video.analysis.backbone import Backbone

BATCH = 4
UNCHANGED = 2  # grey levels: a frame that differs nowhere by more than this reuses the row before it
THUMBNAIL_STEP = 6
ROUGH_FROM = 2.5  # frames this many times the backbone's size lose their blocks in scaling
MOST_WAITING = 12  # batches


@dataclass(frozen=True)
class Samples:
    features: np.ndarray
    """(rows, d)"""
    thumbnails: np.ndarray
    """(rows, height, width, 3) uint8, about 40 pixels high."""


class Extractor:
    """Loads its backbone once, in the background, so that decoding starts at once.

    `exact=False` allows int8, skips the deblocking of large frames, and reuses the features of unchanged ones.
    """

    def __init__(self, weights: Weights, device: str = "auto", exact: bool = True) -> None:
        self.weights, self.exact = weights, exact
        self._device_thread = ThreadPoolExecutor(1)  # a GPU sees this thread alone: several at once crash MPS
        self._backbone = self._device_thread.submit(_load_backbone, weights, device, exact)

    def wait(self) -> Backbone:
        """The backbone, or the error that loading it gave."""
        return self._backbone.result()

    def sample(
        self,
        source: Source,
        picks: np.ndarray,
        on_row: Callable[[], None] = lambda: None,
        watcher: FrameWatcher | None = None,
    ) -> Samples:
        """`watcher` is shown every frame of the video, in the same pass."""
        weights = self.weights
        scale = Scaler(source.pixel_aspect, weights.short_side, INTERPOLATIONS[weights.interpolation], weights.squash)
        workers = min(usable_cores(), 16)
        pool, waiting = ThreadPoolExecutor(workers), deque[Future[np.ndarray]]()
        # One growing buffer each: a small array for each row would pin freed frames in the heap, 1 GB an hour.
        features, thumbnails = bytearray(), bytearray()
        batch, is_new, reference = [], [], None
        shape: tuple[int, ...] = ()  # of the first thumbnail, which the others get too
        rough = not self.exact and source.short_side > ROUGH_FROM * weights.short_side
        try:
            for _, frame in source.frames(picks, rough, watcher):
                image = scale(frame)
                thumbnail = image[::THUMBNAIL_STEP, ::THUMBNAIL_STEP]
                shape = shape or thumbnail.shape
                thumbnails += resampled(thumbnail, shape).tobytes()
                crop = centre_crop(image, self.weights.side)
                coarse = crop[::2, ::2].astype(np.int16)
                is_new.append(self.exact or reference is None or int(np.abs(coarse - reference).max()) > UNCHANGED)
                if is_new[-1]:
                    reference = coarse
                    batch.append(crop)
                if len(batch) == BATCH:
                    waiting.append(pool.submit(self._embed, np.stack(batch)))
                    batch = []
                if len(waiting) > workers + MOST_WAITING:  # bounds the memory, and keeps the progress bar truthful
                    features += waiting.popleft().result().tobytes()
                on_row()
            if batch:
                waiting.append(pool.submit(self._embed, np.stack(batch)))
            for future in waiting:
                features += future.result().tobytes()
        finally:
            pool.shutdown(cancel_futures=True)
        rows = np.frombuffer(features, np.float32).reshape(sum(is_new), -1)
        return Samples(rows[np.cumsum(is_new) - 1], np.frombuffer(thumbnails, np.uint8).reshape(-1, *shape))

    def _embed(self, images: np.ndarray) -> np.ndarray:
        backbone = self.wait()
        if backbone.device.type != "cpu":
            return self._device_thread.submit(backbone, images).result()
        import torch

        # One thread a batch: OpenMP's teams would spin while the decoder needs the cores.
        torch.get_num_threads()  # PyTorch sets up a new thread here, and would undo the limit later
        with _openmp().limit(limits=1, user_api="openmp"):
            return backbone(images)


@functools.cache
def _openmp() -> threadpoolctl.ThreadpoolController:
    return threadpoolctl.ThreadpoolController()


def _load_backbone(weights: Weights, device: str, exact: bool) -> Backbone:
    from trimmer_video.analysis.backbone import Backbone  # PyTorch takes a second or two to import

    return Backbone(weights, device, exact)
