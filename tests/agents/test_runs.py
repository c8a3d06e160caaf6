import json
import signal
from pathlib import Path

import numpy as np
import pytest
from editing import edit
from processes import stop_when

from trimmer_agents.protocol import BUILT_IN
from trimmer_pretrain.checkpoint import load_checkpoint
from trimmer_pretrain.metadata import checkpoint_hash

QUICK = ("--recipe", "plus", "--pretrain-epochs", 2, "--epochs", 1, "--episodes", 2)
AGENT = """
import numpy as np
class Mine:
    def __init__(self, scorer, seed): pass
    def learn(self, env): self.videos = env.unwrapped.videos
    def score(self, features): return {score}
"""


def load(path):
    return json.loads(Path(path).read_text())


@pytest.mark.parametrize(
    "options", [("--pretrain-epochs", 8, "--epochs", 1), ("--recipe", "plus", "--tensorboard")], ids=["paper", "plus"]
)
def test_a_run_finds_the_planted_highlights_and_writes_its_files(trimmer, options):
    shown = trimmer("train", *options, "--fold", 1, "--out", "r").out
    results = load("r/results.json")
    assert results["tau"] > 0.3 and results["held_out"] and "synthetic" in shown and "chance" in shown
    assert json.loads(trimmer("evaluate", "--scores", "r/scores.json", "--json").out)["tau"] == results["tau"]
    assert Path("r/curves.png").exists() and any(Path("r").glob("tensorboard/*/events*")) == ("plus" in options)
    assert not set(load_checkpoint("r/fold_1.safetensors").training["videos"]) & set(load("r/scores.json"))


def test_stage_2_of_plus_raises_its_reward_on_held_out_videos(trimmer):
    for agent in ("stage1", "reinforce"):
        options = ("--pretrain-epochs", 1, "--epochs", 5, "--agent", agent, "--fold", 0, "--out", agent)
        trimmer("train", "--recipe", "plus", *options)
    assert load("reinforce/results.json")["reward"] > load("stage1/results.json")["reward"] + 0.03


@pytest.mark.parametrize("agent", BUILT_IN)
def test_every_agent_repeats_itself_whatever_the_labels(small, trimmer, agent):
    trimmer("train", "--dataset", small, "--agent", agent, *QUICK, "--fold", 0, "--out", "a")
    for name in ("user_scores", "user_summary"):
        edit(small, name, lambda labels: np.random.default_rng(0).permuted(labels, axis=1))
    trimmer("train", "--dataset", small, "--agent", agent, *QUICK, "--fold", 0, "--out", "b")
    assert load("a/scores.json") == load("b/scores.json")
    assert load("a/results.json")["f1"] != load("b/results.json")["f1"]


def test_a_killed_run_resumes_to_the_same_result(small, trimmer, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    command = ("train", "--dataset", small, "--recipe", "plus", "--pretrain-epochs", 5, "--out")
    stop_when(Path("killed/fold_1.json").exists, signal.SIGKILL, *command, "killed")
    assert not Path("killed/fold_4.json").exists()
    assert "Keeping finished folds [0, 1" in trimmer(*command, "killed").out
    trimmer(*command, "whole")
    assert load("killed/scores.json") == load("whole/scores.json") and len(load("whole/scores.json")) == 5


def test_other_settings_or_other_files_are_not_overwritten(small, trimmer, refused):
    command = ("train", "--dataset", small, "--agent", "random", "--out")
    trimmer(*command, "r")
    before = load("r/results.json")
    assert "other settings (seed" in refused(*command, "r", "--seed", 1)
    Path("r/settings.json").unlink()
    assert "already has" in refused(*command, "r")
    assert load("r/results.json") == before


def test_without_labels_nothing_is_held_out(small, trimmer):
    for name in ("user_scores", "user_summary", "picks", "change_points", "n_frames"):
        edit(small, name, lambda _: None)
    assert "nothing was held out" in trimmer("train", "--dataset", small, *QUICK, "--out", "r").err
    assert load("r/results.json")["tau"] is None and len(load("r/scores.json")) == 5


def test_a_pretrained_file_is_used_and_its_videos_are_not_called_held_out(small, trimmer, refused):
    trimmer("pretrain", "--dataset", small, "--epochs", 1, "--out", "p")
    result = trimmer("train", "--dataset", small, "--pretrained", "p", "--epochs", 0, "--fold", 0, "--out", "r")
    assert "not held out" in result.err and not load("r/results.json")["held_out"]
    assert checkpoint_hash("r/fold_0.safetensors") == checkpoint_hash("p")
    assert "other features" in refused("train", "--pretrained", "p")


def test_an_edited_agent_does_not_resume_the_old_ones_run(small, trimmer, refused, own_agent):
    command = ("train", "--dataset", small, *QUICK, "--fold", 0, "--out", "r", "--agent")
    trimmer(*command, own_agent(AGENT.format(score="np.full(len(features), len(self.videos))")))
    assert {value for scores in load("r/scores.json").values() for value in scores} == {4}
    assert "plugin_code" in refused(*command, own_agent(AGENT.format(score="features[:, 0]")))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import nowhere", "nowhere"),
        ("class Mine:\n def learn(self, env): pass", "score(self, features)"),
        (AGENT.format(score="features[:, 0] * np.nan"), "NaN or infinite scores for video_"),
        (AGENT.format(score="[1, 2]"), "2 scores for video_"),
        (AGENT.format(score="1 / 0"), "scoring video_"),
    ],
)
def test_a_faulty_agent_is_named(small, refused, own_agent, source, cause):
    message = refused("train", "--dataset", small, *QUICK, "--agent", own_agent(source))
    assert "mine:Mine" in message and cause in message


@pytest.mark.parametrize(
    "options",
    [
        "--fold 5",
        "--seed -1",
        "--epochs -1",
        "--lam nan",
        "--mask-ratio 2",
        "--motion-steps -1",
        "--reward best",
        "--agent best",
        "--recipe best",
        "--protocol best",
        "--reward ptrim --lam 0.5",
        "--device tpu",
        "--options depth=3",
        "--options anchor=much",
        "--options lr=-1",
        "--agent ppo --options depth=3",
        "--agent ppo --options n_steps=100000000",
        "--agent random --options a=1",
        "--splits nowhere.txt",
        "--bogus",
        "--agent random --lr 0.1",
        "--recipe plus --lam 0.5",
        "--options anchor=1 anchor=2",
    ],
)
def test_bad_options_are_refused_before_training(refused, options):
    refused("train", *options.split())
    assert not Path("runs").exists()
