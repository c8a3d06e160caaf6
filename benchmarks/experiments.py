"""The experiments, as data. A variant is a set of changes to `trimmer train`'s options."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from trimmer_env.budget import DEFAULT_SHARE

Changes = Mapping[str, Any]

STAGE1_ONLY = "Stage 1 only"
BOTH_TERMS = "R_PTRIM + λ·R_REP"
MASK_RATIOS = (0.15, 0.3, 0.4, 0.5)
NUS = (0, 0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0)
LAMBDAS = (0.1, 0.25, 0.5, 0.85, 1.0, 2.0)
LEARNING_RATES = (1e-6, 1e-5, 1e-4)
VIDEOS_IN_FIGURES = {"tvsum": ("video_43", "video_9")}  # by protocol: those of the paper's Figs. 6 and 7


@dataclass(frozen=True)
class Experiment:
    title: str
    variants: Mapping[str, Changes]
    reference: str
    """Every other variant is compared with this one, video by video and seed by seed."""
    stage2: tuple[str, str] | None = None
    """A variant with Stage 2, and the same without it."""
    tuned: tuple[str, ...] = ()
    """Variants that get the best of LEARNING_RATES, by training reward on the first fold of seed 0."""
    seeds: int = 10
    scale: tuple[str, str] | None = None
    """The variants whose rewards are 0 and 1 on a scale on which all are also shown."""

    def with_agents(self, agents: Sequence[str], changes: Changes) -> Experiment:
        """Each of these takes the reference variant's place, but for `changes`, and is tuned as ours are."""
        shared = {name: value for name, value in self.variants[self.reference].items() if name != "options"}
        added = {agent: {**shared, **changes, "agent": agent} for agent in agents}
        tuned = (*self.tuned, *agents) if self.tuned else ()
        return dataclasses.replace(self, variants={**self.variants, **added}, tuned=tuned)

    def with_budget(self, budget: float) -> Experiment:
        variants = {label: {**changes, "budget": budget} for label, changes in self.variants.items()}
        return dataclasses.replace(self, variants=variants)

    def with_only(self, labels: Sequence[str]) -> Experiment:
        """The ends of the scale stay."""
        kept = (*labels, *(self.scale or ()))
        variants = {label: changes for label, changes in self.variants.items() if label in kept}
        return dataclasses.replace(self, variants=variants)


_TERMS: dict[str, Changes] = {BOTH_TERMS: {}, "R_PTRIM": {"reward": "ptrim"}, "R_REP": {"reward": "rep"}}
_STAGE1: dict[str, Changes] = {STAGE1_ONLY: {"agent": "stage1"}}
_PLUS = {"recipe": "plus"}
_ABLATIONS = "trimmer_benchmarks.ablations:"
_AS_PRINTED = {"options": ("anchor=0", "max_grad_norm=0")}
_LEARNERS: dict[str, Changes] = {
    "REINFORCE": _AS_PRINTED,  # the other learners have no anchor either
    "PPO, standardised": {"agent": "ppo"},
    "PPO, raw reward": {"agent": "ppo", "options": ("standardize=false",)},
    "A2C, standardised": {"agent": "a2c"},
    "A2C, raw reward": {"agent": "a2c", "options": ("standardize=false",)},
}
_ON_THE_LEADERBOARD: dict[str, Changes] = {
    "REINFORCE": {},
    "PPO": {"agent": "ppo"},
    "A2C": {"agent": "a2c"},
    "REINFORCE, no Stage 1": {"agent": "reinforce-scratch"},
    "REINFORCE, no weight decay": {"options": ("weight_decay=0",)},
    **_STAGE1,
    "Untrained": {"agent": "untrained"},
    "Constant": {"agent": "constant"},
    "Random": {"agent": "random"},
    "Direct search": {"agent": "search"},
}

