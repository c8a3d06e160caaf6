import os
import shutil
import signal
from pathlib import Path

import gymnasium as gym
import h5py
import media
import numpy as np
import pytest
from editing import read
from processes import stop_when

from trimmer_env import ENV_ID
from trimmer_env.data.dataset import open_dataset
from trimmer_env.support.files import digest


def lengths(path="own.h5"):
    return {key: int(n) for key, n in read(path, "n_frames").items()}


def test_extract_then_train_then_summarize(clips, trimmer, backbone, tiny):
    trimmer("extract", clips, "-o", "own.h5", *backbone)
    assert read("own.h5", "picks")["video_1"].tolist() == [0, 25, 50, 75, 100]
    assert read("own.h5", "times")["video_1"].tolist() == [0, 1, 2, 3, 4]
    assert gym.make(ENV_ID, dataset="own.h5").unwrapped.videos == ["video_1", "video_2", "video_3"]
    trimmer("train", "--dataset", "own.h5", "--recipe", "plus", "--out", "r")
    trimmer("summarize", "clips/clip 3.mp4", "-o", "s.mp4", "--model", "r/fold_0.safetensors", "--backbone-dir", tiny)
    assert len(media.frames("s.mp4")) == 26


def test_keys_never_change_and_are_never_given_again(clips, trimmer, backbone):
    trimmer("extract", "clips/clip 2.mp4", "-o", "own.h5", *backbone)
    Path("clips/clip 9.mp4").write_text("no")
    assert "clip 9" in trimmer("extract", clips, "-o", "own.h5", *backbone, status=1).err
    assert lengths() == {"video_1": 150, "video_2": 125, "video_3": 175}
    with h5py.File("own.h5", "r+") as file:
        del file["video_3"]
    trimmer("extract", media.write("clip 0.mp4", 2), "-o", "own.h5", *backbone)
    assert lengths() == {"video_1": 150, "video_2": 125, "video_4": 50}


def test_videos_are_told_apart_by_content(clips, trimmer, backbone):
    trimmer("extract", "clips/clip 1.mp4", "-o", "own.h5", *backbone)
    Path("cam2").mkdir()
    media.write("cam2/clip 1.mp4", 2)
    for name in ("renamed", "renamed again"):
        shutil.copy("clips/clip 1.mp4", f"cam2/{name}.mp4")
    assert "is a copy" in trimmer("extract", "cam2", "-o", "own.h5", *backbone).err
    assert lengths() == {"video_1": 125, "video_2": 50}


def as_released(path, clips):
    """Leave a dataset with only what 0.2.0 stored."""
    with h5py.File(path, "r+") as file:
        for name in ("extractor_weights", "scaling", "last_number"):
            del file.attrs[name]
        settings = {name: np.asarray(value).item() for name, value in file.attrs.items()}
        for key, video in zip(file, sorted(Path(clips).iterdir()), strict=True):
            del file[key].attrs["file_hash"]
            file[key].attrs["origin"] = digest([video.name, (video.stat().st_size, video.stat().st_mtime_ns), settings])


@pytest.mark.parametrize("released", [False, True])
def test_what_a_user_added_stays(clips, trimmer, backbone, released):
    trimmer("extract", clips, "-o", "own.h5", *backbone)
    if released:
        as_released("own.h5", clips)
    with h5py.File("own.h5", "r+") as file:
        file["video_1/user_summary"], file["about/author"] = np.ones((2, 125)), "me"
        file.attrs["licence"], file["video_2"].attrs["camera"] = "mine", 2
    os.utime("clips/clip 1.mp4", (0, 0))
    media.write("clips/clip 0.mp4", 2)
    assert "1 new video" in trimmer("extract", clips, "-o", "own.h5", *backbone).out
    assert list(open_dataset("own.h5").lengths.values()) == [5, 6, 7, 2]
    with h5py.File("own.h5") as file:
        assert file["video_1/user_summary"][()].all() and file["about/author"][()] == b"me"
        assert (file.attrs["licence"], file["video_2"].attrs["camera"]) == ("mine", 2)
    assert "already" in trimmer("extract", clips, "-o", "own.h5", *backbone).out


def test_another_file_or_a_dataset_made_otherwise_takes_force(clips, trimmer, refused, backbone, small):
    trimmer("extract", clips, "-o", "own.h5", "--stride", 10, *backbone)
    for out, cause in ((Path("own.h5"), "made otherwise (stride)"), (small, "did not make")):
        content, message = out.read_bytes(), refused("extract", clips, "-o", out, *backbone)
        assert cause in message and "--force" in message and out.read_bytes() == content
        trimmer("extract", clips, "-o", out, "--force", *backbone)
        assert list(open_dataset(out).lengths.values()) == [5, 6, 7]
    assert "is an input" in refused("extract", clips, "-o", "clips/clip 1.mp4", "--force", *backbone)


def test_a_dataset_may_have_a_long_name(clips, trimmer, backbone):
    trimmer("extract", clips, "-o", "n" * 250 + ".h5", *backbone)
    assert len(lengths("n" * 250 + ".h5")) == 3


def test_a_killed_extraction_resumes_to_the_same_result(clips, trimmer, backbone):
    command = ("extract", clips, "--stride", 2, *backbone, "-o")
    stop_when(lambda: any(Path().glob(".killed.h5.parts/[!.]*")), signal.SIGKILL, *command, "killed.h5")
    assert not Path("killed.h5").exists()
    trimmer(*command, "killed.h5")
    trimmer(*command, "whole.h5")
    assert open_dataset("killed.h5").checksum == open_dataset("whole.h5").checksum
