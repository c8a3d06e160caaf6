"""A command line -> an options dataclass, or one plain line. tyro parses; what it would let pass is refused here."""

import contextlib
import dataclasses
import difflib
import io
import re
import sys
import typing
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import tyro

from trimmer_env.support.errors import TrimmerError, require

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


ALIASES = {"-o": "--out", "-h": "--help"}
FLAG = re.compile(r"--[A-Za-z][\w-]*|-[A-Za-z]")
# tyro's messages, and what to say in their place.
PLAIN_WORDS = {
    r"Error parsing \w+Options: (.*?)\.?$": r"\1",
    r"Error parsing (\S+):.*(?:literal for int|<class 'int'>).*?: ('.*?')": r"\1 takes a whole number, not \2",
    r"Error parsing (\S+):.*?could not convert string to float: ('.*?')": r"\1 takes a number, not \2",
    r"Error parsing (\S+): (.*?)\.?(?: Argument helptext.*)?$": r"\1: \2",
    r"invalid choice ('.*?') for argument '(.*?)'\. Expected one of \((.*?)\)": r"\2 is \1; use one of \3",
    r"Missing value for argument '(.*?)'": r"\1 needs a value",
    r"Missing from .*?: (\S+)": r"\1 is required",
    r"Unrecognized options: (.*?)(?: Perhaps.*)?$": r"No option takes \1; put a name with spaces in quotes",
}


def parse_options[Options](options: type[Options], prog: str, args: Sequence[str] | None) -> Options:
    words = _checked(options, prog, list(sys.argv[1:] if args is None else args))
    panel = io.StringIO()
    try:
        with contextlib.redirect_stderr(panel):
            return tyro.cli(options, prog=prog, args=words, config=(tyro.conf.DisallowNone,))
    except SystemExit as stop:
        if not stop.code:
            raise
    raise TrimmerError(f"{_plain(panel.getvalue()):.300} (see `{prog} --help`).")


def with_given[Record: DataclassInstance](record: Record, **options: Any) -> Record:
    """A copy of a dataclass with those options that were given, which is those that are not None."""
    return dataclasses.replace(record, **{name: value for name, value in options.items() if value is not None})


def _checked(options: Any, prog: str, args: list[str]) -> list[str]:
    """Refuses unknown and repeated options, and turns `--smooth False` into `--no-smooth`."""
    hints = typing.get_type_hints(options)
    flags = {field.metadata.get("flag", _flag(field.name)): hints[field.name] for field in dataclasses.fields(options)}
    switches = {flag for flag, hint in flags.items() if hint in (bool, bool | None)}
    negations = {f"--no-{flag[2:]}": flag for flag in switches}
    known = [*flags, *negations, "--help"]
    words, seen = [], set()
    while args and args[0] != "--":
        word = args.pop(0)
        typed, equals, value = word.partition("=")
        if FLAG.fullmatch(typed):
            flag = ALIASES.get(typed, typed).replace("_", "-")
            if flag not in known:
                near = difflib.get_close_matches(flag, known, 1)
                cure = f"did you mean {near[0]}?" if near else f"see `{prog} --help`."
                raise TrimmerError(f"`{prog}` has no option {typed}; {cure}")
            option = negations.get(flag, flag)
            require(option not in seen, f"{option} is given twice; give it once, with all its values after it.")
            seen.add(option)
            if flag in switches and not equals and args and args[0].lower() in ("true", "false"):
                value = args.pop(0)
            if flag in switches and value:
                require(value.lower() in ("true", "false"), f"{flag} is {value!r}; write {flag} or --no-{flag[2:]}.")
                word = flag if value.lower() == "true" else f"--no-{flag[2:]}"
        words.append(word)
    return words + args


def _flag(field: str) -> str:
    return "--" + field.replace("_", "-")


def _plain(panel: str) -> str:
    without_box = re.sub(r"\x1b\[[\d;]*m|[\u2500-\u257f]", " ", panel)
    text = " ".join(without_box.split("For full helptext")[0].split())
    for pattern, wording in PLAIN_WORDS.items():
        found = re.search(pattern, text)
        if found:
            return found.expand(wording)
    return text
