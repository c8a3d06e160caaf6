"""The videos of a run, from one dataset or several, and its folds."""

from dataclasses import dataclass

from trimmer_agents.options import TrainOptions
from trimmer_env.data.combined import joined, pooled
from trimmer_env.data.dataset import Dataset, open_dataset
from trimmer_env.data.folds import N_FOLDS, Fold, read_folds, seeded_folds, without_copies
from trimmer_env.data.video_set import VideoSet
from trimmer_env.evaluation import Evaluator
from trimmer_env.support.errors import require


@dataclass(frozen=True)
class RunData:
    """Names the data, so that a worker can open it too."""

    tested: str
    """The dataset that the folds test. Its videos keep their keys."""
    others: tuple[str, ...]
    """Datasets that only train."""
    all_streams: bool

    @classmethod
    def of(cls, options: TrainOptions, tested: Dataset, all_streams: bool) -> RunData:
        names = [options.dataset] * bool(options.test_dataset) + list(options.extra_dataset)
        others = [source_of(open_dataset(name, options.data_dir)) for name in names]
        require(len(set(others)) == len(others), "A dataset is named twice for training; name each once.")
        return cls(source_of(tested), tuple(others), all_streams)

    def open(self) -> VideoSet:
        videos = pooled(*map(open_dataset, (self.tested, *self.others)))
        return joined(videos, videos.shared_streams) if self.all_streams else videos


def source_of(dataset: Dataset) -> str:
    return str(dataset.path or "demo")


def choose_folds(options: TrainOptions, evaluator: Evaluator, videos: VideoSet) -> tuple[list[Fold], list[str]]:
    """The folds, and notes on them. Every fold also trains on the other datasets' videos."""
    keys = evaluator.dataset.keys
    others = videos.keys[len(keys) :]
    notes: list[str] = []
    if options.test_dataset:
        is_plain = options.hold_out and not options.splits
        require(
            is_plain, "--test-dataset trains on all of one dataset and tests another; drop --splits or --no-hold-out."
        )
        folds = [Fold((), keys)]
    elif options.splits:
        require(options.hold_out, "--splits holds videos out; drop it, or drop --no-hold-out.")
        folds, notes = read_folds(options.splits, keys)
    else:
        reason = _reason_to_train_on_all(options, evaluator)
        if reason:
            return [Fold(videos.keys, keys)], [f"Training uses all videos ({reason}), so nothing was held out."]
        folds = seeded_folds(keys, options.seed)

    folds = [Fold(fold.train + others, fold.test) for fold in folds]
    kept = [without_copies(fold, videos.hashes) for fold in folds]
    if kept != folds:
        notes.append(f"{videos.name} holds some videos twice; no fold trains on a copy of its test videos.")
    return kept, notes


def _reason_to_train_on_all(options: TrainOptions, evaluator: Evaluator) -> str | None:
    if not options.hold_out:
        return "--no-hold-out"
    if not evaluator.labelled:
        return "no labels"
    if len(evaluator.dataset.keys) < N_FOLDS:
        return f"fewer than {N_FOLDS} videos"
    return None
