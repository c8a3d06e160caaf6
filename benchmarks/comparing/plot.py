"""A comparison's plot: each figure's means, and beside them the paired differences."""

from pathlib import Path

from trimmer_benchmarks.comparing.comparison import Comparison
from trimmer_env.support.console import printable
from trimmer_env.support.plotting import figure

LONGEST_LABEL = 40  # characters
SIGNIFICANT = 0.05
SOFTWARE = "TRIMMER comparison"


def plot_comparison(path: Path, comparison: Comparison) -> None:
    blocks = comparison.blocks
    height = 0.7 + 0.27 * max(len(block.lines) for block in blocks)
    title = f"{printable(comparison.dataset)}, {len(comparison.videos)} videos: means with 95% intervals"
    with figure(path, title, len(blocks), 2, (4.6, height), SOFTWARE) as axes:
        for block, means, differences in zip(blocks, axes[::2], axes[1::2], strict=True):
            for y, line in enumerate(block.lines):
                means.errorbar(line.value.mean, y, xerr=line.value.margin, fmt="o", color="C0", capsize=2)
                if len(line.by_seed) > 1:
                    means.plot(line.by_seed, [y + 0.25] * len(line.by_seed), "|", color="C1", markersize=4)
                if line.difference:
                    is_clear = line.p_holm is not None and line.p_holm < SIGNIFICANT
                    style = {"color": "C0", "markerfacecolor": "C0" if is_clear else "white", "capsize": 2}
                    differences.errorbar(line.difference.mean, y, xerr=line.difference.margin, fmt="o", **style)
            if block.chance is not None:
                means.axvline(block.chance, color="grey", linestyle="--")
            differences.axvline(0, color="grey")
            means.set_yticks(range(len(block.lines)), [_label(line.method) for line in block.lines])
            differences.set_yticks(range(len(block.lines)), [""] * len(block.lines))
            means.set(xlabel=block.heading)
            differences.set(xlabel=f"Δ {block.heading} from {_label(comparison.reference)}")
            for panel in (means, differences):
                panel.set(ylim=(len(block.lines) - 0.4, -0.5))
                panel.locator_params(axis="x", nbins=6)
                panel.grid(alpha=0.25)
        axes[0].set_title("ticks: seeds; dashed: chance", fontsize="small")
        axes[1].set_title(f"filled: p < {SIGNIFICANT} after Holm's correction", fontsize="small")


def _label(name: str) -> str:
    half = LONGEST_LABEL // 2
    return printable(name if len(name) <= LONGEST_LABEL else f"{name[:half]}…{name[-half:]}")
