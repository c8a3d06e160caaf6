"""Tables as Markdown, CSV and LaTeX, in which a name from a file stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from trimmer_env.support.console import printable

LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "τ": r"$\tau$",
    "ρ": r"$\rho$",
    "λ": r"$\lambda$",
    "ν": r"$\nu$",
    "Δ": r"$\Delta$",
}


def latex_escaped(text: str) -> str:
    return "".join(LATEX.get(character, character) for character in printable(text))


def escaped(text: str) -> str:
    """A name from a file stays text in Markdown."""
    return re.sub(r"([|<>`*\\]|\](?=\())", r"\\\1", printable(text))


def markdown_table(rows: Sequence[dict[str, str]]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns), *([row.get(column, "") for column in columns] for row in rows)]
    return "\n".join("| " + " | ".join(map(escaped, line)) + " |" for line in lines)


def as_csv(rows: Iterable[dict[str, Any]]) -> str:
    def inert(value: Any) -> Any:  # a spreadsheet would run a name that starts like a formula
        return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

    rows, text = list(rows), io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(column for row in rows for column in row)))
    writer.writeheader()
    writer.writerows({column: inert(value) for column, value in row.items()} for row in rows)
    return text.getvalue()
