"""Cross-validation folds: seeded and disjoint, or from a split file."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from trimmer_env.data.layout import listing
from trimmer_env.support.errors import TrimmerError, describe, require
from trimmer_env.support.files import read_json, read_text

N_FOLDS = 5


@dataclass(frozen=True)
class Fold:
    train: tuple[str, ...]
    test: tuple[str, ...]


def seeded_folds(keys: Sequence[str], seed: int) -> list[Fold]:
    """Five folds that test every video once."""
    shuffled = np.random.default_rng(seed).permutation(len(keys))
    tests = [set(part.tolist()) for part in np.array_split(shuffled, N_FOLDS)]
    return [
        Fold(tuple(k for i, k in enumerate(keys) if i not in test), tuple(keys[i] for i in sorted(test)))
        for test in tests
    ]


def without_copies(fold: Fold, hashes: Mapping[str, str]) -> Fold:
    """The fold, less the training videos that have the content of one of its test videos."""
    tested = {hashes[key] for key in fold.test}
    train = tuple(key for key in fold.train if hashes[key] not in tested)
    require(train, f"Every training video is a copy of {listing(set(fold.test))}; add others, or pass --no-hold-out.")
    return Fold(train, fold.test)


def read_folds(path: Path, keys: Sequence[str]) -> tuple[list[Fold], list[str]]:
    """The folds of a split file, cut down to `keys`, and notes on whatever is irregular about them."""
    listed = [Fold(_names(path, train), _names(path, test)) for train, test in _parse(path)]
    require(listed, f"{path} has no folds; list each fold's train_keys and test_keys.")
    present, folds = set(keys), []
    for index, fold in enumerate(listed):
        leaked = listing(set(fold.train) & set(fold.test))
        require(not leaked, f"{path}: fold {index} trains and tests on {leaked}; keep each on one side.")
        train, test = (tuple(k for k in keys if k in side) for side in (set(fold.train), set(fold.test)))
        require(
            train and test,
            f"{path}: fold {index} has no {'test' if train else 'training'} video of this dataset "
            f"(its keys look like {keys[0]}); use the split file made for it.",
        )
        folds.append(Fold(train, test))
    tested = Counter(key for fold in folds for key in fold.test)
    findings = {
        "names videos that the dataset lacks": {k for f in listed for k in f.train + f.test} - present,
        "tests videos more than once (their figures are averaged)": {k for k, n in tested.items() if n > 1},
        "never tests": present - set(tested),
    }
    return folds, [f"{path.name} {what}: {listing(found)}." for what, found in findings.items() if found]


def _parse(path: Path) -> list[tuple[Any, Any]]:
    """(train, test) name lists from JSON, YAML or CSTA's `NAME/splitK/train,.../test,...` lines."""
    suffix = path.suffix.lower()
    if suffix not in (".json", ".yml", ".yaml"):
        pairs = []
        for number, line in enumerate(read_text(path).splitlines(), 1):
            if line.strip(" \t,;") and not line.lstrip().startswith("#"):
                parts = line.split("/")
                require(len(parts) == 4, f"{path}, line {number}: write NAME/splitK/train,keys/test,keys.")
                pairs.append((re.split('[,;\t"]', parts[2]), re.split('[,;\t"]', parts[3])))
        return pairs
    try:
        entries = read_json(path) if suffix == ".json" else yaml.safe_load(read_text(path))
        return [(entry["train_keys"], entry["test_keys"]) for entry in entries]
    except yaml.YAMLError as error:
        raise TrimmerError(f"{path} is not valid YAML ({describe(error):.160}); mend it.") from None
    except TypeError, KeyError:
        raise TrimmerError(f"{path} must be a list of folds, each with train_keys and test_keys.") from None


def _names(path: Path, names: Any) -> tuple[str, ...]:
    plain = isinstance(names, list) and all(isinstance(name, str | int) for name in names)
    require(plain, f"{path}: train_keys and test_keys must be lists of video keys.")
    # DSNet writes each key after the path of its dataset.
    return tuple(filter(None, (str(name).replace("\\", "/").rsplit("/", 1)[-1].strip() for name in names)))
