"""A video's times and streams."""

import gymnasium as gym
import numpy as np
import pytest
from editing import edit, read

from trimmer_env import ENV_ID, TrimmerError
from trimmer_env.data.dataset import open_dataset


def add_flow(path, change=lambda rows: rows[:, :3], videos=None):
    for key, rows in read(path, "features").items():
        if videos is None or key in videos:
            edit(path, "streams/flow", lambda _, rows=rows: change(rows), [key])


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ({}, [0, 0.5, 1]),
        ({"fps": 10}, [0, 1.5, 3]),
        ({"fps": [10.0]}, [0, 1.5, 3]),
        ({"fps": 10, "picks": None}, [0, 0.5, 1]),
        ({"fps": 0}, [0, 0.5, 1]),
        ({"fps": np.nan}, [0, 0.5, 1]),
        ({"fps": "unknown"}, [0, 0.5, 1]),
        ({"fps": 10, "times": lambda n: 7 + np.arange(n)}, [7, 8, 9]),
        ({"times": lambda n: np.arange(n, dtype="f2")[:, None] / 4}, [0, 0.25, 0.5]),
    ],
)
def test_times_are_stored_or_derived_or_assumed(small, stored, expected):
    n = open_dataset(small).lengths["video_1"]
    for name, value in stored.items():
        edit(small, name, lambda _, value=value: value(n) if callable(value) else value, ["video_1"])
    times = open_dataset(small).video("video_1").times
    assert len(times) == n and times[:3].tolist() == expected


def test_streams_are_served_by_name_and_change_neither_the_task_nor_the_videos_identity(small):
    before, spaces = open_dataset(small), gym.make(ENV_ID, dataset=small).observation_space
    hashes = before.hashes
    add_flow(small)
    after, env = open_dataset(small), gym.make(ENV_ID, dataset=small, videos=["video_2"])
    video = env.unwrapped.video("video_2")
    assert list(video.streams) == ["features", "flow"] and np.array_equal(video.streams["flow"], video.features[:, :3])
    assert (after.checksum, after.hashes, env.observation_space) == (before.checksum, hashes, spaces)
    assert after.streams_checksum != before.streams_checksum
    with pytest.raises(TrimmerError, match="no video 'video_1'"):
        env.unwrapped.video("video_1")
    with pytest.raises(KeyError, match="it has features, flow"):
        video.streams["sound"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows[1:, :3], "rows"),
        (lambda rows: rows[:, :4], "wide"),
        (lambda rows: rows[:, 0], "shape"),
        (lambda rows: rows[:, :3] * np.nan, "NaN"),
    ],
)
def test_a_bad_stream_is_named_with_its_video(small, refused, change, cause):
    add_flow(small)
    add_flow(small, change, ["video_4"])
    message = refused("train", "--dataset", small)
    assert cause in message and "video_4" in message and "streams/flow" in message


@pytest.mark.parametrize("times", [lambda n: np.arange(n - 1), lambda n: np.zeros(n), lambda n: np.arange(n) - 1.0])
def test_bad_times_are_named_with_their_video(small, refused, times):
    n = open_dataset(small).lengths["video_4"]
    edit(small, "times", lambda _: times(n), ["video_4"])
    message = refused("train", "--dataset", small)
    assert "video_4" in message and "'times'" in message


def test_real_times(real_data):
    fps = read(real_data / "tvsum.h5", "fps")["video_1"]
    assert open_dataset("tvsum").video("video_1").times[10] == pytest.approx(300 / fps)
