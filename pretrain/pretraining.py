"""Stage 1 from start to finish: a recipe in, and the trained, oriented network out."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import filelock
import numpy as np

from trimmer_env.data.combined import stream_widths, streams_read
from trimmer_env.data.video_set import VideoSet
from trimmer_env.support.files import digest
from trimmer_env.support.parsing import with_given
from trimmer_pretrain.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from trimmer_pretrain.device import Compute
from trimmer_pretrain.halves import train_in_halves
from trimmer_pretrain.metadata import Architecture
from trimmer_pretrain.motion_start import follow_motion
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.orientation import orient
from trimmer_pretrain.recipes import Recipe
from trimmer_pretrain.stage1 import Stage1Config, pretrain
from trimmer_pretrain.weighing import weigh

if TYPE_CHECKING:
    from trimmer_env.evaluation import Protocol


@dataclass(frozen=True)
class Pretraining:
    architecture: Architecture
    config: Stage1Config
    orient: bool
    compute: Compute

    @classmethod
    def of(cls, recipe: Recipe, protocol: Protocol | None, compute: Compute) -> Pretraining:
        """The mask ratio and ν are the recipe's, else the protocol's, else the paper's for other data."""
        config = Stage1Config(recipe.pretrain_epochs, recipe.pretrain_lr, motion_steps=recipe.motion_steps)
        for source in (protocol, recipe):
            if source is None:
                continue
            config = with_given(config, nu=source.nu)
            if source.mask_ratio is not None:
                shares = np.ravel(source.mask_ratio).tolist()
                config = with_given(config, mask_ratio=(shares[0], shares[-1]))
        return cls(recipe.architecture, config, recipe.orient, compute)

    def file_name(self, checksum: str, keys: Sequence[str], seed: int) -> str:
        """Names the trained weights. Orientation, weighing and smoothing come later, so their variants share them."""
        fields = self.architecture.stored()
        shape = [name if name == "blend" else value for name, value in fields.items() if name != "smooth"]
        return digest([checksum, keys, seed, shape, vars(self.config), self.compute.identity]) + ".safetensors"

    def architecture_on(self, dataset: VideoSet) -> Architecture:
        widths = stream_widths(dataset) if self.architecture.blend else ()
        return dataclasses.replace(self.architecture, widths=widths)

    def n_steps(self, dataset: VideoSet, keys: Sequence[str]) -> int:
        """How often `run` calls `on_step`."""
        return self.config.epochs * len(keys) * max(1, len(self.architecture_on(dataset).widths))

    def untrained(self, dataset: VideoSet, seed: int) -> Scorer:
        return Scorer(dataset.spec, self.architecture_on(dataset), seed).to(self.compute.device)

    def run(
        self,
        dataset: VideoSet,
        keys: Sequence[str],
        seed: int,
        cache: Path | None = None,
        on_step: Callable[[], None] = lambda: None,
    ) -> Checkpoint:
        """The pretrained, oriented network. With `cache`, a folder, it is trained at most once."""
        scorer = self.untrained(dataset, seed)
        bf16, blend = self.compute.precision == "bf16", self.architecture.blend

        def train_part(part: Scorer, videos: VideoSet, part_keys: Sequence[str], part_seed: int) -> list[float]:
            follow_motion(part, videos, part_keys, self.config, part_seed)
            return pretrain(part, videos, part_keys, self.config, part_seed, bf16, on_step)

        def train() -> list[float]:
            if blend:
                return train_in_halves(scorer, dataset, keys, seed, train_part)
            return train_part(scorer, dataset, keys, seed)

        if cache is None:
            losses = train()
        else:
            cache.mkdir(parents=True, exist_ok=True)
            path = cache / self.file_name(dataset.checksum, keys, seed)
            with filelock.FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    save_checkpoint(path, scorer, {"losses": train()})
            stored = load_checkpoint(path)
            scorer.load_state_dict(stored.scorer.state_dict())
            losses = stored.training["losses"]
        training = {
            "dataset": dataset.title,
            "checksum": dataset.checksum,
            "videos": list(keys),
            "video_hashes": sorted({dataset.hashes[key] for key in keys}),
            "streams": list(streams_read(dataset)),
            "seed": seed,
            "compute": self.compute.identity,
            "stage1": dataclasses.asdict(self.config),
            "losses": losses,
            "flipped": orient(scorer, dataset, keys, self.config.motion_steps > 0) if self.orient else None,
        }
        if blend:
            training["blend"] = weigh(scorer, blend, dataset, keys)
        return Checkpoint(scorer, training)
