import importlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch

from trimmer_cli.main import main
from trimmer_env.data.demo import demo_file

torch.set_num_threads(1)  # the tests' networks are too small to gain from more


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, tmp_path_factory, monkeypatch):
    if os.environ.get("TRIMMER_DATA"):
        monkeypatch.setenv("TRIMMER_DATA", str(DATA))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRIMMER_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("TRIMMER_DEBUG", raising=False)


DATA = Path(os.environ.get("TRIMMER_DATA", "")).resolve()


@pytest.fixture
def real_data():
    if not os.environ.get("TRIMMER_DATA"):
        pytest.skip("needs TRIMMER_DATA")
    return DATA


@pytest.fixture
def trimmer(capfd):
    """Runs a command, and requires it to succeed unless told otherwise."""

    def run(*args, status=0):
        capfd.readouterr()
        result = Result(main([str(arg) for arg in args]), *capfd.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def refused(trimmer):
    """Runs a command that must fail with a single error line, and returns that line."""

    def run(*args):
        lines = [line for line in trimmer(*args, status=1).err.splitlines() if not line.startswith("note: ")]
        assert len(lines) == 1 and lines[0].startswith("error: "), lines
        return lines[0]

    return run


@pytest.fixture
def own_code(monkeypatch):
    """Writes a user's files. As a new process would, the next command imports them afresh."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    packages = set()

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
            del sys.modules[name]
        importlib.invalidate_caches()

    def write(files):
        for name, source in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(source)
            packages.add(Path(name).parts[0].removesuffix(".py"))
        forget()

    yield write
    forget()


@pytest.fixture
def own_agent(own_code):
    def write(source):
        own_code({"mine.py": source})
        return "mine:Mine"

    return write


@pytest.fixture
def small(tmp_path):
    """A labelled synthetic dataset that a test may edit."""
    path = tmp_path / "small.h5"
    path.write_bytes(demo_file(n_videos=5, width=16))
    return path
