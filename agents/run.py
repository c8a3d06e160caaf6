"""A run: its settings, checked and fixed before any training."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import numpy as np

from trimmer_agents.options import TrainOptions
from trimmer_agents.pretrained import load_pretrained
from trimmer_agents.protocol import BUILT_IN, build_agent, load_agent
from trimmer_agents.run_data import RunData, choose_folds
from trimmer_agents.settings import AgentSettings
from trimmer_env.data.video import Video
from trimmer_env.data.video_set import VideoSet
from trimmer_env.evaluation import Evaluator
from trimmer_env.evaluation.options import DataOptions
from trimmer_env.rewards.objective import Objective
from trimmer_env.support.errors import blame_code, require
from trimmer_env.support.files import digest, digest_by_value, read_json
from trimmer_env.support.plugins import is_plugin, plugin_hash
from trimmer_pretrain.device import Compute, choose_compute
from trimmer_pretrain.metadata import Architecture, model_hash
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.pretraining import Pretraining

FORMAT_VERSION = 1
NAME_LENGTH = 50  # characters of the dataset's, the agent's and the recipe's names in a default folder's


class Run:
    """Everything that decides a run's result. It holds no labels, and is light enough to send to a worker."""

    def __init__(
        self, options: TrainOptions, evaluator: Evaluator, parent: Path = Path("runs"), compute: Compute | None = None
    ) -> None:
        self.options, self.recipe = options, options.whole_recipe(evaluator.dataset)
        self.data = RunData.of(options, evaluator.dataset, self.recipe.all_streams)
        dataset = self.data.open()
        compute = compute or choose_compute(options.device, options.precision)
        # The paper's m and ν were chosen on each benchmark's labels, so a transfer takes none from its target.
        trained_on = DataOptions(options.dataset, options.data_dir).evaluator() if options.test_dataset else evaluator
        self.stage1 = Pretraining.of(self.recipe, trained_on.protocol, compute)
        self.settings = options.agent_settings(self.recipe, dataset, compute)
        starts_trained = getattr(load_agent(options.agent), "pretrained", True)
        usable = starts_trained or options.saved_agent or not options.pretrained
        require(usable, f"The agent '{options.agent}' starts from an untrained network; drop --pretrained.")
        self.needs_stage1 = starts_trained and not options.pretrained
        self.folds, fold_notes = choose_folds(options, evaluator, dataset)
        self.notes = [*evaluator.notes, *fold_notes]
        valid_fold = options.fold is None or 0 <= options.fold < len(self.folds)
        require(valid_fold, f"There is no fold {options.fold}; give 0 to {len(self.folds) - 1}.")

        architecture = self.stage1.architecture
        self.seen_before: set[str] | None = set()
        """The content hashes of the videos that a `--pretrained` network was trained on; None if it does not say."""
        if options.pretrained:
            checkpoint = load_pretrained(options.pretrained, options, self.recipe, dataset)
            architecture, self.seen_before = checkpoint.scorer.architecture, checkpoint.hashes_seen(dataset)

        self.config = self._identity(dataset, architecture)
        evaluator.try_out()
        _try_out_reward(self.config["env"], dataset.video(self.folds[0].train[0]))
        self.folder = (options.out or parent / self._default_name(dataset)).absolute()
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

    def _identity(self, dataset: VideoSet, architecture: Architecture) -> dict[str, Any]:
        options = self.options
        stage1: dict[str, Any] = {"architecture": architecture.stored()}
        if self.needs_stage1:
            stage1 |= {"config": dataclasses.asdict(self.stage1.config), "orient": self.stage1.orient}
        return {
            "format_version": FORMAT_VERSION,
            "data_checksum": dataset.checksum,
            "streams": dataset.streams_checksum,
            "agent": options.agent,
            "seed": options.seed,
            "compute": self.stage1.compute.identity,
            "stage1": stage1,
            "pretrained": model_hash(options.pretrained, options.saved_agent) if options.pretrained else None,
            "stage2": _stage2_in_effect(options.agent, self.settings, dataset, architecture),
            "env": options.env_arguments(self.recipe),
            "plugin_code": [plugin_hash(name) for name in (options.agent, self.recipe.reward) if is_plugin(name)],
            "folds": digest([dataclasses.asdict(fold) for fold in self.folds]),
        }

    def _default_name(self, dataset: VideoSet) -> str:
        identity = digest_by_value(self.config)
        parts = [part[:NAME_LENGTH] for part in (dataset.name, self.options.agent, self.options.recipe)]
        return re.sub(r"[^\w.-]+", "_", "-".join([*parts, f"seed{self.options.seed}", identity[:8]]))


def _try_out_reward(env_arguments: dict[str, Any], video: Video) -> None:
    """So that a faulty reward fails now, and under its own name."""
    objective = Objective(**env_arguments)
    with blame_code(f"The reward {objective.name!r}", f"on {video.key}"):
        objective.prepare(video)(np.arange(video.n_rows) % 2 == 0)


def _stage2_in_effect(
    name: str, settings: AgentSettings, dataset: VideoSet, architecture: Architecture
) -> dict[str, Any]:
    """Builds the agent once, so whatever it refuses, it refuses before Stage 1 has taken its time."""
    if name in BUILT_IN:
        architecture = Architecture(hidden=(1,))  # ours do not look at the network before they learn
    scorer = Scorer(dataset.spec, architecture)
    agent = build_agent(name, scorer, 0, dataclasses.replace(settings, device=str(scorer.device)))
    in_effect = {"recipe": settings.recipe, **getattr(agent, "settings_in_effect", dict)()}
    if name not in BUILT_IN and hasattr(agent, "configure"):  # we cannot see what it makes of them
        in_effect |= {field: getattr(settings, field) for field in ("epochs", "episodes", "lr", "options")}
    return in_effect
