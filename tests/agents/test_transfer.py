"""Agents that are saved and loaded, and runs over several datasets."""

import json
from pathlib import Path

import h5py
import pytest
from editing import edit, read

from trimmer_env.data.demo import demo_file

MEAN = """
import json, numpy as np
class Mine:
    pretrained = padded = False
    def __init__(self, scorer, seed): self.seen, self.direction = [], 0
    def learn(self, env):
        for video in env.unwrapped.videos:
            self.seen.append(video)
            self.direction = self.direction + env.reset(options={"video": video})[0]["features"].mean(0)
    def score(self, features): return features @ self.direction
    def save(self, path): path.write_text(json.dumps([self.seen, self.direction.tolist()]))
    def load(self, path): self.seen, self.direction = json.loads(path.read_text())
"""


def load(path):
    return json.loads(Path(path).read_text())


@pytest.fixture
def other(small):
    """Other videos from the same extractor, under the same keys."""
    Path("other.h5").write_bytes(small.read_bytes())
    edit("other.h5", "features", lambda rows: rows[::-1])
    return "other.h5"


def test_a_saved_agent_is_evaluated_again_and_on_other_videos(small, other, trimmer, refused, own_agent):
    agent = ("--agent", own_agent(MEAN))
    trimmer("train", "--dataset", small, *agent, "--out", "r")
    again = json.loads(trimmer("evaluate", "--dataset", small, "--model", "r", *agent, "--json").out)
    assert again["tau"] == pytest.approx(load("r/results.json")["tau"]) and again["held_out"]
    moved = json.loads(trimmer("evaluate", "--dataset", other, "--model", "r/fold_0.agent", *agent, "--json").out)
    assert len(moved["videos"]) == 5 and moved["held_out"]
    assert "--agent module:Class" in refused("evaluate", "--dataset", small, "--model", "r")

    trimmer("train", "--dataset", other, *agent, "--pretrained", "r/fold_0.agent", "--fold", 0, "--out", "more")
    assert len(load("more/fold_0.agent")[0]) == 8 and load("more/results.json")["held_out"]


def test_a_model_that_saw_every_video_is_not_held_out(small, trimmer, own_agent):
    agent = ("--agent", own_agent(MEAN))
    trimmer("train", "--dataset", small, *agent, "--no-hold-out", "--out", "r")
    assert not json.loads(trimmer("evaluate", "--dataset", small, "--model", "r", *agent, "--json").out)["held_out"]


def test_an_agent_that_loads_as_another_is_kept_but_not_used(small, trimmer, refused, own_agent):
    agent = ("--agent", own_agent(MEAN + "    def load(self, path): self.direction = np.ones(16)"))
    assert "other scores" in trimmer("train", "--dataset", small, *agent, "--fold", 0, "--out", "r").err
    assert Path("r/fold_0.agent").exists()
    assert "whose load gives back" in refused("evaluate", "--dataset", small, "--model", "r", *agent)


def test_transfer_trains_on_one_dataset_and_tests_all_of_another(small, other, trimmer, own_agent):
    trimmer("train", "--dataset", other, "--test-dataset", small, "--agent", own_agent(MEAN), "--out", "r")
    results, (seen, direction) = load("r/results.json"), load("r/fold_0.agent")
    assert len(results["videos"]) == len(seen) == 5 and results["held_out"] and results["dataset"].startswith("small")
    expected = read(small, "features")["video_1"] @ direction
    assert set(seen).isdisjoint(results["videos"]) and load("r/scores.json")["video_1"] == pytest.approx(expected)


def test_extra_videos_only_train_and_never_as_a_copy_of_a_test_video(small, other, trimmer, own_agent):
    edit(other, "features", lambda rows: rows[::-1], ["video_2"])
    trimmer("train", "--dataset", small, "--extra-dataset", other, "--agent", own_agent(MEAN), "--out", "r")
    for fold in load("r/results.json")["folds"]:
        seen = load(f"r/fold_{fold['fold']}.agent")[0]
        assert len(seen) == (8 if fold["test"] == ["video_2"] else 9) and not set(fold["test"]) & set(seen)


@pytest.mark.parametrize("option", ["--test-dataset", "--extra-dataset"])
def test_datasets_of_other_widths_are_refused(small, refused, option):
    Path("wide.h5").write_bytes(demo_file(n_videos=5, width=20))
    with h5py.File("wide.h5", "r+") as file:
        del file.attrs["extractor"]
    message = refused("train", "--dataset", small, option, "wide.h5")
    assert all(part in message for part in ("'features'", "16-d", "20-d"))
