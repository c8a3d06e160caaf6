"""The command as a whole, and the built wheel."""

import os
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_light_commands_do_not_load_torch():
    script = """import sys, gymnasium, trimmer_env, trimmer_video
from trimmer_cli.main import main
env = gymnasium.make("VideoSummarize-v0")
key, n = env.reset()[1].values()
open("s.json", "w").write(str({key: [0] * n}).replace("'", '"'))
assert main(["--help"]) == main(["evaluate", "--scores", "s.json"]) == 0
assert main(["compare", "a=s.json", "b=s.json", "--dataset", "demo"]) == 0
gymnasium.make("VideoSummarizeBudget-v0").reset()
assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_an_unknown_command(trimmer):
    assert "summarize" in trimmer("sumarize", status=2).err


def test_a_plain_install_needs_nothing_that_lacks_a_wheel_for_python_3_14():
    required = [line for line in metadata.requires("trimmer-env") if "extra ==" not in line]
    assert required and not any("opentimelineio" in line for line in required)
    assert "opentimelineio" not in "".join(path.read_text() for path in ROOT.glob("video/**/*.py"))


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
