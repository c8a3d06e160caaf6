"""The options that `trimmer pretrain` and `trimmer train` share."""

from dataclasses import dataclass

from trimmer_env.data.spec import FeatureSpec
from trimmer_env.support.errors import require
from trimmer_env.support.parsing import with_given
from trimmer_pretrain.device import Precision
from trimmer_pretrain.recipes import Recipe, find_recipe


@dataclass(frozen=True)
class Stage1Options:
    recipe: str = "paper"
    """paper: the published method with our additions (orientation, an anchor, gradient clipping).
    as-printed: the paper with none of them.
    plus: small networks for every stream, blended with novelty and smoothed. It agrees best with people.
    budget: a small ensemble that reads every stream, on VideoSummarizeBudget-v0.
    Or your own, as module:NAME."""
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
    all_streams: bool | None = None
    """Read every stream side by side, and not the main one alone. Default: the recipe's."""
    smooth: bool | None = None
    """Average scores over similar rows and over time. Default: the recipe's."""
    motion_steps: int | None = None
    """Steps that start the network from motion, before Stage 1. Default: the recipe's."""
    orient: bool | None = None
    """Choose the ranking's direction without labels. Default: the recipe's."""

    def __post_init__(self) -> None:
        require(0 <= self.seed < 2**32, f"--seed is {self.seed}; give a whole number from 0 to 2^32 - 1.")

    def chosen_recipe(self, features: FeatureSpec, pretrain_epochs: int | None = None) -> Recipe:
        """The named recipe on these features, with the options' changes to Stage 1."""
        recipe = find_recipe(self.recipe).for_features(features)
        if pretrain_epochs == 0:  # the user asks for no pretraining of any kind
            recipe = with_given(recipe, motion_steps=0)
        return with_given(
            recipe,
            pretrain_epochs=pretrain_epochs,
            mask_ratio=self.mask_ratio or None,
            nu=self.nu,
            members=self.members,
            all_streams=self.all_streams,
            smooth=self.smooth,
            motion_steps=self.motion_steps,
            orient=self.orient,
        )
