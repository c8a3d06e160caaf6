"""A reward, a protocol, a recipe and a stream are added from outside, with no change to a file of ours."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from editing import edit, read

from trimmer_env import ENV_ID, TrimmerError
from trimmer_pretrain.checkpoint import load_checkpoint

MINE = """
import dataclasses
import numpy as np
from trimmer_env.evaluation import Metric, Protocol
from trimmer_pretrain.recipes import RECIPES, Recipe

class Loud:
    def __init__(self, lam):
        self.lam = lam

    def prepare(self, video):
        loudness, last_s = video.streams["sound"][:, 0], video.times[-1]
        def terms(selected):
            heard = loudness @ selected / video.n_rows
            return {"reward": self.lam * heard, "heard": heard, "last_s": last_s}
        return terms

class Deaf:
    def prepare(self, video):
        return video.streams["speech"]

def precision(labels):
    clicked = labels["clicks"] > 0
    return lambda scores: {"precision_at_5": clicked[np.argsort(scores)[-5:]].mean()}

CLICKS = Protocol("clicks", [Metric({"precision_at_5": "P@5"}, "clicks", precision)], mask_ratio=0.2, nu=0.03)
QUICK = Recipe(hidden=(16,), pretrain_epochs=1, reward="mine:Loud", epochs=25, episodes=8, reinforce={"lr": 0.02})
WIDER = dataclasses.replace(RECIPES["plus"], members=2, mask_ratio=0.1, pretrain_epochs=1, epochs=1)

def faulty(returned):
    return Protocol("faulty", [Metric({"p": "P"}, "clicks", lambda labels: lambda scores: returned())])
NAN, BARE, RAISING = faulty(lambda: {"p": np.nan}), faulty(lambda: 0.5), faulty(lambda: 1 / 0)
TYPO = Recipe(reinforce={"anker": 1})

class Listener:
    pretrained = False
    def __init__(self, scorer, seed): pass
    def learn(self, env): pass
    def score_video(self, video): return video.streams["sound"][:, 0]
