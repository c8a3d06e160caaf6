"""What an HDF5 file may do to its reader."""

import errno
from pathlib import Path

import gymnasium as gym
import h5py
import numpy as np
import pytest

from trimmer_env import ENV_ID, TrimmerError
from trimmer_env.evaluation.options import DataOptions


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_file_that_this_process_holds_open_works(small, mode):
    with h5py.File(small, mode):
        assert gym.make(ENV_ID, dataset=small).reset()[1]["n_rows"] > 0


def external_link(group, name, values):
    with h5py.File("other.h5", "w") as other:
        other["data"] = values
    group[name] = h5py.ExternalLink("other.h5", "data")


def soft_link_to_an_external_one(group, name, values):
    external_link(group.file.create_group("aside"), "link", values)
    group[name] = h5py.SoftLink("/aside/link")


def external_storage(group, name, values):
    Path("other.bin").write_bytes(values.tobytes())
    group.create_dataset(name, values.shape, values.dtype, external=[("other.bin", 0, values.nbytes)])


def missing_virtual_storage(group, name, values):
    layout = h5py.VirtualLayout(values.shape, values.dtype)
    layout[...] = h5py.VirtualSource("absent.h5", "data", values.shape)
    group.create_virtual_dataset(name, layout)


def never_written(group, name, values):
    group.create_dataset(name, values.shape, values.dtype)


@pytest.mark.parametrize("name", ["features", "user_scores"])
@pytest.mark.parametrize(
    "store", [external_link, soft_link_to_an_external_one, external_storage, missing_virtual_storage, never_written]
)
def test_values_that_the_file_does_not_hold_are_refused(small, store, name):
    with h5py.File(small, "r+") as file:
        values = file["video_2"][name][()]
        del file["video_2"][name]
        store(file["video_2"], name, values)
    with pytest.raises(TrimmerError, match=r"another file|virtual or external|never written"):
        DataOptions(str(small)).evaluator()


@pytest.mark.parametrize(("shape", "dtype"), [((3 * 10**9,), np.uint8), ((), "S2000000000")])
def test_a_huge_name_is_refused_unread(small, shape, dtype):
    with h5py.File(small, "r+") as file:
        del file["video_2/video_name"]
        file["video_2"].create_dataset("video_name", shape, dtype)
    with pytest.raises(TrimmerError, match="'video_name' is past the limit"):
        DataOptions(str(small)).evaluator()


@pytest.mark.parametrize(("code", "cause"), [(errno.EACCES, "No permission"), (errno.EMFILE, "Too many files")])
def test_a_failure_of_the_machine_is_not_called_damage(small, refused, monkeypatch, code, cause):
    def failing(*_, **__):
        raise OSError(code, "Unable to open file")

    monkeypatch.setattr(h5py, "File", failing)
    assert refused("train", "--dataset", small).startswith(f"error: {cause}")