EXPERIMENTS = {
    "table1": Experiment(
        "Table 1: agreement with people",
        {"Paper recipe": {}, "Stage 2 as printed": _AS_PRINTED, **_STAGE1, "Plus recipe": _PLUS}
        | {"Random": {"agent": "random"}, "Constant": {"agent": "constant"}},
        "Paper recipe",
        ("Paper recipe", STAGE1_ONLY),
    ),
    "table2": Experiment(
        "Table 2: the reward's terms, and what the paper omits",
        _TERMS
        | _STAGE1
        | {
            "No pretraining": {"agent": "reinforce-scratch"},
            "No orientation": {"orient": False},
            "Δ between selected frames": {"delta": "selected"},
        },
        BOTH_TERMS,
        (BOTH_TERMS, STAGE1_ONLY),
    ),
    "lambda": Experiment("Fig. 2: the weight λ", {f"λ = {lam}": {"lam": lam} for lam in LAMBDAS}, "λ = 0.85"),
    "mask-nu": Experiment(
        "Figs. 3 and 4: mask ratio and ν",
        {f"m = {m}, ν = {nu}": {"mask_ratio": (m,), "nu": float(nu)} for m in MASK_RATIOS for nu in NUS},
        "m = 0.3, ν = 0.005",
    ),
    "curves": Experiment("Fig. 5: rewards during Stage 2", _TERMS, BOTH_TERMS, seeds=1),
    "scores": Experiment("Figs. 6 and 7: scores under each reward", _TERMS, BOTH_TERMS, seeds=1),
    "agents": Experiment(
        "Agents from the same weights, with the same episodes",
        _STAGE1 | _LEARNERS | {"Direct search": {"agent": "search"}},
        STAGE1_ONLY,
        ("REINFORCE", STAGE1_ONLY),
        tuple(_LEARNERS),
    ),
    "recipes": Experiment("The two recipes", {"Paper recipe": {}, "Plus recipe": _PLUS}, "Paper recipe"),
    "plus": Experiment(
        "The plus recipe, and each part taken out",
        {
            "Plus recipe": _PLUS,
            "Networks alone": {"recipe": f"{_ABLATIONS}NETWORKS_ALONE"},
            "Novelty alone": {"recipe": f"{_ABLATIONS}NOVELTY_ALONE"},
            "Trust fixed at 0.5": {"recipe": f"{_ABLATIONS}EVEN_TRUST"},
            "Equal streams": {"recipe": f"{_ABLATIONS}EQUAL_STREAMS"},
            "No penalty at the ends": {"recipe": f"{_ABLATIONS}NO_EDGES"},
            "No smoothing": _PLUS | {"smooth": False},
            "No smoothing in time": {"recipe": f"{_ABLATIONS}NO_TIME_SMOOTHING"},
            "No start from motion": _PLUS | {"motion_steps": 0},
            "Two networks": _PLUS | {"members": 2},
            "With Stage 2": _PLUS | {"epochs": 5},
            "With Stage 2 on the budget env": _PLUS | {"budget": DEFAULT_SHARE},
        },
        "Plus recipe",
        ("With Stage 2", "Plus recipe"),
        seeds=5,
    ),
    "leaderboard": Experiment(
        "Agents on VideoSummarizeBudget-v0",
        {label: {"recipe": "budget", **changes} for label, changes in _ON_THE_LEADERBOARD.items()},
        "REINFORCE",
        ("REINFORCE", STAGE1_ONLY),
        seeds=3,
        scale=("Random", "Direct search"),
    ).with_budget(DEFAULT_SHARE),
}


def is_plus(changes: Changes) -> bool:
    """Whether the variant is the plus recipe, or that with a part taken out."""
    recipe = changes.get("recipe", "")
    return recipe == "plus" or recipe.startswith(_ABLATIONS)


# Quoted from the paper's Table 1, not measured: labels used; TVSum τ, ρ; SumMe τ, ρ; GFLOPs.
PUBLISHED = {
    "TRIMMER": ("none in training; m, ν and λ chosen on them", 0.195, 0.255, 0.135, 0.151, 3.27),
    "TRIM": ("none in training", 0.181, 0.228, 0.127, 0.140, 3.27),
    "SSPVS": ("self-supervised, then fine-tuned", 0.181, 0.238, 0.192, 0.257, 88.44),
    "DR-DSN": ("none in training", 0.020, 0.026, 0.043, 0.050, None),
    "CSTA": ("supervised", 0.194, 0.255, 0.246, 0.274, 31.46),
    "DMASum": ("supervised", 0.203, 0.267, 0.063, 0.089, None),
    "VASNet": ("supervised", 0.160, 0.170, 0.160, 0.170, 4.6),
    "DSNet-AB": ("supervised", 0.108, 0.129, 0.051, 0.059, 4.14),
}
