"""The env's choice of reward: found by its name, given its settings, and checked at each step."""

import functools
import inspect
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from trimmer_env.budget import Budget, check_share
from trimmer_env.data.video import Video
from trimmer_env.rewards import REWARDS
from trimmer_env.rewards.function import FunctionReward, RewardFunction
from trimmer_env.rewards.paper import Delta, PaperReward, PtrimReward, RepReward
from trimmer_env.rewards.reward import PreparedReward, Reward, Terms
from trimmer_env.support.errors import TrimmerError, blame_code, require
from trimmer_env.support.plugins import find_named

RewardChoice = str | RewardFunction | Reward | type[Reward]

RESERVED_NAMES = frozenset({"video", "n_rows", "selection_rate", "loss"})  # in `info` or the curves, so no term's name


class Objective:
    """A reward, as the env pays it.

    With a `budget`, the reward sees only what plays before time is up, and the overrun is taken off it.
    Without one, the paper's terms stand beside the reward's own, since `VideoSummarize-v0` always reports those.
    """

    def __init__(
        self,
        reward: RewardChoice = "paper",
        lam: float = 0.85,
        delta: Delta = "video",
        temperature: float = 1.0,
        budget: float | None = None,
    ) -> None:
        self.name = reward if isinstance(reward, str) else getattr(reward, "__name__", type(reward).__name__)
        self.paper, self.budget = PaperReward(lam, delta, temperature), budget
        offered = dict(vars(self.paper))
        if budget is not None:
            check_share(budget)
            offered["budget"] = budget
        found = find_named(reward, REWARDS, "reward") if isinstance(reward, str) else reward
        self.settings = _settings_for(found, offered)
        """Those of `lam`, `delta`, `temperature` and `budget` that the reward takes."""
        self.reward = self._built(found)

    def prepare(self, video: Video) -> PreparedReward:
        prepared = self.reward.prepare(video)
        require(callable(prepared), f"The reward {self.name!r} must return a function of the selection from prepare.")
        if type(self.reward) not in REWARDS.values():
            prepared = functools.partial(self._checked_terms, prepared)
        if self.budget is not None:
            return functools.partial(_within_budget, prepared, Budget(video, self.budget))
        if type(self.reward) in (PaperReward, PtrimReward, RepReward):  # these give both terms already
            return prepared
        return functools.partial(_with_paper_terms, prepared, self.paper.prepare(video))

    def _built(self, found: Any) -> Reward:
        if inspect.isclass(found) and issubclass(found, Reward):
            with blame_code(f"The reward {self.name!r}", "in __init__"):
                return found(**self.settings)
        if isinstance(found, Reward):
            return found
        require(
            callable(found),
            f"The reward {self.name!r} is neither a function of the features and the selection, nor has it "
            f"prepare(video); use one of those, or {', '.join(REWARDS)}.",
        )
        return FunctionReward(found)

    def _checked_terms(self, prepared: PreparedReward, selected: np.ndarray) -> Terms:
        returned = prepared(selected.copy())
        terms = returned if isinstance(returned, Mapping) else {"reward": returned}
        if "reward" not in terms or not RESERVED_NAMES.isdisjoint(terms):
            raise TrimmerError(
                f"The reward {self.name!r} returned the terms {list(terms)}; name one 'reward', "
                f"and none {', '.join(sorted(RESERVED_NAMES))}."
            )
        return {name: self._number(name, value) for name, value in terms.items()}

    def _number(self, term: str, value: Any) -> float:
        try:
            if math.isfinite(value):
                return float(value)
        except TypeError:
            pass
        raise TrimmerError(f"The reward {self.name!r} returned {value!r:.40} as {term!r}; return one finite number.")


def _with_paper_terms(prepared: PreparedReward, paper: PreparedReward, selected: np.ndarray) -> Terms:
    return paper(selected) | prepared(selected)


def _within_budget(prepared: PreparedReward, budget: Budget, selected: np.ndarray) -> Terms:
    kept, overrun = budget.cut_off(selected)
    terms = prepared(kept)
    return terms | {"reward": terms["reward"] - overrun, "overrun": overrun}


def _settings_for(found: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    if not inspect.isclass(found):
        return {}
    parameters = inspect.signature(found).parameters
    return {name: value for name, value in settings.items() if name in parameters}
