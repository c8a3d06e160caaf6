"""Agreement with people, under the TVSum and SumMe protocols."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from trimmer_env.data.annotations import read_annotations
from trimmer_env.data.dataset import Dataset
from trimmer_env.data.known import known_benchmark
from trimmer_env.data.labels import Labels, read_labels
from trimmer_env.data.layout import as_text, open_h5
from trimmer_env.data.scores import check_scores
from trimmer_env.evaluation.metrics import (
    as_levels,
    f1_score,
    pairwise_correlations,
    rank_correlations,
    table_correlations,
)
from trimmer_env.summary import SUMMARY_RATIO, Timeline, kts, select_shots
from trimmer_env.support.errors import require

Protocol = Literal["tvsum", "summe"]
Metrics = dict[str, float]
"""`tau`, `rho`, `f1`, and for SumMe `tau_scores`, `rho_scores`: those that the labels allow."""

CHANCE_DRAWS = 20
# The share of a video that must lie in shots which fit the budget, for its summary to be judged. Up to the budget
# itself, every score gives the same summary. Published shots are the field's protocol; ours are held to more.
FITTING_STORED, FITTING_KTS = SUMMARY_RATIO, 0.5


@dataclass(frozen=True)
class _Truth:
    """One video's labels, reduced to what the metrics need."""

    timeline: Timeline
    ratings: np.ndarray | None = None  # (annotators, rows) levels
    chosen: np.ndarray | None = None  # (shots, annotators): frames of the shot in that summary
    votes: np.ndarray | None = None  # (1, rows): annotators who chose the row
    frames_by_votes: np.ndarray | None = None  # (shots, annotators + 1)


