"""Results as Markdown and CSV."""

import platform
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from trimmer_benchmarks.analysis import Section
from trimmer_benchmarks.execution import Study
from trimmer_benchmarks.experiments import PUBLISHED
from trimmer_benchmarks.markup import escaped, markdown_table
from trimmer_env.support.jobs import usable_cores
from trimmer_pretrain.network import Scorer


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no CUDA GPU"
    processor = f"{model[1] if model else platform.processor()} ({torch.backends.cpu.get_cpu_capability()})"
    return f"{processor}, {usable_cores()} cores, {gpu}, PyTorch {torch.__version__}"


def section_markdown(section: Section) -> str:
    headings, levels, details = section.headings, [], []
    for row in section.rows:
        figures = {
            headings[name]: value.text(digits=4 if name == "reward" else 3) for name, value in row.metrics.items()
        }
        levels.append({"": row.label} | figures)
        if row.stage2_seconds is None:
            continue
        cells = {"": row.label} | {f"Δ {headings[name]}": value.text("+", 4) for name, value in row.differences.items()}
        for name in section.headline:
            if name in row.by_seed:
                cells[f"{headings[name]} by seed"] = " ".join(f"{value:.3f}" for value in row.by_seed[name])
        cells["Stage 2, s a fold"] = row.stage2_seconds.text(digits=1)
        if row.lr:
            cells["lr"] = f"{row.lr:g}"
        details.append(cells)
    findings = "\n".join(f"- {escaped(finding)}" for finding in section.findings)
    return "\n\n".join([f"## {escaped(section.title)}", markdown_table(levels), markdown_table(details), findings])


def section_records(section: Section) -> Iterable[dict[str, Any]]:
    for row in section.rows:
        figures = row.metrics | {f"{metric}_difference": value for metric, value in row.differences.items()}
        for metric, value in (figures | ({"stage2_seconds": row.stage2_seconds} if row.stage2_seconds else {})).items():
            yield {"videos": section.title, "variant": row.label, "metric": metric, **vars(value)}


def model_sizes(study: Study) -> list[dict[str, str]]:
    """Parameters, and the network's counted operations on a video of the dataset's mean length."""
    dataset, rows = study.evaluator.dataset, []
    n = round(sum(dataset.lengths.values()) / len(dataset.keys))
    for label, (run, *_) in study.runs.items():
        if run.options.agent == "reinforce":
            videos = run.data.open()
            scorer = Scorer(videos.spec, run.stage1.architecture_on(videos))
            with torch.no_grad(), FlopCounterMode(display=False) as counter:
                scorer.network(torch.zeros(n, videos.spec.width))
            parameters = sum(parameter.numel() for parameter in scorer.parameters())
            gflops = f"{counter.get_total_flops() / 1e9:.2f}"
            rows.append(
                {"": label, "Dataset": dataset.title, "Parameters": f"{parameters:,}", "Rows": str(n), "GFLOPs": gflops}
            )
    return rows


def published_rows() -> list[dict[str, str]]:
    columns = ("TVSum τ", "TVSum ρ", "SumMe τ", "SumMe ρ")
    return [
        {"": f"{name} (quoted)", "Labels": labels}
        | {column: f"{value:.3f}" for column, value in zip(columns, figures, strict=True)}
        | {"GFLOPs": str(gflops or "")}
        for name, (labels, *figures, gflops) in PUBLISHED.items()
    ]
