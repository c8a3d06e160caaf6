"""Speed cases of the budget env, and of the commands that come before and after an experiment on it."""

import json
import sys
import time

import gymnasium as gym
import numpy as np

from trimmer_benchmarks.speed import plain
from trimmer_benchmarks.speed.inputs import Inputs
from trimmer_benchmarks.speed.task_cases import plain_evaluation, scored
from trimmer_benchmarks.speed.timing import TRIMMER, Pair, Timing, timed, timed_command
from trimmer_env import BUDGET_ENV_ID, BUDGET_REWARD
from trimmer_env.budget import DEFAULT_SHARE, Budget
from trimmer_env.data.video import Video
from trimmer_env.rewards.objective import Objective
from trimmer_env.wrappers import FixedSize, ScoreActions

PLAIN_ROWS = 3600  # the transcription holds n × n arrays
ROWS_A_VIDEO = 220  # TVSum's mean
PLAIN_IMPORT = """import pathlib, sys, h5py, numpy
with h5py.File(sys.argv[2], "w") as file:
    for path in pathlib.Path(sys.argv[1]).glob("*.npy"):
        file[path.stem.replace("_", "/")] = numpy.load(path)"""


def _step(env: gym.Env, action: np.ndarray) -> Timing:
    """The median step, without the reset before it."""
    seconds = []

    def episode() -> None:
        env.reset()
        start = time.perf_counter()
        env.step(action)
        seconds.append(time.perf_counter() - start)

    env.reset()
    peak_mb = timed(episode).peak_mb
    return Timing(float(np.median(seconds)), peak_mb)


def _selection(n: int) -> np.ndarray:
    return Budget(Video.of(np.zeros((n, 1)))).best_rows(np.random.default_rng(0).random(n))


def _plain_step(inputs: Inputs, n: int) -> Timing | None:
    if n > PLAIN_ROWS:
        return None
    rows, selected = inputs.rows(n), _selection(n)
    return timed(lambda: plain.coverage([rows], selected))


def budget_step(inputs: Inputs, n: int) -> Pair:
    return _step(gym.make(BUDGET_ENV_ID, dataset=inputs.unlabelled([n])), _selection(n)), _plain_step(inputs, n)


def budget_scores(inputs: Inputs, n: int) -> Pair:
    env = FixedSize(ScoreActions(gym.make(BUDGET_ENV_ID, dataset=inputs.unlabelled([n]), pad=False)))
    env.action_space.seed(0)
    return _step(env, env.action_space.sample()), _plain_step(inputs, n)


def budget_prepare(inputs: Inputs, n: int) -> Pair:
    objective, video = Objective(BUDGET_REWARD, budget=DEFAULT_SHARE), Video.of(inputs.rows(n))
    return timed(lambda: objective.prepare(video)), None


def import_command(inputs: Inputs, n_videos: int) -> Pair:
    folder, rows = inputs.scratch / f"features-{n_videos}", inputs.rows(ROWS_A_VIDEO + n_videos)
    folder.mkdir()
    for index in range(n_videos):
        for name, stream in zip(("rgb", "flow"), np.array_split(rows, 2, axis=1), strict=True):
            np.save(folder / f"v{index}_{name}.npy", stream[index : index + ROWS_A_VIDEO])
    ours = timed_command(*TRIMMER, "import", folder, "-o", folder.with_suffix(".h5"))
    return ours, timed_command(sys.executable, "-c", PLAIN_IMPORT, folder, folder.with_suffix(".plain.h5"))


def compare_command(inputs: Inputs, n_videos: int) -> Pair:
    evaluator, scores = scored(inputs, n_videos)
    files = [inputs.scratch / f"method-{shift}.json" for shift in range(3)]
    for shift, file in enumerate(files):
        file.write_text(json.dumps({key: np.roll(values, shift).tolist() for key, values in scores.items()}))
    out = inputs.scratch / "comparison.md"
    ours = timed_command(*TRIMMER, "compare", *files, "--dataset", evaluator.dataset.path, "-o", out)
    loading = timed_command(sys.executable, "-c", "import h5py, scipy.stats, matplotlib.figure")
    reading, judging = timed(lambda: plain_evaluation(evaluator, scores)), timed(plain_evaluation(evaluator, scores))
    return ours, Timing(loading.seconds + reading.seconds + len(files) * judging.seconds, judging.peak_mb)
