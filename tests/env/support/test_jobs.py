from pathlib import Path

import pytest

from trimmer_env.support.files import atomic
from trimmer_env.support.jobs import run_jobs


@pytest.mark.parametrize("workers", [1, 2])
def test_a_failed_job_costs_only_itself(workers):
    outcomes = {outcome.job: outcome for outcome in run_jobs(int, ["1", "x", "3"], workers)}
    assert (outcomes["1"].value, outcomes["3"].value) == (1, 3) and "ValueError" in outcomes["x"].error


def test_a_dead_process_costs_only_its_job():
    jobs = ["__import__('os')._exit(1)", "1", "2", "3"]
    outcomes = {outcome.job: outcome for outcome in run_jobs(eval, jobs, 2)}
    assert "died" in outcomes[jobs[0]].error and [outcomes[job].value for job in jobs[1:]] == [1, 2, 3]


def test_a_failed_write_keeps_the_old_file():
    Path("a").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(Path("a")) as scratch:
        scratch.write_text("new")
        raise KeyboardInterrupt
    assert Path("a").read_text() == "old" and [path.name for path in Path().iterdir()] == ["a"]
