"""An experiment's four files, and the record that keeps one table from replacing another."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trimmer_benchmarks.options import BenchmarkOptions
from trimmer_env.evaluation import Evaluator
from trimmer_env.support.errors import require
from trimmer_env.support.files import file_hash
from trimmer_env.support.outputs import FORCE, Output, check_outputs, has_keys, holds_ours, opening, stored_object
from trimmer_env.support.plotting import plot_output
from trimmer_env.support.plugins import is_plugin, plugin_hash
from trimmer_pretrain.device import Compute

WHERE_IT_RUNS = ("out", "runs", "workers", "scheduler", "data_dir", "force")
KNOWN_BY_CONTENT = ("dataset", "annotations", "protocol", "splits", "design", "footage", "device")
CSV_HEADERS = (b"videos,variant,metric,", b"work,input,seconds,", b"reward,stated,N,")
LARGEST_PAGE = 2**24  # bytes


class TableFiles:
    def __init__(self, options: BenchmarkOptions, evaluators: Sequence[Evaluator], compute: Compute) -> None:
        self._options, self._evaluators = options, evaluators
        self.page, self.csv, self.record, self.plot = (
            options.out / f"{options.experiment}.{suffix}" for suffix in ("md", "csv", "json", "png")
        )
        self.settings = {
            name: value for name, value in dataclasses.asdict(options).items() if name not in WHERE_IT_RUNS
        }
        """As they were given."""
        files = {name: getattr(options, name) for name in ("splits", "design", "footage")}
        named = (*options.agent, *options.reward, options.recipe, options.protocol)
        self.identity = {name: value for name, value in self.settings.items() if name not in KNOWN_BY_CONTENT} | {
            "data": [
                {"features": e.dataset.checksum, "streams": e.dataset.streams_checksum, "labels": e.checksum()}
                for e in evaluators
            ],
            "compute": compute.identity,
            "plugin_code": [plugin_hash(name) for name in named if name and is_plugin(name)],
            **{name: file_hash(path) if path and path.is_file() else None for name, path in files.items()},
        }
        """What decides the table."""

    def check(self) -> None:
        """Refuse to replace other files, or the table of other settings or data."""
        options = self._options
        record = Output(self.record, "benchmark's record", has_keys("format_version", "settings", "hardware", "rows"))
        outputs = [
            record,
            Output(self.page, "benchmark's page", _is_page),
            Output(self.csv, "benchmark's table", lambda path: opening(path).startswith(CSV_HEADERS)),
            plot_output(self.plot, self.record),
        ]
        inputs = [options.splits, options.design, options.annotations, options.footage]
        check_outputs(outputs, [*inputs, *(e.dataset.path for e in self._evaluators)], options.force)
        if holds_ours(record) and not options.force:
            changed = ", ".join(self._changed(stored_object(self.record)))
            require(
                not changed,
                f"{self.record} holds results of other settings or data ({changed}); choose another --out "
                f"(--runs {options.runs_folder} keeps the finished jobs), or {FORCE}.",
            )

    def _changed(self, stored: dict[str, Any]) -> list[str]:
        identity, recorded = json.loads(json.dumps(self.identity)), stored.get("identity", {})
        return [name for name, value in identity.items() if recorded.get(name) != value]


def _is_page(path: Path) -> bool:
    last_line = opening(path, LARGEST_PAGE).rstrip().rpartition(b"\n")[2]
    return last_line.startswith(b"Hardware: ") and b'Settings: {"experiment": ' in last_line
