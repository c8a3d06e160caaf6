"""`trimmer benchmark`."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from trimmer_benchmarks import plots, tables
from trimmer_benchmarks.analysis import analyse
from trimmer_benchmarks.execution import run_study
from trimmer_benchmarks.experiments import EXPERIMENTS
from trimmer_benchmarks.options import BenchmarkOptions
from trimmer_env.console import say, warn
from trimmer_env.data.folds import N_FOLDS, read_folds, seeded_folds
from trimmer_env.errors import require
from trimmer_env.evaluation import Evaluator
from trimmer_env.files import check_outputs, digest, read_json, write_json, write_text
from trimmer_env.options import DataOptions
from trimmer_pretrain.device import choose_device

__all__ = ["BenchmarkOptions", "main"]

METHOD = (
    "Each figure is a held-out mean with its 95% bootstrap interval over videos and seeds. "
    "Δ is the difference from “{reference}”, paired by video and seed; "
    "intervals are not corrected for the number of comparisons. "
    "Reward is each variant's own, on selections drawn from its held-out scores."
)
WHERE_IT_RUNS = ("out", "runs", "workers", "scheduler", "data_dir")


def main(options: BenchmarkOptions) -> None:
    files = {suffix: options.out / f"{options.experiment}.{suffix}" for suffix in ("md", "csv", "json", "png")}
    check_outputs(files.values(), [options.splits, options.design, options.annotations, options.footage])
    settings = {name: value for name, value in dataclasses.asdict(options).items() if name not in WHERE_IT_RUNS}
    if files["json"].exists():
        stored = read_json(files["json"])
        require(
            isinstance(stored, dict) and digest(stored.get("settings")) == digest(settings),
            f"{files['json']} holds results of other settings; choose another --out "
            f"(--runs {options.runs or options.out / 'runs'} keeps the finished jobs).",
        )
    if not options.scheduler:
        choose_device(options.device)
    if options.experiment in EXPERIMENTS:
        text, records, extra = _training_experiment(options, files["png"])
    else:
        from trimmer_benchmarks.speed import report

        text, records = (report.reward_costs if options.experiment == "table3" else report.speed)(options, files["png"])
        extra = {}
    machine = tables.hardware()
    given = {name: value for name, value in settings.items() if value not in (None, ())}
    listed = tables.escaped(json.dumps(given, default=str, ensure_ascii=False))
    page = f"{text}\n\nHardware: {machine}. Settings: {listed}\n"
    write_text(files["md"], page)
    write_text(files["csv"], tables.as_csv(records))
    write_json(
        files["json"], {"format_version": 1, "settings": settings, "hardware": machine, "rows": records, **extra}
    )
    print(page)
    say(f"Wrote {files['md']}, with .csv, .json and .png beside it.")


def _training_experiment(options: BenchmarkOptions, plot: Path) -> tuple[str, list[dict[str, Any]], dict[str, Any]]:
    name, experiment = options.experiment, EXPERIMENTS[options.experiment]
    for label in options.only:
        require(
            label in experiment.variants, f"{name} has no variant '{label}'; it has: {'; '.join(experiment.variants)}."
        )
    variants = {label: changes for label, changes in experiment.variants.items() if label in (options.only or [label])}
    experiment = dataclasses.replace(
        experiment, variants=variants | {agent: {"agent": agent} for agent in options.agent}
    )
    require(options.seeds is None or options.seeds >= 1, f"--seeds is {options.seeds}; give 1 or more.")
    require(options.dataset, "--dataset names nothing; give at least one.")
    single = len(options.dataset) == 1 or not (options.annotations or options.splits or options.design)
    require(single, "--annotations, --splits and --design belong to one dataset; name it with --dataset.")

    evaluators = [
        DataOptions(d, options.data_dir, options.annotations, options.protocol).evaluator() for d in options.dataset
    ]
    for evaluator in evaluators:
        usable = evaluator.labelled and (options.splits or len(evaluator.dataset.keys) >= N_FOLDS)
        require(
            usable, f"{evaluator.dataset.name} needs labels and {N_FOLDS} videos for a benchmark; use `trimmer train`."
        )
        for note in evaluator.notes:
            warn(note)
    subsets = [_subsets(evaluator, options.design) for evaluator in evaluators]
    drawn = [_videos_to_draw(evaluator, options) for evaluator in evaluators] if name == "scores" else []
    require(
        name != "scores" or any(drawn),
        f"No dataset tests {', '.join(options.video)}; choose another --video or --fold.",
    )

    studies = [run_study(experiment, options, evaluator) for evaluator in evaluators]
    sections = [s for study, sets in zip(studies, subsets, strict=True) for s in analyse(experiment, study, sets)]
    if name in ("lambda", "mask-nu"):
        plots.sweep(plot, experiment.title, sections, grid=name == "mask-nu")
    elif name == "curves":
        plots.curves(plot, experiment.title, studies)
    elif name == "scores":
        plots.scores(plot, experiment.title, [(s, key) for s, keys in zip(studies, drawn, strict=True) for key in keys])
    else:
        plots.intervals(plot, experiment.title, sections, with_costs=name == "agents")

    parts = [
        f"# {experiment.title}",
        METHOD.format(reference=experiment.reference),
        *map(tables.section_markdown, sections),
    ]
    parts += [tables.escaped(note) for study in studies for note in next(iter(study.runs.values()))[0].notes]
    extra: dict[str, Any] = {"sections": [dataclasses.asdict(section) for section in sections]}
    if name == "table1":
        extra |= {"sizes": [row for s in studies for row in tables.model_sizes(s)], "quoted": tables.published_rows()}
        parts += ["## Size", tables.markdown_table(extra["sizes"])]
        parts += ["## Published, on other features", tables.markdown_table(extra["quoted"])]
    return "\n\n".join(parts), [record for section in sections for record in tables.section_records(section)], extra


def _subsets(evaluator: Evaluator, design: Path | None) -> dict[str, list[str]]:
    keys = list(evaluator.dataset.keys)
    if design is None:
        return {"all videos": keys}
    seen = {key for fold in read_folds(design, keys)[0][:2] for key in fold.test}
    return {
        "all videos": keys,
        "design videos": [k for k in keys if k in seen],
        "other videos": [k for k in keys if k not in seen],
    }


def _videos_to_draw(evaluator: Evaluator, options: BenchmarkOptions) -> list[str]:
    keys = evaluator.dataset.keys
    folds = read_folds(options.splits, keys)[0] if options.splits else seeded_folds(keys, 0)
    tested = [key for index, fold in enumerate(folds) if options.fold in (None, index) for key in fold.test]
    wanted = options.video or (("video_43", "video_9") if evaluator.protocol == "tvsum" else ())
    return [key for key in wanted if key in tested] or ([] if options.video else tested[:1])
