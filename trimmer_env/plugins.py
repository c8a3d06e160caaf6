"""A user's own code, named as `module:attribute`."""

import importlib
import sys
from pathlib import Path
from typing import Any

from trimmer_env.errors import TrimmerError, describe


def load_plugin(name: str, kind: str) -> Any:
    """Import `module:attribute`. Modules in the current folder are found."""
    module, _, attribute = name.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # last, so that the user's folder cannot shadow a library
    try:
        return getattr(importlib.import_module(module.removesuffix(".py")), attribute)
    except Exception as error:
        raise TrimmerError(
            f"Cannot import the {kind} '{name}' ({describe(error)}); "
            "write module:Name, for a module that is installed or in the current folder."
        ) from error
