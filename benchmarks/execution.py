"""Turning an experiment into independent jobs, and running those that are not done."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
import threadpoolctl
import torch

from trimmer_agents.crossval import run_fold, starting_point
from trimmer_agents.folder import claim_folder
from trimmer_agents.options import TrainOptions
from trimmer_agents.protocol import load_agent
from trimmer_agents.run import Run
from trimmer_benchmarks.experiments import LEARNING_RATES, Changes, Experiment, is_plus
from trimmer_benchmarks.options import BenchmarkOptions
from trimmer_env.evaluation import Evaluator
from trimmer_env.support.console import progress, warn
from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.jobs import run_jobs, usable_cores
from trimmer_pretrain.device import Compute, choose_compute

WORKER_BYTES = 2e9


@dataclass(frozen=True)
class Study:
    """An experiment on one dataset."""

    evaluator: Evaluator
    runs: dict[str, list[Run]]
    """For each variant, one run a seed."""
    notes: list[str]


@dataclass(frozen=True)
class _Job:
    run: Run
    fold: int


def compute_of_workers(options: BenchmarkOptions) -> Compute:
    """What `--device` comes to where the jobs run. Every job is then held to it, so that a table never mixes two."""
    (outcome,) = run_jobs(choose_compute, [options.device], scheduler=options.scheduler)
    require(not outcome.error, str(outcome.error))
    return outcome.value


def run_study(experiment: Experiment, options: BenchmarkOptions, evaluator: Evaluator, compute: Compute) -> Study:
    folder = options.runs_folder.absolute()

    def make(changes: Changes, seed: int, fold: int | None = options.fold) -> Run:
        shared = {name: getattr(options, name) for name in ("annotations", "protocol", "splits", "force")}
        if not is_plus(changes):  # beside a shortened paper recipe, plus stays whole
            shared |= {"pretrain_epochs": options.pretrain_epochs, "epochs": options.epochs}
        source = str(evaluator.dataset.path or "demo")
        given = TrainOptions(dataset=source, seed=seed, fold=fold, stage1_dir=folder / "stage1", **shared, **changes)
        return Run(given, evaluator, folder, compute)

    variants = dict(experiment.variants)
    checked = {label: make(changes, 0) for label, changes in variants.items()}
    notes = list(next(iter(checked.values())).notes)
    first, trials = options.fold or 0, {}
    for label, run in checked.items():
        if label not in experiment.tuned or options.epochs == 0:
            continue
        if hasattr(load_agent(run.options.agent), "configure"):
            trials[label] = [make({**variants[label], "lr": lr}, 0, first) for lr in LEARNING_RATES]
        else:
            notes.append(f"{label} is not tuned: it has no configure(settings) to receive a learning rate.")
    _complete([run for runs in trials.values() for run in runs], options, compute)
    for label, runs in trials.items():
        best = max(runs, key=lambda run: run.record(first)["curves"].get("reward", [])[-1:])
        variants[label] = {**variants[label], "lr": best.options.lr}

    seeds = range(options.seeds or experiment.seeds)
    by_label = {label: [make(changes, seed) for seed in seeds] for label, changes in variants.items()}
    _complete([run for runs in by_label.values() for run in runs], options, compute)
    return Study(evaluator, by_label, notes)


def _complete(runs: Sequence[Run], options: BenchmarkOptions, compute: Compute) -> None:
    """Each distinct Stage 1 first, so that no job waits for another's; then every unfinished fold."""
    for run in runs:
        claim_folder(run)
    jobs = [_Job(run, fold) for run in runs for fold in run.unfinished()]
    stage1 = {job.run.stage1_file(job.fold): job for job in jobs if job.run.needs_stage1}
    workers = options.workers or _default_workers(compute)
    untrained = [job for file, job in stage1.items() if not file.exists()]
    failures = _execute("Stage 1", _stage1, untrained, workers, options.scheduler)
    ready = [job for job in jobs if not job.run.needs_stage1 or job.run.stage1_file(job.fold).exists()]
    failures += _execute("Folds", _fold, ready, workers, options.scheduler)
    for failure in failures[1:]:
        warn(failure)
    if failures:
        raise TrimmerError(f"{failures[0]} ({len(failures)} jobs failed; the rest are kept, so run again to resume.)")


def _default_workers(compute: Compute) -> int:
    fitting = int(psutil.virtual_memory().available / WORKER_BYTES)
    return max(1, min(usable_cores(), fitting)) if compute.kind == "cpu" else 1


def _execute(
    name: str, function: Callable[[_Job], None], jobs: list[_Job], workers: int, scheduler: str | None
) -> list[str]:
    failures = []
    with progress() as bars:
        bar = bars.add_task(name, total=len(jobs))
        for outcome in run_jobs(function, jobs, workers, scheduler):
            bars.advance(bar)
            if outcome.error:
                failures.append(f"{outcome.job.run.folder.name}, fold {outcome.job.fold}: {outcome.error}")
    return failures


def _stage1(job: _Job) -> None:
    with _one_thread():
        starting_point(job.run, job.fold)


def _fold(job: _Job) -> None:
    with _one_thread():
        run_fold(job.run, job.fold)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums depend on the number of threads, and a job must give the same result wherever it runs."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpoolctl.threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(before)
