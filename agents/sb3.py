"""Stable-Baselines3's PPO and A2C as agents, from the same weights and with the same budget as REINFORCE."""

import inspect
import math
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
import psutil
import torch
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.logger import Logger

from trimmer_agents.sb3_policy import FramePolicy
from trimmer_agents.sb3_tickets import TicketPolicy, Tickets
from trimmer_agents.settings import AgentSettings
from trimmer_env.support.errors import require
from trimmer_env.wrappers import FlatFeatures, RepeatVideo, StandardizeReward
from trimmer_pretrain.device import one_blas_thread
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.recipes import Recipe, find_recipe

__all__ = ["A2CAgent", "FlatFeatures", "FramePolicy", "PPOAgent", "StandardizeReward", "check_rollout"]

BUFFER_COPIES = 3  # of a rollout's observations: SB3's buffer, its shuffled batch, and that batch as tensors
NOT_SETTINGS = ("device", "seed", "policy_kwargs", "_init_setup_model")  # the run sets these
OUR_OPTIONS = {"standardize": True, "weight_decay": 0.0}


def check_rollout(n_steps: int, padded_shape: tuple[int, int]) -> None:
    """Refuse a rollout of padded observations that cannot fit in memory."""
    needed = BUFFER_COPIES * n_steps * padded_shape[0] * padded_shape[1] * 4
    free = psutil.virtual_memory().available
    if hasattr(psutil, "RLIMIT_AS"):
        limits = (psutil.Process().rlimit(kind)[0] for kind in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA))
        free = min(free, *(limit if limit > 0 else free for limit in limits))
    require(
        needed <= free,
        f"A rollout of {n_steps} videos padded to {padded_shape[0]:,} rows needs {needed / 1e9:.1f} GB, and "
        f"{free / 1e9:.1f} GB are free; lower it with --options n_steps=N, or use --agent reinforce.",
    )


class A2CAgent:
    """Options: `standardize` (rewards, for each video), Adam's `weight_decay`, and any argument of the SB3 class."""

    padded = False
    algorithm: ClassVar[type[A2C] | type[PPO]] = A2C
    defaults: ClassVar[dict[str, Any]] = {"learning_rate": 1e-5, "use_rms_prop": False}

    def __init__(self, scorer: Scorer, seed: int) -> None:
        self.scorer, self.seed = scorer, seed
        self.settings = AgentSettings(Recipe.epochs, Recipe.episodes, device=str(scorer.device))

    def configure(self, settings: AgentSettings) -> None:
        self.settings = settings
        known = {*OUR_OPTIONS, *inspect.signature(self.algorithm).parameters} - {"policy", "env", *NOT_SETTINGS}
        unknown = ", ".join(set(settings.options) - known)
        require(not unknown, f"{self.algorithm.__name__} has no option {unknown}; see its arguments in SB3's docs.")
        arguments = self._arguments()
        decay = arguments["weight_decay"]
        require(isinstance(decay, int | float) and decay >= 0, f"weight_decay is {decay!r}; give 0 or more.")
        require(arguments["n_steps"] > 1, "n_steps must be 2 or more, to normalise advantages.")
        rows, width = settings.padded_shape
        stored_width = math.ceil(width / settings.episodes / BUFFER_COPIES) + 2  # each video once; masks and actions
        check_rollout(arguments["n_steps"], (rows, stored_width))

    def settings_in_effect(self) -> dict[str, object]:
        parameters = inspect.signature(self.algorithm).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty and p.name not in NOT_SETTINGS}
        arguments = defaults | self._arguments()
        lr = arguments.pop("learning_rate")
        return {"epochs": self.settings.epochs, "episodes": self.settings.episodes, "lr": lr, **arguments}

    @one_blas_thread()
    def learn(self, env: gym.Env) -> None:
        settings, arguments = self.settings, self._arguments()
        budget = settings.epochs * settings.episodes * len(env.get_wrapper_attr("videos"))
        videos_in_a_rollout = arguments["n_steps"] // settings.episodes + 2  # with a part of one at each end
        env = tickets = Tickets(RepeatVideo(env, settings.episodes), kept=videos_in_a_rollout + 1)
        if arguments.pop("standardize"):
            env = StandardizeReward(env)
        policy = {
            "scorer": self.scorer,
            "rows": tickets.rows,
            "bf16": settings.bf16,
            "budget": env.get_wrapper_attr("budget"),
            "optimizer_class": torch.optim.Adam,
            "optimizer_kwargs": {"fused": True, "weight_decay": arguments.pop("weight_decay")},
        }
        model = self.algorithm(
            TicketPolicy, env, policy_kwargs=policy, seed=self.seed, device=settings.device, **arguments
        )
        model.set_logger(Logger(None, []))  # the default makes a temporary folder
        last = budget % model.n_steps
        model.learn(budget - last)
        if last > 1:  # SB3 would round up to a whole rollout, and exceed the budget
            model.n_steps = model.rollout_buffer.buffer_size = last
            model.learn(last, reset_num_timesteps=False)
        assert isinstance(model.policy, FramePolicy)
        self.scorer = model.policy.scorer

    def score(self, features: np.ndarray) -> np.ndarray:
        return self.scorer.score(features)

    def _arguments(self) -> dict[str, Any]:
        given = {"learning_rate": self.settings.lr} if self.settings.lr else {}
        shared = OUR_OPTIONS | {"n_steps": 40, "normalize_advantage": True}
        recipe = dict(find_recipe(self.settings.recipe).sb3)
        return shared | self.defaults | recipe | given | dict(self.settings.options)


class PPOAgent(A2CAgent):
    algorithm = PPO
    # The ratio is a product over hundreds of rows, so larger steps are mostly clipped away.
    defaults: ClassVar[dict[str, Any]] = {"learning_rate": 1e-6, "n_epochs": 4}

    def _arguments(self) -> dict[str, Any]:
        arguments = super()._arguments()
        return {"batch_size": arguments["n_steps"]} | arguments
