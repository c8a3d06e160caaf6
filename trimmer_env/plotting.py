"""The one way that plots are made and saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trimmer_env.files import atomic

STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}


@contextmanager
def figure(
    path: Path, title: str, rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.5, 3.2)
) -> Iterator[list[Any]]:
    """Yield the panels, row by row, then save them as a PNG. `size` is one panel's, in inches."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(STYLE):
        page = Figure((max(size[0] * columns, 6), size[1] * rows + 0.3), layout="constrained")
        page.suptitle(title)
        yield list(page.subplots(rows, columns, squeeze=False).flat)
        with atomic(path) as scratch:
            page.savefig(scratch, format="png", dpi=110)
