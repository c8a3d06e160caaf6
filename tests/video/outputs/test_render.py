"""The three steps, `--dry-run`, and cut lists that people edit."""

import dataclasses
import json
import shutil
from pathlib import Path

import media
import numpy as np
import pytest
from PIL import Image

from trimmer_env import TrimmerError
from trimmer_video import Segment, analyse, plan, render, summarize

SIDE_FILES = ("--json", "s.json", "--storyboard", "s.png", "--report", "s.html", "--otio", "s.otio")


@pytest.fixture
def numbered():
    """Frame k is scene k, and second k has a tone of 500 + 100 k Hz."""
    tone = lambda t: 0.3 * np.sin(2 * np.pi * (500 + 100 * np.floor(t)) * t)  # noqa: E731
    return media.write(Path("in.mp4"), 8, picture=lambda t: media.scene(round(t * 25)), sound=tone)


def write_cuts(segments, /, **more):
    entries = [dict(zip(("start", "end"), ends, strict=True)) for ends in segments]
    Path("cuts.json").write_text(json.dumps({"source": "in.mp4", "segments": entries} | more))
    return "cuts.json"


def assert_shows(path, numbers):
    for frame, number in zip(media.frames(path), numbers, strict=True):
        assert np.abs(media.pixels(frame) - media.scene(number)).mean() < 15, number


def same_pictures(first, second):
    pairs = zip(media.frames(first), media.frames(second), strict=True)
    return all(np.array_equal(media.pixels(a), media.pixels(b)) for a, b in pairs)


@pytest.mark.parametrize("name", ["steady.mp4", "variable.mkv", "joined.ts", "holed.mp4", "holed.ts"])
def test_summarize_is_its_three_steps_and_its_json_renders_the_same(settings, trimmer, name):
    if name == "joined.ts":
        media.joined(name, media.write("a.ts", 8, start=600), media.write("b.ts", 8, start=1))
    else:
        times = np.round([n / 30 for n in range(480) if n < 200 or n % 7 == 0], 3) if "variable" in name else None
        whole = media.write(Path(name), 16, times=times, picture=lambda t: media.scene(round(t * 25))).read_bytes()
    if "holed" in name:
        third = len(whole) // 3
        Path(name).write_bytes(whole[:third] + np.random.default_rng(0).bytes(third) + whole[2 * third :])
    at_once = summarize(name, "once.mp4", json="cuts.json", ratio="60%", cache=False, **settings)
    in_steps = render(plan(analyse(name, **settings), ratio=0.6), "steps.mp4")
    trimmer("render", "cuts.json", "-o", "later.mp4")
    assert (in_steps.segments, in_steps.notes) == (at_once.segments, at_once.notes)
    assert same_pictures("once.mp4", "steps.mp4") and same_pictures("once.mp4", "later.mp4")


def test_a_dry_run_writes_everything_but_the_video(trimmer, models):
    command = ("summarize", media.write("in.mp4", 30), "--duration", 9, *models)
    listed = trimmer(*command, "--dry-run").out
    assert [path.name for path in Path().iterdir()] == ["in.mp4"]
    trimmer(*command, *SIDE_FILES, "--dry-run")
    assert not Path("in.summary.mp4").exists() and 'src="in.mp4"' in Path("s.html").read_text()
    dry = {name: Path(name).read_bytes() for name in ("s.json", "s.otio", "s.png")}
    trimmer(*command, *SIDE_FILES)
    assert all(Path(name).read_bytes() == content for name, content in dry.items())
    assert listed.count(" score ") == len(json.loads(dry["s.json"])["segments"])


def test_segments_play_in_their_order_with_their_own_sound(numbered, trimmer):
    trimmer("render", write_cuts([(5, "0:07"), ("1s", 2), (2, 3), (7, 8.4)]), "-o", "out.mp4", *SIDE_FILES)
    assert_shows("out.mp4", [*range(125, 175), *range(25, 75), *range(175, 200)])
    seconds = media.samples("out.mp4")[0][: 5 * media.RATE].reshape(5, -1)
    assert np.abs(np.fft.rfft(seconds)).argmax(1) == pytest.approx([1000, 1100, 600, 700, 1200], abs=2)
    assert len(json.loads(Path("s.json").read_text())["segments"]) == 3 and Image.open("s.png").width > 3 * 270


