"""The settings of a training run, as a user gives them."""

import ast
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trimmer_agents.protocol import AgentSettings
from trimmer_agents.reinforce import RECIPES
from trimmer_env.evaluation.options import DataOptions
from trimmer_env.rewards import Delta
from trimmer_env.support.errors import require
from trimmer_env.support.outputs import ForceOption
from trimmer_pretrain.recipes import Stage1Options, with_given


@dataclass(frozen=True)
class TrainOptions(ForceOption, Stage1Options, DataOptions):
    """Pretrain, train an agent, and evaluate it on held-out videos over five folds."""

    agent: str = "reinforce"
    """reinforce, ppo, a2c, random, constant, untrained, stage1, reinforce-scratch, search, or module:Class."""
    out: Path | None = None
    """The run's folder. Default: one in runs/, named after the settings."""
    splits: Path | None = None
    """A split file (.txt, .json or .yml). Default: five disjoint folds, from the seed."""
    fold: int | None = None
    """Run only this fold, counting from 0."""
    hold_out: bool = True
    """--no-hold-out trains one model on every video."""
    pretrained: Path | None = None
    """Start from this checkpoint instead of running Stage 1."""
    stage1_dir: Path | None = None
    """Where Stage 1 results are kept, to share them between runs. Default: inside the run's folder."""
    pretrain_epochs: int | None = None
    """Stage 1 epochs. Default: the recipe's (paper 90, plus 15)."""
    epochs: int | None = None
    """Stage 2 epochs. Default: the recipe's (paper 60, plus 5)."""
    episodes: int | None = None
    """Episodes for each video in each epoch. Default: the recipe's (paper 5, plus 16)."""
    lr: float | None = None
    """Stage 2 learning rate. Default: the agent's."""
    options: tuple[str, ...] = ()
    """KEY=VALUE settings for the agent."""
    reward: str | None = None
    """paper, ptrim, rep, dr-dsn, novelty, or module:function. Default: the recipe's (paper, novelty)."""
    lam: float = 0.85
    """λ, the weight of R_REP."""
    delta: Delta = "video"
    """Δ_t against the previous frame of the video, or the previous selected one."""
    temperature: float = 1.0
    """Of the softmax in Eq. 2."""
    tensorboard: bool = False
    """Also write each finished fold's curves for TensorBoard."""

    def reward_arguments(self) -> dict[str, Any]:
        reward = self.reward or ("novelty" if self.recipe == "plus" else "paper")
        unused = reward != "paper" and self.lam != TrainOptions.lam
        require(not unused, f"--lam weighs a term of the paper reward, and this run's is {reward}; drop it.")
        return {"reward": reward, "lam": self.lam, "delta": self.delta, "temperature": self.temperature}

    def agent_settings(self) -> AgentSettings:
        budget = with_given(RECIPES[self.recipe], epochs=self.epochs, episodes=self.episodes)
        require(budget.epochs >= 0, f"--epochs is {budget.epochs}; give 0 or more.")
        require(budget.episodes >= 1, f"--episodes is {budget.episodes}; give 1 or more.")
        require(self.lr is None or 0 < self.lr < math.inf, f"--lr is {self.lr}; it must be positive.")
        options = dict(map(_key_and_value, self.options))
        require(len(options) == len(self.options), "--options has a key twice; give each once.")
        require(not {"epochs", "episodes"} & set(options), "Set the budget with --epochs and --episodes.")
        return AgentSettings(budget.epochs, budget.episodes, self.lr, recipe=self.recipe, options=options)


def _key_and_value(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    require(key and equals, f"--options got '{text}'; write KEY=VALUE.")
    return key, _value(value)


def _value(text: str) -> Any:
    """What the text means in JSON, or as a Python list or dictionary; else the text as it was typed."""
    if text.lower() in ("true", "false", "null"):
        return json.loads(text.lower())
    for read in (json.loads, ast.literal_eval) if text.startswith(("[", "{")) else (json.loads,):
        try:
            return json.loads(json.dumps(read(text), allow_nan=False))
        except (ValueError, SyntaxError, TypeError):
            continue
    return text
