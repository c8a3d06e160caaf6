import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from editing import read

from trimmer_env.data.dataset import open_dataset
from trimmer_env.data.importing.alignment import at_times
from trimmer_env.evaluation.options import DataOptions

LENGTHS = {"a_1": 12, "b": 20, "c d": 31, "é": 16}


def rows(n, width=4, seed=0):
    return np.random.default_rng([n, seed]).random((n, width), np.float32)


def save(path, array):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.save(path, array)


def two_streams(pattern="f/{video}_{stream}.npy", flow_rate=1):
    for video, n in LENGTHS.items():
        save(pattern.format(video=video, stream="rgb"), rows(n))
        save(pattern.format(video=video, stream="flow"), np.repeat(rows(n, 3, 1), flow_rate, axis=0))


def assert_two_streams(path="d.h5", keys=tuple(LENGTHS)):
    dataset = open_dataset(path)
    assert set(dataset.keys) == set(keys)
    for key in keys:
        np.testing.assert_array_equal(dataset.features(key), rows(LENGTHS[key]))
        np.testing.assert_allclose(dataset.video(key).streams["flow"], rows(LENGTHS[key], 3, 1), rtol=1e-6)


@pytest.mark.parametrize("pattern", ["f/{video}_{stream}.npy", "f/{stream}/{video}.npy", "f/{video}/{stream}.npy"])
@pytest.mark.parametrize("flow_rate", [1, 3])
def test_each_layout_gives_the_same_streams(trimmer, pattern, flow_rate):
    two_streams(pattern, flow_rate)
    Path("f/._junk.npy").write_text("from macOS")
    trimmer("import", "f", "-o", "d.h5")
    assert_two_streams()


def test_an_npz_holds_streams_times_and_labels(trimmer):
    Path("f").mkdir()
    for video, n in LENGTHS.items():
        arrays = {"rgb": rows(n)[None], "flow": rows(n, 3, 1), "times": np.arange(n) * 3, "labels": np.arange(n) % 4}
        np.savez_compressed(f"f/{video}.npz", **arrays)
    assert "protocol highlights" in trimmer("import", "f", "-o", "d.h5").out
    assert_two_streams()
    assert open_dataset("d.h5").video("b").times[-1] == 57 and read("d.h5", "votes")["b"].max() == 3


def test_alignment_equals_a_plain_one():
    rng = np.random.default_rng(0)
    for _ in range(50):
        n, factor = rng.integers(2, 20), rng.integers(2, 5)
        coarse, fine = np.arange(n) * float(factor), np.arange(n * factor, dtype=float)
        values = rng.random((n * factor, 2))
        np.testing.assert_allclose(at_times(values, fine, coarse), values.reshape(n, factor, 2).mean(1))
        np.testing.assert_array_equal(at_times(values[:n], coarse, fine), np.repeat(values[:n], factor, axis=0))


def test_a_video_with_a_missing_file_is_listed_and_skipped(trimmer):
    two_streams()
    Path("f/b_flow.npy").unlink()
    assert "'flow' is missing: b." in trimmer("import", "f", "-o", "d.h5").err
    assert_two_streams(keys=set(LENGTHS) - {"b"})


@pytest.mark.parametrize(
    ("array", "cause"),
    [(rows(19, 3), "19 rows"), (rows(20, 5), "5 wide"), (np.full((20, 3), np.nan), "finite"), (rows(0, 3), "shape")],
)
def test_a_mismatch_names_the_video_and_the_stream(refused, array, cause):
    two_streams()
    save("f/b_flow.npy", array)
    message = refused("import", "f", "-o", "d.h5")
    assert all(part in message for part in ("b:", "'flow'", cause)) and [path.name for path in Path().iterdir()] == [
        "f"
    ]


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize("suffix", ["npy", "npz"])
def test_object_arrays_are_never_unpickled(refused, suffix):
    save("f/a.npy", rows(5))
    (np.save if suffix == "npy" else np.savez)(f"f/b.{suffix}", np.array([Trap()]))
    assert "object array" in refused("import", "f", "-o", "d.h5") and not Path("unpickled").exists()


