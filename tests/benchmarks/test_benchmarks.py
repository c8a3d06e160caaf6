import csv
import json
import os
import shutil
import signal
import threading
import time
from pathlib import Path

import pytest
from editing import edit
from matplotlib.figure import Figure
from processes import cluster

from trimmer_benchmarks.experiments import EXPERIMENTS, LEARNING_RATES
from trimmer_benchmarks.markup import as_csv, markdown_table
from trimmer_env.data.dataset import open_dataset
from trimmer_pretrain.device import choose_device

QUICK = ("--pretrain-epochs", 1, "--epochs", 1, "--workers", 1)


def figures(path):
    return [row for row in json.loads(Path(path).read_text())["rows"] if row["metric"] != "stage2_seconds"]


def test_names_stay_text():
    assert list(csv.reader(as_csv([{"name": "=cmd()", "value": -1}]).splitlines()))[1] == ["'=cmd()", "-1"]
    assert markdown_table([{"a": "x|<b>"}]).endswith(r"| x\|\<b\> |")


@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if name not in ("agents", "leaderboard")])
def test_each_experiment_writes_its_figures(small, trimmer, name):
    experiment = EXPERIMENTS[name]
    labels = list(experiment.variants)[: 2 if name in ("mask-nu", "lambda") else None]
    trimmer("benchmark", name, "--dataset", small, "--seeds", 1, "--fold", 0, *QUICK, "--out", "o", "--only", *labels)
    assert {row["variant"] for row in figures(f"o/{name}.json")} == {*labels, "Chance", "Human"}
    assert "synthetic" in Path(f"o/{name}.md").read_text() and Path(f"o/{name}.png").stat().st_size > 5000
    if name == "table1":
        size = json.loads(Path("o/table1.json").read_text())["sizes"][0]
        two_a_weight = 2e-9 * int(size["Parameters"].replace(",", "")) * int(size["Rows"])
        assert float(size["GFLOPs"]) == pytest.approx(two_a_weight, abs=0.006)
    if name == "table2":
        assert len(list(Path("o/runs/stage1").glob("*.safetensors"))) == 1
        assert "Stage 2 " in Path("o/table2.md").read_text()


def test_agents_are_tuned_on_training_reward_with_equal_budgets(small, trimmer):
    labels = ("REINFORCE", "A2C, raw reward", "Stage 1 only")
    budget = ("--pretrain-epochs", 1, "--epochs", 2, "--workers", 1)
    trimmer("benchmark", "agents", "--dataset", small, "--seeds", 1, "--fold", 0, *budget, "--only", *labels)
    trials = {}
    for folder in Path("runs/runs").glob("small-reinforce-*"):
        record = json.loads((folder / "fold_0.json").read_text())
        trials[json.loads((folder / "settings.json").read_text())["stage2"]["lr"]] = record["curves"]["reward"][-1]
    rows = {row["label"]: row for row in json.loads(Path("runs/agents.json").read_text())["sections"][0]["rows"]}
    assert set(trials) == set(LEARNING_RATES) and trials[rows["REINFORCE"]["lr"]] == max(trials.values())
    assert {json.loads(path.read_text())["episodes"] for path in Path("runs/runs").glob("*/fold_0.json")} == {0, 40}


RECORDING = """
import pathlib
from trimmer_agents.reinforce import Reinforce
from trimmer_agents.baselines import Random as Plain
class Mine(Reinforce):
    def learn(self, env):
        reward = env.get_wrapper_attr("objective").name
        pathlib.Path(f"saw {reward} {self.scorer.architecture.members} {self.config.lr}").touch()
        super().learn(env)
"""


def test_an_outside_agent_runs_under_the_experiments_recipe(small, trimmer, own_agent):
    command = ("benchmark", "plus", "--dataset", small, "--seeds", 1, "--fold", 0, *QUICK, "--only", "Novelty alone")
    trimmer(*command, "--agent", own_agent(RECORDING))
    assert [path.name for path in Path().glob("saw *")] == ["saw novelty 8 0.0001"]


