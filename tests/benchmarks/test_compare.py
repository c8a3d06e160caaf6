import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from editing import edit, read
from scipy import stats

from trimmer_env.data.demo import demo_file
from trimmer_env.evaluation.intervals import estimate, holm

STORED = Path(__file__).parents[1] / "stored/0.2.0"


@pytest.fixture
def train(trimmer, small):
    return lambda out, *options: trimmer("train", "--dataset", small, "--out", out, *options)


@pytest.fixture
def compared(trimmer):
    return lambda *arguments: json.loads(trimmer("compare", *arguments, "--format", "json").out)


@pytest.fixture
def score_files(small):
    """From the ratings under more and more noise."""
    ratings, rng = read(small, "user_scores"), np.random.default_rng(0)
    for name, noise in {"a.json": 30, "b.json": 0.1, "c.json": 3}.items():
        means = {key: values[:, ::15].mean(0) for key, values in ratings.items()}
        Path(name).write_text(json.dumps({key: rng.normal(mean, noise).tolist() for key, mean in means.items()}))
    return "a.json", "b.json", "c.json", "--dataset", small


def rows_of(comparison, metric="tau"):
    return {row["method"]: row for row in comparison["rows"] if row["metric"] == metric}


def test_score_files_get_students_paired_test_and_holms_correction(trimmer, compared, score_files, small):
    def taus(name):
        report = json.loads(trimmer("evaluate", "--dataset", small, "--scores", f"{name}.json", "--json").out)
        return [video["tau"] for video in report["videos"].values()]

    rows, tests = rows_of(compared(*score_files)), [stats.ttest_rel(taus(name), taus("a")) for name in "bc"]
    assert [rows[name]["p"] for name in "bc"] == pytest.approx([test.pvalue for test in tests])
    assert [rows[name]["p_holm"] for name in "bc"] == pytest.approx(holm([test.pvalue for test in tests]))
    assert (rows["b"]["difference_low"], rows["b"]["difference_high"]) == pytest.approx(tests[0].confidence_interval())
    assert rows["a"]["difference"] is None and Path("runs/compare.png").stat().st_size > 5000


def test_seeds_are_one_method_however_they_are_named_and_pair_by_seed(train, compared, small):
    for agent in ("random", "untrained"):
        shown = train(agent, "--agent", agent, "--seeds", 3, "--recipe", "plus").out
    assert "3 seeds, held out" in shown and "95% from" in shown
    by_parent = compared("random", "untrained")
    folders = [f"{agent}/seed_{seed}" for agent in ("random", "untrained") for seed in (2, 0, 1)]
    assert by_parent["notes"] == [] and compared(*folders)["rows"] == by_parent["rows"]
    assert compared(*(f"{Path(path).parent}={path}" for path in folders))["rows"] == by_parent["rows"]
    assert compared("random", "untrained", "--dataset", small)["rows"] == by_parent["rows"]

    results = [json.loads(Path(folder, "results.json").read_text()) for folder in folders]
    taus = np.array([[video["tau"] for video in result["videos"].values()] for result in results])
    expected, row = estimate(taus[3:] - taus[:3]), rows_of(by_parent)["untrained"]
    assert (row["difference"], row["difference_low"], row["seeds"]) == pytest.approx((expected.mean, expected.low, 3))
    assert "reward" in {row["metric"] for row in by_parent["rows"]}


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ("--seed 1", "paired by video alone"),
        ("--splits splits.json", "folds differ"),
        ("--fold 0", "test videos differ"),
        ("--budget 0.2", "summaries' budgets differ"),
        ("--reward rep", "rewards or their settings differ"),
        ("--no-hold-out", "not held out"),
        ("--extra-dataset more.h5", "data differ"),
        ("--agent reinforce-scratch --epochs 1", "training budgets differ"),
    ],
)
def test_what_else_differs_is_said(train, trimmer, small, options, note):
    keys = [f"video_{number}" for number in range(1, 6)]
    folds = [{"train_keys": keys[:2], "test_keys": keys[2:]}, {"train_keys": keys[2:], "test_keys": keys[:2]}]
    Path("splits.json").write_text(json.dumps(folds))
    shutil.copy(small, "more.h5")
    edit("more.h5", "features", lambda rows: rows[::-1])
    train("a", "--recipe", "plus", "--agent", "constant")
    train("b", "--recipe", "plus", *([] if "--agent" in options else ["--agent", "random"]), *options.split())
    result = trimmer("compare", "a", "b")
    assert note in result.out and note in result.err


def test_a_seed_that_lacks_folds_is_said(train, compared):
    train("a/0", "--agent", "random")
    train("a/1", "--agent", "random", "--seed", 1, "--fold", 0)
    assert any("did not all test" in note for note in compared("a", "a/0")["notes"])


def test_a_run_against_itself_differs_by_nothing(train, compared, refused):
    train("a", "--agent", "random")
    row = rows_of(compared("a", "a/results.json"))["a (2)"]
    assert (row["difference"], row["p_holm"]) == (0, 1)
    assert "one seed twice" in refused("compare", "x=a", "x=a")


def test_what_cannot_be_compared_is_refused(train, trimmer, refused, score_files):
    train("a", "--agent", "random")
    train("summe", "--agent", "random", "--protocol", "summe")
    Path("other.h5").write_bytes(demo_file(seed=1, n_videos=5))
    trimmer("train", "--dataset", "other.h5", "--agent", "random", "--out", "other")
    assert "protocol" in refused("compare", "a", "summe")
    assert "another video" in refused("compare", "a", "other")
    assert "--dataset" in refused("compare", "a", "b.json")
    assert "two or more" in refused("compare", "a")
    assert "Nothing at" in refused("compare", "a", "typo")
    assert "takes tau, rho, f1" in refused("compare", *score_files, "--metric", "map")
    Path("other/results.json").write_text("{}")
    assert "not a run's results" in refused("compare", "a", "other")


def test_a_run_of_0_2_0_compares_with_its_own_scores(compared):
    row = rows_of(compared(STORED / "run", f"s={STORED}/run/scores.json", "--dataset", STORED / "synthetic.h5"))["s"]
    assert row["difference"] == 0 and row["mean"] == pytest.approx(0.5608012)
    assert rows_of(compared(STORED / "run", STORED / "run"), "f1").popitem()[1]["chance"] == pytest.approx(0.4703045)


def test_names_stay_text_in_every_format(trimmer, score_files):
    def shown(form):
        return trimmer("compare", "a.json", r"=[x_1]|50% & \input{y}=b.json", *score_files[3:], "--format", form).out

    assert r"{=[x\_1]\textbar{}50\% \& \textbackslash{}input\{y\}} &" in shown("latex") and shown("latex").isascii()
    assert r"=[x_1]\|50%" in shown("md")
    assert list(csv.DictReader(shown("csv").splitlines()))[1]["method"].startswith("'=[x_1]")


@pytest.mark.parametrize("name", ["t.md", "t.csv", "t.json", "t.tex"])
def test_only_its_own_table_is_replaced(trimmer, refused, score_files, name):
    for _ in range(2):
        assert trimmer("compare", *score_files, "-o", name).out.encode() == Path(name).read_bytes()
    for mine in (name, "t.png"):
        Path(mine).write_text("mine")
        assert "--force" in refused("compare", *score_files, "-o", name) and Path(mine).read_text() == "mine"
        Path(mine).unlink()
    assert "input" in refused("compare", *score_files, "-o", "b.json", "--force")
