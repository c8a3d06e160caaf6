import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from editing import edit
from scipy import stats

from trimmer_benchmarks.speed.task_cases import plain_evaluation
from trimmer_env.evaluation import mean_metrics
from trimmer_env.evaluation.metrics import as_levels, rank_correlations
from trimmer_env.evaluation.options import DataOptions
from trimmer_env.summary import Timeline, select_shots


def activation(dataset):
    means = {key: dataset.features(key).mean(1).astype(float) for key in dataset.keys}
    return {key: (values - values.min()) / np.ptp(values) for key, values in means.items()}


@pytest.mark.parametrize("seed", range(20))
def test_correlations_equal_scipy(seed):
    rng = np.random.default_rng(seed)
    scores, labels = rng.random(90).round(seed % 3 + 1), rng.integers(0, rng.choice([2, 5, 500]), (3, 90))
    tau, rho = rank_correlations(scores, as_levels(labels))
    assert tau == pytest.approx([stats.kendalltau(scores, row)[0] for row in labels])
    assert rho == pytest.approx([stats.spearmanr(scores, row)[0] for row in labels])


def test_an_undefined_correlation_is_zero():
    assert not np.any(rank_correlations(np.ones(4), np.array([[0, 1, 2, 3]])))
    assert not np.any(rank_correlations(np.arange(4.0), np.zeros((1, 4), int)))


def test_tvsum_protocol_equals_the_plain_one():
    evaluator = DataOptions().evaluator()
    scores = activation(evaluator.dataset)
    for ours, expected in zip(evaluator.evaluate(scores).values(), plain_evaluation(evaluator, scores)(), strict=True):
        assert ours == pytest.approx(expected)


def test_summe_protocol_equals_its_definition():
    evaluator = DataOptions(protocol="summe").evaluator()
    scores = activation(evaluator.dataset)
    for key, labels in evaluator.labels(["video_1", "video_2"]):
        timeline, mean = Timeline(labels.n_frames, labels.picks, labels.shot_starts), labels["user_summary"].mean(0)
        ours = np.repeat(select_shots(scores[key], timeline), timeline.shot_frames)
        found = evaluator.evaluate(scores)[key]
        assert found["tau"] == pytest.approx(stats.kendalltau(ours, mean)[0])
        assert found["rho"] == pytest.approx(stats.spearmanr(ours, mean)[0])
        assert found["tau_scores"] == pytest.approx(stats.kendalltau(scores[key], mean[labels.picks])[0])
        assert found["f1"] == pytest.approx(
            max(2 * (ours & u).sum() / (ours.sum() + u.sum()) for u in labels["user_summary"])
        )


@pytest.mark.parametrize(
    ("name", "whole", "first"),
    [
        ("tvsum", (0.08713, 0.11494, 0.58462), (0.23781, 0.30908, 0.65939)),
        ("summe", (0.10623, 0.11784, 0.44149), (0.16636, 0.18629, 0.44724)),
    ],
)
def test_reference_values(real_data, name, whole, first):
    evaluator = DataOptions(name).evaluator()
    found = evaluator.evaluate(activation(evaluator.dataset))
    for metrics, expected in ((mean_metrics(found.values()), whole), (found["video_1"], first)):
        assert [metrics[name] for name in ("tau", "rho", "f1")] == pytest.approx(expected, abs=1e-5)


def test_human_row(real_data):
    evaluator = DataOptions("tvsum-resnet18", annotations=real_data / "annotations/ydata-tvsum50.mat").evaluator()
    assert mean_metrics(evaluator.human().values()) == pytest.approx({"tau": 0.177, "rho": 0.204}, abs=5e-4)


def test_no_tau_is_reported_without_each_annotators_ratings(small, trimmer):
    edit(small, "user_scores", lambda _: None)
    scores = activation(DataOptions(str(small)).evaluator().dataset)
    Path("s.json").write_text(json.dumps({key: values.tolist() for key, values in scores.items()}))
    result = trimmer("evaluate", "--dataset", small, "--protocol", "tvsum", "--scores", "s.json", "--json")
    report = json.loads(result.out)
    assert report["tau"] is None and report["f1"] > report["chance"]["f1"] and "--annotations" in result.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"video_1": [1, 2]}', "2 scores for video_1"),
        ('{"video_1": ["a"]}', "not numbers"),
        ('{"other": []}', "'other'"),
        ('{"video_1": [], "video_1": []}', "twice"),
        ("[1, 2]", "must look like"),
        ('{"video_1": [1,', "not valid JSON"),
    ],
)
def test_bad_scores(refused, text, cause):
    Path("s.json").write_text(text)
    assert cause in refused("evaluate", "--scores", "s.json")


@pytest.mark.parametrize("name", ["summer_trip", "summe", "not-tvsum"])
@pytest.mark.parametrize("absent", ["user_scores", "user_summary"])
def test_a_files_name_does_not_choose_the_protocol(small, name, absent):
    edit(small, absent, lambda _: None)
    shutil.copy(small, f"{name}.h5")
    protocols = {DataOptions(str(path)).evaluator().protocol_name for path in (small, f"{name}.h5")}
    assert protocols == {"summe" if absent == "user_scores" else "tvsum"}


@pytest.mark.parametrize(("name", "protocol"), [("tvsum-resnet18", "tvsum"), ("summe", "summe")])
def test_the_benchmarks_are_recognised_under_any_name(real_data, name, protocol):
    shutil.copyfile(real_data / f"{name}.h5", "trip.h5")
    assert DataOptions("trip.h5").evaluator().protocol_name == protocol


@pytest.mark.parametrize("shots", [None, [[0, 299], [300, 599]]])
def test_no_f1_is_reported_where_no_shot_fits_the_budget(trimmer, shots):
    chosen = np.arange(600) < 90
    with h5py.File("short.h5", "w") as file:
        file["a/features"], file["a/user_summary"] = np.repeat(np.eye(2) * 9, 20, axis=0), [chosen, chosen]
        if shots:
            file["a/change_points"] = shots
    Path("s.json").write_text(json.dumps({"a": (chosen[::15] * 1.0).tolist()}))
    result = trimmer("evaluate", "--dataset", "short.h5", "--scores", "s.json", "--json")
    report = json.loads(result.out)
    assert report["f1"] is report["tau"] is None and "f1" not in report["chance"] and "No F1" in result.err
    assert report["tau_scores"] == 1
