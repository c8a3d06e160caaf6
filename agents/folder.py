"""A run's folder: which files are the run's, and whether it holds this very run."""

import json
import re
from pathlib import Path
from typing import Any

import filelock

from trimmer_agents.run import Run
from trimmer_env.support.errors import require
from trimmer_env.support.files import write_json
from trimmer_env.support.outputs import FORCE, Output, check_outputs, has_keys, holds_ours, stored_object
from trimmer_env.support.plotting import plot_output
from trimmer_pretrain.metadata import read_metadata, setup_file


def claim_folder(run: Run) -> None:
    """Create the folder, or make sure that it holds this run. With `force`, another run's files are removed."""
    options = run.options
    record = Output(run.folder / "settings.json", "run's settings", has_keys("data_checksum", "agent", "folds"))
    results = _results(run, record.path)
    inputs = [*map(Path, (run.data.tested, *run.data.others)), options.pretrained, options.splits, options.annotations]
    check_outputs([record, *results], inputs, options.force)
    run.folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(run.folder / ".lock"):
        if holds_ours(record):
            changed = ", ".join(_changed(stored_object(record.path), run))
            problem = changed and f"holds a run with other settings ({changed})"
        else:
            taken = ", ".join(output.path.name for output in (record, *results) if output.path.exists())
            problem = taken and f"already has {taken} from elsewhere"
        require(options.force or not problem, f"{run.folder} {problem}; choose another --out, or {FORCE}.")
        stale = [output.path for output in results if problem or (options.force and not holds_ours(output))]
        if problem and holds_ours(record):
            stale += run.folder.glob("tensorboard/fold_*/events.out.tfevents.*")
        for path in stale:
            path.unlink(missing_ok=True)
        if problem or not record.path.exists():
            write_json(record.path, run.config)


def _results(run: Run, record: Path) -> list[Output]:
    def is_scores(path: Path) -> bool:
        return all(isinstance(scores, list) for scores in stored_object(path).values())

    outputs = [
        Output(run.folder / "scores.json", "run's scores", is_scores),
        Output(run.folder / "results.json", "run's results", has_keys("config", "data_checksum", "folds")),
        plot_output(run.folder / "curves.png", record),
    ]
    # An earlier run may have had more folds than this one.
    earlier = [re.fullmatch(r"fold_(\d+)", path.stem) for path in run.folder.glob("fold_*.json") if record.exists()]
    for index in {*range(len(run.folds)), *(int(match[1]) for match in earlier if match)}:
        outputs += [
            Output(run.fold_file(index), "fold's record", has_keys("scores", "rewards", "curves")),
            Output(run.fold_file(index, "safetensors"), "fold's checkpoint", _is_fold_checkpoint),
            Output(run.fold_file(index, "agent"), "saved agent", lambda _: record.exists()),  # in its own format
            Output(setup_file(run.fold_file(index, "agent")), "saved agent's setup", _is_fold_checkpoint),
        ]
    return outputs


def _is_fold_checkpoint(path: Path) -> bool:
    return "run" in read_metadata(path).training


def _changed(stored: dict[str, Any], run: Run) -> list[str]:
    wanted = json.loads(json.dumps(run.config, default=str))
    return [name for name, value in wanted.items() if stored.get(name) != value]
