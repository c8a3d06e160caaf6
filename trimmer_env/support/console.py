"""What every command shows: messages, progress, tables and one-line errors."""

import io
import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.markup import escape
from rich.table import Table
from rich.text import Text

from trimmer_env.support.errors import TrimmerError, describe, is_machine_failure
from trimmer_env.support.interrupts import remembering_interrupts
from trimmer_env.support.parsing import parse_options


def printable(text: str) -> str:
    """Names from files may hold control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else "?" for c in text)


def say(message: str) -> None:
    print(printable(message), flush=True)


def warn(message: str) -> None:
    print(f"note: {printable(message)}", file=sys.stderr, flush=True)


def progress(visible: bool = True) -> bars.Progress:
    """Bars with time left, on standard error if that is a terminal."""
    console = Console(stderr=True)
    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        console=console,
        refresh_per_second=2,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not (visible and console.is_terminal),
    )


def show_metrics(title: str, headings: Mapping[str, str], rows: Mapping[str, Mapping[str, float]]) -> None:
    """A table of those figures in `headings` that any row has."""
    columns = [name for name in headings if any(name in row for row in rows.values())]
    table = Table("", *(escape(printable(headings[name])) for name in columns), box=box.SIMPLE)
    for label, row in rows.items():
        table.add_row(Text(printable(label)), *(f"{row[name]: .4f}" if name in row else "" for name in columns))
    say(title)
    Console().print(table)


def run_command[Options](
    options: type[Options], action: Callable[[Options], Any], prog: str, args: Sequence[str] | None = None
) -> int:
    """Parse a dataclass from the command line, run `action`, and return the exit status.

    Set TRIMMER_DEBUG=1 to get the traceback of an error.
    """
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # τ, on a console that lacks it
    try:
        with remembering_interrupts():
            action(parse_options(options, prog, args))
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        expected = isinstance(error, TrimmerError | OSError) or is_machine_failure(error)
        if not expected or os.environ.get("TRIMMER_DEBUG"):
            raise
        print(f"error: {printable(describe(error))}", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0
