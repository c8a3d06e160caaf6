"""Keeping a fold's agent. A checkpoint is kept only if, loaded again, it gives the scores that the run reports."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from trimmer_agents.protocol import BUILT_IN, Agent, blamed_on
from trimmer_env.data.dataset import Dataset
from trimmer_env.support.errors import TrimmerError
from trimmer_env.support.files import atomic
from trimmer_pretrain.checkpoint import checkpoint_bytes, load_checkpoint
from trimmer_pretrain.network import Scorer

ROUNDING = 1e-5  # the most that two ways of computing one network's scores may differ
ROUNDING_SHARE = 1e-2  # and that as a share of the scores' range, where they hardly vary


def save_agent(
    name: str, agent: Agent, path: Path, training: dict[str, Any], dataset: Dataset, scores: Mapping[str, np.ndarray]
) -> str | None:
    """Write the checkpoint at `path`, or the agent's own file beside it. Returns a note if nothing could be kept."""
    own_file = path.with_suffix(".agent")
    for leftover in (path, own_file):  # of an attempt that was killed
        leftover.unlink(missing_ok=True)
    save, scorer = getattr(agent, "save", None), getattr(agent, "scorer", None)
    if save:
        with blamed_on(name, "in save"), atomic(own_file) as scratch:
            save(scratch)
        return None
    cure = "give the agent a method save(self, path) to keep it."
    if not isinstance(scorer, Scorer):
        return None if name in BUILT_IN else f"No model was saved, since '{name}' has no attribute `scorer`; {cure}"
    try:
        with atomic(path) as scratch:
            scratch.write_bytes(checkpoint_bytes(scorer, training))
            saved = load_checkpoint(scratch).scorer.to(scorer.device)
            if not all(_agree(saved.score(dataset.features(key)), values) for key, values in scores.items()):
                raise TrimmerError("other scores")
    except TrimmerError:
        return f"No checkpoint was saved, since the `scorer` of '{name}' does not give the agent's scores; {cure}"
    return None


def _agree(saved: np.ndarray, reported: np.ndarray) -> bool:
    spread = np.ptp(reported)
    tolerance = min(ROUNDING, ROUNDING_SHARE * spread) if spread else ROUNDING
    return bool(np.abs(saved - reported).max() <= tolerance)
