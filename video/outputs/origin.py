"""Finding the video of a cut list that was made earlier, and making sure that it still is that video."""

import dataclasses
from pathlib import Path

from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.files import file_hash
from trimmer_video.media.source import Source
from trimmer_video.planning.cut_list import CutList

SAME_LENGTH_S = 1.0


def locate(cuts: CutList, folder: Path | None) -> Path:
    """Where the cut list says, or under that name in `folder`, in case the two were moved together."""
    places = [cuts.source, folder / cuts.source.name] if folder else [cuts.source]
    present = [place for place in places if place.is_file()]
    require(present, f"The cut list's video {cuts.source} has moved or is gone; name it with --source.")
    for place in present:
        if not cuts.source_hash or file_hash(place) == cuts.source_hash:
            return place
    raise TrimmerError(
        f"{present[0]} has changed since the cut list was made; summarize it again, or name it with --source to use it."
    )


def open_source(cuts: CutList, path: Path) -> tuple[CutList, Source]:
    """Another file than the one that was analysed serves if it is as long, as an original is for its proxy."""
    source = Source(path, verify=cuts.damaged)
    found = dataclasses.replace(cuts, source=path.absolute(), source_hash=file_hash(path))
    if found.source_hash == cuts.source_hash:
        return found, source
    length_s = float(source.clock.player_times[-1, 1])
    require(
        not cuts.duration or abs(length_s - cuts.duration) <= SAME_LENGTH_S,
        f"{path} lasts {length_s:.1f} s and the cut list's video {cuts.duration:.1f} s; name that one with --source.",
    )
    notes = ("It is not the very file that the cut list was made from.",) if cuts.source_hash else ()
    return dataclasses.replace(found, notes=notes), source
