"""`trimmer compare`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from trimmer_benchmarks.comparing.comparison import compare
from trimmer_benchmarks.comparing.formats import FORMATS, OPENINGS
from trimmer_benchmarks.comparing.methods import read_methods
from trimmer_benchmarks.comparing.plot import SOFTWARE, plot_comparison
from trimmer_env.evaluation.options import DataOptions
from trimmer_env.support.console import printable, warn
from trimmer_env.support.errors import require
from trimmer_env.support.files import write_text
from trimmer_env.support.outputs import ForceOption, Output, check_outputs, opening

FORMAT_BY_SUFFIX = {".csv": "csv", ".json": "json", ".tex": "latex"}
USUAL_PLOT = Path("runs/compare.png")


@dataclass(frozen=True, kw_only=True)
class CompareOptions(ForceOption):
    """Compare methods with the first, paired by video: differences, 95% intervals and Holm-corrected p-values."""

    methods: Annotated[tuple[str, ...], tyro.conf.Positional, tyro.conf.arg(metavar="METHOD")]
    """A run's folder, a folder of runs, or scores as `trimmer evaluate` reads them; any of these as NAME=PATH.
    Runs that differ only in their seed are one method, and so are paths with the same NAME."""
    dataset: str | None = None
    """The labels by which to judge score files. Runs are then judged again, too."""
    data_dir: Path | None = None
    """Where names are looked up. Default: $TRIMMER_DATA, else the user's data folder."""
    annotations: Path | None = None
    """As for `trimmer evaluate`."""
    protocol: str | None = None
    """As for `trimmer evaluate`."""
    metric: tuple[str, ...] = ()
    """The figures to show, such as tau or reward. Default: all."""
    format: Literal["md", "csv", "json", "latex"] | None = None
    """Default: by the suffix of --out, else md."""
    out: Annotated[Path | None, tyro.conf.arg(aliases=["-o"])] = None
    """Also write the table to this file."""
    plot: Path | None = None
    """The PNG to write. Default: beside --out, else runs/compare.png."""


def main(options: CompareOptions) -> None:
    require(options.methods, "There is nothing to compare; name two or more runs or score files.")
    has_labels = options.dataset or not (options.annotations or options.protocol)
    require(has_labels, "--annotations and --protocol judge the videos of a --dataset; name it.")
    evaluator = None
    if options.dataset:
        evaluator = DataOptions(options.dataset, options.data_dir, options.annotations, options.protocol).evaluator()
    methods = read_methods(options.methods, evaluator)
    results = [result for method in methods for result in method.results]
    require(len(results) > 1, "A comparison needs two or more runs or score files; `trimmer evaluate` judges one.")
    comparison = compare(methods, evaluator, options.metric)

    out = options.out
    plot = options.plot or (out.with_suffix(".png") if out and out.name else USUAL_PLOT)
    outputs = [Output(out, "comparison", _is_table)] if out else []
    outputs.append(Output(plot, "comparison's plot", _is_plot))
    inputs = [file for result in results for file in (result.path, *result.path.glob("*"), *result.path.glob("*/*"))]
    inputs = [file for file in inputs if not (file.is_file() and (_is_table(file) or _is_plot(file)))]
    check_outputs(outputs, [*inputs, options.annotations, evaluator.dataset.path if evaluator else None], options.force)

    form = options.format or FORMAT_BY_SUFFIX.get(out.suffix.lower() if out else "", "md")
    text = FORMATS[form](comparison)
    plot_comparison(plot, comparison)
    if out:
        write_text(out, text)
    are_notes_in_view = form == "md" and sys.stdout.isatty()
    for note in [] if are_notes_in_view else comparison.notes:
        warn(note)
    print(text, end="")
    print(printable(f"Wrote {out} and {plot}" if out else f"Wrote {plot}"), file=sys.stderr)


def _is_table(path: Path) -> bool:
    return opening(path).startswith(tuple(text.encode() for text in OPENINGS))


def _is_plot(path: Path) -> bool:
    return f"Software\0{SOFTWARE}".encode() in opening(path, 256)
