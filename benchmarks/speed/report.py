"""`trimmer benchmark speed` and `trimmer benchmark table3`."""

import multiprocessing
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from trimmer_benchmarks.markup import escaped, markdown_table
from trimmer_benchmarks.options import BenchmarkOptions
from trimmer_benchmarks.speed import plain
from trimmer_benchmarks.speed.features import FEATURES, measure
from trimmer_benchmarks.speed.inputs import Inputs
from trimmer_benchmarks.speed.timing import samples
from trimmer_env.data.dataset import open_dataset
from trimmer_env.data.rows import unit_rows
from trimmer_env.data.video import Video
from trimmer_env.evaluation.intervals import estimate
from trimmer_env.rewards.novelty import NoveltyReward
from trimmer_env.rewards.paper import EntropyTerms, entropy
from trimmer_env.support.console import say, warn
from trimmer_env.support.errors import describe, require
from trimmer_env.support.plotting import figure

Records = list[dict[str, Any]]


def _inputs(options: BenchmarkOptions, scratch: Path) -> tuple[Inputs, str]:
    dataset = open_dataset(options.dataset[0], options.data_dir)
    require(options.footage is None or options.footage.is_file(), f"No video at {options.footage}; check the path.")
    return Inputs(str(dataset.path or "demo"), options.footage, options.device, scratch), escaped(dataset.title)


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{_rounded(seconds * scale)} {unit}"


def speed(options: BenchmarkOptions, plot: Path) -> tuple[str, Records]:
    """`--only` takes features, or FEATURE=SIZE."""
    cases = [(name, size) for name, feature in FEATURES.items() for size in feature.sizes]
    for wanted in options.only:
        known = any(wanted in (name, f"{name}={size}") for name, size in cases)
        require(known, f"speed has no feature '{wanted}'; it has: {', '.join(FEATURES)}.")
    records: Records = []
    failures = []
    with tempfile.TemporaryDirectory() as scratch:
        inputs, title = _inputs(options, Path(scratch))
        for name, size in cases:
            if options.only and not {name, f"{name}={size}"} & set(options.only):
                continue
            feature = FEATURES[name]
            label = size if isinstance(size, str) else f"{size:,} {feature.unit}" if size else "the dataset's videos"
            try:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    ours, baseline = process.submit(measure, name, size, inputs).result()
            except Exception as error:
                failures.append(f"{feature.work}, {label} was not measured: {describe(error)}")
                warn(failures[-1])
                continue
            theirs = baseline.seconds if baseline else None
            say(
                f"{feature.work}, {label}: {_duration(ours.seconds)}"
                + (f" against {_duration(theirs)}" if theirs else "")
            )
            records.append(
                {"work": feature.work, "input": label, "seconds": ours.seconds, "peak_mb": ours.peak_mb}
                | {"baseline": feature.baseline, "baseline_seconds": theirs, "ratio": theirs and theirs / ours.seconds}
            )
    require(records, "Nothing could be measured; see the notes above.")
    rows = [
        {"Work": r["work"], "Input": r["input"], "Time": _duration(r["seconds"]), "Peak MB": f"{r['peak_mb']:,.0f}"}
        | {"Baseline": r["baseline"] if r["ratio"] else "", "Its time": _duration(r["baseline_seconds"])}
        | {"Speed-up": f"{_rounded(r['ratio'])}×" if r["ratio"] else ""}
        for r in records
    ]
    compared = [record for record in records if record["ratio"]]
    with figure(plot, "Speed-up over each baseline", size=(8, 1 + 0.2 * len(compared))) as (panel,):
        panel.plot([r["ratio"] for r in compared], [f"{r['work']}, {r['input']}" for r in compared], "o")
        panel.axvline(1, color="grey")
        panel.set(xscale="log", ylim=(len(compared), -1))
        panel.grid(alpha=0.25)
    source = f"Rows come from {title}; footage is {'real, looped' if options.footage else 'synthetic'}."
    return "\n\n".join(["# Speed", source, markdown_table(rows), *map(escaped, failures)]), records


def _reward_calls(rows: np.ndarray, selected: np.ndarray) -> dict[tuple[str, str], Callable[[], object]]:
    terms, picks = EntropyTerms(entropy(rows)), np.flatnonzero(selected)
    units, novelty = unit_rows(rows), NoveltyReward().prepare(Video.of(rows))
    return {
        ("R_PTRIM", "O(k)"): lambda: terms.ptrim(selected),
        ("R_REP, as printed", "O(Nk)"): lambda: plain.rep(terms.entropies, picks),
        ("R_REP, ours", "O(N)"): lambda: terms.rep(selected),
        ("DR-DSN diversity", "O(k²)"): lambda: plain.dr_dsn_diversity(units, picks),
        ("DR-DSN representativeness", "O(Nk)"): lambda: plain.dr_dsn_representativeness(units, picks),
        ("Novelty", "O(N)"): lambda: novelty(selected),
    }


def reward_costs(options: BenchmarkOptions, plot: Path) -> tuple[str, Records]:
    inputs, title = _inputs(options, options.out)
    along = {"N": [(n, 100) for n in (250, 1000, 4000)], "k": [(4000, k) for k in (100, 400, 1600)]}
    records: Records = []
    rows: dict[str, dict[str, str]] = {}
    for n, k in dict.fromkeys(along["N"] + along["k"]):
        for (name, stated), call in _reward_calls(inputs.rows(n), np.random.default_rng(0).permutation(n) < k).items():
            cost = estimate(np.array(samples(call, 0.05))[None, :200])
            records.append({"reward": name, "stated": stated, "N": n, "k": k, **vars(cost)})
            rows.setdefault(name, {"Reward": name, "Stated": stated})[f"N={n}, k={k}"] = _duration(cost.mean)
    with figure(plot, f"Table 3: the cost of one reward, on {title}", columns=2) as panels:
        for panel, (axis, points) in zip(panels, along.items(), strict=True):
            for name, row in rows.items():
                x, y = np.array(
                    [(r[axis], r["mean"]) for r in records if r["reward"] == name and (r["N"], r["k"]) in points]
                ).T
                panel.loglog(x, y, "o-", label=name)
                row[f"Exponent in {axis}"] = f"{np.polyfit(np.log(x), np.log(y), 1)[0]:.1f}"
            panel.set(xlabel="N, with k = 100" if axis == "N" else "k, with N = 4000", ylabel="seconds")
        panels[1].legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    method = (
        f"Mean time of one call on rows of {title}, with what does not depend on the selection computed beforehand. "
        "The exponents are fitted slopes; the CSV has 95% intervals over the calls."
    )
    return "\n\n".join(["# Table 3: the cost of each reward", method, markdown_table(list(rows.values()))]), records
