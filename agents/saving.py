"""Keeping a fold's agent. It counts as a model only if, loaded again, it gives the scores that the run reports."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from trimmer_agents.protocol import BUILT_IN, Agent, blamed_on, build_agent
from trimmer_agents.settings import AgentSettings
from trimmer_agents.stored import agent_scores, restore
from trimmer_env.data.video_set import VideoSet
from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.files import atomic
from trimmer_pretrain.checkpoint import checkpoint_bytes, load_checkpoint
from trimmer_pretrain.metadata import AGENT_SUFFIX, setup_file
from trimmer_pretrain.network import Scorer

ROUNDING = 1e-5  # the most that two ways of computing one network's scores may differ
ROUNDING_SHARE = 1e-2  # and that as a share of the scores' range, where they hardly vary


@dataclass(frozen=True)
class Trained:
    """An agent after `learn`, and how it was built."""

    name: str
    agent: Agent
    given_scorer: Scorer
    seed: int
    settings: AgentSettings
    training: dict[str, Any]
    scores: Mapping[str, np.ndarray]
    """Of the test videos."""


def save_agent(trained: Trained, path: Path, videos: VideoSet) -> str | None:
    """Write the checkpoint at `path`, or the agent's own file beside it. Returns a note if no model could be kept."""
    own_file = path.with_suffix(AGENT_SUFFIX)
    for leftover in (path, own_file, setup_file(own_file)):  # of an attempt that was killed
        leftover.unlink(missing_ok=True)
    if getattr(trained.agent, "save", None):
        return _save_own(trained, own_file, videos)
    name, scorer = trained.name, getattr(trained.agent, "scorer", None)
    cure = "give the agent the methods save(self, path) and load(self, path) to keep it."
    if not isinstance(scorer, Scorer):
        return None if name in BUILT_IN else f"No model was saved, since '{name}' has no attribute `scorer`; {cure}"
    try:
        with atomic(path) as scratch:
            scratch.write_bytes(checkpoint_bytes(scorer, trained.training))
            saved = load_checkpoint(scratch).scorer.to(scorer.device)
            if not all(_agree(saved.score(videos.features(key)), values) for key, values in trained.scores.items()):
                raise TrimmerError("other scores")
    except TrimmerError:
        return f"No checkpoint was saved, since the `scorer` of '{name}' does not give the agent's scores; {cure}"
    return None


def _save_own(trained: Trained, path: Path, videos: VideoSet) -> str | None:
    """The agent's file is kept in any case. The setup, without which no command reads it, only if `load` works."""
    name, agent = trained.name, trained.agent
    with blamed_on(name, "in save"), atomic(path) as scratch:
        agent.save(scratch)  # type: ignore[attr-defined]
        with_suffix = list(scratch.parent.glob(f"{scratch.name}.*"))  # numpy.save adds one
        if len(with_suffix) == 1 and not scratch.exists():
            with_suffix[0].replace(scratch)
        require(scratch.is_file(), "it wrote no file at the path that it was given; write one.")
    if not hasattr(agent, "load"):
        return None

    held = getattr(agent, "scorer", None)
    scorer = held if isinstance(held, Scorer) else trained.given_scorer
    setup = {"name": name, "seed": trained.seed, "settings": dataclasses.asdict(trained.settings)}
    try:
        with atomic(setup_file(path)) as scratch:
            scratch.write_bytes(checkpoint_bytes(scorer, trained.training | {"agent": setup}))
            saved_scorer = load_checkpoint(scratch).scorer.to(scorer.device)
            again = restore(name, build_agent(name, saved_scorer, trained.seed, trained.settings), path)
            for key, reported in trained.scores.items():
                is_same = _agree(agent_scores(name, again, videos.video(key), videos.features(key)), reported)
                require(
                    is_same, "after load it gives other scores; save all that decides them, and score without noise."
                )
    except TrimmerError as error:
        return f"The files of '{name}' are kept, but no command will load them: {error}"
    return None


def _agree(saved: np.ndarray, reported: np.ndarray) -> bool:
    spread = np.ptp(reported)
    tolerance = min(ROUNDING * max(1, spread), ROUNDING_SHARE * spread) if spread else ROUNDING
    return bool(np.abs(saved - reported).max() <= tolerance)
