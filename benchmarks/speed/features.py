"""The speed table, as data. Each measurement runs in a process of its own, so that its peak memory is its own."""

import importlib
from dataclasses import dataclass

from trimmer_benchmarks.speed.inputs import Inputs
from trimmer_benchmarks.speed.timing import Pair


@dataclass(frozen=True)
class Feature:
    module: str
    work: str
    baseline: str
    unit: str
    sizes: tuple[int | str, ...]


_ROWS = (40, 300, 3000)
_TO_TEN_HOURS = (300, 3600, 36_000)
_VIDEOS = (5, 48, 480)
_COVERAGE = "NumPy transcription of the reward"
_PLAIN_COMPARE = "SciPy and a Python knapsack, with imports"
_EQUATIONS = "NumPy transcription of Eqs. 1 to 8"
_PLAIN = "plain fp32 PyTorch"
_PASS = "one forward and backward pass"
_FIRST = "the first trimmer summarize"
_FFMPEG = "ffmpeg -an -f null"

FEATURES = {  # each is the function of that name in its module
    "reward": Feature("task", "Reward, entropies cached", _EQUATIONS, "rows", (72, 720, 7200)),
    "env": Feature("task", "Env reset and step", _EQUATIONS, "rows", _ROWS),
    "vector_sync": Feature("task", "Sync vector env, an episode", _EQUATIONS, "rows", _ROWS),
    "vector_async": Feature("task", "Async vector env, an episode", _EQUATIONS, "rows", _ROWS),
    "budget_step": Feature("budget", "Budget env, a step", _COVERAGE, "rows", _TO_TEN_HOURS),
    "budget_scores": Feature("budget", "The same in FixedSize(ScoreActions)", _COVERAGE, "rows", _TO_TEN_HOURS),
    "budget_prepare": Feature("budget", "Budget env, preparing a video", "", "rows", _TO_TEN_HOURS),
    "import_command": Feature("budget", "trimmer import, two streams", "NumPy and h5py, no checks", "videos", _VIDEOS),
    "compare_command": Feature("budget", "trimmer compare, three score files", _PLAIN_COMPARE, "videos", _VIDEOS),
    "evaluate": Feature("task", "Evaluator.evaluate", "SciPy and a Python knapsack", "videos", _VIDEOS),
    "evaluate_command": Feature("task", "trimmer evaluate", "the same, with imports and reading", "videos", _VIDEOS),
    "kts": Feature("task", "KTS", "NumPy cubic programme", "rows", (360, 3600, 36_000)),
    "kts_static": Feature("task", "KTS, static (synthetic)", "NumPy cubic programme", "rows", (360, 3600, 36_000)),
    "knapsack": Feature("task", "Knapsack", "pure Python", "minutes", (2, 18, 180)),
    "start_up": Feature(
        "task", "Start-up", "import torch", "", ("trimmer --help", "trimmer evaluate --help", "import trimmer_env")
    ),
    "stage1": Feature("training", "Stage 1 step", _PLAIN, "rows", _ROWS),
    "reinforce": Feature("training", "REINFORCE step", _PLAIN, "rows", _ROWS),
    "recipe": Feature("training", "Paper recipe, 90 + 60 steps", _PLAIN, "", ("the dataset's videos",)),
    "a2c": Feature("training", "A2C episode", _PASS, "rows", (*_ROWS, 0)),
    "ppo": Feature("training", "PPO episode", _PASS, "rows", _ROWS),
    "train_command": Feature("training", "trimmer train, one fold, 1 + 1 epochs", "", "", ("reinforce", "a2c", "ppo")),
    "plus": Feature(
        "training", "trimmer train --recipe plus", "our paper recipe, from its step times", "", ("five folds",)
    ),
    "many_videos": Feature("training", "trimmer train, 50-row videos and one of 10,000", "", "videos", (500, 5000)),
    "extract": Feature("video", "trimmer extract, 720p", "PyAV and timm, frame by frame", "s", (12, 120)),
    "summarize": Feature("video", "trimmer summarize, 720p", _FFMPEG, "s", (20, 300, 3600)),
    "summarize_1080p": Feature("video", "trimmer summarize, 1080p", _FFMPEG, "s", (120,)),
    "replan": Feature("video", "trimmer summarize --dry-run --duration 40, cached", _FIRST, "s", (20, 300, 3600)),
    "render": Feature("video", "trimmer render", _FIRST, "s", (20, 300)),
    "summarize_loaded": Feature("video", "Summarizer.run, models loaded", _FFMPEG, "s", (20,)),
    "report": Feature("video", "Report and storyboard", "a Matplotlib figure", "clips", (2, 12, 120)),
}


def measure(name: str, size: int | str, inputs: Inputs) -> Pair:
    module = importlib.import_module(f"trimmer_benchmarks.speed.{FEATURES[name].module}_cases")
    return getattr(module, name)(inputs, size)
