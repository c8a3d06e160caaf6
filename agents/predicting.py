"""Stored models, run again on a dataset."""

from pathlib import Path

from trimmer_agents.stored import as_it_reads, load_model
from trimmer_env.data.dataset import Dataset
from trimmer_env.data.layout import natural_order
from trimmer_env.evaluation.score_files import Predictions
from trimmer_env.support.errors import require
from trimmer_pretrain.metadata import AGENT_SUFFIX


def predict(path: Path, agent: str | None, dataset: Dataset) -> tuple[Predictions, bool]:
    """Each model's scores for the videos that it was not trained on, and whether all of them are such videos."""
    parts, notes, held_out = [], [], True
    for file in _model_files(path, agent):
        videos = as_it_reads(file, agent, dataset)
        model = load_model(file, agent, videos)
        seen = model.checkpoint.hashes_seen(dataset)
        keys = [key for key in dataset.keys if dataset.hashes[key] not in (seen or ())]
        if seen is None or not keys:
            cause = "does not record its training videos" if seen is None else "was trained on all of these videos"
            notes.append(f"{file} {cause}, so the figures are not held out.")
            keys, held_out = list(dataset.keys), False
        elif len(keys) < len(dataset.keys):
            notes.append("A model is not judged on the videos that it was trained on.")
        parts.append({key: model.score(videos.video(key), videos.features(key)) for key in keys})
    return Predictions(parts, list(dict.fromkeys(notes))), held_out


def _model_files(path: Path, agent: str | None) -> list[Path]:
    """The file itself, or a run's, one for each fold."""
    if not path.is_dir():
        return [path]
    checkpoints, own_files = (list(path.glob(f"fold_*{suffix}")) for suffix in (".safetensors", AGENT_SUFFIX))
    files = own_files or checkpoints if agent else checkpoints or own_files
    require(files, f"{path} has no fold's model; name the folder of one run whose agent was saved.")
    return sorted(files, key=lambda file: natural_order(file.name))
