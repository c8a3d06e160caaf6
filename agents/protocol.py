"""What an agent is, and how one is found by name."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from trimmer_env.errors import require
from trimmer_env.plugins import load_plugin
from trimmer_pretrain.network import Scorer

BUILT_IN = {
    "reinforce": "trimmer_agents.reinforce:Reinforce",
    "ppo": "trimmer_agents.sb3:PPOAgent",
    "a2c": "trimmer_agents.sb3:A2CAgent",
    "random": "trimmer_agents.baselines:Random",
    "constant": "trimmer_agents.baselines:Constant",
    "untrained": "trimmer_agents.baselines:Untrained",
    "stage1": "trimmer_agents.baselines:Stage1Only",
    "reinforce-scratch": "trimmer_agents.baselines:ReinforceFromScratch",
    "search": "trimmer_agents.baselines:DirectSearch",
}


class Agent(Protocol):
    """All that an agent needs. It may also have:

    - `padded = False`, to get episodes of each video's own length;
    - `pretrained = False`, to skip Stage 1 and get an untrained scorer;
    - `configure(settings)`, called before `learn` with the run's `AgentSettings`;
    - `save(path)`, called after `learn`. Without it, an attribute `scorer` is saved as the checkpoint.
    """

    def __init__(self, scorer: Scorer, seed: int) -> None: ...

    def learn(self, env: gym.Env) -> None:
        """Train on the env, which serves the training videos only."""

    def score(self, features: np.ndarray) -> np.ndarray:
        """(n, d) features -> (n,) importance."""


@dataclass(frozen=True)
class AgentSettings:
    """What a run asks of its agent."""

    epochs: int
    episodes: int
    """For each training video in each epoch."""
    lr: float | None = None
    """None leaves it to the agent."""
    device: str = "cpu"
    bf16: bool = False
    recipe: str = "paper"
    options: Mapping[str, Any] = field(default_factory=dict)
    """From `--options KEY=VALUE ...`."""
    padded_shape: tuple[int, int] = (0, 0)
    """(max_frames, d), so that an agent can refuse what will not fit."""


def load_agent(name: str) -> type[Agent]:
    """A built-in agent, or `module:Class`."""
    require(name in BUILT_IN or ":" in name, f"Unknown agent '{name}'; use {', '.join(BUILT_IN)} or module:Class.")
    agent = load_plugin(BUILT_IN.get(name, name), "agent")
    require(inspect.isclass(agent), f"The agent '{name}' is not a class; name a class with learn and score.")
    for method in ("learn(self, env)", "score(self, features)"):
        found = callable(getattr(agent, method.split("(")[0], None))
        require(found, f"The agent '{name}' lacks the method {method}; add it.")
    return agent
