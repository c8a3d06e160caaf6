"""The recipes: each is all the settings of both stages, in one record."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trimmer_env import BUDGET_REWARD
from trimmer_env.budget import DEFAULT_SHARE, check_share
from trimmer_env.data.spec import FeatureSpec
from trimmer_env.support.errors import require
from trimmer_env.support.plugins import find_named
from trimmer_pretrain.metadata import Architecture, Blend

MOTION_STEPS = 40
MAX_MEMBERS, MAX_MOTION_STEPS = 64, 10**6
_WITHOUT_ADDITIONS = {"anchor": 0.0, "max_grad_norm": 0.0}  # `ReinforceConfig` has them by default
_STAGE2_FIELDS = ("reward", "budget", "epochs", "episodes", "reinforce")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The defaults are the paper as it is printed."""

    # The network.
    hidden: tuple[int, ...] = Architecture.hidden
    members: int = 1
    """Networks in the ensemble."""
    all_streams: bool = False
    """Read every stream that all videos have, side by side."""
    novelty: bool = False
    """Add each row's novelty to its logit, with a weight that `blend` sets, or that Stage 2 trains."""
    activation: bool = False
    """The same for the rank of each row's mean activation."""

    # Stage 1.
    pretrain_epochs: int = 90
    pretrain_lr: float = 1e-5
    mask_ratio: float | tuple[float, ...] | None = None
    """The share of rows that a view masks, or (low, high) to draw it from. None takes the protocol's."""
    nu: float | None = None
    """The weight of the spread terms in Eq. 3. None takes the protocol's."""
    motion_steps: int = 0
    """Steps that start the network from motion, before Eq. 3."""
    orient: bool = False
    """Choose the ranking's direction, without labels."""

    # Stage 2. All but `reinforce` and `sb3` hold for every agent.
    reward: str = "paper"
    budget: float | None = None
    """The share of a video's time that a summary may take. None is the paper's task, which sets no limit."""
    epochs: int = 60
    episodes: int = 5
    reinforce: Mapping[str, Any] = field(default_factory=dict)
    """Fields of `ReinforceConfig` that differ from the paper's."""
    sb3: Mapping[str, Any] = field(default_factory=dict)
    """Options of the agents `ppo` and `a2c` that differ from their defaults."""

    # The scores.
    blend: Blend | None = None
    """Give each stream its own networks, and weigh them against its novelty by how reliable they prove."""
    smooth: bool = False
    """Average them over similar rows, then over time."""

    unit_norm: Mapping[str, Any] = field(default_factory=dict)
    """Fields above that differ on unit-norm features. Its `reinforce` adds to the recipe's own."""

    def __post_init__(self) -> None:
        if self.mask_ratio is not None:
            shares = np.ravel(self.mask_ratio)
            are_valid = len(shares) in (1, 2) and 0 <= shares[0] <= shares[-1] <= 1
            require(
                are_valid, f"--mask-ratio is {self.mask_ratio}; give one share from 0 to 1, or a low and a high one."
            )
        require(self.nu is None or 0 <= self.nu < math.inf, f"--nu is {self.nu}; it must be 0 or more.")
        require(self.pretrain_epochs >= 0, f"Stage 1 cannot run {self.pretrain_epochs} epochs; give 0 or more.")
        require(0 < self.pretrain_lr < math.inf, f"pretrain_lr is {self.pretrain_lr}; it must be positive.")
        steps, members = self.motion_steps, self.members
        require(0 <= steps <= MAX_MOTION_STEPS, f"--motion-steps is {steps}; give 0 to {MAX_MOTION_STEPS:,}.")
        require(1 <= members <= MAX_MEMBERS, f"--members is {members}; give 1 to {MAX_MEMBERS}.")
        require(self.hidden and min(self.hidden) >= 1, f"hidden is {self.hidden}; give one or more widths above 0.")
        require(isinstance(self.reward, str), "A recipe names its reward; write it as module:Name.")
        if self.budget is not None:
            check_share(self.budget)
        require(self.epochs >= 0, f"--epochs is {self.epochs}; give 0 or more.")
        require(self.episodes >= 1, f"--episodes is {self.episodes}; give 1 or more.")
        require(not {"epochs", "episodes"} & set(self.reinforce), "Set the budget in the recipe's epochs and episodes.")
        unknown = ", ".join(set(self.unit_norm) - set(vars(self)))
        require(not unknown, f"A recipe has no field {unknown} for unit_norm to change; remove it.")

    @property
    def architecture(self) -> Architecture:
        return Architecture(tuple(self.hidden), self.members, self.novelty, self.smooth, self.activation, self.blend)

    def for_features(self, features: FeatureSpec) -> Recipe:
        """With every setting as it holds on these features."""
        changes = self.unit_norm if features.unit_norm else {}
        reinforce = {**_WITHOUT_ADDITIONS, **self.reinforce, **changes.get("reinforce", {})}
        return dataclasses.replace(self, **{**changes, "reinforce": reinforce})


# Unit rows have lost the lengths that lead Stage 1, and scaling them makes the largest Δ_t about ten times as large.
_FOR_UNIT_NORM = {"motion_steps": MOTION_STEPS, "reinforce": {"anchor": 1.0}}

RECIPES = {
    "as-printed": Recipe(),
    "paper": Recipe(orient=True, reinforce={"anchor": 0.1, "max_grad_norm": 5.0}, unit_norm=_FOR_UNIT_NORM),
    "plus": Recipe(
        hidden=(16, 8),
        members=8,
        all_streams=True,
        novelty=True,
        pretrain_epochs=15,
        pretrain_lr=3e-4,
        mask_ratio=(0.15, 0.5),
        nu=0.005,
        motion_steps=MOTION_STEPS,
        orient=True,
        reward="novelty",
        epochs=5,
        episodes=16,
        reinforce={"lr": 1e-4, "rate_weight": 0.0, "baseline": "leave-one-out", "anchor": 1.0},
        blend=Blend(),
        smooth=True,
    ),
}
# Without a strong weight decay the network learns its training videos by heart, and earns far less on others.
RECIPES["budget"] = dataclasses.replace(
    RECIPES["plus"],
    hidden=(32, 16, 8),
    members=4,
    activation=True,
    motion_steps=0,
    blend=None,
    reward=BUDGET_REWARD,
    budget=DEFAULT_SHARE,
    reinforce={"lr": 1e-4, "weight_decay": 0.3, "rate_weight": 0.0, "baseline": "leave-one-out"},
    sb3={"learning_rate": 1e-4, "weight_decay": 0.3},
    unit_norm={"motion_steps": MOTION_STEPS},
)


def needs_stage2(recipe: Recipe, features: FeatureSpec) -> bool:
    """A blend has already weighed novelty, so plus's Stage 2 would count it twice. Any other Stage 2 is run."""
    ours, plus = (each.for_features(features) for each in (recipe, RECIPES["plus"]))
    return ours.blend is None or any(getattr(ours, name) != getattr(plus, name) for name in _STAGE2_FIELDS)


def find_recipe(name: str) -> Recipe:
    recipe = find_named(name, RECIPES, "recipe")
    require(isinstance(recipe, Recipe), f"The recipe {name!r} is not a trimmer_pretrain.recipes.Recipe; name one.")
    return recipe
