"""The one way that plots are made and saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trimmer_env.support.files import atomic
from trimmer_env.support.outputs import Output, opening

DPI = 110
SOFTWARE = "TRIMMER plot"
STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}


@contextmanager
def figure(
    path: Path,
    title: str,
    rows: int = 1,
    columns: int = 1,
    size: tuple[float, float] = (4.5, 3.2),
    software: str = SOFTWARE,
) -> Iterator[list[Any]]:
    """Yield the panels, row by row, then save them as a PNG that names `software`. `size` is a panel's, in inches."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(STYLE):
        page = Figure((max(size[0] * columns, 6), size[1] * rows + 0.3), layout="constrained")
        page.suptitle(title)
        yield list(page.subplots(rows, columns, squeeze=False).flat)
        with atomic(path) as scratch:
            page.savefig(scratch, format="png", dpi=DPI, metadata={"Software": software})


def plot_output(path: Path, record: Path) -> Output:
    """Plots of 0.2.0 name only Matplotlib, so they are known by their resolution and by the `record` beside them."""

    def is_ours(file: Path) -> bool:
        header = opening(file, 256)
        resolution = b"pHYs" + round(DPI / 0.0254).to_bytes(4) * 2
        unmarked = record.exists() and b"Software\0Matplotlib" in header and resolution in header
        return unmarked or f"Software\0{SOFTWARE}".encode() in header

    return Output(path, "plot", is_ours)
