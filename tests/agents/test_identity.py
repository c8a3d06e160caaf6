"""A run is what decides its result, as it really ran; and what it reports is what it saves."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from editing import edit, read

from trimmer_env.data.demo import demo_file
from trimmer_pretrain import device
from trimmer_pretrain.checkpoint import load_checkpoint, save_checkpoint

PLUS = ("--recipe", "plus", "--epochs", 1, "--episodes", 2)
QUICK = (*PLUS, "--pretrain-epochs", 1, "--fold", 0)
WRAPPING = """
class Mine:
    def __init__(self, scorer, seed): self.{attribute} = self.network = scorer
    def learn(self, env): pass
    def score(self, features): return {score}
"""


def results(folder):
    return json.loads(Path(folder, "results.json").read_text())


@pytest.fixture
def pretrained(small, trimmer):
    trimmer("pretrain", "--dataset", small, "--recipe", "plus", "--epochs", 2, "--out", "p")
    return "train", "--dataset", small, "--pretrained", "p", *PLUS


@pytest.mark.parametrize("agent", ["reinforce", "ppo", "stage1", "mine:Mine"])
def test_a_checkpoint_reproduces_its_folds_scores(small, trimmer, own_agent, agent):
    own_agent(WRAPPING.format(attribute="scorer", score="self.scorer.score(features).astype('float32')"))
    trimmer("train", "--dataset", small, "--agent", agent, *QUICK, "--out", "r")
    ((key, reported),) = json.loads(Path("r/scores.json").read_text()).items()
    saved = load_checkpoint("r/fold_0.safetensors").scorer
    assert saved.score(read(small, "features")[key]) == pytest.approx(reported, abs=1e-5)


@pytest.mark.parametrize(
    ("attribute", "score"),
    [("scorer", "1 - self.scorer.score(features)"), ("scorer", "features[:, 0]"), ("other", "features[:, 0]")],
)
def test_a_network_that_scores_otherwise_than_its_agent_is_not_saved(small, trimmer, own_agent, attribute, score):
    agent = own_agent(WRAPPING.format(attribute=attribute, score=score))
    assert "save(self, path)" in trimmer("train", "--dataset", small, "--agent", agent, *QUICK, "--out", "r").err
    assert not any(Path("r").glob("*.safetensors")) and "was saved" in results("r")["notes"][-1]


@pytest.mark.parametrize("change", ["deleted", "renamed", "float16"])
def test_pretraining_videos_are_recognised_by_content(small, trimmer, change):
    small.write_bytes(demo_file(n_videos=6, width=16))
    trimmer("pretrain", "--dataset", small, "--recipe", "plus", "--epochs", 1, "--out", "p")
    with h5py.File(small, "r+") as file:
        if change == "deleted":
            del file["video_6"]
        for key in list(file) if change == "renamed" else ():
            file.move(key, f"clip {key[-1]}")
    if change == "float16":
        edit(small, "features", lambda rows: rows.astype(np.float16))
    trimmer("train", "--dataset", small, "--pretrained", "p", *PLUS, "--fold", 0, "--out", "r")
    assert results("r")["held_out"] is False


def test_other_videos_under_the_same_keys_are_held_out_and_the_record_is_handed_on(small, trimmer, pretrained):
    shutil.copy(small, "first.h5")
    edit(small, "features", lambda rows: rows[::-1])
    trimmer(*pretrained, "--fold", 0, "--out", "r")
    trimmer("train", "--dataset", "first.h5", "--pretrained", "r/fold_0.safetensors", *PLUS, "--fold", 0, "--out", "s")
    assert [results(folder)["held_out"] for folder in "rs"] == [True, False]


def test_no_fold_trains_on_a_copy_of_a_test_video(small, trimmer):
    with h5py.File(small, "r+") as file:
        for key in list(file):
            file.copy(key, f"copy of {key}")
    assert "twice" in trimmer("train", "--dataset", small, *QUICK, "--out", "r").err
    trained, tested = load_checkpoint("r/fold_0.safetensors").training["videos"], results("r")["videos"]
    assert trained and not {key[-1] for key in trained} & {key[-1] for key in tested}


def test_smoothing_applies_to_a_pretrained_network(trimmer, pretrained):
    trimmer(*pretrained, "--fold", 0, "--out", "a")
    trimmer(*pretrained, "--fold", 0, "--out", "b", "--no-smooth", "--members", 8, "--pretrain-epochs", 2)
    assert Path("a/scores.json").read_text() != Path("b/scores.json").read_text()
    assert not load_checkpoint("b/fold_0.safetensors").scorer.architecture.smooth


@pytest.mark.parametrize(
    "option",
    ["--members 1", "--no-orient", "--nu 1", "--mask-ratio 0.9", "--pretrain-epochs 9", "--motion-steps 9",
     "--agent untrained"],
)  # fmt: skip
def test_what_cannot_apply_to_a_pretrained_network_is_refused(refused, pretrained, option):
    assert "drop --pretrained" in refused(*pretrained, *option.split())


@pytest.mark.parametrize("factor", [200, 0.05])
def test_the_same_features_at_another_scale_are_refused(small, refused, pretrained, factor):
    rms = np.sqrt(np.mean(np.concatenate(list(read(small, "features").values())) ** 2))
    edit(small, "features", lambda rows: rows * factor)
    assert f"{rms:.3g}, and these have {rms * factor:.3g}" in refused(*pretrained)


def test_the_same_weights_saved_again_are_the_same_run(trimmer, refused, pretrained):
    command = (*pretrained, "--fold", 0, "--out", "r")
    trimmer(*command)
    checkpoint = load_checkpoint("p")
    save_checkpoint("p", checkpoint.scorer, checkpoint.training | {"comment": "saved again"})
    assert "Keeping finished" in trimmer(*command).out
    checkpoint.scorer.network.conv1d.bias.data += 1
    save_checkpoint("p", checkpoint.scorer, checkpoint.training)
    assert "(pretrained)" in refused(*command)


@pytest.mark.parametrize(
    ("agent", "defaults"), [("reinforce", "--lr 1e-4 --options anchor=1"), ("ppo", "--options gamma=0.99 n_steps=40")]
)
def test_naming_what_a_default_comes_to_is_the_same_run(small, trimmer, agent, defaults):
    command, compute = ("train", "--dataset", small, "--agent", agent, *QUICK), device.choose_compute()
    trimmer(*command)
    again = trimmer(*command, "--device", compute.device, "--precision", compute.precision, *defaults.split())
    assert "Keeping finished" in again.out


def test_auto_on_hardware_with_and_without_bf16_is_two_runs(small, trimmer, refused, monkeypatch):
    command = ("train", "--dataset", small, *QUICK, "--device", "cpu", "--stage1-dir", "shared", "--out")
    for precision in ("bf16", "fp32"):
        monkeypatch.setattr(device, "uses_bf16", lambda *_, has=precision == "bf16": has)
        trimmer(*command, precision)
        assert results(precision)["config"]["compute"] == {"device": "cpu", "precision": precision}
        assert results(precision)["folds"][0]["precision"] == precision
    assert len(list(Path("shared").glob("*.safetensors"))) == 2 and "(compute)" in refused(*command, "bf16")


@pytest.mark.parametrize(
    "files",
    [
        {"rw.py": "import helper\ndef r(f, s): return helper.K * s.mean()"},
        {"rw.py": "def r(f, s):\n    from helper import K\n    return K * s.mean()"},
        {"rw.py": "import importlib\nh = importlib.import_module('helper')\ndef r(f, s): return h.K * s.mean()"},
        {"rw/__init__.py": "from .deep import r", "rw/deep.py": "from . import k\ndef r(f, s): return k.K * s.mean()",
         "rw/k.py": "from helper import K"},
    ],
)  # fmt: skip
def test_editing_a_module_that_a_reward_imports_makes_a_new_run(small, trimmer, own_code, files):
    def resumes(helper, unrelated):
        own_code(files | {"helper.py": helper, "unrelated.py": unrelated})
        return "Keeping" in trimmer("train", "--dataset", small, *QUICK, "--reward", "rw:r").out

    assert [resumes("K = 1", ""), resumes("K = 1", "x = 1"), resumes("K = -1", "")] == [False, True, False]


@pytest.mark.parametrize("name", ["results.json", "scores.json", "curves.png", "fold_0.agent", "settings.json"])
def test_a_users_file_in_the_runs_folder_takes_force(small, trimmer, refused, name):
    command, mine = ("train", "--dataset", small, *QUICK, "--out", "r"), Path("r", name)
    Path("r").mkdir()
    mine.write_text('{"mine": 1}')
    Path("r/notes.txt").write_text("stay")
    assert "--force" in refused(*command) and mine.read_text() == '{"mine": 1}'
    trimmer(*command, "--force")
    assert results("r")["tau"] and Path("r/notes.txt").exists()


def test_force_replaces_a_whole_run_but_never_its_input(small, trimmer, refused):
    trimmer("train", "--dataset", small, *PLUS, "--pretrain-epochs", 1, "--out", "r")
    command = ("train", "--dataset", small, *PLUS, "--fold", 0, "--seed", 1, "--out", "r", "--force")
    assert "is an input" in refused(*command, "--pretrained", "r/fold_3.safetensors")
    trimmer(*command, "--pretrain-epochs", 1)
    assert {path.stem for path in Path("r").glob("fold_*")} == {"fold_0"} and len(results("r")["videos"]) == 1


def test_pretrain_and_save_checkpoint_replace_only_a_checkpoint(small, trimmer, refused, pretrained):
    trimmer(*pretrained, "--fold", 0, "--out", "r")
    Path("v.mp4").write_text("a film")
    command = ("pretrain", "--dataset", small, "--epochs", 0, "--out")
    assert all("--force" in refused(*command, out) for out in ("v.mp4", "r/fold_0.safetensors"))
    with pytest.raises(ValueError, match="--force"):
        save_checkpoint("v.mp4", load_checkpoint("p").scorer)
    assert Path("v.mp4").read_text() == "a film"
    trimmer(*command, "p")
    trimmer(*command, "v.mp4", "--force")
    assert load_checkpoint("v.mp4").training["losses"] == load_checkpoint("p").training["losses"] == []
