"""The command's arguments, as named methods that each have one or more seeds."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trimmer_benchmarks.comparing.result import RESULTS, Result, Training, is_run, read_run, read_scores
from trimmer_env.data.layout import natural_order
from trimmer_env.evaluation import Evaluator
from trimmer_env.support.errors import require

NAMELESS_FILES = ("scores", "result", "results")  # these go by their folder's name
SEED_IN_NAME = re.compile(r"[-_ .]*(seed)?[-_ ]*\d*$")


@dataclass
class Method:
    name: str
    results: list[Result] = field(default_factory=list)
    """One for each seed."""

    @property
    def trainings(self) -> list[Training]:
        return [result.training for result in self.results if result.training]

    @property
    def seeds(self) -> list[int]:
        """Empty unless all its results are runs: score files do not say."""
        return [training.seed for training in self.trainings] if len(self.trainings) == len(self.results) else []

    @property
    def keys(self) -> set[str]:
        return {key for result in self.results for key in result.videos}


def read_methods(arguments: Sequence[str], evaluator: Evaluator | None) -> list[Method]:
    """In the order of the arguments."""
    methods: list[Method] = []
    named: dict[str, Method] = {}
    loose: list[Method] = []  # of run folders that were given one by one
    for argument in arguments:
        name, path = _name_and_path(argument)
        runs = _runs_in(path)
        results = [read_run(run, evaluator) for run in runs] or [read_scores(path, evaluator)]
        if name:
            if name not in named:
                named[name] = Method(name)
                methods.append(named[name])
            named[name].results += results
        elif runs == [path]:
            methods += _sort_into(loose, results)
        else:
            found = _sort_into([], results)
            if len(found) == 1:
                found[0].name = _name_of(path)
            methods += found

    for method in methods:
        method.name = method.name or _name_of_runs(method)
        _check_seeds(method)
    _tell_apart(methods)
    return methods


def _name_and_path(argument: str) -> tuple[str, Path]:
    name, path = "", Path(argument)
    if "=" in argument and not os.path.lexists(path):
        name, _, rest = argument.rpartition("=")
        path = Path(rest).expanduser()
    require(path.exists(), f"Nothing at {path}; name a run's folder, a folder of runs, or a file of scores.")
    return name, path.parent if path.name == RESULTS and is_run(path.parent) else path


def _runs_in(path: Path) -> list[Path]:
    if is_run(path):
        return [path]
    inner = [each for each in path.iterdir() if is_run(each)] if path.is_dir() else []
    return sorted(inner, key=lambda run: natural_order(run.name))


def _sort_into(methods: list[Method], results: Sequence[Result]) -> list[Method]:
    """Adds each result to the method of which it is a further seed, or to a new one. Returns the new ones."""
    n_before = len(methods)
    for result in results:
        method = next((method for method in methods if _is_further_seed(result.training, method)), None)
        if method is None:
            method = Method("")
            methods.append(method)
        method.results.append(result)
    return methods[n_before:]


def _is_further_seed(training: Training | None, method: Method) -> bool:
    if training is None:
        return False
    return training.settings == method.trainings[0].settings and training.seed not in method.seeds


def _check_seeds(method: Method) -> None:
    """A result that counted twice would narrow the intervals. Runs are put in the order of their seeds."""
    paths = {result.path.resolve() for result in method.results}
    are_distinct = len(set(method.seeds)) == len(method.seeds) and len(paths) == len(method.results)
    require(are_distinct, f"'{method.name}' has one seed twice; give each run once, and each method its own name.")
    method.results.sort(key=lambda result: result.training.seed if result.training else -1)


def _name_of(path: Path) -> str:
    path = Path(os.path.normpath(path.absolute()))
    if path.is_dir():
        return path.name
    return path.parent.name if path.stem in NAMELESS_FILES else path.stem


def _name_of_runs(method: Method) -> str:
    names = [_name_of(result.path) for result in method.results]
    if len(names) == 1:
        return names[0]
    shared = SEED_IN_NAME.sub("", os.path.commonprefix(names), count=1)  # noqa: RUF071 (names, not paths)
    return shared if len(shared) > 1 else method.trainings[0].agent


def _tell_apart(methods: Sequence[Method]) -> None:
    """Methods of one name take their first path; if that is the same too, a number."""
    counts = Counter(method.name for method in methods)
    for method in methods:
        if counts[method.name] > 1:
            method.name = str(method.results[0].path)
    seen: Counter[str] = Counter()
    for method in methods:
        seen[method.name] += 1
        if seen[method.name] > 1:
            method.name = f"{method.name} ({seen[method.name]})"
