"""What a run asks of its agent, and how `--options KEY=VALUE` is read into that."""

import ast
import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from trimmer_env.data.spec import FeatureSpec
from trimmer_env.support.errors import require
from trimmer_pretrain.recipes import find_recipe

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


@dataclass(frozen=True)
class AgentSettings:
    epochs: int
    episodes: int
    """For each training video in each epoch."""
    lr: float | None = None
    """None leaves it to the agent."""
    device: str = "cpu"
    bf16: bool = False
    recipe: str = "paper"
    """Its name."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """From `--options KEY=VALUE ...`."""
    padded_shape: tuple[int, int] = (0, 0)
    """(max_frames, d), so that an agent can refuse what will not fit."""

    def reinforce_config[Config: DataclassInstance](self, defaults: Config, features: FeatureSpec) -> Config:
        """A `ReinforceConfig` with the recipe's changes, and over those the user's."""
        recipe = find_recipe(self.recipe).for_features(features)
        fields = dataclasses.asdict(defaults)
        for name, value in {**recipe.reinforce, **self.options}.items():
            if isinstance(fields.get(name), str):
                fits = isinstance(value, str)
            else:
                fits = isinstance(value, int | float) and value >= 0
            require(fits and name in fields, f"REINFORCE has no option {name}={value}; its defaults are {fields}.")
        budget = {"epochs": self.epochs, "episodes": self.episodes}
        rate = {} if self.lr is None else {"lr": self.lr}
        return dataclasses.replace(defaults, **{**recipe.reinforce, **budget, **rate, **self.options})


def read_options(words: Sequence[str]) -> dict[str, Any]:
    options = dict(map(_key_and_value, words))
    require(len(options) == len(words), "--options has a key twice; give each once.")
    require(not {"epochs", "episodes"} & set(options), "Set the budget with --epochs and --episodes.")
    return options


def _key_and_value(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    require(key and equals, f"--options got '{text}'; write KEY=VALUE.")
    return key, _value(value)


def _value(text: str) -> Any:
    """What the text means in JSON, or as a Python list or dictionary; else the text as it was typed."""
    if text.lower() in ("true", "false", "null"):
        return json.loads(text.lower())
    for read in (json.loads, ast.literal_eval) if text.startswith(("[", "{")) else (json.loads,):
        try:
            return json.loads(json.dumps(read(text), allow_nan=False))
        except ValueError, SyntaxError, TypeError:
            continue
    return text
