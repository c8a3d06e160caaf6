"""The options of `trimmer benchmark`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from trimmer_env.support.outputs import ForceOption

Name = Literal[
    "table1",
    "table2",
    "table3",
    "lambda",
    "mask-nu",
    "curves",
    "scores",
    "agents",
    "recipes",
    "plus",
    "rewards",
    "leaderboard",
    "speed",
]


@dataclass(frozen=True, kw_only=True)
class BenchmarkOptions(ForceOption):
    """Run an experiment, and write OUT/EXPERIMENT.md, .csv, .json and .png. The defaults are the paper's protocol."""

    experiment: Annotated[Name, tyro.conf.Positional]
    out: Path = Path("runs")
    """The folder for the results."""
    runs: Path | None = None
    """The folder for training runs, which experiments share and resume from. Default: OUT/runs."""
    dataset: tuple[str, ...] = ("tvsum", "summe")
    """Names, or paths of .h5 files."""
    data_dir: Path | None = None
    """Where names are looked up. Default: $TRIMMER_DATA, else the user's data folder."""
    annotations: Path | None = None
    """As for `trimmer train`; needs a single dataset."""
    protocol: str | None = None
    """tvsum, summe, highlights, or module:NAME. Default: that of --dataset tvsum or summe, else by content."""
    splits: Path | None = None
    """A split file; needs a single dataset. Default: five disjoint folds, from each seed."""
    design: Path | None = None
    """A split file: the test videos of its folds 0 and 1, and the others, are also reported apart."""
    seeds: int | None = None
    """Runs of each variant, from seed 0. Default: 10; 5 for plus; 3 for leaderboard; 1 for curves and scores."""
    fold: int | None = None
    """Run only this fold."""
    pretrain_epochs: int | None = None
    """Stage 1 epochs of every recipe but plus. Default: the recipe's."""
    epochs: int | None = None
    """Stage 2 epochs of every recipe but plus. Default: the recipe's."""
    only: tuple[str, ...] = ()
    """Run only the variants, or for speed the features, with these names."""
    agent: tuple[str, ...] = ()
    """More agents to compare, as module:Class. Default: reinforce, if --reward, --recipe or --options is given."""
    reward: tuple[str, ...] = ()
    """The reward that --agent trains on. For rewards: those to examine; default paper and coverage."""
    recipe: str | None = None
    """The recipe of --agent. Default: that of the experiment's reference variant."""
    options: tuple[str, ...] = ()
    """KEY=VALUE settings for --agent."""
    budget: float | None = None
    """For rewards and leaderboard: the share of each video's time that a summary may take. Default: 0.15."""
    video: tuple[str, ...] = ()
    """For scores: the videos to draw. Default: TVSum's video_43 and video_9, else the first video."""
    footage: Path | None = None
    """For speed: a real video, looped to make the inputs. Default: synthetic footage."""
    device: str = "auto"
    """auto (CUDA, then MPS, then the CPU), cpu, cuda, cuda:N or mps."""
    workers: int | None = None
    """Local processes, of one thread each. Default: one a core, or one on a GPU."""
    scheduler: str | None = None
    """Address of a Dask scheduler whose workers see the same files."""

    @property
    def runs_folder(self) -> Path:
        return self.runs or self.out / "runs"
