"""Each experiment's figure."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from trimmer_agents.curves import TITLES
from trimmer_benchmarks.analysis import Row, Section
from trimmer_benchmarks.execution import Study
from trimmer_benchmarks.experiments import MASK_RATIOS, NUS
from trimmer_env.evaluation.intervals import Estimate
from trimmer_env.support.plotting import figure


def _bars(estimates: Sequence[Estimate]) -> np.ndarray:
    return np.array([estimate.margin for estimate in estimates])


def _first_two(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))[:2]


def _measured(section: Section) -> list[Row]:
    return [row for row in section.rows if row.stage2_seconds]


def intervals(path: Path, title: str, sections: list[Section], with_costs: bool) -> None:
    """A point and its interval for each variant. `with_costs` adds reward and time."""
    height = 0.9 + 0.27 * max(len(section.rows) for section in sections)
    with figure(path, title, len(sections), 4 if with_costs else 2, (3.2 if with_costs else 4.4, height)) as axes:
        panels = iter(axes)
        for section in sections:
            shown = _first_two([*section.headline, *section.headings])
            columns = {section.headings[name]: [row.metrics.get(name) for row in section.rows] for name in shown}
            if with_costs:
                columns["held-out reward"] = [row.metrics.get("reward") for row in section.rows]
                columns["Stage 2, seconds a fold"] = [row.stage2_seconds for row in section.rows]
            for index, (name, values) in enumerate(columns.items()):
                panel = next(panels)
                for y, (row, value) in enumerate(zip(section.rows, values, strict=True)):
                    if value:
                        colour = "C0" if row.stage2_seconds else "grey"
                        panel.errorbar(value.mean, y, xerr=_bars([value]), fmt="o", color=colour, capsize=2)
                panel.set_yticks(range(len(values)), [row.label if index == 0 else "" for row in section.rows])
                panel.set(xlabel=name, ylim=(len(values) - 0.5, -0.5), title=section.title if index == 0 else "")
                panel.grid(alpha=0.25)


def sweep(path: Path, title: str, sections: list[Section], grid: bool) -> None:
    """The protocol's first two figures along λ, or with `grid` along ν, one line for each mask ratio."""
    with figure(path, title, len(sections), 2, (5.2, 3.2)) as axes:
        for index, panel in enumerate(axes):
            section = sections[index // 2]
            metric = _first_two(section.headings)[index % 2]
            # Agents from --agent have no place along the axis.
            rows = [row for row in _measured(section) if metric in row.metrics and " = " in row.label]
            lines = (
                {f"m = {m}": [r for r in rows if r.label.startswith(f"m = {m},")] for m in MASK_RATIOS}
                if grid
                else {"": rows}
            )
            ticks = [str(nu) for nu in NUS] if grid else [row.label.split("= ")[-1] for row in rows]
            for shift, (label, line) in enumerate(lines.items()):
                x = [ticks.index(row.label.split("= ")[-1]) + 0.1 * shift for row in line]
                values = [row.metrics[metric] for row in line]
                panel.errorbar(x, [v.mean for v in values], _bars(values), fmt="o-", label=label, elinewidth=0.5, ms=3)
            chance = next((row.metrics for row in section.rows if row.label == "Chance"), {})
            if metric in chance:
                panel.axhline(chance[metric].mean, color="grey", linestyle="--", label="chance")
            panel.set_xticks(range(len(ticks)), ticks, rotation=45 * grid)
            panel.set(title=section.title, xlabel="ν" if grid else "λ", ylabel=section.headings[metric])
            if grid or metric in chance:
                panel.legend(fontsize="small", ncols=3)


def curves(path: Path, title: str, studies: list[Study]) -> None:
    """Both terms and the selection rate, over the folds and seeds, under each training reward."""
    names = ("ptrim", "rep", "selection_rate")
    with figure(path, title, len(studies), len(names), (3.6, 2.8)) as axes:
        for index, panel in enumerate(axes):
            study, name = studies[index // len(names)], names[index % len(names)]
            for label, runs in study.runs.items():
                lines = [run.record(k)["curves"].get(name, []) for run in runs for k in run.requested]
                panel.plot(np.arange(len(lines[0])) + 1, np.mean(lines, axis=0), ".-", label=f"trained on {label}")
            panel.set(title=f"{study.evaluator.dataset.title}: {TITLES[name]}", xlabel="epoch")
            panel.locator_params(axis="x", integer=True)
        axes[0].legend(fontsize="small")


def scores(path: Path, title: str, chosen: list[tuple[Study, str]]) -> None:
    """Held-out scores of seed 0 under each reward, over the annotators' mean scaled to [0, 1]."""
    with figure(path, title, len(chosen), 1, (10, 2.4)) as axes:
        for panel, (study, key) in zip(axes, chosen, strict=True):
            _, labels = next(study.evaluator.labels([key]))
            protocol = study.evaluator.protocol
            mean = protocol.importance(labels) if protocol else None
            if mean is not None:
                scaled = (mean - mean.min()) / max(np.ptp(mean), 1e-9)
                panel.fill_between(range(len(mean)), scaled, color="0.85", step="mid", label="annotators' mean")
            for (label, (run, *_)), style in zip(study.runs.items(), itertools.cycle(["-", "--", ":"])):
                found = [record["scores"][key] for record in run.finished().values() if key in record["scores"]]
                panel.plot(found[0], style, linewidth=1.2, label=label)
            panel.set(title=f"{study.evaluator.dataset.title}: {key}", xlabel="row", ylabel="score")
        axes[0].legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
