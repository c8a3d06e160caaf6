"""One fold of the one cross-validation loop. Every agent goes through it, and no label enters it."""

import dataclasses
import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from trimmer_agents.curves import Recorder
from trimmer_agents.protocol import Agent, load_agent
from trimmer_agents.run import Run
from trimmer_env import ENV_ID
from trimmer_env.data.dataset import Dataset, open_dataset
from trimmer_env.data.scores import check_scores
from trimmer_env.errors import TrimmerError, describe, require
from trimmer_env.files import atomic, write_json
from trimmer_env.objective import Objective, VideoReward
from trimmer_env.summary import unit_interval
from trimmer_pretrain.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from trimmer_pretrain.device import choose_device, uses_bf16
from trimmer_pretrain.network import Scorer

REWARD_DRAWS = 16

Stages = Callable[[str, int], Callable[[], None]]
"""Told a stage's name and its number of steps; returns what to call after each step."""


def unwatched(name: str, steps: int) -> Callable[[], None]:
    return lambda: None


def starting_point(run: Run, index: int, stages: Stages = unwatched) -> Checkpoint:
    """The network that the fold's agent gets."""
    dataset, keys, seed = _dataset(run), run.folds[index].train, run.fold_seed(index)
    if run.options.pretrained:
        checkpoint = load_checkpoint(run.options.pretrained, dataset.spec)
        checkpoint.scorer.to(choose_device(run.options.device))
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
    dataset = _dataset(run)
    settings = dataclasses.replace(
        run.settings,
        device=str(scorer.device),
        bf16=uses_bf16(scorer.device, run.options.precision),
        padded_shape=(max(dataset.lengths.values()), dataset.spec.width),
    )
    with _blamed_on(run, "in __init__(scorer, seed) or configure(settings)"):
        agent = load_agent(run.options.agent)(scorer, seed)
        if configure := getattr(agent, "configure", None):
            configure(settings)
    require(configure or not settings.options, f"The agent '{run.options.agent}' takes no --options; drop them.")
    return agent


def check_agent(run: Run) -> None:
    """Whatever the agent refuses, it refuses before Stage 1 has taken its time."""
    make_agent(run, Scorer(_dataset(run).spec, run.stage1.architecture), 0)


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
        **run.options.reward_arguments(),
    )
    env.np_random = np.random.default_rng([seed, 1])
    env.action_space.seed(seed)
    per_epoch = run.settings.episodes * len(fold.train)
    recorder = Recorder(env, per_epoch, stages("Stage 2", run.settings.epochs * per_epoch))
    started = time.perf_counter()
    with _blamed_on(run, "in learn"):
        agent.learn(recorder)

    scores = {}
    for key in fold.test:
        with _blamed_on(run, f"scoring {key}"):
            values: Any = agent.score(dataset.features(key).copy())
        values = values.detach().cpu().double() if isinstance(values, torch.Tensor) else values
        scores[key] = check_scores(values, dataset.lengths[key], key, f"The agent '{name}'").copy()
    seconds = time.perf_counter() - started

    seen = start.videos_seen(dataset.checksum) | set(fold.train)
    training = {"dataset": dataset.title, "checksum": dataset.checksum, "videos": sorted(seen), "run": run.config}
    _save(run, agent, run.fold_file(index, "safetensors"), start.training | training)
    objective = env.get_wrapper_attr("objective")
    record = {
        "scores": {key: values.tolist() for key, values in scores.items()},
        "rewards": {key: _expected_reward(objective, dataset.features(key), scores[key]) for key in scores},
        "curves": {"loss": start.training.get("losses", []), **recorder.curves()},
        "episodes": recorder.played,
        "stage2_seconds": seconds,
        "device": str(start.scorer.device),
    }
    write_json(run.fold_file(index), record, None)


def _expected_reward(objective: Objective, features: np.ndarray, scores: np.ndarray) -> float:
    """Mean reward of selections drawn with the scores as probabilities. All agents share the random numbers."""
    reward, draws = VideoReward(objective, features), np.random.default_rng(0).random((REWARD_DRAWS, len(scores)))
    return float(np.mean([reward(features, selected)[0] for selected in draws < unit_interval(scores)]))


def _save(run: Run, agent: Agent, path: Path, training: dict[str, Any]) -> None:
    if save := getattr(agent, "save", None):
        with _blamed_on(run, "in save"), atomic(path.with_suffix(".agent")) as scratch:
            save(scratch)
    elif isinstance(scorer := getattr(agent, "scorer", None), Scorer):
        save_checkpoint(path, scorer, training)


def _dataset(run: Run) -> Dataset:
    dataset = open_dataset(run.source)
    require(dataset.checksum == run.config["data_checksum"], f"{run.source} changed during the run; start again.")
    return dataset


@contextmanager
def _blamed_on(run: Run, when: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if os.environ.get("TRIMMER_DEBUG"):
            raise
        hint = "" if isinstance(error, TrimmerError) else "; set TRIMMER_DEBUG=1 for the traceback."
        raise TrimmerError(f"The agent '{run.options.agent}' failed {when}: {describe(error)}{hint}") from error
