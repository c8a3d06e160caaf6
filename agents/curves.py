"""Learning curves: recording them from any agent's episodes, and drawing them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from trimmer_env.support.plotting import figure

Curves = dict[str, list[float]]
"""One value an epoch."""

TERMS = ("reward", "ptrim", "rep", "selection_rate")
TITLES = {
    "loss": "Stage 1 loss",
    "reward": "Reward",
    "ptrim": "R_PTRIM",
    "rep": "R_REP",
    "selection_rate": "Selection rate",
}


class Recorder(gym.Wrapper):
    """Averages the env's own reward and terms over each epoch's worth of episodes."""

    def __init__(self, env: gym.Env, per_epoch: int, on_episode: Callable[[], None]) -> None:
        super().__init__(env)
        self.played = 0
        self._per_epoch, self._on_episode = per_epoch, on_episode
        self._sums: list[np.ndarray] = []  # for each epoch: the terms, then the count

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if self.played % self._per_epoch == 0:
            self._sums.append(np.zeros(len(TERMS) + 1))
        self._sums[-1] += [float(reward), *(info[name] for name in TERMS[1:]), 1]
        self.played += 1
        self._on_episode()
        return observation, reward, terminated, truncated, info

    def curves(self) -> Curves:
        return {name: [float(sums[index] / sums[-1]) for sums in self._sums] for index, name in enumerate(TERMS)}


def plot_curves(path: Path, title: str, lines: Mapping[str, Curves]) -> None:
    """One panel for each quantity that was recorded; no file if there is none."""
    names = [name for name in TITLES if any(curves.get(name) for curves in lines.values())]
    if not names:
        return
    with figure(path, title, columns=len(names), size=(3.0, 2.8)) as axes:
        for panel, name in zip(axes, names, strict=True):
            for label, curves in lines.items():
                values = curves.get(name, [])
                panel.plot(range(1, len(values) + 1), values, marker="." if len(values) < 20 else "", label=label)
            panel.set(title=TITLES[name], xlabel="epoch")
            panel.locator_params(axis="x", integer=True)
        axes[0].legend(fontsize="small")


def write_tensorboard(folder: Path, curves: Curves) -> None:
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(str(folder)) as writer:
        for name, values in curves.items():
            for epoch, value in enumerate(values, 1):
                writer.add_scalar(name, value, epoch)
