import contextlib
import html
import json
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path, PurePosixPath, PureWindowsPath

import av
import media
import numpy as np
import pytest
from PIL import Image
from processes import COMMAND, cluster, stop_when
from scipy import stats

from trimmer_env import TrimmerError
from trimmer_env.data.dataset import open_dataset
from trimmer_env.data.rows import unit_rows
from trimmer_env.data.video import Video
from trimmer_video import Summarizer, summarize
from trimmer_video.analysis.shipped import SHIPPED_MODEL
from trimmer_video.media.source import Source
from trimmer_video.outputs import report

PROBE = """<script>
addEventListener("load", () => {
  const seen = [], box = chart.getBoundingClientRect(), clip = clips[1];
  clip.button.click();
  seen.push(video.currentTime);
  const clientX = box.left + box.width * (clip.start + 1) / chart.viewBox.baseVal.width;
  chart.dispatchEvent(new MouseEvent("click", {clientX}));
  seen.push(video.currentTime, document.querySelector("h1").textContent, document.images[1].naturalWidth);
  document.title = JSON.stringify(seen);
});
</script>"""


def test_every_output(trimmer, models):
    media.write("in.mp4", 30)
    extras = ("--json", "s.json", "--storyboard", "s.png", "--report", "s.html", "--otio", "s.otio")
    trimmer("summarize", "in.mp4", "-o", "s.mp4", "--duration", 7, *extras, *models)
    summary = json.loads(Path("s.json").read_text())
    assert summary["duration"] == 30 and len(summary["times"]) == len(summary["scores"]) >= 29
    assert Image.open("s.png").width > 250 * len(summary["segments"])
    assert not re.search(r'(src|href)="(?!data:)', Path("s.html").read_text())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
@pytest.mark.parametrize("dry_run", [False, True])
def test_the_report_seeks_on_click_and_keeps_names_as_text(settings, dry_run):
    name = "<img src=x onerror=alert(1)> & é.mp4"
    media.write(name, 40)
    first, second, *_ = summarize(name, "s.mp4", report="s.html", duration=9, dry_run=dry_run, **settings).segments
    Path("probe.html").write_text(Path("s.html").read_text().replace("</body>", PROBE + "</body>"))
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    command = ["chromium", *flags.split(), *sandbox, f"--user-data-dir={Path('profile').absolute()}"]
    page = subprocess.run(
        [*command, Path("probe.html").absolute().as_uri()], capture_output=True, text=True, timeout=120
    )
    position = second.start if dry_run else first.end - first.start
    by_clip, by_chart, heading, width = json.loads(html.unescape(re.search("<title>(.*)</title>", page.stdout)[1]))
    assert (by_clip, by_chart - 1) == pytest.approx((position, position), abs=0.1)
    assert heading == name and width > 0


@pytest.mark.parametrize(
    "options",
    ["-o in.mp4", "--json in.mp4", "-o s.mp4 --json s.mp4", "-o s.avi", "--ratio 15", "--ratio 0.1 --duration 5",
     "--duration 0", "--storyboard s.txt", "--backbone resnet18.a1_in1k", "--device cuda:99", "-o in.mp4/s.mp4"],
)  # fmt: skip
def test_bad_options_lose_nothing(refused, models, options):
    content = media.write(Path("in.mp4"), 2).read_bytes()
    refused("summarize", "in.mp4", *models, *options.split())
    assert [path.read_bytes() for path in Path().iterdir()] == [content]


PEAK = """
import numpy as np
class Mine:
    pretrained = False
    def __init__(self, scorer, seed): pass
    def learn(self, env): self.peak_s = 21
    def score_video(self, video): return -abs(video.times - self.peak_s)
    def save(self, path): np.save(path, self.peak_s)
    def load(self, path): self.peak_s = np.load(path)
"""


def test_a_saved_agent_summarizes_when_its_class_is_named(trimmer, refused, own_agent, backbone, tiny):
    media.write("in.mp4", 30)
    trimmer("extract", "in.mp4", "-o", "d.h5", *backbone)
    trimmer("train", "--dataset", "d.h5", "--agent", own_agent(PEAK), "--out", "r")
    command = ("summarize", "in.mp4", "--model", "r/fold_0.agent", "--backbone-dir", tiny, "--dry-run")
    assert "--agent" in refused(*command)
    trimmer(*command, "--agent", "mine:Mine", "--json", "s.json")
    summary = json.loads(Path("s.json").read_text())
    assert summary["times"][np.argmax(summary["scores"])] == pytest.approx(21, abs=0.6)


def test_a_backbone_folder_must_hold_the_models_backbone(refused, tiny):
    media.write("in.mp4", 2)
    assert "holds test_resnet.random" in refused("summarize", "in.mp4", "--backbone-dir", tiny)


