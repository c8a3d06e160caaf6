"""`extract` and `fetch`. The archives here are small synthetic look-alikes of the official ones."""

import functools
import http.server
import io
import signal
import tarfile
import threading
import zipfile
from pathlib import Path

import gymnasium as gym
import media
import numpy as np
import pytest
from editing import read
from processes import stop_when
from scipy.io import savemat

from trimmer_env import ENV_ID, TrimmerError
from trimmer_env.data.dataset import open_dataset
from trimmer_env.options import DataOptions
from trimmer_video import archives, fetch


@pytest.fixture
def clips():
    Path("clips").mkdir()
    for number in range(1, 4):
        media.write(f"clips/clip {number}.mp4", 4 + number, audio=None)
    return "clips"


@pytest.fixture
def server():
    class Handler(http.server.SimpleHTTPRequestHandler):
        break_off = False

        def copyfile(self, source, target):
            target.write(source.read(1000 if Handler.break_off else -1))

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=Path.cwd())) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{running.server_port}", Handler
        running.shutdown()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def write_tar(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def test_extract_then_train_then_summarize(clips, trimmer, backbone, tiny):
    trimmer("extract", clips, "-o", "own.h5", *backbone)
    assert read("own.h5", "picks")["video_1"].tolist() == [0, 25, 50, 75, 100]
    assert gym.make(ENV_ID, dataset="own.h5").unwrapped.videos == ["video_1", "video_2", "video_3"]
    trimmer("train", "--dataset", "own.h5", "--recipe", "plus", "--out", "r")
    trimmer("summarize", "clips/clip 3.mp4", "-o", "s.mp4", "--model", "r/fold_0.safetensors", "--backbone-dir", tiny)
    assert len(media.frames("s.mp4")) == 26


def test_extract_adds_videos_and_loses_none(clips, trimmer, refused, backbone, small):
    trimmer("extract", "clips/clip 2.mp4", "-o", "own.h5", "--stride", 10, *backbone)
    Path("clips/clip 9.mp4").write_text("no")
    assert "clip 9" in trimmer("extract", clips, "-o", "own.h5", "--stride", 10, *backbone, status=1).err
    assert list(open_dataset("own.h5").lengths.values()) == [13, 15, 18]
    assert "not among these" in refused("extract", "clips/clip 1.mp4", "-o", "own.h5", "--stride", 10, *backbone)
    assert "made otherwise" in refused("extract", clips, "-o", "own.h5", *backbone)
    assert "made otherwise" in refused("extract", clips, "-o", small, *backbone)


def test_a_killed_extraction_resumes_to_the_same_result(clips, trimmer, backbone):
    command = ("extract", clips, "--stride", 2, *backbone, "-o")
    stop_when(lambda: any(Path().glob(".killed.h5.parts/[!.]*")), signal.SIGKILL, *command, "killed.h5")
    assert not Path("killed.h5").exists()
    trimmer(*command, "killed.h5")
    trimmer(*command, "whole.h5")
    assert open_dataset("killed.h5").checksum == open_dataset("whole.h5").checksum


def test_fetch_tvsum_after_a_broken_download(clips, trimmer, refused, backbone, server, monkeypatch):
    rng = np.random.default_rng(0)
    ratings = {"zz-id": rng.integers(1, 6, (3, 125)), "-aa_id": rng.integers(1, 6, (3, 151))}
    table = "".join(f"{name}\tVT\t{','.join(map(str, row))}\n" for name, rows in ratings.items() for row in rows)
    videos = {f"video/{name}.mp4": Path(f"clips/clip {i}.mp4").read_bytes() for i, name in enumerate(ratings, 1)}
    inner = {
        "video": zipped(videos | {"__MACOSX/._zz-id.mp4": b""}),
        "data": zipped({"data/ydata-tvsum50-anno.tsv": table}),
    }
    write_tar("t.tgz", {f"ydata-tvsum50-v1_1/ydata-tvsum50-{name}.zip": content for name, content in inner.items()})
    address, handler = server
    monkeypatch.setitem(fetch.URLS, "tvsum", f"{address}/t.tgz")
    handler.break_off = True
    assert "--from" in refused("fetch", "tvsum", "--data-dir", "data", *backbone)
    handler.break_off = False
    assert "non-commercial" in trimmer("fetch", "tvsum", "--data-dir", "data", *backbone).out
    assert np.array_equal(read("data/tvsum.h5", "user_scores")["video_2"], ratings["-aa_id"])
    evaluator = DataOptions("tvsum", Path("data")).evaluator()
    assert evaluator.shots == "kts" and evaluator.protocol == "tvsum"
    assert read("data/tvsum.h5", "gtscore")["video_1"] == pytest.approx(ratings["zz-id"][:, ::15].mean(0))


@pytest.mark.parametrize("source", ["SumMe.zip", "unpacked"])
def test_fetch_summe_from_a_path(clips, trimmer, backbone, source):
    chosen = np.random.default_rng(0).random((125, 4)) < 0.2
    savemat("gt.mat", {"user_score": chosen * 2.0})
    files = {"GT/Fire Domino.mat": Path("gt.mat").read_bytes(), "videos/Fire Domino.webm": b"not used"}
    Path("SumMe.zip").write_bytes(zipped(files | {"videos/Fire Domino.mp4": Path("clips/clip 1.mp4").read_bytes()}))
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
