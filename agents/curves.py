"""Learning curves: recording them from any agent's episodes, and drawing them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym

from trimmer_env.support.plotting import figure

Curves = dict[str, list[float]]
"""One value an epoch."""

TITLES = {  # any other term is shown under its own name
    "loss": "Stage 1 loss",
    "reward": "Reward",
    "ptrim": "R_PTRIM",
    "rep": "R_REP",
    "selection_rate": "Selection rate",
}
NOT_TERMS = ("video", "n_rows")
MOST_PANELS_IN_A_ROW = 5


class Recorder(gym.Wrapper):
    """Averages the env's own reward, and each term in its `info`, over each epoch's worth of episodes."""

    def __init__(self, env: gym.Env, per_epoch: int, on_episode: Callable[[], None]) -> None:
        super().__init__(env)
        self.played = 0
        self._per_epoch, self._on_episode = per_epoch, on_episode
        self._sums: defaultdict[str, Counter[int]] = defaultdict(Counter)  # of each term, by epoch
        self._counts: defaultdict[str, Counter[int]] = defaultdict(Counter)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        epoch = self.played // self._per_epoch
        for name, value in {"reward": reward, **info}.items():
            if name not in NOT_TERMS:
                self._sums[name][epoch] += value
                self._counts[name][epoch] += 1
        self.played += 1
        self._on_episode()
        return observation, reward, terminated, truncated, info

    def curves(self) -> Curves:
        return {
            name: [float(total / self._counts[name][epoch]) for epoch, total in sums.items()]
            for name, sums in self._sums.items()
        }


def plot_curves(path: Path, title: str, lines: Mapping[str, Curves]) -> None:
    """One panel for each quantity that was recorded; no file if there is none."""
    names = list(dict.fromkeys(name for curves in lines.values() for name, values in curves.items() if values))
    if not names:
        return
    rows = math.ceil(len(names) / MOST_PANELS_IN_A_ROW)
    with figure(path, title, rows, math.ceil(len(names) / rows), size=(3.0, 2.8)) as axes:
        for panel, name in zip(axes, names, strict=False):
            for label, curves in lines.items():
                values = curves.get(name, [])
                panel.plot(range(1, len(values) + 1), values, marker="." if len(values) < 20 else "", label=label)
            panel.set(title=TITLES.get(name, name), xlabel="epoch")
            panel.locator_params(axis="x", integer=True)
        for unused in axes[len(names) :]:
            unused.set_axis_off()
        axes[0].legend(fontsize="small")


def write_tensorboard(folder: Path, curves: Curves) -> None:
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(str(folder)) as writer:
        for name, values in curves.items():
            for epoch, value in enumerate(values, 1):
                writer.add_scalar(name, value, epoch)
