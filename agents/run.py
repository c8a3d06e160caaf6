"""A run and its folder: settings checked and fixed before training, results gathered after it."""

import dataclasses
import hashlib
import inspect
import json
import platform
import re
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from trimmer_agents.options import TrainOptions
from trimmer_agents.protocol import BUILT_IN, load_agent
from trimmer_agents.reinforce import default_config
from trimmer_env.data.folds import N_FOLDS, Fold, read_folds, seeded_folds
from trimmer_env.errors import require
from trimmer_env.evaluation import Evaluator, Metrics, mean_metrics
from trimmer_env.files import check_outputs, digest, read_json, write_json
from trimmer_env.objective import Objective
from trimmer_env.plugins import load_plugin
from trimmer_pretrain.checkpoint import load_checkpoint
from trimmer_pretrain.recipes import recorded

FORMAT_VERSION = 1
LIBRARIES = ("trimmer-env", "torch", "numpy", "gymnasium", "stable-baselines3")


class Run:
    """Everything that decides a run's result. It holds no labels, and is light enough to send to a worker."""

    def __init__(self, options: TrainOptions, evaluator: Evaluator, parent: Path = Path("runs")) -> None:
        dataset = evaluator.dataset
        self.options, self.source, self.notes = options, str(dataset.path or "demo"), list(evaluator.notes)
        self.stage1 = options.stage1(evaluator.protocol, options.pretrain_epochs, dataset.spec)
        self.settings = options.agent_settings()
        self.needs_stage1 = getattr(load_agent(options.agent), "pretrained", True) and not options.pretrained
        objective = Objective(**options.reward_arguments())
        self.folds = self._choose_folds(evaluator)
        valid_fold = options.fold is None or 0 <= options.fold < len(self.folds)
        require(valid_fold, f"There is no fold {options.fold}; give 0 to {len(self.folds) - 1}.")
        self.held_out = not set(self.folds[0].train) & set(self.folds[0].test)
        if options.pretrained:
            checkpoint = load_checkpoint(options.pretrained, dataset.spec)
            fits = checkpoint.scorer.architecture.novelty == self.stage1.architecture.novelty
            require(
                fits, f"{options.pretrained} is not from the {options.recipe} recipe; pass the --recipe that made it."
            )
            seen = checkpoint.videos_seen(dataset.checksum)
            if self.held_out and any(seen & set(self.folds[index].test) for index in self.requested):
                self.held_out = False
                self.notes.append(
                    "The checkpoint was trained on test videos (without labels), so they are not held out."
                )

        plugins = [name for name in (options.agent, str(objective.reward)) if ":" in name]
        defaults = default_config(options.recipe, dataset.spec)
        self.config = {
            "format_version": FORMAT_VERSION,
            "data_checksum": dataset.checksum,
            "agent": options.agent,
            "seed": options.seed,
            "stage1": recorded(self.stage1),
            "pretrained": _checksum(options.pretrained),
            "stage2": {k: getattr(self.settings, k) for k in ("recipe", "epochs", "episodes", "lr", "options")},
            "reinforce_defaults": recorded(defaults) if "reinforce" in options.agent else None,
            "env": options.reward_arguments(),
            "plugin_code": [_checksum(_source_file(name)) for name in plugins],
            "folds": digest([dataclasses.asdict(fold) for fold in self.folds]),
        }
        name = re.sub(r"[^\w.-]+", "_", f"{dataset.name}-{options.agent}-{options.recipe}-seed{options.seed}")
        self.folder = (options.out or parent / f"{name}-{digest(self.config)[:8]}").absolute()
        self.stage1_dir = (options.stage1_dir or self.folder / "stage1").absolute()

    @property
    def requested(self) -> list[int]:
        return list(range(len(self.folds))) if self.options.fold is None else [self.options.fold]

    def fold_seed(self, index: int) -> int:
        return int(np.random.SeedSequence([self.options.seed, index]).generate_state(1)[0] >> 1)

    def fold_file(self, index: int, suffix: str = "json") -> Path:
        """The JSON file is written last: a fold that has it is finished."""
        return self.folder / f"fold_{index}.{suffix}"

    def stage1_file(self, index: int) -> Path:
        checksum = str(self.config["data_checksum"])
        return self.stage1_dir / self.stage1.file_name(checksum, self.folds[index].train, self.fold_seed(index))

    def unfinished(self) -> list[int]:
        return [index for index in self.requested if not self.fold_file(index).exists()]

    def record(self, index: int) -> dict[str, Any]:
        return read_json(self.fold_file(index))

    def finished(self) -> dict[int, dict[str, Any]]:
        return {k: self.record(k) for k in range(len(self.folds)) if self.fold_file(k).exists()}

    def claim_folder(self) -> None:
        """Create the folder, or make sure that it holds this very run."""
        record, options = self.folder / "settings.json", self.options
        outputs = [record, self.folder / "scores.json", self.folder / "results.json"]
        outputs += [self.fold_file(k, suffix) for k in range(len(self.folds)) for suffix in ("json", "safetensors")]
        check_outputs(outputs, [options.pretrained, options.splits, options.annotations])
        self.folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(self.folder / ".lock"):
            if not record.exists():
                taken = ", ".join(path.name for path in outputs if path.exists())
                require(not taken, f"{self.folder} already has {taken} from elsewhere; choose another --out.")
                write_json(record, self.config)
        stored = read_json(record)
        stored, wanted = _in_effect(stored if isinstance(stored, dict) else {}), _in_effect(self.config)
        changed = ", ".join(name for name, value in wanted.items() if stored.get(name) != value)
        require(not changed, f"{self.folder} holds a run with other settings ({changed}); choose another --out.")

    def write_results(self, evaluator: Evaluator) -> dict[str, Any]:
        """Evaluate every finished fold, and write scores.json and results.json."""
        results, scores = self.results(evaluator, self.finished())
        write_json(self.folder / "scores.json", scores, None)
        write_json(self.folder / "results.json", results)
        return results

    def results(
        self, evaluator: Evaluator, records: dict[int, dict[str, Any]]
    ) -> tuple[dict[str, Any], dict[str, list[float]]]:
        """The results of some finished folds, and their scores. A video that was tested twice is averaged."""
        folds = []
        by_video: dict[str, list[Metrics]] = {}
        by_key: dict[str, list[list[float]]] = {}
        for index, record in records.items():
            metrics = evaluator.evaluate(record["scores"])
            for key, scores in record["scores"].items():
                metrics[key] = metrics.get(key, {}) | {"reward": record["rewards"][key]}
                by_video.setdefault(key, []).append(metrics[key])
                by_key.setdefault(key, []).append(scores)
            details = {name: record[name] for name in ("device", "stage2_seconds", "episodes")}
            folds.append({"fold": index, **mean_metrics(metrics.values()), "test": list(metrics), **details})
        keys = [key for key in evaluator.dataset.keys if key in by_video]
        results = evaluator.report({key: mean_metrics(by_video[key]) for key in keys}) | {
            "held_out": self.held_out,
            "notes": self.notes,
            "folds": folds,
            "config": self.config,
            "feature_scale": evaluator.dataset.spec.scale,
            "versions": {"python": platform.python_version()} | {name: metadata.version(name) for name in LIBRARIES},
        }
        return results, {key: np.mean(by_key[key], axis=0).tolist() for key in keys}

    def _choose_folds(self, evaluator: Evaluator) -> list[Fold]:
        keys, options = evaluator.dataset.keys, self.options
        if options.splits:
            require(options.hold_out, "--splits holds videos out; drop it, or drop --no-hold-out.")
            folds, notes = read_folds(options.splits, keys)
            self.notes += notes
            return folds
        reasons = {"--no-hold-out": not options.hold_out, "no labels": not evaluator.labelled}
        reasons[f"fewer than {N_FOLDS} videos"] = len(keys) < N_FOLDS
        if reason := next((reason for reason, holds in reasons.items() if holds), None):
            self.notes.append(f"Training uses all videos ({reason}), so nothing was held out.")
            return [Fold(keys, keys)]
        return seeded_folds(keys, options.seed)


def _in_effect(config: dict[str, Any]) -> dict[str, Any]:
    """Settings to compare, as JSON holds them. REINFORCE's are the same whether a default or an option gave them."""
    config = json.loads(json.dumps(config, default=str))
    match config:
        case {"agent": str(agent), "reinforce_defaults": dict(defaults), "stage2": {"options": dict(options)}}:
            if agent in BUILT_IN:
                config["stage2"]["options"], config["reinforce_defaults"] = recorded(defaults | options), None
    return config


def _source_file(plugin: str) -> Path | None:
    """An edited agent or reward is another run, and must not resume from the old one's folds."""
    file = getattr(inspect.getmodule(load_plugin(plugin, "plug-in")), "__file__", None)
    return Path(file) if file else None


def _checksum(path: Path | None) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16] if path else None