class Evaluator:
    """Reads and checks a dataset's labels once, then scores any number of predictions."""

    def __init__(self, dataset: Dataset, annotations: Path | None = None, protocol: Protocol | None = None) -> None:
        self.dataset = dataset
        self._annotations = read_annotations(annotations) if annotations else None
        self._truth: dict[str, _Truth] = {}
        self._chance: dict[str, Metrics] = {}
        annotated, segmented, frame_counts = 0, 0, []
        for key, labels in self.labels():
            annotated += labels.annotated
            frame_counts.append(labels.n_frames)
            if labels.user_scores is not None or labels.user_summary is not None:
                segmented += labels.shot_starts is None
                self._truth[key] = self._reduce(key, labels)
        matched = annotated or not annotations
        require(matched, f"{annotations} has none of the videos of {dataset.name}; name the file made for it.")
        rated = sum(truth.ratings is not None for truth in self._truth.values())
        by_content = "tvsum" if rated else known_benchmark(frame_counts)
        self.protocol: str | None = protocol or by_content or ("summe" if self._truth else None)
        with open_h5(dataset.source) as file:
            self.shots = "kts" if segmented else as_text(file.attrs.get("shots", "stored"))
        least = FITTING_KTS if self.shots == "kts" else FITTING_STORED
        summarized = {key: truth for key, truth in self._truth.items() if truth.chosen is not None}
        self._unfit = {key for key, truth in summarized.items() if truth.timeline.fitting_share() <= least}

        total = len(dataset.keys)
        self.notes: list[str] = []
        if 0 < len(self._truth) < total:
            self.notes.append(f"Only {len(self._truth)} of {total} videos have labels; the figures cover those.")
        if self.protocol == "tvsum" and rated < len(self._truth):
            self.notes.append(
                f"No τ or ρ for {total - rated} of {total} videos, which lack each annotator's ratings"
                + ("." if annotations else "; pass --annotations ydata-tvsum50-anno.tsv (or the .mat).")
            )
        if self.shots == "kts" and self._truth:
            self.notes.append("Shots come from our KTS, so F1 and SumMe's τ differ from those on published shots.")
        if self._unfit:
            self.notes.append(
                f"No F1{' or summary τ' * (self.protocol == 'summe')} for {len(self._unfit)} of {total} videos, whose "
                f"shots are mostly longer than the {SUMMARY_RATIO:.0%} budget; store shorter 'change_points'."
            )

    @property
    def labelled(self) -> bool:
        return bool(self._truth)

    def checksum(self) -> str:
        """Of all that the figures depend on besides the scores: protocol, shots and labels."""
        checksum = hashlib.sha256(str(self.protocol).encode())
        for key, truth in self._truth.items():
            checksum.update(key.encode())
            for values in (
                truth.timeline.picks,
                truth.timeline.change_points,
                truth.ratings,
                truth.chosen,
                truth.votes,
            ):
                checksum.update(b"-" if values is None else values.astype(np.int64).tobytes())
        return checksum.hexdigest()[:16]

    def labels(self, keys: Iterable[str] | None = None) -> Iterator[tuple[str, Labels]]:
        with open_h5(self.dataset.source) as file:
            for key in self.dataset.keys if keys is None else keys:
                yield key, read_labels(file[key], self.dataset.lengths[key], self._annotations)

    def evaluate(self, scores: Mapping[str, np.ndarray]) -> dict[str, Metrics]:
        """Metrics of each labelled video in `scores`."""
        return {key: self._metrics(key, values) for key, values in scores.items() if key in self._truth}

    def chance(self, keys: Iterable[str]) -> dict[str, Metrics]:
        """What uniform random scores get. Correlations of raw scores are 0 by symmetry; the rest is drawn."""
        keys = [key for key in keys if key in self._truth]
        for key in set(keys) - set(self._chance):
            truth = self._truth[key]
            draws = max(1, min(CHANCE_DRAWS, 2_000_000 // truth.timeline.n_frames))  # long videos vary less
            scores = np.random.default_rng(truth.timeline.n_frames).random((draws, self.dataset.lengths[key]))
            raw = self._of_raw_scores(truth, scores[0])
            self._chance[key] = dict.fromkeys(raw, 0.0) | self._of_summaries(key, scores)
        return {key: self._chance[key] for key in keys}

    def human(self) -> dict[str, Metrics]:
        """Mean τ and ρ between pairs of annotators, over all frames."""
        found = {}
        for key, labels in self.labels(self._truth):
            votes = labels.user_scores if self.protocol == "tvsum" else labels.user_summary
            if votes is not None and len(votes) > 1:
                found[key] = dict(zip(("tau", "rho"), pairwise_correlations(votes), strict=True))
        return found

    def report(self, per_video: Mapping[str, Metrics]) -> dict[str, Any]:
        """The JSON that commands write: means, chance, and each video. What the labels do not allow is None."""
        return (
            {"tau": None, "rho": None, "f1": None}
            | mean_metrics(per_video.values())
            | {
                "chance": mean_metrics(self.chance(per_video).values()),
                "dataset": self.dataset.title,
                "data_checksum": self.dataset.checksum,
                "protocol": self.protocol,
                "shots": self.shots,
                "notes": self.notes,
                "videos": dict(per_video),
            }
        )

    def _reduce(self, key: str, labels: Labels) -> _Truth:
        starts = labels.shot_starts
        if starts is None:
            starts = np.append(0, labels.picks[kts(self.dataset.features(key))])
        timeline = Timeline(labels.n_frames, labels.picks, starts)
        ratings = None if labels.user_scores is None else as_levels(labels.user_scores[:, labels.picks])
        if labels.user_summary is None:
            return _Truth(timeline, ratings)
        chosen = np.add.reduceat(labels.user_summary, starts, axis=1, dtype=np.int32).T
        votes, levels = labels.user_summary.sum(0), len(labels.user_summary) + 1
        cells = np.repeat(np.arange(len(starts)), timeline.shot_frames) * levels + votes
        table = np.bincount(cells, minlength=len(starts) * levels).reshape(-1, levels)
        return _Truth(timeline, ratings, chosen, as_levels(votes[None, labels.picks]), table)

    def _metrics(self, key: str, values: np.ndarray) -> Metrics:
        scores = check_scores(values, self.dataset.lengths[key], key, "The prediction")
        return self._of_raw_scores(self._truth[key], scores) | self._of_summaries(key, scores[None])

    def _of_raw_scores(self, truth: _Truth, scores: np.ndarray) -> Metrics:
        levels, suffix = (truth.ratings, "") if self.protocol == "tvsum" else (truth.votes, "_scores")
        if levels is None:
            return {}
        tau, rho = rank_correlations(scores, levels)
        return {f"tau{suffix}": float(tau.mean()), f"rho{suffix}": float(rho.mean())}

    def _of_summaries(self, key: str, scores: np.ndarray) -> Metrics:
        """Means over the rows of (draws, rows) scores."""
        truth = self._truth[key]
        if truth.chosen is None or truth.frames_by_votes is None or key in self._unfit:
            return {}
        summary = select_shots(scores, truth.timeline)
        f1 = f1_score(summary @ truth.chosen, (summary @ truth.timeline.shot_frames)[:, None], truth.chosen.sum(0))
        if self.protocol == "tvsum":
            return {"f1": float(f1.mean())}
        tau, rho = table_correlations(np.stack([~summary, summary], axis=1) @ truth.frames_by_votes)
        return {"tau": float(tau.mean()), "rho": float(rho.mean()), "f1": float(f1.max(1).mean())}


def mean_metrics(entries: Iterable[Metrics]) -> Metrics:
    """Each metric's mean over the entries that have it."""
    columns: dict[str, list[float]] = {}
    for entry in entries:
        for name, value in entry.items():
            columns.setdefault(name, []).append(value)
    return {name: float(np.mean(values)) for name, values in columns.items()}
