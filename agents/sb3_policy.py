"""A Stable-Baselines3 policy that applies the scorer to each row, and never computes on padding.

env = StandardizeReward(FlatFeatures(gym.make("VideoSummarize-v0")))
model = PPO(FramePolicy, env, n_steps=32, batch_size=32, policy_kwargs={"scorer": scorer})
"""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import BernoulliDistribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.nn import functional

from trimmer_agents.budgeted import at_rate
from trimmer_env.data.spec import FeatureSpec
from trimmer_env.support.errors import require
from trimmer_pretrain.network import Scorer

PADDING_LOGIT = -1e4  # never drawn; -inf would give NaN


class MaskedBernoulli(BernoulliDistribution):
    """Independent bits, of which only the real rows count."""

    def __init__(self, logits: Tensor, mask: Tensor) -> None:
        super().__init__(logits.shape[1])
        self.proba_distribution(logits)
        self.mask = mask

    def log_prob(self, actions: Tensor) -> Tensor:
        return (self.distribution.log_prob(actions.float()) * self.mask).sum(1)

    def entropy(self) -> Tensor:
        return (self.distribution.entropy() * self.mask).sum(1)


class FramePolicy(ActorCriticPolicy):
    """The actor is a copy of `scorer` (untrained if there is none); the critic is linear in the video's mean row.

    With the env's `budget`, it draws that share of the rows on average.
    """

    def __init__(
        self,
        observation_space: spaces.Dict,
        action_space: spaces.MultiBinary,
        lr_schedule: Schedule,
        scorer: Scorer | None = None,
        bf16: bool = False,
        budget: float | None = None,
        **kwargs: Any,
    ) -> None:
        kwargs.update(features_extractor_class=BaseFeaturesExtractor, features_extractor_kwargs={"features_dim": 1})
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)
        if scorer and "features" not in observation_space.spaces:  # a subclass finds them elsewhere
            self.width = scorer.spec.width
        else:
            self.width = spaces.flatdim(observation_space["features"]) // spaces.flatdim(action_space)
        self.scorer = (
            copy.deepcopy(scorer) if scorer else Scorer(FeatureSpec(self.width), seed=int(torch.randint(2**31, ())))
        )
        require(
            self.scorer.spec.width == self.width,
            f"The scorer takes {self.scorer.spec}, but the env's are {self.width}-d.",
        )
        self.bf16, self.budget = bf16, budget
        self.value_net = nn.Linear(self.width, 1)
        for parameter in self.value_net.parameters():
            nn.init.zeros_(parameter)
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]
        self._rollout_memo: list[tuple[Tensor, Tensor]] = []

    def parameters(self, recurse: bool = True) -> Iterator[nn.Parameter]:
        """Each part's in its own order, which for the scorer is the stored one."""
        for part in self.children() if recurse else ():
            yield from part.parameters()

    def score(self, features: np.ndarray) -> np.ndarray:
        """(n, d) -> (n,) importance. `predict` gives bits instead."""
        return self.scorer.score(features)

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        # The weights stand still during a rollout, so a repeated video needs one pass.
        distribution = self._distribution(obs, [] if torch.is_grad_enabled() else self._rollout_memo)
        del self._rollout_memo[: -len(obs["mask"])]
        actions = distribution.get_actions(deterministic)
        return actions, self.predict_values(obs), distribution.log_prob(actions)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        distribution = self.get_distribution(obs)
        return self.predict_values(obs), distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any) -> MaskedBernoulli:
        return self._distribution(obs, [])

    def predict_values(self, obs: Any) -> Tensor:
        return self.value_net(functional.normalize(torch.stack([rows.mean(0) for rows in self._videos(obs)])))

    def set_training_mode(self, mode: bool) -> None:
        self._rollout_memo.clear()  # SB3 calls this before each rollout and each update
        super().set_training_mode(mode)

    def _build(self, lr_schedule: Schedule) -> None:
        """SB3's own layers are not wanted, nor its orthogonal initialisation, which would erase Stage 1."""

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"scorer": self.scorer, "bf16": self.bf16, "budget": self.budget}

    def _videos(self, obs: dict[str, Tensor]) -> list[Tensor]:
        lengths = obs["mask"].sum(1).long().tolist()
        return [rows.reshape(-1, self.width)[:n] for rows, n in zip(obs["features"], lengths, strict=True)]

    def _distribution(self, obs: dict[str, Tensor], memo: list[tuple[Tensor, Tensor]]) -> MaskedBernoulli:
        """`memo` holds (rows, logits) of videos already seen: each distinct video is computed once."""
        padded = []
        for rows in self._videos(obs):
            logits = next((logits for seen, logits in memo if seen is rows or torch.equal(seen, rows)), None)
            if logits is None:
                with torch.autocast(rows.device.type, torch.bfloat16, enabled=self.bf16):
                    logits = self.scorer.logits(rows)
                if self.budget is not None:
                    logits = at_rate(logits, self.budget)
                memo.append((rows.clone() if memo is self._rollout_memo else rows, logits))
            padded.append(functional.pad(logits, (0, obs["mask"].shape[1] - len(rows)), value=PADDING_LOGIT))
        return MaskedBernoulli(torch.stack(padded), obs["mask"])
