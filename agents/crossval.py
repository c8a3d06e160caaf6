"""One fold of the one cross-validation loop. Every agent goes through it, and no label enters it."""

import random
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from trimmer_agents.curves import Recorder
from trimmer_agents.pretrained import load_pretrained
from trimmer_agents.protocol import Agent, blamed_on, build_agent
from trimmer_agents.run import Run
from trimmer_agents.saving import save_agent
from trimmer_env import ENV_ID
from trimmer_env.data.dataset import Dataset, open_dataset
from trimmer_env.data.scores import check_scores
from trimmer_env.data.video import Video
from trimmer_env.rewards.reward import PreparedReward
from trimmer_env.summary import unit_interval
from trimmer_env.support.errors import blame_code, require
from trimmer_env.support.files import write_json
from trimmer_pretrain.checkpoint import Checkpoint
from trimmer_pretrain.metadata import checkpoint_hash
from trimmer_pretrain.network import Scorer

REWARD_DRAWS = 16

Stages = Callable[[str, int], Callable[[], None]]
"""Told a stage's name and its number of steps; returns what to call after each step."""


def unwatched(name: str, steps: int) -> Callable[[], None]:
    return lambda: None


def starting_point(run: Run, index: int, stages: Stages = unwatched) -> Checkpoint:
    """The network that the fold's agent gets."""
    dataset, keys, seed = _dataset(run), run.folds[index].train, run.fold_seed(index)
    path = run.options.pretrained
    if path:
        require(checkpoint_hash(path) == run.config["pretrained"], f"{path} changed during the run; start again.")
        checkpoint = load_pretrained(path, run.options, run.recipe, dataset)
        checkpoint.scorer.to(run.stage1.compute.device)
        return checkpoint
    if not run.needs_stage1:
        return Checkpoint(run.stage1.untrained(dataset, seed), {})
    on_step = stages("Stage 1", run.stage1.config.epochs * len(keys))
    return run.stage1.run(dataset, keys, seed, run.stage1_dir, on_step)


def make_agent(run: Run, scorer: Scorer, seed: int) -> Agent:
    """Build and configure the run's agent. Seeds the global generators, which an outside agent may use."""
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
    return build_agent(run.options.agent, scorer, seed, run.settings)


def run_fold(run: Run, index: int, stages: Stages = unwatched) -> None:
    """Train on the fold's training videos, score its test videos, and write the fold's files."""
    dataset, fold, seed, name = _dataset(run), run.folds[index], run.fold_seed(index), run.options.agent
    start = starting_point(run, index, stages)
    agent = make_agent(run, start.scorer, seed)
    env = gym.make(
        ENV_ID,
        dataset=run.source,
        videos=list(fold.train),
        pad=getattr(agent, "padded", True),
        disable_env_checker=True,
        **run.config["env"],
    )
    env.np_random = np.random.default_rng([seed, 1])
    env.action_space.seed(seed)
    per_epoch = run.settings.episodes * len(fold.train)
    recorder = Recorder(env, per_epoch, stages("Stage 2", run.settings.epochs * per_epoch))
    started = time.perf_counter()
    with blamed_on(name, "in learn"):
        agent.learn(recorder)

    scores = {key: _scores(name, agent, dataset.video(key)) for key in fold.test}
    seconds = time.perf_counter() - started

    seen = None if run.seen_before is None else run.seen_before | {dataset.hashes[key] for key in fold.train}
    training = start.training | {
        "dataset": dataset.title,
        "checksum": dataset.checksum,
        "videos": sorted(key for key in dataset.keys if key in fold.train or dataset.hashes[key] in (seen or ())),
        "video_hashes": None if seen is None else sorted(seen),
        "run": run.config,
    }
    note = save_agent(name, agent, run.fold_file(index, "safetensors"), training, dataset, scores)
    objective = env.get_wrapper_attr("objective")
    with blame_code(f"The reward {objective.name!r}", "on the test videos"):
        rewards = {key: _expected_reward(objective.prepare(dataset.video(key)), scores[key]) for key in scores}
    record = {
        "scores": {key: values.tolist() for key, values in scores.items()},
        "rewards": rewards,
        "curves": {"loss": start.training.get("losses", []), **recorder.curves()},
        "episodes": recorder.played,
        "stage2_seconds": seconds,
        "device": str(start.scorer.device),
        "precision": run.stage1.compute.precision,
        "note": note,
    }
    write_json(run.fold_file(index), record, None)


def _scores(name: str, agent: Agent, video: Video) -> np.ndarray:
    score_video = getattr(agent, "score_video", None)
    with blamed_on(name, f"scoring {video.key}"):
        values: Any = score_video(video) if score_video else agent.score(video.features.copy())
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu().double()
    return check_scores(values, video.n_rows, video.key, f"The agent '{name}'").copy()


def _expected_reward(reward: PreparedReward, scores: np.ndarray) -> float:
    """Mean reward of selections drawn with the scores as probabilities. All agents share the random numbers."""
    draws = np.random.default_rng(0).random((REWARD_DRAWS, len(scores)))
    return float(np.mean([reward(selected)["reward"] for selected in draws < unit_interval(scores)]))


def _dataset(run: Run) -> Dataset:
    dataset = open_dataset(run.source)
    is_same = (dataset.checksum, dataset.streams_checksum) == (run.config["data_checksum"], run.config["streams"])
    require(is_same, f"{run.source} changed during the run; start again.")
    return dataset
