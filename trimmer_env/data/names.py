"""What other people's files may call a dataset's videos."""

from collections import Counter
from pathlib import Path

from trimmer_env.data.dataset import Dataset
from trimmer_env.data.layout import open_h5, read_name


def names_of(dataset: Dataset) -> dict[str, str]:
    """A name -> the video's key. It is the key itself, or the `video_name`, with a suffix or without."""
    with open_h5(dataset.source) as file:
        names = {key: read_name(file[key]) for key in dataset.keys}
    pairs = {(form, key) for key, name in names.items() if name for form in (name, Path(name).stem)}
    counts = Counter(form for form, _ in pairs)
    return {form: key for form, key in pairs if counts[form] == 1} | {key: key for key in dataset.keys}
