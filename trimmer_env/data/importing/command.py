"""`trimmer import`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import h5py
import numpy as np
import tyro

from trimmer_env.data.dataset import Dataset, open_dataset
from trimmer_env.data.importing.facts import find_label_file
from trimmer_env.data.importing.new_dataset import write_new
from trimmer_env.data.importing.onto import write_onto
from trimmer_env.data.importing.source import Source, read_source
from trimmer_env.data.layout import check_links, open_h5, read_array, writing
from trimmer_env.data.names import names_of
from trimmer_env.data.video import MAIN_STREAM
from trimmer_env.evaluation import Evaluator
from trimmer_env.support.console import say, warn
from trimmer_env.support.errors import require
from trimmer_env.support.files import atomic
from trimmer_env.support.outputs import FORCE, ForceOption, Output, check_outputs, holds_ours

FORMAT_VERSION = 1
MARK = "imported"  # the attribute by which we know a file as this command's


@dataclass(frozen=True, kw_only=True)
class ImportOptions(ForceOption):
    """Turn a folder of .npy or .npz files, one or more for each video, into a dataset."""

    source: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="FOLDER")]
    """With ID.npy, ID_NAME.npy, NAME/ID.npy, ID/NAME.npy or ID.npz files; or a folder in UMT's layout."""
    out: Annotated[Path, tyro.conf.arg(aliases=["-o"])]
    """The dataset to write (.h5)."""
    onto: str | None = None
    """A dataset, by name or path. The output is a copy of it, with the folder's streams added to its videos."""
    data_dir: Path | None = None
    """Where names are looked up. Default: $TRIMMER_DATA, else the user's data folder."""
    labels: Path | None = None
    """JSON: {ID: [votes for each row]}, or UMT's annotations. Default: labels.json or *anno*.json in the folder."""
    streams: tuple[str, ...] = ()
    """The streams to take, the main one first. Default: all, with features or rgb as the main one."""
    rate: tuple[str, ...] = ()
    """Rows a second: one number for all streams, or NAME=NUMBER for each. Default: from the files."""
    name: str | None = None
    """With --onto: what to call the stream, or with several what to put before their names."""


def main(options: ImportOptions) -> None:
    base = open_dataset(options.onto, options.data_dir) if options.onto else None
    require(base is None or base.path, "--onto takes a dataset in a file, and demo is built in.")
    require(base or not options.name, "--name is for the streams that --onto adds; drop it.")
    label_file = options.labels or (find_label_file(options.source) if options.source.is_dir() else None)
    source = read_source(options.source, label_file, options.streams, options.rate, names_of(base) if base else ())
    _check_output(options, source, [label_file, base.path if base else None])
    for note in source.notes:
        warn(note)

    with atomic(options.out) as scratch:
        with writing(scratch, base.path if base else None) as file:
            notes = write_onto(file, base, source, _new_names(options, source)) if base else write_new(file, source)
            file.attrs[MARK] = True
            file.attrs.setdefault("format_version", FORMAT_VERSION)
        evaluator = Evaluator(Dataset(scratch, options.out.stem))  # whatever a later command would refuse
        evaluator.try_out()
        dataset = evaluator.dataset
        key = max(dataset.keys, key=lambda key: len(dataset.video(key).streams))
        widths = {name: rows.shape[1] for name, rows in dataset.video(key).streams.items()}
        if options.out.exists() and not options.force:
            lost = _first_loss(options.out, scratch)
            require(
                not lost,
                f"{options.out} holds '{lost}', which this import would change or drop; choose another name "
                f"(with --onto {options.out} to add streams), or {FORCE}.",
            )

    for note in notes:
        warn(note)
    main_name = MAIN_STREAM if base or source.streams[0] == MAIN_STREAM else f"{source.streams[0]} as {MAIN_STREAM}"
    streams = ", ".join(f"{main_name if name == MAIN_STREAM else name} ({width})" for name, width in widths.items())
    labels = f"protocol {evaluator.protocol_name}" if evaluator.labelled else "no labels"
    say(f"Wrote {options.out}: {len(dataset.keys)} videos; streams {streams}; {labels}")


def _check_output(options: ImportOptions, source: Source, other_inputs: list[Path | None]) -> None:
    def is_ours(path: Path) -> bool:
        with open_h5(path) as file:
            return MARK in file.attrs

    output = Output(options.out, "dataset from NumPy files", is_ours)
    if not options.onto and not options.force and h5py.is_hdf5(options.out):
        require(
            holds_ours(output),
            f"{options.out} is a dataset already; to add these streams to it, write --onto {options.out} -o NEW.h5, "
            f"or {FORCE}.",
        )
    files = {stored.path for arrays in source.found.values() for stored in arrays.values()}
    check_outputs([output], [*files, *other_inputs], options.force)


def _new_names(options: ImportOptions, source: Source) -> dict[str, str]:
    """A stream that has no name of its own takes the folder's."""
    given = options.name
    usable = given is None or (given.strip(".") and "/" not in given and given != MAIN_STREAM)
    require(usable, f"--name is {given!r}; give a plain word other than '{MAIN_STREAM}'.")
    if given and len(source.streams) == 1:
        return {source.streams[0]: given}
    if given:
        return {stream: f"{given}_{stream}" for stream in source.streams}
    folder = options.source.resolve().name
    fallback = "imported" if folder in ("", MAIN_STREAM, *source.streams) else folder
    return {stream: fallback if stream == MAIN_STREAM else stream for stream in source.streams}


def _first_loss(old_path: Path, new_path: Path) -> str | None:
    """The name of something in the old file that the new one does not hold as it was."""
    with open_h5(old_path) as old, open_h5(new_path) as new:
        check_links(old)

        def loss(name: str, item: h5py.HLObject) -> str | None:
            if name not in new or set(item.attrs) - set(new[name].attrs):
                return name
            if isinstance(item, h5py.Dataset):
                is_kept = isinstance(new[name], h5py.Dataset) and np.array_equal(read_array(item, name), new[name][()])
                return None if is_kept else name
            return None

        return loss("/", old) or old.visititems(loss)