def test_an_outside_agent_is_tuned_as_ours_are(small, trimmer, own_agent):
    command = ("benchmark", "agents", "--dataset", small, "--seeds", 1, "--fold", 0, *QUICK, "--only", "Stage 1 only")
    page = trimmer(*command, "--agent", own_agent(RECORDING), "mine:Plain").out
    assert {float(path.name.split()[-1]) for path in Path().glob("saw *")} == set(LEARNING_RATES)
    assert "mine:Plain is not tuned" in page and "one seed cannot show" in page


def test_the_reward_recipe_and_options_go_to_the_users_agent_alone(small, trimmer, own_agent, refused):
    command = ("benchmark", "table1", "--dataset", small, "--seeds", 1, "--fold", 0, *QUICK, "--only", "Paper recipe")
    trimmer(*command, "--agent", own_agent(RECORDING), "--recipe", "plus", "--reward", "rep", "--options", "lr=0.5")
    assert [path.name for path in Path().glob("saw *")] == ["saw rep 8 0.5"]
    (ours,) = Path("runs/runs").glob("small-reinforce-paper-*/settings.json")
    assert json.loads(ours.read_text())["env"]["reward"] == "paper"
    assert "--recipe" in refused("benchmark", "rewards", "--recipe", "plus")


def test_the_leaderboard_runs_from_random_to_search(small, trimmer):
    trimmer(
        "benchmark", "leaderboard", "--dataset", small, "--seeds", 1, *QUICK, "--only", "REINFORCE", "--budget", 0.3
    )
    means = {(row["variant"], row["metric"]): row["mean"] for row in figures("runs/leaderboard.json")}
    low, ours, high = (means[label, "reward"] for label in ("Random", "REINFORCE", "Direct search"))
    assert (means["Random", "scale"], means["Direct search", "scale"]) == pytest.approx((0, 1))
    assert means["REINFORCE", "scale"] == pytest.approx((ours - low) / (high - low))
    assert {json.loads(path.read_text())["env"]["budget"] for path in Path().glob("runs/runs/*/settings.json")} == {0.3}


ORACLE = """
import h5py
class Oracle:
    def prepare(self, video):
        with h5py.File("small.h5") as file:
            liked = file[video.key]["user_scores"][:, ::15].mean(0)
        return lambda selected: self.sign * liked @ selected / len(liked) + 5 * selected.mean()
    sign = 1
class Contrary(Oracle):
    sign = -1
"""


def test_the_rewards_table_tells_a_planted_good_reward_from_a_bad_one(small, trimmer, own_code):
    own_code({"mine.py": ORACLE})
    page = trimmer(
        "benchmark", "rewards", "--dataset", small, "--reward", "mine:Oracle", "mine:Contrary", "--budget", 0.15
    )
    rows = {(row["videos"].split()[0], row["variant"], row["metric"]): row for row in figures("runs/rewards.json")}
    assert [rows[f"mine:{name}", "People's choice", "beats_random"]["mean"] for name in ("Oracle", "Contrary")] == [
        1,
        0,
    ]
    good, bad = (rows[f"mine:{name}", "Direct search", "tau_difference"] for name in ("Oracle", "Contrary"))
    assert good["low"] > 0 > bad["high"] and "below chance" in page.out


def test_the_rewards_table_needs_no_labels(small, trimmer):
    for name in ("user_scores", "user_summary"):
        edit(small, name, lambda _: None)
    page = trimmer("benchmark", "rewards", "--dataset", small).out
    assert "paper with no budget" in page and "coverage within 15%" in page and "no labels" in page


def random_table(*options):
    return "benchmark", "table1", "--dataset", "small", "--only", "Random", "--workers", 1, "--seeds", 1, *options


