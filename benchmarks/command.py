"""`trimmer benchmark`."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from trimmer_benchmarks import plots, tables
from trimmer_benchmarks.analysis import analyse
from trimmer_benchmarks.execution import compute_of_workers, run_study
from trimmer_benchmarks.experiments import EXPERIMENTS, VIDEOS_IN_FIGURES, Experiment
from trimmer_benchmarks.markup import as_csv, escaped, markdown_table
from trimmer_benchmarks.options import BenchmarkOptions
from trimmer_benchmarks.reward_report import rewards
from trimmer_benchmarks.table_files import TableFiles
from trimmer_env.data.folds import N_FOLDS, read_folds, seeded_folds
from trimmer_env.evaluation import Evaluator
from trimmer_env.evaluation.options import DataOptions
from trimmer_env.support.console import say, warn
from trimmer_env.support.errors import require
from trimmer_env.support.files import write_json, write_text
from trimmer_pretrain.device import Compute

__all__ = ["BenchmarkOptions", "main"]

METHOD = (
    "Each figure is a held-out mean with its 95% interval over {drawn}. "
    "Δ is the difference from “{reference}”, paired by video and seed; "
    "intervals are not corrected for the number of comparisons. "
    "Reward is each variant's own, on selections drawn from its held-out scores, or under a budget on its best rows."
)
ONE_SEED = "videos alone: one seed cannot show how seeds differ"


def main(options: BenchmarkOptions) -> None:
    trains, examines_rewards = options.experiment in EXPERIMENTS, options.experiment == "rewards"
    _check_options(options)
    names = options.dataset if trains or examines_rewards else options.dataset[:1]
    single = len(names) == 1 or not (options.annotations or options.splits or options.design)
    require(single, "--annotations, --splits and --design belong to one dataset; name it with --dataset.")
    evaluators = [DataOptions(d, options.data_dir, options.annotations, options.protocol).evaluator() for d in names]
    compute = compute_of_workers(options)
    files = TableFiles(options, evaluators, compute)
    files.check()
    extra: dict[str, Any] = {}
    if trains:
        text, records, extra = _training_experiment(options, evaluators, compute, files)
    elif examines_rewards:
        subsets = [_subsets(evaluator, options.design) for evaluator in evaluators]
        text, records = rewards(options, evaluators, subsets, files.plot)
    else:
        from trimmer_benchmarks.speed import report

        text, records = (report.reward_costs if options.experiment == "table3" else report.speed)(options, files.plot)
    machine = tables.hardware()
    given = {name: value for name, value in files.settings.items() if value not in (None, ())}
    listed = escaped(json.dumps(given, default=str, ensure_ascii=False))
    page = f"{text}\n\nHardware: {machine}; run on {compute.kind} in {compute.precision}. Settings: {listed}\n"
    write_text(files.page, page)
    write_text(files.csv, as_csv(records))
    record = {"format_version": 1, "settings": files.settings, "identity": files.identity, "hardware": machine}
    write_json(files.record, record | {"rows": records} | extra)
    print(page)
    say(f"Wrote {files.page}, with .csv, .json and .png beside it.")


def _check_options(options: BenchmarkOptions) -> None:
    name = options.experiment
    require(options.dataset, "--dataset names nothing; give at least one.")
    takes_budget = name in ("rewards", "leaderboard")
    require(takes_budget or options.budget is None, "--budget is for the experiments rewards and leaderboard; drop it.")
    if name in EXPERIMENTS:
        require(len(options.reward) <= 1, "An agent trains on one --reward; name one, or run the experiment rewards.")
        return
    unused = {"--agent": options.agent, "--recipe": options.recipe, "--options": options.options}
    unused |= {"--only": options.only} if name == "rewards" else {"--reward": options.reward}
    given = ", ".join(flag for flag, value in unused.items() if value)
    require(not given, f"The experiment {name} has no use for {given}; drop that.")


def _chosen_experiment(options: BenchmarkOptions) -> Experiment:
    """With the user's agents, and without the variants that `--only` leaves out."""
    name, experiment = options.experiment, EXPERIMENTS[options.experiment]
    for label in options.only:
        require(
            label in experiment.variants, f"{name} has no variant '{label}'; it has: {'; '.join(experiment.variants)}."
        )
    given = {"reward": next(iter(options.reward), None), "recipe": options.recipe, "options": options.options}
    changes = {option: value for option, value in given.items() if value}
    agents = options.agent or (("reinforce",) if changes else ())
    experiment = experiment.with_agents(agents, changes)
    if options.budget is not None:
        experiment = experiment.with_budget(options.budget)
    return experiment.with_only([*options.only, *agents]) if options.only else experiment


def _training_experiment(
    options: BenchmarkOptions, evaluators: list[Evaluator], compute: Compute, files: TableFiles
) -> tuple[str, list[dict[str, Any]], dict[str, Any]]:
    name, experiment, plot = options.experiment, _chosen_experiment(options), files.plot
    require(options.seeds is None or options.seeds >= 1, f"--seeds is {options.seeds}; give 1 or more.")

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

    studies = [run_study(experiment, options, evaluator, compute) for evaluator in evaluators]
    files.check()  # hours may have passed
    sections = [s for study, sets in zip(studies, subsets, strict=True) for s in analyse(experiment, study, sets)]
    if name in ("lambda", "mask-nu"):
        plots.sweep(plot, experiment.title, sections, grid=name == "mask-nu")
    elif name == "curves":
        plots.curves(plot, experiment.title, studies)
    elif name == "scores":
        plots.scores(plot, experiment.title, [(s, key) for s, keys in zip(studies, drawn, strict=True) for key in keys])
    else:
        plots.intervals(plot, experiment.title, sections, with_costs=name in ("agents", "leaderboard"))

    several_seeds = (options.seeds or experiment.seeds) > 1
    parts = [
        f"# {experiment.title}",
        METHOD.format(reference=experiment.reference, drawn="videos and seeds" if several_seeds else ONE_SEED),
        *map(tables.section_markdown, sections),
    ]
    parts += [escaped(note) for study in studies for note in study.notes]
    extra: dict[str, Any] = {"sections": [dataclasses.asdict(section) for section in sections]}
    if name == "table1":
        extra |= {"sizes": [row for s in studies for row in tables.model_sizes(s)], "quoted": tables.published_rows()}
        parts += ["## Size", markdown_table(extra["sizes"])]
        parts += ["## Published, on other features", markdown_table(extra["quoted"])]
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
    wanted = options.video or VIDEOS_IN_FIGURES.get(str(evaluator.protocol_name), ())
    return [key for key in wanted if key in tested] or ([] if options.video else tested[:1])
