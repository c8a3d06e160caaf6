"""A protocol applied to a dataset."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from trimmer_env.data.annotations import read_annotations
from trimmer_env.data.dataset import Dataset
from trimmer_env.data.labels import Labels, read_labels
from trimmer_env.data.layout import as_text, open_h5, read_name
from trimmer_env.data.scores import check_scores
from trimmer_env.evaluation.catalogue import protocol_by_content
from trimmer_env.evaluation.figures import Figures, Groups, mean_over_videos
from trimmer_env.evaluation.judge import Judge
from trimmer_env.evaluation.metrics import pairwise_correlations
from trimmer_env.evaluation.protocol import Metric, Metrics, Protocol
from trimmer_env.summary import SUMMARY_RATIO
from trimmer_env.support.errors import require
from trimmer_env.support.files import digest


class Evaluator:
    """Reads and checks a dataset's labels once, then scores any number of predictions."""

    def __init__(self, dataset: Dataset, annotations: Path | None = None, protocol: Protocol | None = None) -> None:
        self.dataset = dataset
        self._annotations = read_annotations(annotations) if annotations else None
        self.protocol = protocol or protocol_by_content(dataset, self._annotations)
        with open_h5(dataset.source) as file:
            stated_shots = as_text(file.attrs.get("shots", "stored"))
            self.groups = _groups(file, dataset.keys, self.protocol.metrics if self.protocol else ())

        self._judges: dict[str, Judge] = {}
        self._chance: dict[str, Metrics] = {}
        self.frames: dict[str, int] = {}
        """Each video's length, which tells it from another dataset's video of the same key."""
        self.picks: dict[str, np.ndarray] = {}
        annotated = 0
        for key, labels in self.labels():
            annotated += labels.annotated
            self.frames[key], self.picks[key] = labels.n_frames, labels.picks
            if self.protocol and labels.arrays:
                self._judges[key] = Judge(self.protocol, dataset.video(key), labels, stated_shots == "kts")
        matched = annotated or not annotations
        require(matched, f"{annotations} has none of the videos of {dataset.name}; name the file made for it.")
        self.shots = "kts" if any(judge.shots_are_ours for judge in self._judges.values()) else stated_shots
        self.notes = self._notes(self.protocol) if self.protocol else []

    @property
    def labelled(self) -> bool:
        return bool(self._judges)

    @property
    def protocol_name(self) -> str | None:
        return self.protocol.name if self.protocol else None

    @property
    def titles(self) -> dict[str, str]:
        """The heading of each figure, in the order of a table's columns."""
        return self.protocol.titles if self.protocol else {}

    def checksum(self) -> str:
        """Of all that the figures depend on besides the scores: protocol, shots and labels."""
        checksum = hashlib.sha256(str(self.protocol_name).encode())
        for key, labels in self.labels(self._judges):
            checksum.update(f"{key} {labels.n_frames} {list(labels.arrays)}".encode())
            for values in (labels.picks, labels.shot_starts, *labels.arrays.values()):
                checksum.update(b"-" if values is None else values.astype(np.float32).tobytes())
        if self.groups:
            checksum.update(digest(self.groups).encode())
        return checksum.hexdigest()[:16]

    def labels(self, keys: Iterable[str] | None = None) -> Iterator[tuple[str, Labels]]:
        kinds = self.protocol.labels if self.protocol else ()
        with open_h5(self.dataset.source) as file:
            for key in self.dataset.keys if keys is None else keys:
                yield key, read_labels(file[key], self.dataset.lengths[key], kinds, self._annotations)

    def evaluate(self, scores: Mapping[str, np.ndarray]) -> dict[str, Metrics]:
        """Metrics of each labelled video in `scores`."""
        return {
            key: self._judges[key].figures(check_scores(values, self.dataset.lengths[key], key, "The prediction"))
            for key, values in scores.items()
            if key in self._judges
        }

    def try_out(self) -> None:
        """Judge one video, so that a faulty protocol fails before any training."""
        first = list(self._judges)[:1]
        self.evaluate({key: np.linspace(0, 1, self.dataset.lengths[key]) for key in first})

    def chance(self, keys: Iterable[str]) -> dict[str, Metrics]:
        """What uniform random scores get."""
        keys = [key for key in keys if key in self._judges]
        for key in set(keys) - set(self._chance):
            self._chance[key] = self._judges[key].chance()
        return {key: self._chance[key] for key in keys}

    def human(self) -> dict[str, Metrics]:
        """Mean τ and ρ between pairs of annotators, over all frames."""
        if self.protocol is None or self.protocol.annotators is None:
            return {}
        found = {}
        for key, labels in self.labels(self._judges):
            votes = labels.arrays.get(self.protocol.annotators)
            if votes is not None and votes.ndim == 2 and len(votes) > 1:
                tau, rho = pairwise_correlations(votes)
                found[key] = {"tau": tau, "rho": rho}
        return found

    def mean(self, per_video: Mapping[str, Metrics]) -> Metrics:
        """Each figure's mean over the videos that have it, by the protocol's rule."""
        return mean_over_videos(per_video, self.groups)

    def report(self, per_video: Mapping[str, Metrics]) -> dict[str, Any]:
        """The JSON that commands write: means, intervals, chance, each video. What the labels do not allow is None."""
        estimates = Figures.of([per_video], self.groups).estimates()
        return (
            {"tau": None, "rho": None, "f1": None}
            | self.mean(per_video)
            | {
                "intervals": {name: [value.low, value.high] for name, value in estimates.items()},
                "chance": self.mean(self.chance(per_video)),
                "dataset": self.dataset.title,
                "data_checksum": self.dataset.checksum,
                "protocol": self.protocol_name,
                "headings": self.titles,
                "compared": list(self.protocol.headline) if self.protocol else [],
                "shots": self.shots,
                "notes": self.notes,
                "videos": dict(per_video),
                "video_frames": {key: self.frames[key] for key in per_video},
                "video_groups": self.groups,
            }
        )

    def _notes(self, protocol: Protocol) -> list[str]:
        judges, total = list(self._judges.values()), len(self.dataset.keys)
        if not judges:
            return [f"No video has the labels of the {protocol.name} protocol ({', '.join(protocol.labels)})."]
        notes = []
        if len(judges) < total:
            notes.append(f"Only {len(judges)} of {total} videos have labels; the figures cover those.")
        for metric in protocol.metrics:
            having = sum(metric.needs in judge.kinds for judge in judges)
            if having < len(judges):
                cure = f"; {metric.cure}" if metric.cure and not self._annotations else ""
                lacking = f"{total - having} of {total} videos, which lack '{metric.needs}'"
                notes.append(f"No {_either([metric])} for {lacking}{cure}.")

        of_summaries = _either([metric for metric in protocol.metrics if metric.judges == "summary"])
        if any(judge.timeline and judge.shots_are_ours for judge in judges):
            notes.append(f"Shots come from our KTS, so no {of_summaries} compares with one on published shots.")
        unfit = sum(not judge.shots_fit for judge in judges)
        if unfit:
            notes.append(
                f"No {of_summaries} of a summary for {unfit} of {total} videos, whose shots are mostly longer than "
                f"the {SUMMARY_RATIO:.0%} budget; store shorter 'change_points'."
            )
        return notes


def _groups(file: h5py.File, keys: Sequence[str], metrics: Iterable[Metric]) -> Groups:
    groups: Groups = {}
    for metric in metrics:
        if metric.within:
            by_video = {key: read_name(file[key], metric.within) or "" for key in keys}
            groups |= dict.fromkeys(metric.titles, by_video)
    return groups


def _either(metrics: Sequence[Metric]) -> str:
    """Their figures, as in "F1 or τ"."""
    return " or ".join(sorted(title for metric in metrics for title in metric.titles.values()))
