"""Speed cases that need no torch. Each returns our timing, then the baseline's if it has one."""

import itertools
import json
import sys
from collections.abc import Callable
from typing import Literal

import gymnasium as gym
import numpy as np

from trimmer_benchmarks.speed import plain
from trimmer_benchmarks.speed.inputs import Inputs
from trimmer_benchmarks.speed.timing import TRIMMER, Pair, Timing, timed, timed_command
from trimmer_env import ENV_ID, summary
from trimmer_env.data.dataset import open_dataset
from trimmer_env.data.labels import FRAME_LABELS
from trimmer_env.data.video import Video
from trimmer_env.evaluation import Evaluator
from trimmer_env.rewards.objective import Objective
from trimmer_env.support.errors import require
from trimmer_env.wrappers import make_vector_env

PLAIN_KTS_ROWS = 3600  # ten times more would take the cubic programme a working day


def _half(n: int) -> np.ndarray:
    return np.random.default_rng(0).random(n) < 0.5


def reward(inputs: Inputs, n: int) -> Pair:
    rows, selected = inputs.rows(n), _half(n)
    prepared = Objective().prepare(Video.of(rows))
    return timed(lambda: prepared(selected)), timed(lambda: plain.reward(rows, selected))


def _plain_episode(rows: np.ndarray, selected: np.ndarray) -> float:
    return plain.reward(rows.copy(), selected)


def env(inputs: Inputs, n: int) -> Pair:
    made, selected = gym.make(ENV_ID, dataset=inputs.unlabelled([n])), _half(n)
    ours, rows = timed(lambda: (made.reset(), made.step(selected))), inputs.rows(n)
    return ours, timed(lambda: _plain_episode(rows, selected))


def _vector_env(inputs: Inputs, n: int, mode: Literal["sync", "async"]) -> Pair:
    made, selected = make_vector_env(2, mode, dataset=inputs.unlabelled([n])), _half(n)
    made.reset(seed=0)
    ours, rows = timed(lambda: made.step(np.stack([selected] * 2))).per(2), inputs.rows(n)
    made.close()
    return ours, timed(lambda: _plain_episode(rows, selected))


def vector_sync(inputs: Inputs, n: int) -> Pair:
    return _vector_env(inputs, n, "sync")


def vector_async(inputs: Inputs, n: int) -> Pair:
    return _vector_env(inputs, n, "async")


def scored(inputs: Inputs, n_videos: int) -> tuple[Evaluator, dict[str, np.ndarray]]:
    dataset, rng = open_dataset(inputs.labelled(n_videos)), np.random.default_rng(0)
    return Evaluator(dataset), {key: rng.random(n) for key, n in dataset.lengths.items()}


def plain_evaluation(evaluator: Evaluator, scores: dict[str, np.ndarray]) -> Callable[[], list[dict[str, float]]]:
    videos = []
    for key, labels in evaluator.labels():
        usable = labels.shot_starts is not None and set(FRAME_LABELS) <= set(labels.arrays)
        require(usable, "Timing the evaluation needs shots and ratings; name tvsum or demo first in --dataset.")
        shots = labels.timeline.change_points
        videos.append((scores[key], labels.picks, shots, labels["user_scores"], labels["user_summary"]))
    return lambda: list(itertools.starmap(plain.evaluate_tvsum, videos))


def evaluate(inputs: Inputs, n_videos: int) -> Pair:
    evaluator, scores = scored(inputs, n_videos)
    return timed(lambda: evaluator.evaluate(scores)), timed(plain_evaluation(evaluator, scores))


def evaluate_command(inputs: Inputs, n_videos: int) -> Pair:
    evaluator, scores = scored(inputs, n_videos)
    file = inputs.scratch / "scores.json"
    file.write_text(json.dumps({key: values.tolist() for key, values in scores.items()}))
    ours = timed_command(*TRIMMER, "evaluate", "--dataset", evaluator.dataset.path, "--scores", file)
    loading = timed_command(sys.executable, "-c", "import h5py, scipy.stats")
    work = timed(lambda: plain_evaluation(evaluator, scores)())
    return ours, Timing(loading.seconds + work.seconds, work.peak_mb)


def _kts(rows: np.ndarray, plain_rows: int) -> Pair:
    return timed(lambda: summary.kts(rows)), timed(lambda: plain.kts(rows)) if len(rows) <= plain_rows else None


def kts(inputs: Inputs, n: int) -> Pair:
    return _kts(inputs.rows(n), PLAIN_KTS_ROWS)


def kts_static(inputs: Inputs, n: int) -> Pair:
    row = inputs.rows(1)
    rows = np.random.default_rng(0).standard_normal((n, row.shape[1]), np.float32)
    rows *= 0.1 * row.std()
    rows += row
    return _kts(rows, PLAIN_KTS_ROWS // 10)  # the programme's time does not depend on the content


def knapsack(inputs: Inputs, minutes: int) -> Pair:
    rng = np.random.default_rng(0)
    weights = rng.integers(30, 270, minutes * 12)  # shots of 5 s on average, at 30 frames a second
    values, capacity = rng.random(len(weights)), int(0.15 * weights.sum())
    ours = timed(lambda: summary.knapsack(values, weights, capacity))
    return ours, timed(lambda: plain.knapsack(values.tolist(), weights.tolist(), capacity)) if minutes < 60 else None


def start_up(inputs: Inputs, command: str) -> Pair:
    arguments = (sys.executable, "-c", command) if command.startswith("import") else (*TRIMMER, *command.split()[1:])
    return timed_command(*arguments, repeats=2), timed_command(sys.executable, "-c", "import torch")
