import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml
from editing import edit, read
from scipy.io import savemat

from trimmer_env import TrimmerError
from trimmer_env.data import dataset as datasets
from trimmer_env.data.annotations import read_annotations
from trimmer_env.data.folds import Fold, read_folds, seeded_folds
from trimmer_env.data.spec import FeatureSpec, feature_profile
from trimmer_env.evaluation.options import DataOptions


def figures(path, **options):
    evaluator = DataOptions(str(path), **options).evaluator()
    return evaluator.evaluate({key: np.random.default_rng(0).random(n) for key, n in evaluator.dataset.lengths.items()})


def early_end(shots):
    shots[-1, 1] -= 2
    return shots


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("change_points", early_end),
        ("change_points", lambda shots: shots + np.array([0, 1])),
        ("change_points", lambda shots: shots.astype(np.float32)),
        ("picks", lambda _: None),
        ("n_frames", lambda _: None),
        ("n_frames", lambda n: [n]),
        ("features", lambda rows: rows.astype(">f8")),
        ("gt_summary", lambda _: np.zeros(3)),
        ("comment", lambda _: "anything"),
    ],
)
def test_files_as_people_save_them_give_the_same_figures(small, name, change):
    clean = figures(small)
    edit(small, name, change)
    with h5py.File(small, "r+") as file:
        file["version"], file["about/author"] = 2, "someone"
    assert figures(small) == clean


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("features", lambda rows: rows * np.nan, "NaN"),
        ("features", lambda rows: rows[:0], "empty"),
        ("features", lambda rows: rows[:, :3], "widths"),
        ("features", lambda rows: rows[0], "shape"),
        ("features", lambda _: None, "no 'features'"),
        ("features", lambda rows: rows / np.linalg.norm(rows, axis=1, keepdims=True), "unit-norm"),
        ("user_summary", lambda labels: labels[:, :-5], "user_summary"),
        ("user_scores", lambda labels: labels.T, "user_scores"),
        ("picks", lambda picks: picks[1:], "picks"),
        ("change_points", lambda shots: shots // 15, "change_points"),
        ("n_frames", lambda _: 10**12, "limit"),
    ],
)
def test_bad_videos_are_named_before_training(small, refused, name, change, cause):
    edit(small, name, change, ["video_4"])
    message = refused("train", "--dataset", small)
    assert cause in message and "video_4" in message and not Path("runs").exists()


def test_unreadable_datasets(small, refused):
    assert "trimmer fetch tvsum" in refused("train", "--dataset", "tvsum", "--data-dir", ".")
    small.write_bytes(small.read_bytes()[:5000])
    assert "truncated" in refused("train", "--dataset", small)
    small.write_text("hello")
    assert "not HDF5" in refused("train", "--dataset", small)


@pytest.mark.parametrize("shape", [(10**9, 2048), (10, 10**9), (200_000, 16_000)])
def test_huge_features_are_refused_unread(shape):
    with h5py.File("huge.h5", "w") as file:
        file.create_dataset("video_1/features", shape, "f4", chunks=(1, 1024))
    with pytest.raises(TrimmerError, match="limit"):
        datasets.open_dataset("huge.h5")


def test_features_past_the_cache_come_from_the_file(small, monkeypatch):
    monkeypatch.setattr(datasets, "CACHE_BYTES", 0)
    dataset = datasets.open_dataset(small)
    first = dataset.features("video_2")
    dataset.features("video_3")
    assert dataset.features("video_2") is not first
    assert np.array_equal(dataset.features("video_2"), read(small, "features")["video_2"])


def test_the_fields_file_name_is_found_and_sets_the_protocol(small):
    small.rename("eccv16_dataset_summe_google_pool5.h5")
    assert DataOptions("summe", Path()).evaluator().protocol_name == "summe"


def test_missing_shots_come_from_kts(small):
    edit(small, "change_points", lambda _: None)
    assert DataOptions(str(small)).evaluator().shots == "kts" and len(figures(small)) == 5


def test_unnamed_extractors_are_told_apart_by_profile():
    one, other, noise = np.random.default_rng(0).gamma(1, 1, (3, 512))
    first, again, second = (FeatureSpec(512, profile=feature_profile(m, 1.0)) for m in (one, one + noise, other))
    assert first.difference(second) and not first.difference(again)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: "Ratings\nid\tcategory\tratings\n" + text.replace("\n", "\t\t\n"),
        lambda text: text.replace("VT\t", 'VT\t"').replace("\n", '"\n'),
        lambda text: text.replace("\t", ";"),
    ],
)
def test_ratings_from_a_tsv(small, named, resave):
    clean, ratings = figures(small), read(small, "user_scores")
    order = sorted(ratings, reverse=named)  # names must win over positions
    lines = [
        f"{key.replace('video', 'synthetic')}\tVT\t{','.join(map(str, row))}\n" for key in order for row in ratings[key]
    ]
    Path("r.tsv").write_bytes(resave("".join(lines)).encode())
    edit(small, "user_scores", lambda _: None)
    edit(small, "video_name", lambda name: name if named else None)
    assert figures(small, annotations=Path("r.tsv")) == clean


