import csv
import json
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from processes import cluster

from trimmer_benchmarks.experiments import EXPERIMENTS, LEARNING_RATES
from trimmer_benchmarks.intervals import estimate
from trimmer_benchmarks.tables import as_csv, markdown_table

QUICK = ("--pretrain-epochs", 1, "--epochs", 1, "--workers", 1)


def figures(path):
    return [row for row in json.loads(Path(path).read_text())["rows"] if row["metric"] != "stage2_seconds"]


def test_intervals_cover_the_truth_and_count_seeds_as_well_as_videos():
    rng = np.random.default_rng(0)
    covered = [not estimate(rng.normal(size=(1, 40)) + rng.normal(0, 0.1, (5, 40))).excludes_zero for _ in range(60)]
    assert np.mean(covered) >= 0.85
    by_seed_alone = estimate(np.repeat([[0.0], [1.0], [2.0]], 500, axis=1))
    assert by_seed_alone.high - by_seed_alone.low > 1
    assert estimate(np.array([[1.0, np.nan], [np.nan, 1.0]])).low == 1


def test_names_stay_text():
    assert list(csv.reader(as_csv([{"name": "=cmd()", "value": -1}]).splitlines()))[1] == ["'=cmd()", "-1"]
    assert markdown_table([{"a": "x|<b>"}]).endswith(r"| x\|\<b\> |")


@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if name != "agents"])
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
    trimmer(
        "benchmark", "agents", "--dataset", small, "--seeds", 1, "--fold", 0, *QUICK, "--epochs", 2, "--only", *labels
    )
    trials = {}
    for folder in Path("runs/runs").glob("small-reinforce-*"):
        record = json.loads((folder / "fold_0.json").read_text())
        trials[json.loads((folder / "settings.json").read_text())["stage2"]["lr"]] = record["curves"]["reward"][-1]
    rows = {row["label"]: row for row in json.loads(Path("runs/agents.json").read_text())["sections"][0]["rows"]}
    assert set(trials) == set(LEARNING_RATES) and trials[rows["REINFORCE"]["lr"]] == max(trials.values())
    assert {json.loads(path.read_text())["episodes"] for path in Path("runs/runs").glob("*/fold_0.json")} == {0, 40}


def test_results_of_other_settings_are_kept(small, trimmer, refused):
    command = ("benchmark", "table1", "--dataset", small, "--only", "Random", "--workers", 1, "--seeds")
    trimmer(*command, 1)
    assert "other settings" in refused(*command, 2)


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
