"""Which file holds what of which video: ID.npy, ID_NAME.npy, NAME/ID.npy, ID/NAME.npy, or the arrays of an .npz."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path

from trimmer_env.data.importing.arrays import SUFFIXES, StoredArray, arrays_in
from trimmer_env.data.layout import natural_order
from trimmer_env.data.video import MAIN_STREAM
from trimmer_env.support.errors import require
from trimmer_env.support.files import is_hidden

USUAL_NAMES = frozenset({MAIN_STREAM, "rgb", "opt", "flow", "audio", "labels", "votes", "times"})
UNNAMED_MEMBERS = (None, "arr_0", MAIN_STREAM)  # these take their name from their file's place

Found = dict[str, dict[str, StoredArray]]
"""Video ID -> name -> array."""


def find_arrays(folder: Path, known_ids: Collection[str] = ()) -> Found:
    """`known_ids` are never split into an ID and a name."""
    files = _files(folder)
    require(files, f"{folder} has no .npy or .npz file; name the folder that holds one for each video.")
    places = _places(folder, files, known_ids)
    found: Found = {}
    for path in files:
        video, place = places[path]
        arrays = found.setdefault(video, {})
        for member, array in arrays_in(path).items():
            name = _name(place, member)
            earlier = arrays.setdefault(name, array)
            is_repeated_fact = member == name and len(array.shape) < 2 and earlier.shape == array.shape  # such as fps
            require(
                earlier is array or is_repeated_fact,
                f"{earlier.path} and {path} both hold '{name}' of {video}; remove or rename one.",
            )
    return {video: found[video] for video in sorted(found, key=natural_order)}


def _files(folder: Path) -> list[Path]:
    """In the folder and two levels below."""
    require(folder.is_dir(), f"No folder at {folder}; name the one that holds the .npy or .npz files.")
    files = []
    for pattern in ("*", "*/*", "*/*/*"):
        for path in sorted(folder.glob(pattern)):
            hidden = any(map(is_hidden, path.relative_to(folder).parts))
            if path.suffix.lower() in SUFFIXES and not hidden and not path.is_dir():
                require(os.fsencode(path.stem).decode(errors="replace") == path.stem, f"Rename {path!r} in UTF-8.")
                files.append(path)
    return files


def _places(folder: Path, files: list[Path], known_ids: Collection[str]) -> dict[Path, tuple[str, str]]:
    """Each file's video, and the name that its place gives it."""
    if all(path.parent != folder for path in files) and any(path.stem in USUAL_NAMES for path in files):
        return {path: (path.parent.name, path.stem) for path in files}

    endings = _endings([path.stem for path in files if path.stem not in known_ids])
    places = {}
    folders_of: dict[str, set[Path]] = defaultdict(set)
    for path in files:
        video, _, ending = path.stem.rpartition("_")
        has_name = video and ending in endings and path.stem not in known_ids
        places[path] = (video, ending) if has_name else (path.stem, MAIN_STREAM)
        folders_of[places[path][0]].add(path.parent)

    # Folders that share no video only sort the videos, as train/ and test/ do.
    if any(len(folders) > 1 for folders in folders_of.values()):
        for path, (video, place) in places.items():
            if place == MAIN_STREAM and path.parent != folder:
                places[path] = video, path.parent.name.removesuffix("_features") or MAIN_STREAM
    return places


def _endings(stems: list[str]) -> set[str]:
    """Those last parts of file names that name a stream, and are not just how a video's ID ends."""
    parts = [stem.rpartition("_") for stem in stems]
    pairs = {(video, ending) for video, _, ending in parts if video and ending[:1].isalpha()}
    counts = Counter(ending for _, ending in pairs)
    files_of = Counter([*(video for video, _ in pairs), *set(stems)])
    beside_another = Counter(ending for video, ending in pairs if files_of[video] > 1)
    n_videos = len({video for video, _ in pairs})
    return {
        ending
        for ending, count in counts.items()
        if ending in USUAL_NAMES or count == len(stems) > 1 or beside_another[ending] >= max(2, n_videos / 2)
    }


def _name(place: str, member: str | None) -> str:
    if member in UNNAMED_MEMBERS:
        return place
    if member == "times" and place != MAIN_STREAM:
        return f"{place}_times"
    return str(member).replace("/", "_").lstrip(".") or place
