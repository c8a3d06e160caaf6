"""Stage 1 from start to finish: a recipe's settings, and the oriented network that they give."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import filelock

from trimmer_env.data.dataset import Dataset
from trimmer_env.data.spec import FeatureSpec
from trimmer_env.support.errors import require
from trimmer_env.support.files import digest
from trimmer_pretrain.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from trimmer_pretrain.device import Compute, Precision, choose_compute
from trimmer_pretrain.metadata import Architecture
from trimmer_pretrain.motion_start import UNIT_NORM_STEPS, follow_motion
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.orientation import orient
from trimmer_pretrain.stage1 import Stage1Config, pretrain

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Config = TypeVar("Config", bound="DataclassInstance")
Recipe = Literal["paper", "plus"]

PAPER_BY_PROTOCOL = {
    "tvsum": Stage1Config(mask_ratio=(0.3, 0.3), nu=0.005),
    "summe": Stage1Config(mask_ratio=(0.4, 0.4), nu=0.1),
}
PLUS_ARCHITECTURE = Architecture((32, 16, 8), members=4, novelty=True, smooth=True)
PLUS_STAGE1 = Stage1Config(epochs=15, lr=3e-4)


@dataclass(frozen=True)
class Stage1Options:
    """The options that `trimmer pretrain` and `trimmer train` share."""

    recipe: Recipe = "paper"
    """paper: the published method. plus: a small ensemble, the novelty reward and smoothing."""
    seed: int = 0
    """Sets the folds, the initial weights and all sampling."""
    device: str = "auto"
    """auto (CUDA, then MPS, then the CPU), cpu, cuda, cuda:N or mps."""
    precision: Precision = "auto"
    """auto trains in bf16 where the hardware has it."""
    mask_ratio: tuple[float, ...] | None = None
    """Share of rows masked in Stage 1: one value, or a range to draw from. Default: the recipe's."""
    nu: float | None = None
    """Weight of the spread terms in Eq. 3. Default: the recipe's."""
    members: int | None = None
    """Networks in the ensemble. Default: the recipe's."""
    smooth: bool | None = None
    """Average scores over similar rows and over time. Default: the recipe's."""
    motion_steps: int | None = None
    """Steps that start the network from motion, before Stage 1. Default: 40 on unit-norm features, else 0."""
    orient: bool = True
    """Choose the ranking's direction without labels. --no-orient is the paper as printed."""

    def stage1(
        self,
        protocol: str | None,
        epochs: int | None,
        features: FeatureSpec | None = None,
        compute: Compute | None = None,
    ) -> "Stage1":
        """`compute` is for jobs that run on another machine; by default it is resolved on this one."""
        if self.recipe == "plus":
            architecture, config = PLUS_ARCHITECTURE, PLUS_STAGE1
        else:
            architecture, config = Architecture(), PAPER_BY_PROTOCOL.get(protocol or "", Stage1Config())
        if features and features.unit_norm and epochs != 0:
            config = with_given(config, motion_steps=UNIT_NORM_STEPS)
        ratio = self.mask_ratio or config.mask_ratio
        architecture = with_given(architecture, members=self.members, smooth=self.smooth)
        config = with_given(config, epochs=epochs, nu=self.nu, mask_ratio=(ratio[0], ratio[-1]))
        config = with_given(config, motion_steps=self.motion_steps)
        valid_ratio = len(ratio) <= 2 and 0 <= ratio[0] <= ratio[-1] <= 1
        require(valid_ratio, f"--mask-ratio is {ratio}; give one share from 0 to 1, or a low and a high one.")
        require(0 <= config.nu < math.inf, f"--nu is {config.nu}; it must be 0 or more.")
        require(config.epochs >= 0, f"Stage 1 cannot run {config.epochs} epochs; give 0 or more.")
        require(0 <= config.motion_steps <= 10**6, f"--motion-steps is {config.motion_steps}; give 0 to 1,000,000.")
        require(1 <= architecture.members <= 64, f"--members is {architecture.members}; give 1 to 64.")
        require(0 <= self.seed < 2**32, f"--seed is {self.seed}; give a whole number from 0 to 2^32 - 1.")
        return Stage1(architecture, config, self.orient, compute or choose_compute(self.device, self.precision))


def with_given(config: Config, **values: Any) -> Config:
    """A copy of a dataclass with those values that are not None."""
    return dataclasses.replace(config, **{name: value for name, value in values.items() if value is not None})


@dataclass(frozen=True)
class Stage1:
    architecture: Architecture
    config: Stage1Config
    orient: bool
    compute: Compute

    def file_name(self, checksum: str, keys: Sequence[str], seed: int) -> str:
        """Names the trained weights. Orientation and smoothing come after training, so their variants share them."""
        shape = self.architecture.hidden, self.architecture.members, self.architecture.novelty
        return digest([checksum, keys, seed, shape, vars(self.config), self.compute.identity]) + ".safetensors"

    def untrained(self, dataset: Dataset, seed: int) -> Scorer:
        return Scorer(dataset.spec, self.architecture, seed).to(self.compute.device)

    def run(
        self,
        dataset: Dataset,
        keys: Sequence[str],
        seed: int,
        cache: Path | None = None,
        on_step: Callable[[], None] = lambda: None,
    ) -> Checkpoint:
        """The pretrained, oriented network. With `cache`, a folder, it is trained at most once."""
        scorer = self.untrained(dataset, seed)
        bf16 = self.compute.precision == "bf16"

        def train() -> list[float]:
            follow_motion(scorer, dataset, keys, self.config, seed)
            return pretrain(scorer, dataset, keys, self.config, seed, bf16, on_step)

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
            "seed": seed,
            "compute": self.compute.identity,
            "stage1": dataclasses.asdict(self.config),
            "losses": losses,
            "flipped": orient(scorer, dataset, keys, self.config.motion_steps > 0) if self.orient else None,
        }
        return Checkpoint(scorer, training)
