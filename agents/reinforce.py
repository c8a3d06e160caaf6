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

from trimmer_agents.budgeted import at_rate
from trimmer_agents.episodes import observe, play
from trimmer_agents.settings import AgentSettings
from trimmer_env.support.console import run_command
from trimmer_env.support.errors import require
from trimmer_pretrain.device import one_blas_thread
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.recipes import RECIPES


@dataclass(frozen=True)
class ReinforceConfig:
    """The defaults are the paper's, but for the last two. `--options KEY=VALUE` sets any field."""

    epochs: int = 60
    episodes: int = 5
    """T in Eq. 11: the selections drawn from each forward pass."""
    lr: float = 1e-5
    """α in Section 3.7."""
    weight_decay: float = 1e-5
    """L_weight in Section 3.7."""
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

    def __post_init__(self) -> None:
        usable = self.baseline == "moving" or (self.baseline == "leave-one-out" and self.episodes > 1)
        require(usable, "The baseline is moving, or leave-one-out with --episodes 2 or more.")


def policy_loss(logits: Tensor, actions: Tensor, advantages: Tensor) -> Tensor:
    """−J: its gradient is minus Eq. 11. `actions` is (T, N), and `advantages` is R − b for each of the T."""
    log_probs = -binary_cross_entropy_with_logits(logits.expand_as(actions), actions, reduction="none")
    return -(advantages * log_probs.sum(1)).mean()


def percentage_loss(logits: Tensor, target_rate: float) -> Tensor:
    """Eq. 12."""
    return (logits.sigmoid().mean() - target_rate) ** 2


def anchor_loss(logits: Tensor, reference: Tensor) -> Tensor:
    """KL(policy, reference), averaged over rows. Not in the paper."""
    p = logits.sigmoid()
    return binary_cross_entropy_with_logits(reference, p) - binary_cross_entropy_with_logits(logits, p)


class Reinforce:
    padded = False

    def __init__(self, scorer: Scorer, seed: int, config: ReinforceConfig | None = None) -> None:
        self.scorer = scorer
        self.config = config or ReinforceConfig(**RECIPES["paper"].for_features(scorer.spec).reinforce)
        self.bf16 = False
        self.rng = np.random.default_rng(seed)
        self.moving_averages: dict[str, float] = {}
        self.stage1_logits: dict[str, Tensor] = {}

    def configure(self, settings: AgentSettings) -> None:
        self.config = settings.reinforce_config(ReinforceConfig(), self.scorer.spec)
        self.bf16 = settings.bf16

    def settings_in_effect(self) -> dict[str, object]:
        return dataclasses.asdict(self.config)

    @one_blas_thread()
    def learn(self, env: gym.Env) -> None:
        config, videos = self.config, env.get_wrapper_attr("videos")
        if config.anchor and config.epochs:
            with torch.no_grad():
                self.stage1_logits = {video: self.policy(env, video) for video in videos}
        optimizer = torch.optim.Adam(self.scorer.parameters(), config.lr, weight_decay=config.weight_decay, fused=True)
        for _ in range(config.epochs):
            for index in self.rng.permutation(len(videos)):
                self.update(env, videos[index], optimizer)

    def update(self, env: gym.Env, video: str, optimizer: torch.optim.Optimizer) -> None:
        config = self.config
        optimizer.zero_grad()

        # Section 3.6. Sample T selections, A_t ~ Bernoulli(p_t); get the reward of each; subtract the baseline.
        logits = self.policy(env, video)
        probabilities = logits.detach().sigmoid().cpu().numpy()
        actions = self.rng.random((config.episodes, len(logits))) < probabilities
        rewards = play(env, video, actions)
        advantages = rewards - self.baseline(video, rewards)

        # Section 3.7. The loss is −J + β·L_percentage; Adam's weight decay is L_weight.
        minus_j = policy_loss(logits, logits.new_tensor(actions), logits.new_tensor(advantages))
        percentage = percentage_loss(logits, config.target_rate)
        anchor = anchor_loss(logits, self.stage1_logits[video]) if config.anchor else 0.0
        loss = minus_j + config.rate_weight * percentage + config.anchor * anchor

        loss.backward()
        if config.max_grad_norm:
            torch.nn.utils.clip_grad_norm_(self.scorer.parameters(), config.max_grad_norm)
        optimizer.step()

    def policy(self, env: gym.Env, video: str) -> Tensor:
        """Start an episode on the video. Returns π_θ(A_t = 1 | X_t) for each of its rows, as logits."""
        features = observe(env, video)
        with torch.autocast(self.scorer.device.type, torch.bfloat16, enabled=self.bf16):
            logits = self.scorer.logits(features)
        budget = env.get_wrapper_attr("budget")
        return logits if budget is None else at_rate(logits, budget)

    def baseline(self, video: str, rewards: np.ndarray) -> np.ndarray | float:
        """b in Eq. 11. The moving average takes in these rewards only after it has served them."""
        if self.config.baseline == "leave-one-out":
            return (rewards.sum() - rewards) / (len(rewards) - 1)
        average = self.moving_averages.get(video, rewards.mean())
        decay = self.config.baseline_decay
        self.moving_averages[video] = decay * average + (1 - decay) * rewards.mean()
        return average

    def score(self, features: np.ndarray) -> np.ndarray:
        return self.scorer.score(features)


def main() -> int:
    from trimmer_agents import command  # only the script needs the evaluator, which reads labels

    return run_command(command.TrainOptions, command.main, "python agents/reinforce.py")


if __name__ == "__main__":
    sys.exit(main())
