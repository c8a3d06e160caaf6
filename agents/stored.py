"""A trained model on disk: a checkpoint, or an agent's own file with our record of its setup beside it."""

import dataclasses
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from trimmer_agents.protocol import Agent, blamed_on, build_agent
from trimmer_agents.settings import AgentSettings
from trimmer_env.data.combined import joined
from trimmer_env.data.scores import check_scores
from trimmer_env.data.video import Video
from trimmer_env.data.video_set import VideoSet
from trimmer_env.support.errors import require
from trimmer_pretrain.checkpoint import Checkpoint, load_checkpoint
from trimmer_pretrain.metadata import network_file, read_metadata


@dataclass(frozen=True)
class Model:
    checkpoint: Checkpoint
    score: Callable[[Video, np.ndarray], np.ndarray]
    """A video, and what the network reads of it -> (n,) importance."""


def load_model(path: Path, agent: str | None = None, videos: VideoSet | None = None) -> Model:
    """On the CPU. `agent` is the class that wrote an .agent file. With `videos`, other features are refused."""
    checkpoint = load_checkpoint(network_file(path, agent), videos.spec if videos else None)
    if agent is None:
        return Model(checkpoint, lambda _, features: checkpoint.scorer.score(features))
    stored = checkpoint.training["agent"]
    settings = AgentSettings(**stored["settings"] | {"padded_shape": tuple(stored["settings"]["padded_shape"])})
    settings = dataclasses.replace(settings, device="cpu")
    restored = restore(agent, build_agent(agent, checkpoint.scorer, stored["seed"], settings), path)
    return Model(checkpoint, lambda video, features: agent_scores(agent, restored, video, features))


def as_it_reads(path: Path, agent: str | None, videos: VideoSet) -> VideoSet:
    """With the streams side by side that the model was trained on."""
    return joined(videos, tuple(read_metadata(network_file(path, agent)).training.get("streams", ())))


def restore(name: str, agent: Agent, path: Path) -> Agent:
    """Calls `load`: a method that changes the new agent, or a class method that returns one."""
    load = getattr(agent, "load", None)
    require(callable(load), f"The agent '{name}' cannot read {path}; give it a method load(self, path).")
    assert load is not None
    with blamed_on(name, "in load"):
        returned = load(path)
    if isinstance(returned, type(agent)):
        return returned
    is_method = inspect.ismethod(load) and load.__self__ is agent
    require(is_method, f"The load of '{name}' returned no agent; write it as load(self, path).")
    return agent


def agent_scores(name: str, agent: Agent, video: Video, features: np.ndarray) -> np.ndarray:
    score_video = getattr(agent, "score_video", None)
    with blamed_on(name, f"scoring {video.key}"):
        values: Any = score_video(video) if score_video else agent.score(features.copy())
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu().double()
    return check_scores(values, video.n_rows, video.key, f"The agent '{name}'").copy()
