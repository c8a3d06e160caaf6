"""Finding things by name: ours in a table, and a user's own as `module:attribute`."""

import ast
import importlib
import importlib.machinery
import importlib.util
import inspect
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from trimmer_env.support.errors import blame_input, require
from trimmer_env.support.files import digest, file_hash

OUR_PACKAGES = {"trimmer_env", "trimmer_pretrain", "trimmer_agents", "trimmer_video", "trimmer_benchmarks"}


def find_named(name: str, built_in: Mapping[str, Any], kind: str) -> Any:
    """The table's entry, or the user's own. `kind` is for messages, such as "reward"."""
    if name in built_in:
        return built_in[name]
    require(is_plugin(name), f"Unknown {kind} {name!r}; use {', '.join(built_in)}, or your own as module:Name.")
    return load_plugin(name, kind)


def is_plugin(name: str) -> bool:
    return ":" in name


def load_plugin(name: str, kind: str) -> Any:
    """Import `module:attribute`. Modules in the current folder are found."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # last, so that the user's folder cannot shadow a library
    cure = "write module:Name, for a module that is installed or in the current folder."
    with blame_input(lambda cause: f"Cannot import the {kind} '{name}' ({cause}); {cure}", Exception):
        return getattr(importlib.import_module(_module_of(name)), name.partition(":")[2])


def plugin_hash(name: str) -> str:
    """Of the plug-in's module and all the user's code that it imports. Installed libraries are not followed."""
    load_plugin(name, "plug-in")
    package = _module_of(name).partition(".")[0]
    hashes, waiting, visited = {}, [_module_of(name)], set()
    while waiting:
        module = waiting.pop()
        if module in visited:
            continue
        visited.add(module)
        top = module.partition(".")[0]
        if top in OUR_PACKAGES or top in sys.stdlib_module_names:
            continue
        spec = _find(module)
        if spec is None or not spec.has_location:
            continue
        file = Path(str(spec.origin))
        installed = {"site-packages", "dist-packages"} & set(file.parts)
        if file.is_file() and (top == package or not installed):
            hashes[module] = file_hash(file)
            parent = module.rpartition(".")[0]
            package_name = module if spec.submodule_search_locations else parent
            waiting += [parent, *_imported_by(file, package_name), *_held_by(module)]
    return digest(hashes)


def _module_of(name: str) -> str:
    return name.partition(":")[0].removesuffix(".py")


def _find(module: str) -> importlib.machinery.ModuleSpec | None:
    """Where a module is, without running it or its packages."""
    if module in sys.modules:
        return getattr(sys.modules[module], "__spec__", None)
    parent = module.rpartition(".")[0]
    if not parent:
        return importlib.util.find_spec(module) if module else None
    package = _find(parent)
    if package is None or not package.submodule_search_locations:
        return None
    return importlib.machinery.PathFinder.find_spec(module.rpartition(".")[2], list(package.submodule_search_locations))


def _imported_by(file: Path, package: str) -> Iterator[str]:
    """Every name that the file's import statements could mean as a module, those inside functions too."""
    if file.suffix != ".py":
        return
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # it cannot be imported either, so it imports nothing
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = package.split(".")
            base = parts[: len(parts) - node.level + 1] if node.level else []
            module = ".".join(filter(None, [*base, node.module]))
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _held_by(module: str) -> list[str]:
    """The modules among a loaded module's globals: `importlib.import_module` leaves no import statement."""
    values = vars(sys.modules[module]).values() if module in sys.modules else ()
    names = [value.__name__ for value in values if inspect.ismodule(value)]
    return [name for name in names if not name.startswith(f"{module}.")]  # whoever imports a child binds it here
