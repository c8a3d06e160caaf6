"""The docs' examples run as written. Their data and videos are small synthetic stand-ins, and their budgets are cut."""

import contextlib
import dataclasses
import hashlib
import importlib
import json
import re
import runpy
import shlex
import sys
from pathlib import Path

import h5py
import media
import numpy as np
import pytest
from downloads import serving, skip_unless_cached, write_summe, write_tvsum
from editing import edit, read
from processes import cluster

from trimmer_benchmarks.experiments import EXPERIMENTS
from trimmer_cli.main import COMMANDS, main
from trimmer_env.data.demo import demo_file
from trimmer_video.analysis.weights import DEFAULT_BACKBONE
from trimmer_video.datasets import fetch

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "video/model/README.md"]
TUTORIAL = "docs/tutorial.md"  # it has a test of its own
SETTING_UP = ("make", "source")  # the lines that CI itself runs


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def command_lines(page):
    lines = (shlex.split(line, comments=True) for line in "".join(blocks(page, "sh")).splitlines())
    return [words for words in lines if words and words[0] not in SETTING_UP]


PAGES_WITH_COMMANDS = [page for page in PAGES if command_lines(page) and page != ROOT / TUTORIAL]


def users_files():
    """The examples that start with their file's name."""
    examples = [code for page in PAGES for code in blocks(page, "python")]
    return {code.split()[1]: code for code in examples if re.match(r"# \w+\.py\n", code)}


def cut(command, options):
    if command == "pretrain":
        return dataclasses.replace(options, epochs=1)
    options = dataclasses.replace(options, pretrain_epochs=1, epochs=1)
    if command == "train":
        return dataclasses.replace(options, seeds=min(options.seeds, 2), episodes=options.episodes or 4)
    first_variants = tuple(EXPERIMENTS[options.experiment].variants)[:2] if options.experiment in EXPERIMENTS else ()
    only = ("knapsack=2",) if options.experiment == "speed" else options.only or first_variants
    return dataclasses.replace(options, seeds=1, fold=0, workers=1, only=only)


@pytest.fixture
def small_budgets(monkeypatch):
    for command in ("train", "pretrain", "benchmark"):
        module = importlib.import_module(COMMANDS[command][0])
        monkeypatch.setattr(module, "main", lambda options, c=command, run=module.main: run(cut(c, options)))


def write_feature_folders():
    """Plain files, a stream for tvsum.h5, and UMT's layout, all from the synthetic videos."""
    Path("source.h5").write_bytes(demo_file(n_videos=5, width=16))
    for folder in ("features", "umt/youtube/video_features", "umt/tvsum"):
        Path(folder).mkdir(parents=True)
    votes = {key: ratings[:, ::15].sum(0).tolist() for key, ratings in read("source.h5", "user_scores").items()}
    for key, rows in read("source.h5", "features").items():
        np.save(f"features/{key}.npy", rows)
        for folder in ("umt/youtube/video_features", "umt/tvsum"):
            np.save(f"{folder}/{key}_rgb.npy", rows)
    Path("features/labels.json").write_text(json.dumps(votes))
    entries = {key: {"mturk": each, "match": [int(vote > 25) for vote in each]} for key, each in votes.items()}
    Path("umt/youtube/youtube_anno.json").write_text(json.dumps(entries))
    assert main(["import", "umt/youtube", "-o", "youtube.h5"]) == 0