def test_offline_the_error_says_what_to_do():
    media.write("in.mp4", 2)
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": "nothing", "HF_HUB_CACHE": "nothing"}
    done = subprocess.run([*COMMAND, "summarize", "in.mp4"], env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "--backbone-dir" in done.stderr


def test_ctrl_c_and_a_full_disk_leave_nothing(models):
    media.write("in.mp4", 40)
    Path("out").mkdir()
    command = ["summarize", "in.mp4", "-o", "out/s.mp4", "--json", "out/s.json", "--ratio", "1", *map(str, models)]
    assert stop_when(lambda: any(Path("out").iterdir()), signal.SIGINT, *command) == (130, "interrupted\n")
    assert not any(Path("out").iterdir())

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = subprocess.run([*COMMAND, *command], preexec_fn=small_disk, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "disk is full" in done.stderr
    assert not any(Path("out").iterdir())


def test_a_folder_goes_past_a_bad_file_and_skips_finished_ones(trimmer, models):
    Path("in/deep").mkdir(parents=True)
    for name in ("a.mp4", "a.mkv", "deep/z.mp4"):
        media.write(f"in/{name}", 3)
    Path("in/bad.mp4").write_text("no")
    assert "bad.mp4" in trimmer("summarize", "in", *models, status=1).err
    made = {str(path) for path in Path("in").rglob("*.summary.mp4")}
    assert made == {"in/a.mp4.summary.mp4", "in/a.mkv.summary.mp4", "in/deep/z.summary.mp4"}
    Path("in/bad.mp4").unlink()
    assert trimmer("summarize", "in", *models).out.count("already done") == 3
    assert trimmer("summarize", "in", *models, "--ratio", 0.5).out.count("Wrote") == 3


def test_a_folder_on_a_cluster(trimmer, models):
    Path("in").mkdir()
    media.write("in/a.mp4", 8)
    with cluster(1, processes=False) as running:
        trimmer("summarize", "in", "-o", "far", "--json", "far", *models, "--scheduler", running.scheduler_address)
    trimmer("summarize", "in", "-o", "near", "--json", "near", *models)
    assert Path("far/a.summary.json").read_text() == Path("near/a.summary.json").read_text()


def test_the_shipped_model(resnet50):
    assert SHIPPED_MODEL.stat().st_size < 15e6
    source = Source(media.write(Path("in.mp4"), 6, size=(320, 240)))
    quick, exact = (s.extractor.sample(source, source.each_second()).features for s in resnet50)
    assert (unit_rows(quick) * unit_rows(exact)).sum(1).min() > 0.97
    assert np.ptp(resnet50[0].score(Video.of(quick))) > 0


def test_real_footage_matches_the_dataset_and_int8_keeps_the_ranking(resnet50, real_data):
    path = real_data.parent / "videos/tvsum-XzYM3PfTM4w-2fps.mp4"
    if not path.exists():
        pytest.skip("needs TVSum's video_5 beside TRIMMER_DATA")
    source = Source(path)
    quick, exact = (s.extractor.sample(source, source.each_second()[:111]).features for s in resnet50)
    assert np.median((unit_rows(exact) * unit_rows(open_dataset("tvsum").features("video_5"))).sum(1)) >= 0.98
    score = resnet50[0].score
    assert stats.spearmanr(score(Video.of(quick)), score(Video.of(exact)))[0] >= 0.98


def test_a_summarizer_takes_paths_and_times_as_people_write_them(settings, trimmer, models):
    media.write("a.mp4", 30)
    summary = Summarizer(duration="0:05", **settings).run("a.mp4", "b.mp4")
    assert 4.5 < summary.kept_s <= 5 and len(media.frames("b.mp4")) == round(summary.kept_s * 25)
    assert f"{summary.kept_s:.1f} s of" in trimmer("summarize", "a.mp4", "--duration", "0:05", *models).out
    with pytest.raises(TrimmerError, match="no setting 'length'"):
        summarize("a.mp4", length=5)


def test_ctrl_c_that_a_library_swallows_still_stops(trimmer, models, settings, monkeypatch):
    media.write("in.mp4", 3)
    real_open = av.open

    def swallowing_open(*args, **kwargs):
        if "w" in args:
            with contextlib.suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
        return real_open(*args, **kwargs)

    monkeypatch.setattr(av, "open", swallowing_open)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert trimmer("summarize", "in.mp4", *models, status=130).err == "interrupted\n"
        with pytest.raises(KeyboardInterrupt):
            summarize("in.mp4", **settings)
    finally:
        signal.signal(signal.SIGINT, before)
    assert [path.name for path in Path().iterdir()] == ["in.mp4"]


@pytest.mark.parametrize(
    ("page", "video", "link"),
    [
        (PureWindowsPath(r"C:\r\o.html"), PureWindowsPath(r"c:\v\o #1.mp4"), "../v/o%20%231.mp4"),
        (PureWindowsPath(r"C:\r\o.html"), PureWindowsPath(r"D:\v\o.mp4"), "file:///D:/v/o.mp4"),
        (PurePosixPath("/r/o.html"), PurePosixPath("/r/a:b.mp4"), "a%3Ab.mp4"),
    ],
)
def test_the_reports_link_to_its_video(page, video, link):
    assert report.link_from(page, video) == link


def test_a_large_video_is_linked_from_the_report(settings, monkeypatch):
    monkeypatch.setattr(report, "EMBED_BYTES", 0)
    summarize(media.write("in.mp4", 3), "v/o.mp4", report="r/o.html", **settings)
    assert 'src="../v/o.mp4"' in Path("r/o.html").read_text()
