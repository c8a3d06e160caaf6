"""One fold of the one cross-validation loop. Every agent goes through it, and no label enters it."""

import random
import time
from collections.abc import Callable

import gymnasium as gym
import numpy as np
import torch

from trimmer_agents.curves import Recorder
from trimmer_agents.pretrained import load_pretrained
from trimmer_agents.protocol import Agent, blamed_on, build_agent
from trimmer_agents.run import Run
from trimmer_agents.saving import Trained, save_agent
from trimmer_agents.stored import agent_scores, restore
from trimmer_env import BUDGET_ENV_ID, ENV_ID
from trimmer_env.budget import Budget
from trimmer_env.data.combined import streams_read
from trimmer_env.data.video import Video
from trimmer_env.data.video_set import VideoSet
from trimmer_env.rewards.objective import Objective
from trimmer_env.summary import unit_interval
from trimmer_env.support.errors import blame_code, require
from trimmer_env.support.files import write_json
from trimmer_pretrain.checkpoint import Checkpoint
from trimmer_pretrain.metadata import model_hash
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
        is_same = model_hash(path, run.options.saved_agent) == run.config["pretrained"]
        require(is_same, f"{path} changed during the run; start again.")
        checkpoint = load_pretrained(path, run.options, run.recipe, dataset)
        checkpoint.scorer.to(run.stage1.compute.device)
        return checkpoint
    if not run.needs_stage1:
        return Checkpoint(run.stage1.untrained(dataset, seed), {})
    on_step = stages("Stage 1", run.stage1.n_steps(dataset, keys))
    return run.stage1.run(dataset, keys, seed, run.stage1_dir, on_step)


def make_agent(run: Run, scorer: Scorer, seed: int) -> Agent:
    """Build and configure the run's agent. Seeds the global generators, which an outside agent may use."""
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
    options = run.options
    agent = build_agent(options.agent, scorer, seed, run.settings)
    return restore(options.agent, agent, options.pretrained) if options.pretrained and options.saved_agent else agent


def run_fold(run: Run, index: int, stages: Stages = unwatched) -> None:
    """Train on the fold's training videos, score its test videos, and write the fold's files."""
    dataset, fold, seed, name = _dataset(run), run.folds[index], run.fold_seed(index), run.options.agent
    start = starting_point(run, index, stages)
    agent = make_agent(run, start.scorer, seed)
    env = gym.make(
        ENV_ID if run.recipe.budget is None else BUDGET_ENV_ID,
        dataset=dataset,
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

    scores = {key: agent_scores(name, agent, dataset.video(key), dataset.features(key)) for key in fold.test}
    seconds = time.perf_counter() - started

    seen = None if run.seen_before is None else run.seen_before | {dataset.hashes[key] for key in fold.train}
    training = start.training | {
        "dataset": dataset.title,
        "checksum": dataset.checksum,
        "videos": sorted(key for key in dataset.keys if key in fold.train or dataset.hashes[key] in (seen or ())),
        "video_hashes": None if seen is None else sorted(seen),
        "streams": list(streams_read(dataset)),
        "run": run.config,
    }
    trained = Trained(name, agent, start.scorer, seed, run.settings, training, scores)
    note = save_agent(trained, run.fold_file(index, "safetensors"), dataset)
    objective = env.get_wrapper_attr("objective")
    with blame_code(f"The reward {objective.name!r}", "on the test videos"):
        rewards = {key: _expected_reward(objective, dataset.video(key), scores[key]) for key in scores}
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


def _expected_reward(objective: Objective, video: Video, scores: np.ndarray) -> float:
    """Under a budget, the reward of the best rows within it.

    Otherwise the mean reward of selections drawn with the scores as probabilities. All agents share the random numbers.
    """
    reward = objective.prepare(video)
    if objective.budget is not None:
        return reward(Budget(video, objective.budget).best_rows(scores))["reward"]
    draws = np.random.default_rng(0).random((REWARD_DRAWS, len(scores)))
    return float(np.mean([reward(selected)["reward"] for selected in draws < unit_interval(scores)]))


def _dataset(run: Run) -> VideoSet:
    dataset = run.data.open()
    is_same = (dataset.checksum, dataset.streams_checksum) == (run.config["data_checksum"], run.config["streams"])
    require(is_same, f"{dataset.name} changed during the run; start again.")
    return dataset