"""
OWN = ("--protocol", "mine:CLICKS", "--recipe", "mine:QUICK")


@pytest.fixture
def clicked(small, own_code):
    """People click the loud rows, and one feature shows which those are."""
    own_code({"mine.py": MINE})
    for key, rows in read(small, "features").items():
        loud = np.random.default_rng(len(rows)).random(len(rows)) < 0.3
        rows[:, 0] = 4 * loud
        for name, values in {"features": rows, "clicks": loud, "streams/sound": 2.0 * loud[:, None] - 1}.items():
            edit(small, name, lambda _, values=values: values, [key])
    return "--dataset", small


def load(path):
    return json.loads(Path(path).read_text())


def test_an_outside_recipe_learns_an_outside_reward_and_is_judged_by_an_outside_protocol(clicked, trimmer):
    shown = trimmer("train", *clicked, *OWN, "--lam", 2, "--out", "r").out
    results, curves = load("r/results.json"), load("r/fold_0.json")["curves"]
    assert results["precision_at_5"] > 0.7 and results["chance"]["precision_at_5"] == pytest.approx(0.3, abs=0.1)
    assert results["protocol"] == "clicks" and results["tau"] is None and "P@5" in shown
    assert curves["reward"] == pytest.approx(2 * np.array(curves["heard"])) and curves["heard"][-1] > curves["heard"][0]
    checkpoint = load_checkpoint("r/fold_0.safetensors")
    stage1, stage2 = checkpoint.training["stage1"], results["config"]["stage2"]
    assert (checkpoint.scorer.architecture.hidden, stage1["mask_ratio"], stage1["nu"]) == ((16,), [0.2, 0.2], 0.03)
    assert (stage2["lr"], stage2["anchor"], stage2["episodes"]) == (0.02, 0, 8)
    report = trimmer("evaluate", *clicked, "--protocol", "mine:CLICKS", "--scores", "r/scores.json", "--json").out
    assert json.loads(report)["precision_at_5"] == results["precision_at_5"]


@pytest.mark.parametrize("agent", ["search", "mine:Listener"])
def test_an_agent_can_score_from_another_stream(clicked, trimmer, agent):
    trimmer("train", *clicked, *OWN, "--agent", agent, "--fold", 0, "--out", "r")
    assert load("r/results.json")["precision_at_5"] == 1


def test_other_agents_get_the_recipes_budget_and_pretrain_takes_it_too(clicked, trimmer):
    trimmer("train", *clicked, "--recipe", "mine:WIDER", "--agent", "a2c", "--fold", 0, "--out", "r")
    assert load("r/fold_0.json")["episodes"] == 1 * 16 * 4
    trimmer("pretrain", *clicked, "--recipe", "mine:WIDER", "--out", "p")
    assert load_checkpoint("p").scorer.architecture.members == 2
    assert load_checkpoint("p").training["stage1"]["mask_ratio"] == [0.1, 0.1]


@pytest.mark.parametrize("experiment", ["recipes", "lambda", "scores"])
def test_benchmarks_report_an_outside_protocols_figures(clicked, trimmer, experiment):
    quick = ("--seeds", 1, "--fold", 0, "--pretrain-epochs", 1, "--epochs", 1, "--workers", 1)
    page = trimmer("benchmark", experiment, *clicked, "--protocol", "mine:CLICKS", *quick).out
    assert "Δ P@5" in page and "τ" not in page


def test_another_stream_or_an_edited_recipe_is_another_run(clicked, small, trimmer, refused, own_code):
    command = ("train", *clicked, *OWN, "--epochs", 1, "--fold", 0, "--out", "r")
    trimmer(*command)
    edit(small, "streams/sound", lambda loudness: -loudness)
    assert "(streams)" in refused(*command)
    own_code({"mine.py": MINE.replace('"lr": 0.02', '"lr": 0.03')})
    assert "stage2" in refused(*command)


@pytest.mark.parametrize(
    ("option", "name", "cause"),
    [
        ("--protocol", "mine:QUICK", "not a trimmer_env.evaluation.Protocol"),
        ("--protocol", "mine:NAN", "finite number"),
        ("--protocol", "mine:BARE", "return a dict"),
        ("--protocol", "mine:RAISING", "ZeroDivisionError"),
        ("--recipe", "mine:CLICKS", "not a trimmer_pretrain.recipes.Recipe"),
        ("--recipe", "mine:TYPO", "no option anker"),
        ("--recipe", "mine:ABSENT", "Cannot import the recipe"),
        ("--reward", "mine:QUICK", "prepare(video)"),
        ("--reward", "mine:Deaf", "The reward 'mine:Deaf' failed on video_"),
    ],
)
def test_a_faulty_record_is_named_before_training(clicked, refused, option, name, cause):
    assert cause in refused("train", *clicked, option, name) and not Path("runs").exists()


@pytest.mark.parametrize("terms", [{"bonus": 1}, {"reward": 1, "video": 2}, {"reward": 1, "bonus": np.inf}])
def test_a_rewards_terms_are_checked(terms):
    class Faulty:
        def prepare(self, video):
            return lambda selected: terms

    env = gym.make(ENV_ID, reward=Faulty())
    env.reset()
    with pytest.raises(TrimmerError, match="'Faulty' returned"):
        env.step(env.action_space.sample())


@pytest.mark.parametrize("unit_norm", [False, True])
def test_as_printed_is_the_paper_recipe_without_each_addition(small, trimmer, unit_norm):
    if unit_norm:
        edit(small, "features", lambda rows: rows / np.linalg.norm(rows, axis=1, keepdims=True))
    command = ("train", "--dataset", small, "--pretrain-epochs", 1, "--epochs", 1, "--fold", 0, "--out")
    trimmer(*command, "printed", "--recipe", "as-printed")
    trimmer(*command, "flags", "--no-orient", "--motion-steps", 0, "--options", "anchor=0", "max_grad_norm=0")
    trimmer(*command, "paper")
    assert load("printed/scores.json") == load("flags/scores.json") != load("paper/scores.json")


def test_the_help_says_that_the_paper_recipe_has_our_additions(capfd, trimmer):
    with pytest.raises(SystemExit):
        trimmer("train", "--help")
    words = capfd.readouterr().out.replace("│", " ").split()
    assert "the published method with our additions" in " ".join(words)
