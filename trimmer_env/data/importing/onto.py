"""Adding a source's streams and labels to the videos of a dataset. Nothing that it holds is changed."""

from collections import Counter
from collections.abc import Mapping

import h5py
import numpy as np

from trimmer_env.data.dataset import Dataset
from trimmer_env.data.importing.alignment import Timing
from trimmer_env.data.importing.facts import ROW_LABELS, TEXTS, fitted_labels
from trimmer_env.data.importing.new_dataset import write_facts
from trimmer_env.data.importing.source import Source
from trimmer_env.data.labels import FRAME_LABELS, Labels, read_labels
from trimmer_env.data.layout import listing
from trimmer_env.data.names import names_of
from trimmer_env.data.streams import read_fps
from trimmer_env.support.errors import require

ADDED_LABELS = (*ROW_LABELS, *FRAME_LABELS, *TEXTS)


def write_onto(file: h5py.File, dataset: Dataset, source: Source, new_names: Mapping[str, str]) -> list[str]:
    """`file` is a copy of the dataset, and `new_names` what to call each stream in it. Returns notes."""
    labels = {key: read_labels(file[key], n_rows) for key, n_rows in dataset.lengths.items()}
    keys = _match(dataset, source, labels)
    timings = {}
    stated: dict[str, dict[str, np.ndarray]] = {stream: {} for stream in source.streams}
    for video, key in keys.items():
        facts = source.facts(video)
        timings[video] = _timing(file[key], dataset.video(key).times, labels[key], facts.get("fps"))
        for stream in source.streams:
            times = source.stated_times(video, stream, facts)
            if times is not None:
                stated[stream][video] = times
        added = {name: value for name, value in facts.items() if name in ADDED_LABELS and name not in file[key]}
        added["n_frames"] = labels[key].n_frames
        added = fitted_labels(video, "features", added, dataset.lengths[key], labels[key].picks)
        write_facts(file[key], {name: added[name] for name in ADDED_LABELS if name in added and name not in file[key]})

    streams = [source.times_of(stream, timings, stated[stream]) for stream in source.streams]
    for each in streams:
        place = f"streams/{new_names[each.stream]}"
        for video, key in keys.items():
            rows = each.aligned_rows(video)
            if place not in file[key]:
                file[key][place] = rows
            else:
                is_same = np.array_equal(file[key][place], rows)
                require(is_same, f"{key} of {dataset.name} has another '{place}'; give this one a --name of its own.")

    notes = [each.describe() for each in streams]
    for what, left in (
        (f"Skipped, since {dataset.name} lacks them", [video for video in source.found if video not in keys]),
        ("Left without the new streams, since they have no files", set(dataset.keys) - set(keys.values())),
    ):
        notes.append(f"{what}: {listing(left, None)}." if left else None)
    return [note for note in notes if note]


def _match(dataset: Dataset, source: Source, labels: Mapping[str, Labels]) -> dict[str, str]:
    """ID -> key, by name. The field's files name no videos, so where no name matches, frame counts decide."""
    names = names_of(dataset)
    keys = {video: names[video] for video in source.found if video in names}
    if not keys:
        counts = Counter(each.n_frames for each in labels.values())
        exact = {each.n_frames: key for key, each in labels.items() if counts[each.n_frames] == 1}
        by_frames = {count + off: key for count, key in exact.items() for off in (-1, 1)} | exact  # decoders differ
        frames = {video: source.facts(video).get("n_frames") for video in source.found}
        keys = {video: by_frames[count] for video, count in frames.items() if count in by_frames}
        if len(keys) <= min(len(frames), len(labels)) / 2:  # a few could match by chance
            keys = {}
    require(
        keys,
        f"{dataset.name} has none of these videos, such as {next(iter(source.found))!r}; name each file after "
        f"a key, such as {dataset.keys[0]!r}, or after a video_name.",
    )
    ((key, count),) = Counter(keys.values()).most_common(1)
    twins = " and ".join(video for video in keys if keys[video] == key)
    require(count == 1, f"{twins} are both {key} of {dataset.name}; remove one.")
    return keys


def _timing(group: h5py.Group, times: np.ndarray, labels: Labels, source_fps: float | None) -> Timing:
    fps = read_fps(group) or source_fps
    if fps is None or "times" in group:
        return Timing(times, labels.n_frames / fps if fps and "n_frames" in group else None)
    return Timing(labels.picks / fps, labels.n_frames / fps) if "picks" in group else Timing(times)
