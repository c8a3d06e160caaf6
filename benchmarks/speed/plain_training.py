"""The paper's two stages in plain fp32 PyTorch, one step at a time."""

import itertools

import torch
from torch import Tensor, nn

from trimmer_benchmarks.speed import plain


class PlainTrainer:
    def __init__(self, width: int, device: torch.device, hidden: tuple[int, ...] = (1024, 512, 256)) -> None:
        self.conv = nn.Conv1d(width, hidden[0], 3, padding=1).to(device)
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in itertools.pairwise((*hidden, 1))).to(device)
        self.optimizer = torch.optim.Adam([*self.conv.parameters(), *self.layers.parameters()], 1e-5, weight_decay=1e-5)
        self.baseline = 0.0

    def scores(self, features: Tensor) -> Tensor:
        hidden = self.conv(features.T[None])[0].T
        for layer in self.layers:
            hidden = layer(hidden.relu())
        return hidden[:, 0].sigmoid()

    def stage1_loss(self, features: Tensor, keep: Tensor, nu: float) -> Tensor:
        first, second = (self.scores(features * view[:, None]) for view in keep)
        correlation = torch.corrcoef(torch.stack([first, second]))[0, 1]
        return 1 - correlation + nu * (1 / first.std(correction=0) + 1 / second.std(correction=0))

    def stage1_step(self, features: Tensor) -> None:
        self._descend(self.stage1_loss(features, torch.rand(2, len(features), device=features.device) > 0.3, 0.005))

    def stage2_step(self, features: Tensor) -> None:
        scores = self.scores(features)
        policy = torch.distributions.Bernoulli(scores)
        loss, rewards = 0.01 * (scores.mean() - 0.5) ** 2, []
        for _ in range(5):
            action = policy.sample()
            rewards.append(plain.reward(features.cpu().numpy(), action.cpu().numpy()))
            loss = loss - (rewards[-1] - self.baseline) * policy.log_prob(action).sum() / 5
        self._descend(loss)
        self.baseline = 0.9 * self.baseline + 0.1 * sum(rewards) / 5

    def _descend(self, loss: Tensor) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