def test_a_cut_list_can_be_edited_in_python(numbered, settings):
    cuts = plan(analyse(numbered, **settings))
    written = render(dataclasses.replace(cuts, segments=(Segment(1.01, 1.39),)))
    assert_shows("in.summary.mp4", range(25, 35))
    assert (written.segments[0].start, written.segments[0].end) == (1, 1.4) and written.tag != cuts.tag


@pytest.mark.parametrize(
    ("segments", "more", "cause"),
    [
        ([], {}, "no segments"),
        ([(3, 2)], {}, "Segment 1, from 3 to 2 s, does not end"),
        ([(0, 1), (7, 60)], {}, "Segment 2, from 7 to 60 s, is outside"),
        ([(-1, 2)], {}, "outside"),
        ([(1, 1.001)], {}, "no whole frame"),
        ([(4, 6), (0, 1), (3, 5)], {}, "Segments 3 and 1 overlap"),
        ([(0, "soon")], {}, "segment 1: end is 'soon'"),
        ([(0, float("nan"))], {}, "end is nan"),
        ([(True, 2)], {}, "start is True"),
        ([(0, 10**400)], {}, "write seconds"),
        ([], {"segments": [[0, 1]]}, "needs a start and an end"),
        ([], {"segments": 3}, "not a cut list"),
        ([(0, 1)], {"format_version": 2}, "upgrade"),
        ([(0, 1)], {"times": [0, 1], "scores": [0.5]}, "a number for each"),
        ([(0, 1)], {"source": "gone.mp4"}, "has moved"),
        ([(0, 1)], {"source": "cuts.json"}, "as video"),
    ],
)
def test_a_bad_cut_list_is_named_and_writes_nothing(refused, segments, more, cause):
    media.write("in.mp4", 8, audio=None)
    assert cause in refused("render", write_cuts(segments, **more), "-o", "out.mp4")
    assert {path.name for path in Path().iterdir()} == {"in.mp4", "cuts.json"}


def test_the_source_is_found_beside_its_cut_list_and_is_never_taken_for_another(trimmer, refused, models):
    Path("a").mkdir()
    trimmer("summarize", media.write("a/in.mp4", 8), "--dry-run", "--json", "a/cuts.json", *models)
    shutil.move("a", "b")
    trimmer("render", "b/cuts.json")
    assert Path("b/in.summary.mp4").exists()
    media.write("b/in.mp4", 8, size=(192, 128))
    assert "has changed" in refused("render", "b/cuts.json")
    assert "not the very file" in trimmer("render", "b/cuts.json", "--source", "b/in.mp4").err
    assert media.frames("b/in.summary.mp4")[0].width == 192


def test_inputs_and_edits_are_not_overwritten(trimmer, refused, models):
    command = ("summarize", media.write("in.mp4", 8), "--dry-run", "--json", "cuts.json", *models)
    trimmer(*command)
    for output in (("-o", "in.mp4"), ("--json", "cuts.json")):
        assert "is an input" in refused("render", "cuts.json", *output, "--force")
    stored = json.loads(Path("cuts.json").read_text())
    stored["segments"][0]["end"] += 0.2
    Path("cuts.json").write_text("\ufeff" + json.dumps(stored, indent=2).replace("\n", "\r\n"))
    trimmer("render", "cuts.json")
    assert "--force" in refused(*command)


def test_each_step_says_what_it_takes(numbered, settings):
    analysis = analyse(numbered, **settings)
    mistakes = {
        r"plan\(analyse\(path\)\)": lambda: plan("in.mp4"),
        "is a video, not a cut list": lambda: render("in.mp4"),
        r"plan\(analysis\)": lambda: render(analysis),
        "use ratio, duration, min_clip": lambda: plan(analysis, exact=True),
        "no setting 'duration'": lambda: analyse(numbered, duration=3),
    }
    for cure, mistake in mistakes.items():
        with pytest.raises(TrimmerError, match=cure):
            mistake()
