"""A summary replaces only our own earlier outputs, and the files of one summary belong together."""

import json
import os
import re
from pathlib import Path

import media
import numpy as np
import pytest
from PIL import Image

from trimmer_env import TrimmerError
from trimmer_video import summarize
from trimmer_video.outputs import writer

OUTPUTS = {"-o": "s.mp4", "--json": "s.json", "--storyboard": "s.jpg", "--report": "s.html", "--otio": "s.otio"}
ALL = [word for pair in OUTPUTS.items() for word in pair]


@pytest.fixture
def folder():
    Path("in").mkdir()
    return media.write(Path("in/a.mp4"), 6).parent


def users_file(option):
    """A user's own file of the format that the option writes."""
    path = Path(OUTPUTS[option])
    if option == "-o":
        path.write_bytes(media.write(Path("whole.mp4"), 2).read_bytes()[:4000])  # a recording that was interrupted
    elif option == "--storyboard":
        Image.fromarray(media.scene(1, (286, 218))).save(path)
    else:
        texts = {".json": '{"duration": 3}', ".otio": '{"tracks": {"children": []}}', ".html": "<!doctype html>"}
        path.write_text(texts[path.suffix])
    return path


@pytest.mark.parametrize("option", OUTPUTS)
@pytest.mark.parametrize("film", [False, True])
def test_a_file_that_we_did_not_make_takes_force(trimmer, refused, models, option, film):
    media.write("in.mp4", 2)
    theirs = media.write(Path("film.mp4"), 1).replace(OUTPUTS[option]) if film else users_file(option)
    content = theirs.read_bytes()
    assert "--force" in refused("summarize", "in.mp4", *ALL, *models)
    assert theirs.read_bytes() == content and list(Path().glob("s.*")) == [theirs]
    trimmer("summarize", "in.mp4", *ALL, *models, "--force")
    assert theirs.read_bytes() != content


def test_the_python_api_keeps_the_same_rule(settings):
    media.write("in.mp4", 2)
    content = media.write(Path("wedding.mov"), 1).read_bytes()
    for keywords, cause in (({"report": "wedding.mov"}, "--force"), ({"json": "in.mp4", "force": True}, "is an input")):
        with pytest.raises(TrimmerError, match=cause):
            summarize("in.mp4", **keywords, **settings)
    assert Path("wedding.mov").read_bytes() == content
    summarize("in.mp4", report="wedding.mov", force=True, **settings)
    assert Path("wedding.mov").read_text().startswith("<!doctype")


def test_the_models_are_inputs_too(refused, models, tiny):
    media.write("in.mp4", 2)
    for name in ("config.json", "scorer.safetensors"):
        assert "is an input" in refused("summarize", "in.mp4", "--json", tiny / name, "--force", *models)


def test_a_file_that_appears_during_the_work_is_kept(refused, models, monkeypatch):
    media.write("in.mp4", 2)
    encode = writer.encode

    def meanwhile(*args):
        Path("s.json").write_text("mine")
        return encode(*args)

    monkeypatch.setattr(writer, "encode", meanwhile)
    assert "--force" in refused("summarize", "in.mp4", *ALL, *models)
    assert [path.read_text() for path in Path().glob("s.*")] == ["mine"]


def as_released():
    """Leave the side files with only what 0.2.0 wrote: no tag."""
    summary, timeline = (json.loads(Path(name).read_text()) for name in ("s.json", "s.otio"))
    summary = {name: summary[name] for name in ("format_version", "duration", "segments", "times", "scores")}
    Path("s.json").write_text(json.dumps(summary))
    Path("s.otio").write_text(json.dumps(timeline | {"metadata": {}}))
    Path("s.html").write_text(re.sub('<meta name="generator".*\n', "", Path("s.html").read_text()))
    Image.fromarray(np.asarray(Image.open("s.jpg"))).save("s.jpg", quality=88)


@pytest.mark.parametrize("size", [(96, 64), (64, 96)])
def test_our_own_outputs_are_replaced_but_only_by_their_kind(trimmer, refused, models, size):
    media.write("in.mp4", 3, size=size)
    trimmer("summarize", "in.mp4", *ALL, *models)
    trimmer("summarize", "in.mp4", *ALL, *models, "--ratio", 0.5)
    as_released()
    trimmer("summarize", "in.mp4", *ALL, *models, "--ratio", 1)
    assert len(media.frames("s.mp4")) == 75
    assert "--force" in refused("summarize", "in.mp4", "--json", "s.otio", *models)


@pytest.mark.parametrize("option", list(OUTPUTS)[1:])
def test_side_files_match_their_video(folder, trimmer, models, option):
    trimmer("summarize", folder, option, "o", *models)
    (side,) = Path("o").iterdir()
    first = side.read_bytes()
    trimmer("summarize", folder, "--ratio", 0.6, *models)
    assert "Wrote" in trimmer("summarize", folder, option, "o", "--ratio", 0.6, *models).out
    assert side.read_bytes() != first
    assert "already done" in trimmer("summarize", folder, option, "o", "--ratio", 0.6, *models).out


def test_a_finished_file_is_known_by_its_content(folder, trimmer, models):
    trimmer("summarize", folder, *models)
    os.utime("in/a.mp4", (5, 5))
    assert "already done" in trimmer("summarize", folder, "--ratio", "15%", *models).out
    Path("in/a.mp4").write_bytes(Path("in/a.mp4").read_bytes().replace(b"Lavf", b"Lavg"))
    os.utime("in/a.mp4", (5, 5))
    assert "Wrote" in trimmer("summarize", folder, *models).out


def test_every_file_of_a_folder_gets_an_output_of_its_own(folder, trimmer, models):
    for name in ("a.mov", "a.mp4.mkv", "a.mp4.mkv.mp4", "B.mp4", "b.mp4", "n" * 247 + "1.mp4", "n" * 247 + "2.mp4"):
        media.write(folder / name, 1)
    trimmer("summarize", folder, "-o", "o", "--json", "o", *models)
    assert len({path.name.lower() for path in Path("o").iterdir()}) == 2 * len(list(folder.iterdir()))
