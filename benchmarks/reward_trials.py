"""What a reward pays for telling selections of each video, and how its best selection agrees with people."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trimmer_env.budget import DEFAULT_SHARE, Budget
from trimmer_env.data.video import Video
from trimmer_env.evaluation import Evaluator, Metrics, mean_metrics
from trimmer_env.rewards import REWARDS
from trimmer_env.rewards.objective import Objective
from trimmer_env.rewards.search import search
from trimmer_env.support.errors import blame_code
from trimmer_env.support.plugins import find_named

RANDOM_DRAWS = 101
TIE_DRAWS = 11  # people's votes tie often, and the order of tied rows must not decide
CHANCE_DRAWS = 20
PAIR_ROUNDS = 3
LONG_ROWS = 100

NOTHING, EVERYTHING, SEARCH = "Nothing", "Everything", "Direct search"
PAIR, LONG_PAIR = "The best two rows", "The best two rows, long videos"
RANDOM, PEOPLE, SHIFTED = "Random, median", "People's choice", "People's choice, shifted in time"
SELECTIONS = (NOTHING, EVERYTHING, PAIR, LONG_PAIR, RANDOM, SHIFTED, PEOPLE, SEARCH)

Earn = Callable[[np.ndarray], float]


@dataclass(frozen=True)
class Trial:
    """Of one video."""

    earned: dict[str, float]
    """By the name of the selection."""
    agreement: Metrics
    """The protocol's figures for the searched selection."""
    chance: Metrics
    """And for as many rows, drawn at random."""


def objective_of(reward: str, budget: float | None) -> Objective:
    """Unless a budget is given, only a reward that asks for one is paid under one."""
    found = find_named(reward, REWARDS, "reward")
    if budget is None and inspect.isclass(found) and "budget" in inspect.signature(found).parameters:
        budget = DEFAULT_SHARE
    return Objective(reward, budget=budget)


def try_video(objective: Objective, evaluator: Evaluator, video: Video, liked: np.ndarray | None) -> Trial:
    """`liked` is how much people liked each row."""
    rng = np.random.default_rng(int(video.content_hash, 16))
    n, budget = video.n_rows, Budget(video, objective.budget or DEFAULT_SHARE)
    with blame_code(f"The reward {objective.name!r}", f"on {video.key}"):
        reward = objective.prepare(video)

        def earn(selected: np.ndarray) -> float:
            return reward(selected)["reward"]

        earned = {NOTHING: earn(np.zeros(n, bool)), EVERYTHING: earn(np.ones(n, bool))}
        found = search(objective, video, rng)
        if n >= 2:
            pair = _best_pair(earn, found)
            earned[PAIR], found = earn(pair), max(found, pair, key=earn)
        earned[SEARCH] = earn(found)
        earned[RANDOM] = float(np.median([earn(budget.best_rows(rng.random(n))) for _ in range(RANDOM_DRAWS)]))
        if n >= LONG_ROWS:
            earned[LONG_PAIR] = earned[PAIR]
        if liked is not None and np.ptp(liked) > 0:
            earned |= _peoples_choice(earn, budget, liked, rng)

    def judge(selected: np.ndarray) -> Metrics:
        return evaluator.evaluate({video.key: selected.astype(float)}).get(video.key, {})

    return Trial(earned, judge(found), mean_metrics(judge(rng.permutation(found)) for _ in range(CHANCE_DRAWS)))


def _peoples_choice(earn: Earn, budget: Budget, liked: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    """Shifted, it keeps the lengths of its clips: a reward that only likes clips earns as much for that."""
    _, levels = np.unique(liked, return_inverse=True)
    n = len(liked)
    chosen = [earn(budget.best_rows(levels + rng.random(n))) for _ in range(TIE_DRAWS)]
    shifts = rng.integers(1, n, RANDOM_DRAWS)
    shifted = [earn(budget.best_rows(np.roll(levels, shift) + rng.random(n))) for shift in shifts]
    return {PEOPLE: float(np.median(chosen)), SHIFTED: float(np.median(shifted))}


def _best_pair(earn: Earn, searched: np.ndarray) -> np.ndarray:
    """From the best single row and from one that search chose, each row in turn takes its best partner."""
    rows, pairs = np.arange(len(searched)), []
    for held in {int(np.argmax([earn(rows == row) for row in rows])), int(searched.argmax())}:
        for _ in range(PAIR_ROUNDS):
            values = [-np.inf if row == held else earn((rows == held) | (rows == row)) for row in rows]
            partner = int(np.argmax(values))
            pairs.append((rows == held) | (rows == partner))
            held = partner
    return max(pairs, key=earn)