def test_ratings_from_a_mat(small):
    clean, ratings = figures(small), read(small, "user_scores")
    with h5py.File("r.mat", "w", userblock_size=512) as file:
        names = [np.array([[ord(c)] for c in key.replace("video", "synthetic")], np.uint16) for key in ratings]
        for field, values in (("video", names), ("user_anno", ratings.values())):
            links = [[file.create_dataset(f"#refs#/{field}{i}", data=value).ref] for i, value in enumerate(values)]
            file.create_dataset(f"tvsum50/{field}", data=links, dtype=h5py.ref_dtype)
    edit(small, "user_scores", lambda _: None)
    assert figures(small, annotations=Path("r.mat")) == clean


def test_summe_gt_files(small):
    clean = figures(small, protocol="summe")
    Path("GT").mkdir()
    for key, summaries in read(small, "user_summary").items():
        savemat(f"GT/{key.replace('video_', 'Synthetic ')}.mat", {"user_score": summaries.T * 3.0})
    edit(small, "user_summary", lambda _: None)
    assert figures(small, protocol="summe", annotations=Path("GT")) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a\tVT\t1,2\na\tVT\t1,2,3", "line 2"),
        ("a\tVT\t1,2,x", "no number"),
        ("", "no lines"),
        ("a\tVT\t1,2\na\tVT\t1,2\nA\tVT\t1,2", "only one line"),
    ],
)
def test_bad_ratings(text, cause):
    Path("r.tsv").write_text(text)
    with pytest.raises(TrimmerError, match=cause):
        read_annotations(Path("r.tsv"))


def test_ratings_of_another_length_are_refused(small):
    Path("r.tsv").write_text("synthetic_1\tVT\t1,2,3\n")
    with pytest.raises(TrimmerError, match=r"video_1 has \d+ frames"):
        figures(small, annotations=Path("r.tsv"))


@pytest.mark.parametrize("n", [5, 13, 50])
def test_seeded_folds_test_each_video_once(n):
    keys = [f"v{index}" for index in range(n)]
    folds = seeded_folds(keys, 1)
    assert sorted(key for fold in folds for key in fold.test) == sorted(keys)
    assert all(sorted(fold.train + fold.test) == sorted(keys) for fold in folds)
    assert folds == seeded_folds(keys, 1) != seeded_folds(keys, 2)


@pytest.mark.parametrize("suffix", ["txt", "json", "yml"])
def test_split_files_and_their_oddities(suffix):
    sides = [(["a", "b"], ["c", "gone"]), (["a"], ["b", "c"])]
    entries = [{"train_keys": [f"../x.h5/{key}" for key in train], "test_keys": test} for train, test in sides]
    lines = "".join(f"X/split0/{','.join(train)}/{', '.join(test)}\r\n" for train, test in sides)
    path = Path(f"splits.{suffix}")
    path.write_text({"txt": lines, "json": json.dumps(entries), "yml": yaml.dump(entries)}[suffix])
    folds, notes = read_folds(path, ["a", "b", "c"])
    assert folds == [Fold(("a", "b"), ("c",)), Fold(("a",), ("b", "c"))]
    assert [note.rsplit(": ", 1)[1] for note in notes] == ["gone.", "c.", "a."]


def test_a_split_that_tests_on_training_videos_is_refused():
    Path("s.txt").write_text("X/split0/a,b/b\n")
    with pytest.raises(TrimmerError, match="trains and tests on b"):
        read_folds(Path("s.txt"), ["a", "b"])


def test_files_made_by_other_people(real_data):
    ratings = real_data / "annotations/ydata-tvsum50.mat"
    evaluator = DataOptions(str(real_data / "user-made/unit-norm.h5"), annotations=ratings).evaluator()
    _, labels = next(evaluator.labels(["video_1"]))
    assert np.array_equal(labels["user_scores"], list(read_annotations(ratings).videos.values())[44])
    assert evaluator.dataset.spec.scale == 25
    assert not DataOptions(str(real_data / "user-made/unlabelled.h5")).evaluator().labelled
