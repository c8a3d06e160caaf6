import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import media
import numpy as np
import pytest

from trimmer_env import TrimmerError
from trimmer_pretrain.checkpoint import load_checkpoint, save_checkpoint
from trimmer_video import Summarizer, analyse, plan
from trimmer_video.analysis import cache
from trimmer_video.analysis.analyser import Analyser


@pytest.fixture
def watched(monkeypatch):
    """The files that are really analysed."""
    names, original = [], Analyser._analyse

    def recording(self, path, progress):
        names.append(path.name)
        return original(self, path, progress)

    monkeypatch.setattr(Analyser, "_analyse", recording)
    return names


def entries():
    return list(cache.folder().iterdir())


def test_a_cached_analysis_is_the_fresh_one_under_any_name(settings, watched):
    fresh = analyse(media.write("in.mp4", 20), **settings)
    again = analyse(shutil.copy("in.mp4", "renamed.mov"), **settings)
    assert watched == ["in.mp4"] and again.source == Path("renamed.mov").absolute()
    assert plan(again, duration=7) == plan(fresh, duration=7)
    assert np.array_equal(again.video.features, fresh.video.features) and b"in.mp4" not in entries()[0].read_bytes()


@pytest.mark.parametrize("change", ["content", "model", "backbone", "exact"])
def test_other_content_or_settings_are_analysed_anew(watched, tiny, change):
    folder = shutil.copytree(tiny, Path("models"))
    settings = {"model": folder / "scorer.safetensors", "backbone_dir": folder}
    analyse(media.write("in.mp4", 3), **settings)
    if change == "content":
        Path("in.mp4").write_bytes(Path("in.mp4").read_bytes().replace(b"Lavf", b"Lavg"))
    if change == "model":
        scorer = load_checkpoint(settings["model"]).scorer
        scorer.network.output.bias.data += 1
        save_checkpoint(settings["model"], scorer)
    if change == "backbone":
        (folder / "config.json").write_text((folder / "config.json").read_text().replace("0.25", "0.3"))
    analyse("in.mp4", exact=change == "exact", **settings)
    assert len(watched) == 2


def test_a_model_that_is_replaced_in_use_is_not_cached_as_the_earlier_one(settings):
    model = Path(shutil.copy(settings["model"], "model.safetensors"))
    summarizer, scorer = Summarizer(**settings | {"model": model}), load_checkpoint(model).scorer
    scorer.network.output.bias.data += 1
    save_checkpoint(model, scorer)
    with pytest.raises(TrimmerError, match="changed while it was in use"):
        summarizer.run(media.write("in.mp4", 2))
    assert not cache.folder().exists()


def test_no_cache_neither_reads_nor_writes_it(trimmer, models, watched):
    media.write("in.mp4", 3)
    trimmer("summarize", "in.mp4", "--no-cache", *models)
    assert not cache.folder().exists()
    for options in ((), (), ("--no-cache",)):
        trimmer("summarize", "in.mp4", *options, *models)
    assert len(watched) == 3


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_entry_is_never_believed(settings, seed):
    analysis, rng = analyse(media.write("in.mp4", 6), **settings), np.random.default_rng(seed)
    expected = plan(analysis)
    (entry,) = entries()
    whole = entry.read_bytes()
    for place in rng.integers(0, len(whole), 200):
        rest = [b"", bytes(64) + whole[place + 64 :], rng.bytes(1) + whole[place + 1 :]][place % 3]
        entry.write_bytes(whole[:place] + rest)
        loaded = cache.load(analysis.key, analysis.source)
        assert loaded is None or plan(loaded) == expected
    entry.write_bytes(whole[:99])
    assert plan(analyse("in.mp4", **settings)) == expected and entry.stat().st_size == len(whole)


@pytest.mark.parametrize("shape", [b"(20, 96)", b"(40, 96("])
def test_a_damaged_header_of_a_large_array_is_not_believed(settings, shape):
    analysis = analyse(media.write("in.mp4", 40, audio=None), **settings)
    (entry,) = entries()
    assert b"(40, 96)" in entry.read_bytes()
    entry.write_bytes(entry.read_bytes().replace(b"(40, 96)", shape))
    assert cache.load(analysis.key, analysis.source) is None


def test_it_is_private_and_what_others_could_have_written_is_not_read(settings, watched):
    analyse(media.write("in.mp4", 3), **settings)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (cache.folder(), *entries())] == [0o700, 0o600]
    planted = shutil.copy(entries()[0], cache.folder() / f"{'0' * 16}.npz")
    cache.folder().chmod(0o777)
    analyse("in.mp4", **settings)
    assert len(watched) == 2 and stat.S_IMODE(cache.folder().stat().st_mode) == 0o700 and not planted.exists()


def test_the_entries_used_longest_ago_make_room_and_other_files_stay(settings, watched, monkeypatch):
    for number, name in enumerate("abc"):
        media.write(f"{name}.mp4", 3, picture=lambda _, number=number: media.scene(number))
    analyse("a.mp4", **settings)
    monkeypatch.setattr(cache, "MAX_BYTES", 2.5 * entries()[0].stat().st_size)
    (cache.folder() / "mine.npz").write_bytes(bytes(10**6))
    analyse("b.mp4", **settings)
    for path in entries():
        os.utime(path, (5, 5))
    for name in "acab":
        analyse(f"{name}.mp4", **settings)
    assert watched == ["a.mp4", "b.mp4", "c.mp4", "b.mp4"] and len(entries()) == 3


def test_a_cache_that_cannot_be_written_costs_only_a_note(trimmer, models, monkeypatch):
    monkeypatch.setenv("TRIMMER_CACHE", str(media.write(Path("in.mp4"), 3)))
    assert "not cached" in trimmer("summarize", "in.mp4", *models).err and Path("in.summary.mp4").exists()


def test_planning_again_decodes_nothing_and_neither_it_nor_rendering_loads_torch(trimmer, models):
    Path("in").mkdir()
    trimmer("summarize", media.write("in/a.mp4", 20), *models)
    script = """import sys
from trimmer_cli.main import main
from trimmer_video.media.source import Source
opened = Source.__init__
Source.__init__ = None
for source, out in (("in/a.mp4", "cuts.json"), ("in", "all")):
    assert main(["summarize", source, "--dry-run", "--duration", "8", "--json", out, *sys.argv[1:]]) == 0
Source.__init__ = opened
assert main(["render", "cuts.json", "--report", "r.html"]) == 0 and "torch" not in sys.modules"""
    done = subprocess.run([sys.executable, "-c", script, *map(str, models)], capture_output=True, text=True)
    assert done.returncode == 0 and "Planned" in done.stdout, done.stderr
