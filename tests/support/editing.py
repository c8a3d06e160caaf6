"""Changing a test's HDF5 file."""

import h5py


def edit(path, name, change, videos=None):
    """Replace `name` in each video by change(old value or None); None removes it."""
    with h5py.File(path, "r+") as file:
        for key in videos or list(file):
            old = file[key][name][()] if name in file[key] else None
            file[key].pop(name, None)
            if (new := change(old)) is not None:
                file[key][name] = new


def read(path, name):
    with h5py.File(path) as file:
        return {key: file[key][name][()] for key in file}