@pytest.mark.parametrize("changed", ["features", "user_scores"])
def test_the_table_of_other_data_is_kept(small, trimmer, refused, changed):
    for folder in "ABC":
        Path(folder).mkdir()
        shutil.copy(small, folder)
    edit("B/small.h5", changed, lambda values: values[:, ::-1], ["video_2"])
    trimmer(*random_table("--data-dir", "A"))
    table = Path("runs/table1.md").read_text()
    assert "(data)" in refused(*random_table("--data-dir", "B")) and Path("runs/table1.md").read_text() == table
    assert "(fold)" in refused(*random_table("--data-dir", "A", "--fold", 0))
    trimmer(*random_table("--data-dir", "C", "--device", choose_device().type))
    trimmer(*random_table("--data-dir", "B", "--force"))
    recorded = json.loads(Path("runs/table1.json").read_text())["identity"]["data"]
    assert recorded[0]["features"] == open_dataset("B/small.h5").checksum


def test_a_table_that_does_not_record_its_data_takes_force(small, trimmer, refused):
    trimmer(*random_table("--data-dir", "."))
    record = json.loads(Path("runs/table1.json").read_text())
    del record["identity"]
    Path("runs/table1.json").write_text(json.dumps(record))
    assert "--force" in refused(*random_table("--data-dir", "."))


@pytest.mark.parametrize("suffix", ["md", "csv", "json", "png"])
def test_a_users_file_under_a_tables_name_is_kept(small, trimmer, refused, suffix):
    Path("runs").mkdir()
    mine = Path(f"runs/table1.{suffix}")
    mine.write_text('{"settings": "mine"}')
    if suffix == "png":
        Figure().savefig(mine, dpi=110)
    content = mine.read_bytes()
    assert "--force" in refused(*random_table("--data-dir", ".")) and mine.read_bytes() == content
    trimmer(*random_table("--data-dir", ".", "--force"))
    assert mine.read_bytes() != content


def test_a_failed_job_loses_no_other(small, refused):
    Path("broken.py").write_text(
        "from trimmer_agents.baselines import Random\nclass Bad(Random):\n score = lambda *_: [1]"
    )
    command = ("benchmark", "table1", "--dataset", small, "--only", "Random", "--agent", "broken:Bad", "--workers", 1)
    assert "5 jobs failed" in refused(*command, "--seeds", 1)
    assert len(list(Path("runs/runs").glob("*random*/fold_*.json"))) == 5


def test_a_cluster_gives_the_local_result_even_if_a_worker_is_killed(small, trimmer):
    from distributed import Client

    command = ("benchmark", "recipes", "--dataset", small, "--seeds", 1, *QUICK, "--out")
    trimmer(*command, "local")
    with cluster(2) as running, Client(running.scheduler_address, set_as_default=False) as client:
        pid, killed, over = next(iter(client.run(os.getpid).values())), [], threading.Event()

        def kill_midway():
            while not any(Path("remote").glob("runs/*/fold_*.json")) and not over.is_set():
                time.sleep(0.005)
            os.kill(pid, signal.SIGKILL)
            killed.append(len(list(Path("remote").glob("runs/*/fold_*.json"))))

        killer = threading.Thread(target=kill_midway)
        killer.start()
        try:
            trimmer(*command, "remote", "--scheduler", running.scheduler_address)
        finally:
            over.set()
            killer.join()
    assert killed[0] < 10 and figures("remote/recipes.json") == figures("local/recipes.json")


def test_speed_and_table3_report_what_they_measure(trimmer):
    trimmer("benchmark", "speed", "--dataset", "demo", "--only", "knapsack=2")
    (row,) = json.loads(Path("runs/speed.json").read_text())["rows"]
    assert row["ratio"] == row["baseline_seconds"] / row["seconds"]
    trimmer("benchmark", "table3", "--dataset", "demo")
    assert len(json.loads(Path("runs/table3.json").read_text())["rows"]) == 6 * 5