def make_stand_ins(text, stack, monkeypatch):
    """Whatever the commands name. Returns what to put in the place of their placeholders."""
    Path("data").mkdir()
    monkeypatch.setenv("TRIMMER_DATA", str(Path("data").absolute()))
    if re.search("summarize|extract|fetch|ship", text):
        skip_unless_cached(DEFAULT_BACKBONE, *(f"timm/{name}" for name in re.findall(r"--backbone (\S+)", text)))
    if "fetch" in text:
        write_tvsum("t.tgz", ["one", "two"])
        write_summe("SumMe.zip")
        monkeypatch.setitem(fetch.URLS, "tvsum", f"{stack.enter_context(serving(Path.cwd())).address}/t.tgz")
        monkeypatch.setitem(fetch.SHA256, "tvsum", hashlib.sha256(Path("t.tgz").read_bytes()).hexdigest())
    else:
        for name in ("data/tvsum.h5", "data/summe.h5", "tvsum-unit.h5"):
            Path(name).write_bytes(demo_file(n_videos=5, width=2048 if "ship" in text else 16))
            with h5py.File(name, "r+") as file:
                del file.attrs["extractor"]
        edit("tvsum-unit.h5", "features", lambda rows: rows / np.linalg.norm(rows, axis=1, keepdims=True))
    if re.search("import|youtube", text):
        write_feature_folders()
    for folder in ("holiday", "my-videos"):
        Path(folder).mkdir()
    for name in ("talk.mp4", "clip.mp4", "holiday/a.mp4", "my-videos/a.mp4"):
        media.write(name, 3)
    Path("TVSum_splits.txt").write_text("TVSum/split0/video_1/video_2\nTVSum/split1/video_2/video_3\n")
    placeholders = dict.fromkeys(("CLIP1", "CLIP2", "CLIP3"), "clip.mp4")
    if "--scheduler" in text:
        placeholders["tcp://HOST:PORT"] = stack.enter_context(cluster(1, processes=False)).scheduler_address
    return placeholders


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("page", PAGES_WITH_COMMANDS, ids=lambda page: str(page.relative_to(ROOT)))
def test_command_lines_run(page, trimmer, small_budgets, own_code, monkeypatch):
    lines = command_lines(page)
    own_code(users_files())
    with contextlib.ExitStack() as stack:
        placeholders = make_stand_ins(" ".join(map(" ".join, lines)), stack, monkeypatch)
        for line in lines:
            program, *words = (placeholders.get(word, word) for word in line)
            if program == "trimmer":
                assert trimmer(*words).out, line
                continue
            assert program == "python", line
            monkeypatch.setattr(sys, "argv", words[1:] if words[0] == "-m" else words)
            with pytest.raises(SystemExit) as stop:
                if words[0] == "-m":
                    runpy.run_module(words[1], run_name="__main__")
                else:
                    runpy.run_path(str(ROOT / words[0]), run_name="__main__")
            assert stop.value.code == 0, line


@pytest.mark.parametrize(
    "name", ["README.md", "docs/environment.md", "docs/sb3.md", "docs/torchrl.md", "docs/video.md"]
)
def test_python_examples_run(name):
    examples = blocks(ROOT / name, "python")
    assert examples
    if name == "docs/video.md":
        skip_unless_cached(DEFAULT_BACKBONE)
        media.write("talk.mp4", 3)
    for example in examples:
        exec(example, {})


def test_the_tutorial_takes_five_commands_and_thirty_lines_to_a_latex_table(trimmer, small_budgets, own_code):
    lines = command_lines(ROOT / TUTORIAL)
    assert len(lines) == 5 and users_files()["grpo.py"].count("\n") <= 30
    own_code(users_files())
    write_feature_folders()
    for _, *words in lines:
        trimmer(*words)
    table = Path("table.tex").read_text()
    assert table.count("{grpo} & $2$") == table.count("{reinforce} & $2$") == 2 and Path("table.png").exists()
    rewards = json.loads(Path("runs/grpo/seed_0/fold_0.json").read_text())["curves"]["reward"]
    assert np.mean(rewards[-4:]) > np.mean(rewards[:4])


def test_the_example_agent_learns_and_its_stage_1_is_not_saved_as_if_it_were_the_agent(trimmer, own_code):
    own_code(users_files())
    shown = trimmer("train", "--agent", "my_agent:MyAgent", "--pretrain-epochs", 5, "--fold", 0, "--out", "r")
    assert json.loads(Path("r/results.json").read_text())["tau"] > 0.2
    assert not Path("r/fold_0.safetensors").exists() and "save(self, path)" in shown.err


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_look_up(command):
    page, (module, name, _) = (ROOT / "docs/commands.md").read_text(), COMMANDS[command]
    for field in dataclasses.fields(getattr(importlib.import_module(module), name)):
        flag = field.name.replace("_", "-")
        assert (
            flag in ("source", "cuts", "name", "videos", "experiment", "methods")
            or f"--{flag}" in page
            or f"--no-{flag}" in page
        )


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_licence_line_names_the_gpl_encoders_in_pyavs_wheel():
    line = next(line for line in (ROOT / "README.md").read_text().splitlines() if "MIT" in line)
    assert all(word in line for word in ("GPL", "x264", "x265"))