@pytest.mark.parametrize("kept", [0, 20, 150])
def test_a_truncated_file_is_named(refused, kept):
    two_streams()
    Path("f/b_rgb.npy").write_bytes(Path("f/b_rgb.npy").read_bytes()[:kept])
    assert "b_rgb.npy" in refused("import", "f", "-o", "d.h5")


def test_labels_of_another_length_are_refused(refused):
    two_streams()
    Path("f/labels.json").write_text(json.dumps({"b": [1, 2, 3]}))
    assert "b: the stream 'rgb' has 20 rows" in refused("import", "f", "-o", "d.h5")


def test_nothing_is_lost_by_importing_again(trimmer, refused, small):
    two_streams()
    for _ in range(2):
        trimmer("import", "f", "-o", "d.h5")
    with h5py.File("d.h5", "r+") as file:
        file["b/mine"] = [1]
    before = Path("d.h5").read_bytes(), small.read_bytes()
    assert "b/mine" in refused("import", "f", "-o", "d.h5")
    assert "--onto" in refused("import", "f", "-o", small)
    assert "input" in refused("import", "f", "--onto", small, "-o", small, "--force")
    assert (Path("d.h5").read_bytes(), small.read_bytes()) == before


def test_a_coarser_stream_goes_onto_a_dataset_by_time(trimmer, small):
    base = open_dataset(small)
    for key in base.keys[1:]:
        save(f"i3d/{key}.npy", rows((base.lengths[key] + 1) // 2))
    assert "no files: video_1." in trimmer("import", "i3d", "--onto", small, "--rate", 1, "-o", "d.h5").err
    made = open_dataset("d.h5")
    assert made.checksum == base.checksum and DataOptions("d.h5").evaluator().protocol_name == "tvsum"
    for key, n in list(base.lengths.items())[1:]:
        np.testing.assert_array_equal(made.video(key).streams["i3d"], rows((n + 1) // 2)[np.arange(n) // 2])


def test_youtube_highlights_gives_the_reference_values(trimmer, real_data):
    trimmer("import", real_data / "umt/youtube", "-o", "d.h5")
    evaluator = DataOptions("d.h5").evaluator()
    dataset = evaluator.dataset
    figures = evaluator.mean(evaluator.evaluate({key: dataset.features(key).mean(1) for key in dataset.keys}))
    assert len(dataset.keys) == 234 and figures == pytest.approx({"tau": 0.15081, "map": 0.55604}, abs=1e-5)
    assert evaluator.mean(evaluator.chance(dataset.keys)) == pytest.approx({"tau": 0, "map": 0.47}, abs=0.01)


def test_tvsums_i3d_goes_onto_its_dataset(trimmer, real_data):
    trimmer("import", real_data / "umt/tvsum", "--onto", "tvsum", "-o", "d.h5")
    dataset = open_dataset("d.h5")
    for key, name in read("d.h5", "video_name").items():
        video, i3d = dataset.video(key), np.load(real_data / f"umt/tvsum/video_features/{name.decode()}_rgb.npy")
        showing = np.minimum((video.times + 1e-6) // 2, len(i3d) - 1).astype(int)
        np.testing.assert_array_equal(video.streams["rgb"], i3d[showing])


def test_tvsums_ratings_fit_its_i3d_alone_though_a_frame_count_differs(trimmer, real_data):
    trimmer("import", real_data / "umt/tvsum", "-o", "d.h5")
    evaluator = DataOptions("d.h5", annotations=real_data / "annotations/ydata-tvsum50.mat").evaluator()
    assert evaluator.mean(evaluator.human())["tau"] == pytest.approx(0.177, abs=0.001)
