"""A comparison as Markdown, CSV, JSON or LaTeX."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from trimmer_benchmarks.comparing.comparison import Block, Comparison
from trimmer_benchmarks.markup import as_csv, escaped, latex_escaped, markdown_table

FORMAT_VERSION = 1
MARK = "Made by trimmer compare"
OPENINGS = (  # of each format: by these we know a file as this command's
    f"<!-- {MARK}",
    f"% {MARK}",
    "metric,method,seeds,videos,mean,",
    '{\n "comparison_format"',
)
SMALLEST_FIXED_P = 0.001  # smaller ones get an exponent
COLUMNS = ("Figure", "Method", "Seeds", "Mean [95%]", "Δ [95%]", "p", "p, Holm")


def caption(comparison: Comparison) -> str:
    return (
        f"{comparison.dataset}, {len(comparison.videos)} videos. Means with 95% intervals over videos and seeds. "
        f"Δ is the paired difference from {comparison.reference}. "
        "The p-values are two-sided; Holm's correction is over the methods of each figure."
    )


def as_markdown(comparison: Comparison) -> str:
    rows = [dict(zip(COLUMNS, cells, strict=True)) for block in comparison.blocks for cells in _cells(block)]
    notes = "\n".join(f"- {escaped(note)}" for note in comparison.notes)
    parts = [f"<!-- {MARK} -->", escaped(caption(comparison)), markdown_table(rows), notes]
    return "\n\n".join(filter(None, parts)) + "\n"


def as_latex(comparison: Comparison) -> str:
    """It needs no package, and takes booktabs' rules where the document has them."""

    def row(texts: list[str], numbers: list[str]) -> str:
        # The braces keep a name that starts with [ or * from being read as an argument of the line break before it.
        cells = [f"{{{latex_escaped(text)}}}" for text in texts] + [_math(number) for number in numbers]
        return " & ".join(cells) + r" \\"

    lines = [f"% {MARK}", r"\begin{table}", r"\centering", r"\footnotesize", r"\setlength{\tabcolsep}{4pt}"]
    lines += [rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom")]
    lines += [r"\begin{tabular}{llrllrr}", r"\toprule", row(list(COLUMNS), [])]
    for block in comparison.blocks:
        lines += [r"\midrule", *(row(cells[:2], cells[2:]) for cells in _cells(block))]
    text = latex_escaped(" ".join([caption(comparison), *comparison.notes]))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", rf"\caption{{{text}}}", r"\end{table}"]) + "\n"


def as_table(comparison: Comparison) -> str:
    """CSV, which has no place for the notes."""
    return as_csv({name: value for name, value in row.items() if name != "by_seed"} for row in _records(comparison))


def as_json(comparison: Comparison) -> str:
    record = {"comparison_format": FORMAT_VERSION} | {
        name: getattr(comparison, name) for name in ("dataset", "protocol", "reference", "videos", "notes")
    }
    return json.dumps(record | {"rows": list(_records(comparison))}, indent=1, allow_nan=False) + "\n"


FORMATS: dict[str, Callable[[Comparison], str]] = {
    "md": as_markdown,
    "csv": as_table,
    "json": as_json,
    "latex": as_latex,
}


def _cells(block: Block) -> Iterator[list[str]]:
    for index, line in enumerate(block.lines):
        change = line.difference.text("+") if line.difference else ""
        numbers = [str(len(line.by_seed)), line.value.text(), change, _p(line.p), _p(line.p_holm)]
        yield [block.heading if index == 0 else "", line.method, *numbers]
    if block.chance is not None:
        yield ["", "Chance", "", f"{block.chance:.3f}", "", "", ""]


def _p(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0e}" if value < SMALLEST_FIXED_P else f"{value:.3f}"


def _math(number: str) -> str:
    spaced = re.sub(r"e-0?(\d+)", r"{\\times}10^{-\1}", number).replace(" [", r"\ [")
    return f"${spaced}$" if number else ""


def _records(comparison: Comparison) -> Iterator[dict[str, Any]]:
    for block in comparison.blocks:
        for line in block.lines:
            difference: dict[str, Any] = vars(line.difference) if line.difference else {}
            yield {
                "metric": block.metric,
                "method": line.method,
                "seeds": len(line.by_seed),
                "videos": line.n_videos,
                **vars(line.value),
                "difference": difference.get("mean"),
                "difference_low": difference.get("low"),
                "difference_high": difference.get("high"),
                "p": line.p,
                "p_holm": line.p_holm,
                "chance": block.chance,
                "by_seed": line.by_seed,
            }
