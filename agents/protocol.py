"""What an agent is, and how one is found by name."""

import inspect
from contextlib import AbstractContextManager
from typing import Protocol

import gymnasium as gym
import numpy as np

from trimmer_agents.settings import AgentSettings
from trimmer_env.support.errors import blame_code, require
from trimmer_env.support.plugins import find_named, load_plugin
from trimmer_pretrain.network import Scorer

# By name, so that only the chosen agent's libraries are imported.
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
    - `score_video(video)`, called in place of `score` with the whole `Video`: its times and streams too;
    - `save(path)`, called after `learn`. Without it, an attribute `scorer` is saved as the checkpoint,
      if that gives the agent's own scores;
    - `load(path)`, called on a new agent in place of `learn`, to read what `save` wrote.
    """

    def __init__(self, scorer: Scorer, seed: int) -> None: ...

    def learn(self, env: gym.Env) -> None:
        """Train on the env, which serves the training videos only."""

    def score(self, features: np.ndarray) -> np.ndarray:
        """(n, d) features -> (n,) importance."""


def load_agent(name: str) -> type[Agent]:
    """A built-in agent, or `module:Class`."""
    agent = load_plugin(BUILT_IN[name], "agent") if name in BUILT_IN else find_named(name, BUILT_IN, "agent")
    require(inspect.isclass(agent), f"The agent '{name}' is not a class; name a class with learn and score.")
    learns = callable(getattr(agent, "learn", None))
    scores = callable(getattr(agent, "score", None)) or callable(getattr(agent, "score_video", None))
    require(learns, f"The agent '{name}' lacks the method learn(self, env); add it.")
    require(scores, f"The agent '{name}' lacks the method score(self, features); add it.")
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


def blamed_on(name: str, when: str) -> AbstractContextManager[None]:
    return blame_code(f"The agent '{name}'", when)
