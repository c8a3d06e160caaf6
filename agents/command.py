"""`trimmer train`, and `python agents/reinforce.py`."""

import dataclasses
import importlib.util
import time
from collections.abc import Callable
from typing import Any

from trimmer_agents.crossval import run_fold
from trimmer_agents.curves import plot_curves, write_tensorboard
from trimmer_agents.folder import claim_folder
from trimmer_agents.options import TrainOptions
from trimmer_agents.results import write_results
from trimmer_agents.run import Run
from trimmer_env.evaluation import Evaluator, Metrics
from trimmer_env.evaluation.figures import Figures, interval_rows
from trimmer_env.support.console import progress, say, show_metrics, warn
from trimmer_env.support.errors import require

__all__ = ["TrainOptions", "main"]

MAX_SEEDS = 1000


def main(options: TrainOptions) -> None:
    """Run the folds that are not finished yet."""
    if options.tensorboard:
        require(importlib.util.find_spec("tensorboard"), "--tensorboard needs it installed: pip install tensorboard")
    require(1 <= options.seeds <= MAX_SEEDS, f"--seeds is {options.seeds}; give 1 to {MAX_SEEDS}.")
    evaluator = options.evaluator()
    runs = [Run(each, evaluator) for each in _for_each_seed(options)]
    for run in runs:
        claim_folder(run)
    results = [_complete(run, evaluator) for run in runs]
    if len(runs) > 1:
        by_seed = [result["videos"] for result in results]
        rows = {f"seed {run.options.seed}": evaluator.mean(videos) for run, videos in zip(runs, by_seed, strict=True)}
        _show(f"{len(runs)} seeds", rows, results, evaluator)


def _for_each_seed(options: TrainOptions) -> list[TrainOptions]:
    if options.seeds == 1:
        return [options]
    seeds = range(options.seed, options.seed + options.seeds)
    return [dataclasses.replace(options, seed=seed, out=options.out and options.out / f"seed_{seed}") for seed in seeds]


def _complete(run: Run, evaluator: Evaluator) -> dict[str, Any]:
    """Returns the content of results.json."""
    options, videos, compute = run.options, run.data.open(), run.stage1.compute
    task = f", {run.recipe.reward} reward within {run.recipe.budget:.0%}" if run.recipe.budget else ""
    task += "" if run.recipe.epochs else ", without Stage 2"
    say(
        f"{videos.title}: {len(videos.keys)} videos, {videos.spec}, protocol {evaluator.protocol_name or 'none'}; "
        f"agent {options.agent}, recipe {options.recipe}{task}, seed {options.seed}, "
        f"on {compute.device} in {compute.precision}"
    )
    for note in run.notes:
        warn(note)
    _train(run)

    results = write_results(run, evaluator)
    for note in results["notes"]:
        if note not in run.notes:
            warn(note)
    curves = {f"fold {index}": record["curves"] for index, record in run.finished().items()}
    plot_curves(run.folder / "curves.png", f"{options.agent} on {videos.title}", curves)
    rows = {f"fold {fold['fold']}": fold for fold in results["folds"]} if len(run.folds) > 1 else {}
    _show(f"{len(results['videos'])} videos", rows, [results], evaluator)
    say(f"Wrote {run.folder}")
    return results


def _show(subject: str, rows: dict[str, Metrics], results: list[dict[str, Any]], evaluator: Evaluator) -> None:
    figures = Figures.of([result["videos"] for result in results], evaluator.groups)
    chance = evaluator.mean(evaluator.chance(figures.keys))
    rows = rows | interval_rows("mean", figures.estimates()) | ({"chance": chance} if chance else {})
    held_out = "held out" if all(result["held_out"] for result in results) else "not held out"
    show_metrics(f"{evaluator.dataset.title}, {subject}, {held_out}:", evaluator.titles | {"reward": "reward"}, rows)


def _train(run: Run) -> None:
    todo = run.unfinished()
    kept = [index for index in run.requested if index not in todo]
    if kept:
        say(f"Keeping finished folds {kept}.")
    with progress() as bars:
        folds, stage = bars.add_task("Folds", total=len(todo)), bars.add_task("")

        def stages(name: str, steps: int) -> Callable[[], None]:
            bars.reset(stage, total=steps, description=name)
            return lambda: bars.advance(stage)

        for position, index in enumerate(todo, 1):
            started = time.perf_counter()
            run_fold(run, index, stages)
            if run.options.tensorboard:
                write_tensorboard(run.folder / "tensorboard" / f"fold_{index}", run.record(index)["curves"])
            bars.advance(folds)
            seconds = time.perf_counter() - started
            say(f"Fold {index} took {seconds:.0f} s; about {seconds * (len(todo) - position):.0f} s left.")
