"""What an agent is, and how one is found by name."""

import inspect
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from trimmer_env.support.errors import TrimmerError, describe, is_machine_failure, require
from trimmer_env.support.plugins import load_plugin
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
    - `save(path)`, called after `learn`. Without it, an attribute `scorer` is saved as the checkpoint,
      if that gives the agent's own scores.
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


def build_agent(name: str, scorer: Scorer, seed: int, settings: AgentSettings) -> Agent:
    """A new, configured agent. Settings that it has no way to receive are refused."""
    with blamed_on(name, "in __init__(scorer, seed) or configure(settings)"):
        agent = load_agent(name)(scorer, seed)
        configure = getattr(agent, "configure", None)
        if configure:
            configure(settings)
    for flag, given in (("--options", settings.options), ("--lr", settings.lr)):
        require(configure or not given, f"The agent '{name}' takes no {flag}: it has no configure(settings); drop it.")
    return agent


@contextmanager
def blamed_on(name: str, when: str) -> Iterator[None]:
    """Report what the agent's code raises in one line that names the agent."""
    try:
        yield
    except Exception as error:
        if os.environ.get("TRIMMER_DEBUG") or is_machine_failure(error):
            raise
        hint = "" if isinstance(error, TrimmerError) else "; set TRIMMER_DEBUG=1 for the traceback."
        raise TrimmerError(f"The agent '{name}' failed {when}: {describe(error)}{hint}") from error
