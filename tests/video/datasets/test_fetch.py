"""`fetch`. The archives here are small synthetic look-alikes of the official ones."""

import hashlib
import zipfile
from pathlib import Path

import numpy as np
import pytest
from downloads import serving, write_summe, write_tar, write_tvsum, zipped
from editing import read

from trimmer_env import TrimmerError
from trimmer_env.evaluation.options import DataOptions
from trimmer_env.summary import Timeline
from trimmer_video.datasets import archives, fetch
from trimmer_video.datasets.download import download


@pytest.fixture
def server():
    with serving(Path.cwd()) as running:
        yield running


@pytest.fixture
def official(server, monkeypatch):
    """The look-alike, at the official address and with the known checksum. Returns its ratings."""
    ratings = write_tvsum("t.tgz", ["zz-id", "-aa_id"])
    monkeypatch.setitem(fetch.URLS, "tvsum", f"{server.address}/t.tgz")
    monkeypatch.setitem(fetch.SHA256, "tvsum", hashlib.sha256(Path("t.tgz").read_bytes()).hexdigest())
    return ratings


def test_fetch_tvsum_resumes_a_broken_download(trimmer, refused, backbone, server, official):
    server.break_after = 1000
    assert "--from" in refused("fetch", "tvsum", "--data-dir", "data", *backbone)
    server.break_after = None
    assert "non-commercial" in trimmer("fetch", "tvsum", "--data-dir", "data", *backbone).out
    assert server.sent == Path("t.tgz").stat().st_size
    assert np.array_equal(read("data/tvsum.h5", "user_scores")["video_2"], official["-aa_id"])
    evaluator = DataOptions("data/tvsum.h5").evaluator()
    assert evaluator.shots == "kts" and evaluator.protocol_name == "tvsum"
    expected = (official["zz-id"][:, ::15].mean(0) - 1) / 4
    assert read("data/tvsum.h5", "gtscore")["video_1"] == pytest.approx(expected)


def test_gtscore_is_as_in_the_fields_file(real_data):
    stored = {name: read(real_data / "tvsum.h5", name)["video_1"] for name in ("user_scores", "picks", "gtscore")}
    timeline = Timeline(stored["user_scores"].shape[1], stored["picks"], np.array([0]))
    ours = fetch._label_arrays("tvsum", stored["user_scores"], timeline)["gtscore"]
    assert ours == pytest.approx(stored["gtscore"], abs=1e-3)


def test_a_download_with_another_checksum_is_refused_and_tried_again(trimmer, refused, backbone, official):
    whole = Path("t.tgz").read_bytes()
    write_tvsum("t.tgz", ["other"])
    assert "checksum" in refused("fetch", "tvsum", "--data-dir", "data", *backbone) and not Path("data").exists()
    assert "SHA-256" in trimmer("fetch", "tvsum", "--data-dir", "mine", "--from", "t.tgz", *backbone).err
    Path("t.tgz").write_bytes(whole)
    assert not trimmer("fetch", "tvsum", "--data-dir", "data", *backbone).err


def test_fetch_replaces_nothing_but_by_force(small, trimmer, refused, backbone, official):
    command = ("fetch", "tvsum", "--data-dir", ".", *backbone)
    Path("tvsum.h5").write_text("notes")
    assert "--force" in refused(*command) and Path("tvsum.h5").read_text() == "notes"
    small.replace("tvsum.h5")
    assert "is kept" in trimmer(*command).out and len(read("tvsum.h5", "picks")) == 5
    trimmer(*command, "--force")
    assert len(read("tvsum.h5", "picks")) == 2


@pytest.mark.parametrize("meanwhile", ["it changed", "it shrank", "no ranges"])
def test_a_download_that_cannot_resume_starts_again(server, meanwhile):
    rng = np.random.default_rng(0)
    Path("file").write_bytes(rng.bytes(5000))
    server.break_after = 1000
    with pytest.raises(TrimmerError, match="resume"):
        download(f"{server.address}/file", Path("copy"))
    server.break_after, server.ranges = None, meanwhile != "no ranges"
    if server.ranges:
        Path("file").write_bytes(rng.bytes(5000 if meanwhile == "it changed" else 500))
    download(f"{server.address}/file", Path("copy"))
    assert Path("copy").read_bytes() == Path("file").read_bytes()


@pytest.mark.parametrize("source", ["SumMe.zip", "unpacked"])
def test_fetch_summe_from_a_path(trimmer, backbone, source):
    chosen = write_summe("SumMe.zip")
    zipfile.ZipFile("SumMe.zip").extractall("unpacked")
    trimmer("fetch", "summe", "--from", source, "--data-dir", "data", *backbone)
    assert np.array_equal(read("data/summe.h5", "user_summary")["video_1"], chosen.T)


@pytest.mark.parametrize("pack", [write_tar, lambda path, files: Path(path).write_bytes(zipped(files))])
def test_an_archive_stays_in_its_folder_and_under_the_limit(pack, monkeypatch):
    pack("archive", {"../up.mp4": b"1", str(Path("root.mp4").absolute()): b"2", "a\\..\\..\\back.mp4": b"3" * 2000})
    archives.Unpacker(Path("in/side"), (".mp4",)).unpack(Path("archive"))
    assert {str(path) for path in Path().rglob("*.mp4")} == {f"in/side/{name}.mp4" for name in ("up", "root", "back")}
    monkeypatch.setattr(archives, "MAX_ARCHIVE_BYTES", 1000)
    with pytest.raises(TrimmerError, match="limit"):
        archives.Unpacker(Path("other"), (".mp4",)).unpack(Path("archive"))
    assert not Path("other/back.mp4").exists()
