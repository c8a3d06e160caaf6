"""Stage 2: REINFORCE with a moving baseline (Sections 3.6 and 3.7).

    python agents/reinforce.py --dataset tvsum

pretrains the scorer, trains this agent and evaluates it, held out, over five folds.
"""

import dataclasses
import sys
from dataclasses import dataclass
from typing import Literal

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from trimmer_agents.protocol import AgentSettings
from trimmer_env.data.spec import FeatureSpec
from trimmer_env.support.console import run_command
from trimmer_env.support.errors import require
from trimmer_pretrain.device import one_blas_thread
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.recipes import with_given


@dataclass(frozen=True)
class ReinforceConfig:
    """The defaults are the paper's, but for the last two. `--options KEY=VALUE` sets any field."""

    epochs: int = 60
    episodes: int = 5
    """Selections drawn from each forward pass: T in Eq. 11."""
    lr: float = 1e-5
    weight_decay: float = 1e-5
    target_rate: float = 0.5
    """ε in Eq. 12."""
    rate_weight: float = 0.01
    """β, the weight of Eq. 12."""
    baseline: Literal["moving", "leave-one-out"] = "moving"
    """b in Eq. 11: a moving average for each video, or the mean of the other episodes."""
    baseline_decay: float = 0.9
    anchor: float = 0.1
    """Weight of the KL divergence from the Stage 1 policy. At 0, as printed, Stage 2 drifts and undoes Stage 1."""
    max_grad_norm: float = 5.0
    """Longer gradients are clipped, as in DR-DSN, since Eq. 1 is unbounded. 0 is no limit, as printed."""


RECIPES = {
    "paper": ReinforceConfig(),
    "plus": ReinforceConfig(
        epochs=5, episodes=16, lr=1e-4, rate_weight=0, baseline="leave-one-out", anchor=1.0, max_grad_norm=0
    ),
}
UNIT_NORM_ANCHOR = 1.0  # scaling every row to one length makes the largest Δ_t about ten times as large


def default_config(recipe: str, features: FeatureSpec) -> ReinforceConfig:
    return with_given(RECIPES[recipe], anchor=UNIT_NORM_ANCHOR if features.unit_norm else None)


def policy_loss(logits: Tensor, actions: Tensor, advantages: Tensor) -> Tensor:
    """Its gradient is minus Eq. 11. `actions` is (episodes, n), and `advantages` is R - b for each."""
    log_probs = -binary_cross_entropy_with_logits(logits.expand_as(actions), actions, reduction="none")
    return -(advantages * log_probs.sum(1)).mean()


def rate_loss(logits: Tensor, target_rate: float) -> Tensor:
    """Eq. 12."""
    return (logits.sigmoid().mean() - target_rate) ** 2


def anchor_loss(logits: Tensor, reference: Tensor) -> Tensor:
    """KL(policy, reference), averaged over rows."""
    p = logits.sigmoid()
    return binary_cross_entropy_with_logits(reference, p) - binary_cross_entropy_with_logits(logits, p)


class Reinforce:
    padded = False

    def __init__(self, scorer: Scorer, seed: int, config: ReinforceConfig | None = None) -> None:
        self.scorer, self.config, self.bf16 = scorer, config or default_config("paper", scorer.spec), False
        self.rng = np.random.default_rng(seed)
        self.baselines: dict[str, float] = {}
        self.references: dict[str, Tensor] = {}

    def configure(self, settings: AgentSettings) -> None:
        config = default_config(settings.recipe, self.scorer.spec)
        defaults = dataclasses.asdict(config)
        for name, value in settings.options.items():
            default = defaults.get(name)
            fits = isinstance(value, str) if isinstance(default, str) else isinstance(value, int | float) and value >= 0
            require(fits and name in defaults, f"REINFORCE has no option {name}={value}; it has {defaults}.")
        given = {"epochs": settings.epochs, "episodes": settings.episodes, "lr": settings.lr, **settings.options}
        self.config, self.bf16 = with_given(config, **given), settings.bf16
        usable = self.config.baseline == "moving" or (self.config.baseline == "leave-one-out" and settings.episodes > 1)
        require(usable, "The baseline is moving, or leave-one-out with --episodes 2 or more.")

    def settings_in_effect(self) -> dict[str, object]:
        return dataclasses.asdict(self.config)

    @one_blas_thread()
    def learn(self, env: gym.Env) -> None:
        config, videos = self.config, env.get_wrapper_attr("videos")
        if config.anchor:
            with torch.no_grad():
                self.references = {video: self.logits(env, video) for video in videos}
        optimizer = torch.optim.Adam(self.scorer.parameters(), config.lr, weight_decay=config.weight_decay, fused=True)
        for _ in range(config.epochs):
            for index in self.rng.permutation(len(videos)):
                optimizer.zero_grad()
                self.loss(env, videos[index]).backward()
                if config.max_grad_norm:
                    torch.nn.utils.clip_grad_norm_(self.scorer.parameters(), config.max_grad_norm)
                optimizer.step()

    def score(self, features: np.ndarray) -> np.ndarray:
        return self.scorer.score(features)

    def logits(self, env: gym.Env, video: str) -> Tensor:
        """Start an episode on the video, and apply the policy to its real rows."""
        observation, _ = env.reset(options={"video": video})
        with torch.autocast(self.scorer.device.type, torch.bfloat16, enabled=self.bf16):
            return self.scorer.logits(observation["features"][: observation["mask"].sum()])

    def loss(self, env: gym.Env, video: str) -> Tensor:
        """Play the episodes of one video, all drawn from one forward pass."""
        config, logits = self.config, self.logits(env, video)
        actions = self.rng.random((config.episodes, len(logits))) < logits.detach().sigmoid().cpu().numpy()
        padded = np.zeros((config.episodes, *(env.action_space.shape or ())), np.int8)
        padded[:, : len(logits)] = actions
        rewards = np.empty(config.episodes)
        for episode, action in enumerate(padded):
            if episode:
                env.reset(options={"video": video})
            rewards[episode] = env.step(action)[1]
        loss = policy_loss(logits, logits.new_tensor(actions), logits.new_tensor(self.advantages(video, rewards)))
        loss = loss + config.rate_weight * rate_loss(logits, config.target_rate)
        return loss + config.anchor * anchor_loss(logits, self.references[video]) if config.anchor else loss

    def advantages(self, video: str, rewards: np.ndarray) -> np.ndarray:
        if self.config.baseline == "leave-one-out":
            return rewards - (rewards.sum() - rewards) / (len(rewards) - 1)
        baseline, decay = self.baselines.get(video, rewards.mean()), self.config.baseline_decay
        self.baselines[video] = decay * baseline + (1 - decay) * rewards.mean()
        return rewards - baseline


def main() -> int:
    from trimmer_agents import command  # it imports this module

    return run_command(command.TrainOptions, command.main, "python agents/reinforce.py")


if __name__ == "__main__":
    sys.exit(main())
