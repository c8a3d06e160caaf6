"""Writing a source as a dataset of its own."""

import h5py
import numpy as np

from trimmer_env.data.importing.alignment import Timing, round_step
from trimmer_env.data.importing.facts import Facts, fitted_labels
from trimmer_env.data.importing.source import Source
from trimmer_env.data.video import MAIN_STREAM, USUAL_ROWS_PER_S, usual_times
from trimmer_env.support.errors import require


def write_new(file: h5py.File, source: Source) -> list[str]:
    """Each video's key is its ID. Returns notes."""
    main, *others = source.streams
    require(MAIN_STREAM not in others, f"A stream named '{MAIN_STREAM}' must be the main one; name it first.")
    main_times, lengths_s = {}, {}
    stated: dict[str, dict[str, np.ndarray]] = {stream: {} for stream in others}
    for video in source.found:
        facts = source.facts(video)
        times = _main_times(source, video, facts)
        if times is not None:
            main_times[video] = times
        if "fps" in facts and "n_frames" in facts:
            lengths_s[video] = facts["n_frames"] / facts["fps"]
        for stream in others:
            times = source.stated_times(video, stream, facts)
            if times is not None:
                stated[stream][video] = times

    only_length = {video: source.n_rows(video, main) for video in lengths_s if video not in main_times}
    main_times |= _spread(only_length, lengths_s)
    timings = {
        video: Timing(main_times.get(video, usual_times(source.n_rows(video, main))), lengths_s.get(video))
        for video in source.found
    }
    streams = [source.times_of(stream, timings, stated[stream]) for stream in others]
    for video in source.found:
        group = file.create_group(video)
        group[MAIN_STREAM] = source.rows(video, main)
        for each in streams:
            group[f"streams/{each.stream}"] = each.aligned_rows(video)
        write_facts(group, _timeline_and_labels(source, video, main_times.get(video)))

    notes = [each.describe() for each in streams]
    if len(main_times) < len(timings):
        notes.append(
            f"{len(timings) - len(main_times)} videos do not say when their rows were sampled, so they count as "
            f"{USUAL_ROWS_PER_S:g} a second; --rate gives the true number."
        )
    return [note for note in notes if note]


def write_facts(group: h5py.Group, facts: Facts) -> None:
    for name, value in facts.items():
        group.create_dataset(name, data=value, compression="gzip" if np.ndim(value) == 2 else None)


def _picks(source: Source, video: str, facts: Facts) -> np.ndarray | None:
    """The frame of each row: `picks`, or the first frame of each of UMT's clips."""
    name = next((name for name in ("picks", "clip") if name in facts), None)
    if name is None:
        return None
    picks = facts[name].ravel() if name == "picks" else np.atleast_2d(facts[name])[:, 0]
    stream, n_rows = source.streams[0], source.n_rows(video, source.streams[0])
    require(
        picks.shape == (n_rows,),
        f"{video}: the stream '{stream}' has {n_rows} rows, and '{name}' lists {len(picks)}; extract it again.",
    )
    inside = picks[0] >= 0 and picks[-1] < facts.get("n_frames", np.inf) and (np.diff(picks) > 0).all()
    require(inside, f"{video}: '{name}' must rise from frame 0 or more, within the video's frames; mend it.")
    return picks.astype(np.int64)


def _main_times(source: Source, video: str, facts: Facts) -> np.ndarray | None:
    times, picks = source.stated_times(video, source.streams[0], facts), _picks(source, video, facts)
    if times is None and picks is not None and "fps" in facts:
        return picks / facts["fps"]
    return times


def _spread(n_rows: dict[str, int], lengths_s: dict[str, float]) -> dict[str, np.ndarray]:
    """The times of videos of which only the length is known."""
    step_s = round_step(n_rows, lengths_s) if n_rows else None
    return {video: np.arange(n) * (step_s or lengths_s[video] / n) for video, n in n_rows.items()}


def _timeline_and_labels(source: Source, video: str, times: np.ndarray | None) -> Facts:
    facts, main = source.facts(video), source.streams[0]
    picks = _picks(source, video, facts)
    if picks is None and times is not None and "fps" in facts:
        frames = np.minimum(np.round(times * facts["fps"]), facts.get("n_frames", np.inf) - 1).astype(np.int64)
        picks = frames if (np.diff(frames) > 0).all() else None
    facts = fitted_labels(video, main, facts, source.n_rows(video, main), picks)
    kept = {name: value for name, value in facts.items() if not name.endswith("_times")}
    timeline = {name: value for name, value in {"times": times, "picks": picks}.items() if value is not None}
    return {"video_name": video} | kept | timeline
