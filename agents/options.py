"""The settings of a training run, as a user gives them."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trimmer_agents.settings import AgentSettings, read_options
from trimmer_env import BUDGET_REWARD
from trimmer_env.data.dataset import Dataset
from trimmer_env.data.video_set import VideoSet
from trimmer_env.evaluation import Evaluator
from trimmer_env.evaluation.options import DataOptions
from trimmer_env.rewards.objective import Objective
from trimmer_env.rewards.paper import Delta, PaperReward
from trimmer_env.support.errors import require
from trimmer_env.support.outputs import ForceOption
from trimmer_env.support.parsing import with_given
from trimmer_env.support.plugins import is_plugin
from trimmer_pretrain.device import Compute
from trimmer_pretrain.metadata import AGENT_SUFFIX, network_file, read_metadata
from trimmer_pretrain.options import Stage1Options
from trimmer_pretrain.recipes import Recipe, needs_stage2


@dataclass(frozen=True)
class TrainOptions(ForceOption, Stage1Options, DataOptions):
    """Pretrain, train an agent, and evaluate it on held-out videos over five folds."""

    agent: str = "reinforce"
    """reinforce, ppo, a2c, random, constant, untrained, stage1, reinforce-scratch, search, or module:Class."""
    out: Path | None = None
    """The run's folder. Default: one in runs/, named after the settings."""
    seeds: int = 1
    """Run this many seeds, counting up from --seed, each in its own folder within --out."""
    test_dataset: str | None = None
    """Train on all of --dataset, and test on all of this one. --annotations and --protocol are then for this one."""
    extra_dataset: tuple[str, ...] = ()
    """Every fold also trains on all of these."""
    splits: Path | None = None
    """A split file (.txt, .json or .yml). Default: five disjoint folds, from the seed."""
    fold: int | None = None
    """Run only this fold, counting from 0."""
    hold_out: bool = True
    """--no-hold-out trains one model on every video."""
    pretrained: Path | None = None
    """Start from this checkpoint, or from --agent's own saved file, instead of running Stage 1."""
    stage1_dir: Path | None = None
    """Where Stage 1 results are kept, to share them between runs. Default: inside the run's folder."""
    pretrain_epochs: int | None = None
    """Stage 1 epochs. Default: the recipe's (paper 90, else 15)."""
    epochs: int | None = None
    """Stage 2 epochs. Default: the recipe's (paper 60, else 5). Plus runs none unless an option asks for Stage 2."""
    episodes: int | None = None
    """Episodes for each video in each epoch. Default: the recipe's (paper 5, else 16)."""
    lr: float | None = None
    """Stage 2 learning rate. Default: the agent's."""
    options: tuple[str, ...] = ()
    """KEY=VALUE settings for the agent."""
    reward: str | None = None
    """paper, ptrim, rep, dr-dsn, novelty, coverage, or your own as module:Name. Default: the recipe's."""
    budget: float | None = None
    """Train on VideoSummarizeBudget-v0, with this share of each video's time. Default: the recipe's."""
    lam: float = PaperReward.lam
    """λ, the weight of R_REP."""
    delta: Delta = PaperReward.delta
    """Δ_t against the previous frame of the video, or the previous selected one."""
    temperature: float = PaperReward.temperature
    """Of the softmax in Eq. 2."""
    tensorboard: bool = False
    """Also write each finished fold's curves for TensorBoard."""

    def evaluator(self) -> Evaluator:
        """Of the dataset that is tested."""
        return DataOptions(
            self.test_dataset or self.dataset, self.data_dir, self.annotations, self.protocol
        ).evaluator()

    def whole_recipe(self, dataset: Dataset) -> Recipe:
        """The named recipe on this dataset, with the options' changes to both stages."""
        recipe = self.chosen_recipe(dataset.spec, self.pretrain_epochs)
        if self.budget is not None and recipe.budget is None and not is_plugin(recipe.reward):
            recipe = with_given(recipe, reward=BUDGET_REWARD)
        recipe = with_given(recipe, reward=self.reward, budget=self.budget, epochs=self.epochs, episodes=self.episodes)
        if needs_stage2(recipe, dataset.spec) or self._asks_for_stage2():
            return recipe
        return with_given(recipe, epochs=0)

    def _asks_for_stage2(self) -> bool:
        """By naming an agent or one of Stage 2's settings, or a checkpoint whose novelty no blend has weighed."""
        settings = (self.epochs, self.episodes, self.lr, self.reward)
        if self.agent != TrainOptions.agent or self.options or any(value is not None for value in settings):
            return True
        if self.pretrained is None:
            return False
        return read_metadata(network_file(self.pretrained, self.saved_agent)).architecture.blend is None

    @property
    def saved_agent(self) -> str | None:
        """The agent's name, if `pretrained` is a file of its own."""
        return self.agent if self.pretrained and self.pretrained.suffix == AGENT_SUFFIX else None

    def env_arguments(self, recipe: Recipe) -> dict[str, Any]:
        arguments: dict[str, Any] = {name: getattr(self, name) for name in ("lam", "delta", "temperature")}
        if recipe.budget is not None:
            arguments["budget"] = recipe.budget
        takes_lam = "lam" in Objective(recipe.reward, **arguments).settings
        require(
            takes_lam or self.lam == PaperReward.lam,
            f"--lam weighs a term of the paper reward, and this run's is {recipe.reward}; drop it.",
        )
        return {"reward": recipe.reward, **arguments}

    def agent_settings(self, recipe: Recipe, dataset: VideoSet, compute: Compute) -> AgentSettings:
        require(self.lr is None or 0 < self.lr < math.inf, f"--lr is {self.lr}; it must be positive.")
        return AgentSettings(
            recipe.epochs,
            recipe.episodes,
            self.lr,
            compute.device,
            bf16=compute.precision == "bf16",
            recipe=self.recipe,
            options=read_options(self.options),
            padded_shape=(max(dataset.lengths.values()), dataset.spec.width),
        )
