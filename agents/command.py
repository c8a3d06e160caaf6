"""`trimmer train`, and `python agents/reinforce.py`."""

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
from trimmer_env.evaluation import mean_metrics
from trimmer_env.support.console import progress, say, show_metrics, warn
from trimmer_env.support.errors import require

__all__ = ["TrainOptions", "main"]


def main(options: TrainOptions) -> dict[str, Any]:
    """Run the folds that are not finished yet. Returns the content of results.json."""
    if options.tensorboard:
        require(importlib.util.find_spec("tensorboard"), "--tensorboard needs it installed: pip install tensorboard")
    evaluator = options.evaluator()
    dataset, run = evaluator.dataset, Run(options, evaluator)
    claim_folder(run)
    compute = run.stage1.compute
    say(
        f"{dataset.title}: {len(dataset.keys)} videos, {dataset.spec}, protocol {evaluator.protocol_name or 'none'}; "
        f"agent {options.agent}, recipe {options.recipe}, seed {options.seed}, "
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
    plot_curves(run.folder / "curves.png", f"{options.agent} on {dataset.title}", curves)
    rows = {f"fold {fold['fold']}": fold for fold in results["folds"]} if len(run.folds) > 1 else {}
    rows["mean"] = mean_metrics(results["videos"].values())
    if results["chance"]:
        rows["chance"] = results["chance"]
    held_out = "held out" if results["held_out"] else "not held out"
    title = f"{dataset.title}, {len(results['videos'])} videos, {held_out}:"
    show_metrics(title, evaluator.titles | {"reward": "reward"}, rows)
    say(f"Wrote {run.folder}")
    return results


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
