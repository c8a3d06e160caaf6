"""What a release stored still opens. The files of 0.2.0/ were written by that release, from synthetic data.

`single.safetensors` is one narrow network of the paper's form. `extracted.h5` and `summary.json` are of
`media.write("in.mp4", 12)`.
"""

import copy
import json
import re
import shutil
from pathlib import Path

import gymnasium as gym
import media
import numpy as np
import pytest
import safetensors.torch
from editing import edit
from torch import nn

from trimmer_env import ENV_ID
from trimmer_env.data.dataset import open_dataset
from trimmer_pretrain.checkpoint import load_checkpoint, save_checkpoint
from trimmer_pretrain.network import Scorer

TRAIN = ("train", "--dataset", "synthetic.h5", "--recipe", "plus")


@pytest.fixture(autouse=True)
def stored_files(in_scratch_folder):
    shutil.copytree(Path(__file__).with_name("0.2.0"), Path(), dirs_exist_ok=True)


def load(path):
    return json.loads(Path(path).read_text())


@pytest.mark.parametrize(
    ("checkpoint", "scores"),
    [("run/fold_0.safetensors", "run/scores.json"), ("single.safetensors", "single-scores.json")],
)
def test_checkpoints_score_the_same_and_are_saved_as_they_were(checkpoint, scores):
    dataset, ((key, expected),) = open_dataset("synthetic.h5"), load(scores).items()
    scorer = load_checkpoint(checkpoint, dataset.spec).scorer
    assert scorer.score(dataset.features(key)) == pytest.approx(expected, abs=1e-6)
    save_checkpoint("again", scorer)
    before, after = map(safetensors.torch.load_file, (checkpoint, "again"))
    assert before.keys() == after.keys() and all(before[name].equal(after[name]) for name in before)


def test_a_seed_gives_the_weights_that_it_gave():
    stored = load_checkpoint("single.safetensors").scorer
    fresh = Scorer(stored.spec, stored.architecture, seed=5)
    assert all(ours.equal(theirs) for ours, theirs in zip(fresh.parameters(), stored.parameters(), strict=True))


def test_the_changelogs_recipe_gives_the_scores_that_plus_gave(trimmer, own_code):
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text()
    own_code({"earlier.py": re.search(r"```python\n(# earlier.py.*?)```", changelog, re.DOTALL)[1]})
    options = ("--fold", 0, "--device", "cpu", "--precision", "fp32", "--out", "again")
    trimmer("train", "--dataset", "synthetic.h5", "--recipe", "earlier:PLUS", *options)
    ((key, expected),) = load("run/scores.json").items()
    assert load("again/scores.json")[key] == pytest.approx(expected, abs=0.01)  # other processors round otherwise


def test_results_are_reproduced_from_their_scores(trimmer):
    report = json.loads(trimmer("evaluate", "--dataset", "synthetic.h5", "--scores", "run/scores.json", "--json").out)
    stored = load("run/results.json")
    for name in ("tau", "rho", "f1", "chance"):
        assert report[name] == pytest.approx(stored[name])
    assert (report["data_checksum"], report["protocol"]) == (stored["data_checksum"], stored["protocol"])


def test_an_unfinished_run_is_never_overwritten(refused):
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    assert "choose another --out" in refused(*TRAIN, "--precision", "fp32", "--out", "run")
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_checkpoint_is_never_taken_for_held_out_nor_for_other_features(trimmer, refused):
    command = (*TRAIN, "--pretrained", "run/fold_0.safetensors", "--epochs", 0, "--out")
    assert "trained on 4 of the test videos" in trimmer(*command, "same").err
    edit("synthetic.h5", "features", lambda rows: rows[::-1], ["video_1"])
    assert "does not record" in trimmer(*command, "changed").err
    assert not load("same/results.json")["held_out"] and not load("changed/results.json")["held_out"]
    edit("synthetic.h5", "features", lambda rows: rows * 200)
    assert "other features" in refused(*command, "scaled")


def test_a_checkpoint_without_a_blend_still_gets_stage_2(trimmer):
    trimmer(*TRAIN, "--pretrained", "run/fold_0.safetensors", "--fold", 0, "--out", "further")
    assert load("further/fold_0.json")["episodes"] == load("run/results.json")["folds"][0]["episodes"] > 0


def test_an_extracted_dataset_opens_with_its_times():
    env = gym.make(ENV_ID, dataset="extracted.h5")
    assert env.reset()[1]["n_rows"] == 12 and env.unwrapped.video("video_1").times.tolist() == list(range(12))


def test_a_summarys_json_renders_once_its_video_is_named(trimmer, refused):
    assert "--source" in refused("render", "summary.json")
    assert "lasts 3.0 s" in refused("render", "summary.json", "--source", media.write("other.mp4", 3))
    trimmer("render", "summary.json", "--source", media.write("in.mp4", 12), "-o", "out.mp4", "--json", "new.json")
    old, new = ([list(segment.values()) for segment in load(name)["segments"]] for name in ("summary.json", "new.json"))
    assert np.array(new) == pytest.approx(np.array(old))
    assert len(media.frames("out.mp4")) == round(25 * sum(end - start for start, end, _ in old))


def test_a_scorer_with_the_attributes_of_0_2_0_is_restored():
    """So it lies in a Stable-Baselines3 .zip. A copy is restored by the same calls."""
    path = "run/fold_0.safetensors"
    expected, tensors = load_checkpoint(path).scorer, safetensors.torch.load_file(path)
    old = Scorer.__new__(Scorer)
    nn.Module.__init__(old)
    old.spec, old.architecture = expected.spec, expected.architecture
    for name in ("taps", "tap_bias", "novelty_weight"):
        setattr(old, name, nn.Parameter(tensors[name]))
    for name in ("weights", "biases"):
        setattr(old, name, nn.ParameterList(tensors[f"{name}.{index}"] for index in range(3)))
    in_old_order = nn.Module.parameters(old)
    assert all(ours.equal(theirs) for ours, theirs in zip(copy.deepcopy(old).parameters(), in_old_order, strict=True))
