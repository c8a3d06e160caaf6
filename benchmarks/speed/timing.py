"""Timing a function or a command, with its peak memory."""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from trimmer_env.support.errors import require

REPEAT_S = 0.6

# A child's peak memory starts at its parent's, so a small process of its own starts the command.
_LAUNCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL, stdin=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)"""
TRIMMER = (sys.executable, "-m", "trimmer_cli.main")


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float

    def per(self, count: int) -> Timing:
        return Timing(self.seconds / count, self.peak_mb)


Pair = tuple[Timing, Timing | None]
"""Ours, and the baseline."""


def samples(work: Callable[[], object], total_s: float = REPEAT_S) -> list[float]:
    """The seconds of repeated calls. The first only warms up, unless it alone takes over two seconds."""
    found: list[float] = []
    while sum(found[:1]) < 2 and (len(found) < 3 or sum(found[1:]) < total_s):
        start = time.perf_counter()
        work()
        found.append(time.perf_counter() - start)
    return found[1:] or found


def timed(work: Callable[[], object]) -> Timing:
    """The median call, and this process's peak so far (Linux only, else 0)."""
    seconds, status = statistics.median(samples(work)), Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return Timing(seconds, int(peak[1]) / 1024 if peak else 0.0)


def timed_command(*arguments: object, repeats: int = 1) -> Timing:
    """The fastest of some runs of a whole process."""
    command, runs = [str(argument) for argument in arguments], []
    for _ in range(repeats):
        done = subprocess.run([sys.executable, "-c", _LAUNCHER, *command], capture_output=True, text=True)
        require(done.returncode == 0, f"{' '.join(command)} failed: {done.stderr[-300:]}")
        seconds, peak = map(float, done.stdout.split())
        runs.append(Timing(seconds, peak / (2**20 if sys.platform == "darwin" else 1024)))
    return min(runs, key=lambda run: run.seconds)
