"""One seed of one method, from a run's folder or from score files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trimmer_env.evaluation import Evaluator, Metrics
from trimmer_env.evaluation.figures import Groups
from trimmer_env.evaluation.score_files import Predictions, read_predictions
from trimmer_env.evaluation.strides import on_rows
from trimmer_env.support.errors import blame_input, require
from trimmer_env.support.files import digest_by_value, read_json

RESULTS = "results.json"
FORMAT_VERSION = 1
SET_BY_SEED = ("seed", "folds")  # of a run's config
USUAL_HEADINGS = {"tau": "τ", "rho": "ρ", "f1": "F1", "tau_scores": "τ scores", "rho_scores": "ρ scores"}


@dataclass(frozen=True)
class Training:
    """What a run records of how its scores came about."""

    agent: str
    seed: int
    settings: str
    """A digest of all but the seed: runs that share it are seeds of one method."""
    features: str
    """A digest of those that it trained on and scored."""
    env: dict[str, Any]
    stage1_epochs: int | None
    """None if it ran no Stage 1."""
    episodes: int
    """Played in one fold, on average."""
    held_out: bool


@dataclass(frozen=True)
class Judging:
    """By what a result's figures were judged."""

    dataset: str
    protocol: str | None
    shots: str
    headings: dict[str, str]
    groups: Groups
    frames: dict[str, int]
    """The length of each video. Runs of 0.2.0 do not record it."""
    chance: Metrics
    """The mean over the result's videos."""

    @classmethod
    def of(cls, report: dict[str, Any]) -> Judging:
        """From `Evaluator.report`, now or as a run stored it."""
        names = {name for figures in report["videos"].values() for name in figures} - {"reward"}
        headings = report.get("headings") or USUAL_HEADINGS
        return cls(
            str(report["dataset"]),
            report["protocol"],
            report["shots"],
            dict(headings) | {name: name for name in sorted(names) if name not in headings},
            dict(report.get("video_groups", {})),
            dict(report.get("video_frames", {})),
            dict(report["chance"]),
        )


@dataclass(frozen=True)
class Result:
    path: Path
    videos: dict[str, Metrics]
    folds: frozenset[frozenset[str]]
    """The test videos of each. A single score file does not say, and has none."""
    judging: Judging
    training: Training | None = None
    notes: tuple[str, ...] = ()


def is_run(path: Path) -> bool:
    """Finished or not. A folder of someone else's scores may hold a results.json too."""
    return (path / "settings.json").is_file() or ((path / RESULTS).is_file() and (path / "scores.json").is_file())


def read_run(folder: Path, evaluator: Evaluator | None) -> Result:
    """With an evaluator, its scores are judged again."""
    file = folder / RESULTS
    require(file.is_file(), f"{folder} has no {RESULTS} yet; finish it by running its `trimmer train` again.")
    stored = read_json(file)

    def damaged(cause: str) -> str:
        return f"{file} is not a run's results ({cause:.100}); run its `trimmer train` again."

    with blame_input(damaged, KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError):
        version = stored["config"]["format_version"]
        require(version <= FORMAT_VERSION, f"{file} has the newer format {version}; upgrade trimmer-env.")
        training, judging = _training(stored), Judging.of(stored)
        folds = frozenset(frozenset(fold["test"]) for fold in stored["folds"])
        videos = {
            key: {name: float(value) for name, value in figures.items()} for key, figures in stored["videos"].items()
        }
        if evaluator is None:
            return Result(folder, videos, folds, judging, training)
        predictions = _stored_scores(folder, [int(fold["fold"]) for fold in stored["folds"]], evaluator)

    for key in predictions.keys & set(judging.frames):
        is_same = abs(judging.frames[key] - evaluator.frames[key]) <= 1
        require(is_same, f"{key} of {folder} is not {key} of {evaluator.dataset.name}; name the run's own --dataset.")
    judged = predictions.judged(evaluator)
    videos = {key: judged.get(key, {}) | {"reward": videos[key]["reward"]} for key in videos if key in predictions.keys}
    return Result(folder, videos, folds, Judging.of(evaluator.report(videos)), training, tuple(predictions.notes))


def read_scores(path: Path, evaluator: Evaluator | None) -> Result:
    require(evaluator, f"{path} is not a run's folder; to judge score files, name their labels with --dataset.")
    assert evaluator is not None
    predictions = read_predictions([path], evaluator)
    videos = predictions.judged(evaluator)
    require(videos, f"{evaluator.dataset.name} has no labels for the videos of {path}; pass --annotations.")
    folds = frozenset(frozenset(part) for part in predictions.parts if len(predictions.parts) > 1)
    return Result(path, videos, folds, Judging.of(evaluator.report(videos)), None, tuple(predictions.notes))


def _stored_scores(folder: Path, folds: list[int], evaluator: Evaluator) -> Predictions:
    files = [folder / f"fold_{index}.json" for index in folds]
    if all(file.exists() for file in files):
        stored = [read_json(file)["scores"] for file in files]
    else:
        stored = [read_json(folder / "scores.json")]
    parts = [{key: values for key, values in part.items() if key in evaluator.dataset.lengths} for part in stored]
    require(any(parts), f"{folder} tested no video of {evaluator.dataset.name}; name the run's own --dataset.")
    fitted = [on_rows(part, evaluator, str(folder)) for part in parts if part]
    return Predictions([scores for scores, _ in fitted], sorted({note for _, note in fitted if note}))


def _training(stored: dict[str, Any]) -> Training:
    config = stored["config"]
    return Training(
        agent=str(config["agent"]),
        seed=int(config["seed"]),
        settings=digest_by_value({name: value for name, value in config.items() if name not in SET_BY_SEED}),
        features=str(config["data_checksum"]),
        env=dict(config["env"]),
        stage1_epochs=config["stage1"].get("config", {}).get("epochs"),
        episodes=round(sum(fold["episodes"] for fold in stored["folds"]) / len(stored["folds"])),
        held_out=bool(stored["held_out"]),
    )
