"""The command as a whole, the built wheel, and the docs."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import tyro

from trimmer_cli.main import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "video/model/README.md"]


def options_of(command):
    module, name, _ = COMMANDS[command]
    return getattr(__import__(module, fromlist=[name]), name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def test_light_commands_do_not_load_torch():
    script = """import sys, gymnasium, trimmer_env, trimmer_video
from trimmer_cli.main import main
env = gymnasium.make("VideoSummarize-v0")
key, n = env.reset()[1].values()
open("s.json", "w").write(str({key: [0] * n}).replace("'", '"'))
assert main(["--help"]) == main(["evaluate", "--scores", "s.json"]) == 0 and "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_an_unknown_command(trimmer):
    assert "summarize" in trimmer("sumarize", status=2).err


def test_the_wheel_holds_everything_and_trains_outside_the_checkout():
    folders = ("trimmer_env", "pretrain", "agents", "video", "benchmarks", "cli")
    expected = set()
    for folder in folders:
        shutil.copytree(ROOT / folder, f"source/{folder}", ignore=shutil.ignore_patterns("__pycache__"))
        files = (path.relative_to(f"source/{folder}") for path in Path("source", folder).rglob("*") if path.is_file())
        expected |= {f"trimmer_{folder.removeprefix('trimmer_')}/{file}" for file in files}
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "source")
    subprocess.run([sys.executable, "-m", "build", "-wn", "-o", "dist", "source"], check=True, capture_output=True)
    with zipfile.ZipFile(next(Path("dist").iterdir())) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected
        wheel.extractall("installed")
    script = [sys.executable, "installed/trimmer_agents/reinforce.py", "--recipe", "plus", "--fold", "0", "--out", "r"]
    subprocess.run(script, env=os.environ | {"PYTHONPATH": "installed"}, check=True, capture_output=True)
    assert Path("r/results.json").exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_look_up(command):
    page = (ROOT / "docs/commands.md").read_text()
    for field in options_of(command).__dataclass_fields__:
        flag = field.replace("_", "-")
        assert field in ("source", "name", "videos", "experiment") or f"--{flag}" in page or f"--no-{flag}" in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_documented_commands_parse_and_links_resolve(page):
    text = page.read_text()
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        words = shlex.split(line.replace("python agents/reinforce.py", "trimmer train"), comments=True)
        if words[:1] == ["trimmer"]:
            tyro.cli(options_of(words[1]), args=words[2:])
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("name", ["environment", "agents"])
def test_python_examples_run(name, trimmer, monkeypatch):
    examples = blocks(ROOT / f"docs/{name}.md", "python")
    assert examples
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for example in examples:
        if example.startswith("# my_agent.py"):
            Path("my_agent.py").write_text(example)
            trimmer("train", "--agent", "my_agent:MyAgent", "--pretrain-epochs", 5, "--fold", 0, "--out", "r")
            assert json.loads(Path("r/results.json").read_text())["tau"] > 0.2
        elif "dask_jobqueue" not in example:
            exec(example, {})
