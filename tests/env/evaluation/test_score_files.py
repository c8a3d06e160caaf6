import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from editing import read
from scipy import stats


@pytest.fixture
def by_frame(small):
    return {key: np.random.default_rng(n).random(n) for key, n in read(small, "n_frames").items()}


@pytest.fixture
def by_row(small, by_frame):
    return {key: by_frame[key][picks] for key, picks in read(small, "picks").items()}


@pytest.fixture
def report(trimmer, small):
    return lambda *files: json.loads(trimmer("evaluate", "--dataset", small, "--json", "--scores", *files).out)


def as_json(name, scores):
    Path(name).write_text(json.dumps({key: values.tolist() for key, values in scores.items()}))
    return name


def as_dr_dsn(name, scores):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(name, "w") as file:
        for key, values in scores.items():
            file[f"{key}/score"], file[f"{key}/gtscore"], file[f"{key}/fm"] = values[:, None], values[::-1], 0.5
    return name


def test_intervals_are_students_and_are_printed(trimmer, small, report, by_row):
    result = report(as_json("s.json", by_row))
    low, high = stats.ttest_1samp([video["tau"] for video in result["videos"].values()], 0).confidence_interval()
    assert result["intervals"]["tau"] == pytest.approx([low, high])
    assert f"{high:.4f}" in trimmer("evaluate", "--dataset", small, "--scores", "s.json").out


@pytest.mark.parametrize("stride", [1, 3, 5, 15])
@pytest.mark.parametrize("write", [as_json, as_dr_dsn])
def test_any_stride_in_either_format_gives_the_rows_figures(report, by_frame, by_row, stride, write):
    result = report(write("scores", {key: values[::stride] for key, values in by_frame.items()}))
    assert result["videos"] == report(as_json("s.json", by_row))["videos"]
    assert any("scores are one for" in note for note in result["notes"]) == (stride != 15)


def test_a_coarser_score_holds_until_the_next(report, by_row):
    held = {key: values[np.arange(len(values)) // 2 * 2] for key, values in by_row.items()}
    coarse = {key: values[::2] for key, values in by_row.items()}
    assert report(as_json("a.json", coarse))["videos"] == report(as_json("b.json", held))["videos"]


@pytest.mark.parametrize("change", [lambda values: values[:-1], lambda values: np.repeat(values, 3)])
def test_one_video_of_another_length_is_refused(refused, small, by_row, change):
    by_row["video_3"] = change(by_row["video_3"])
    assert "for video_3" in refused("evaluate", "--dataset", small, "--scores", as_json("s.json", by_row))


def test_extra_videos_are_left_out_and_paths_before_keys_dropped(report, by_row):
    named = {f"../data/tvsum.h5/{key}": values for key, values in by_row.items()} | {"video_99": np.ones(3)}
    result = report(as_json("a.json", named))
    assert result["videos"] == report(as_json("b.json", by_row))["videos"] and "video_99" in result["notes"][0]


def test_splits_are_judged_apart_and_their_figures_averaged(report, by_row):
    first = {key: by_row[key] for key in ("video_1", "video_2")}
    second = {"video_2": by_row["video_2"][::-1], "video_3": by_row["video_3"]}
    files = as_dr_dsn("log/split0/result.h5", first), as_dr_dsn("log/split1/result.h5", second)
    Path("log/split0/rewards.json").write_text('{"video_4": [0.5, 0.6]}')
    apart = [report(file)["videos"]["video_2"]["tau"] for file in files]
    together = report("log")
    assert together == report(*files) and list(together["videos"]) == ["video_1", "video_2", "video_3"]
    assert together["videos"]["video_2"]["tau"] == pytest.approx(np.mean(apart)) and apart[0] != apart[1]


def test_a_dataset_is_not_a_file_of_scores(refused, small):
    assert "video_1/score" in refused("evaluate", "--dataset", small, "--scores", small)
