"""Options as people type them work, or get one plain line."""

import pytest

from trimmer_agents.options import TrainOptions
from trimmer_agents.settings import read_options
from trimmer_env.support.parsing import parse_options
from trimmer_video.commands.summarize import SummarizeOptions


def parsed(options, line):
    return parse_options(options, "trimmer", line.split())


@pytest.mark.parametrize(
    ("typed", "seconds"), [("20", 20), ("0:20", 20), ("1:02:03.5", 3723.5), ("20s", 20), ("1m30s", 90), ("2min", 120)]
)
def test_times(typed, seconds):
    options = parsed(SummarizeOptions, f"a.mp4 --duration {typed} --min-clip={typed}")
    assert options.duration == options.min_clip == seconds


def test_shares():
    assert [parsed(SummarizeOptions, f"a.mp4 --ratio {typed}").ratio for typed in ("0.15", "15%")] == [0.15, 0.15]


@pytest.mark.parametrize(
    ("line", "smooth"),
    [("--smooth False", False), ("--smooth=false", False), ("--no-smooth", False), ("--smooth True", True), ("", None)],
)
def test_switches(line, smooth):
    assert parsed(TrainOptions, f"{line} --seed 1").smooth is smooth


@pytest.mark.parametrize(
    ("typed", "value"),
    [('{"Path":"/Data/A"}', {"Path": "/Data/A"}), ('"Text"', "Text"), ("/Data/A", "/Data/A"), ("False", False),
     ("1E-3", 0.001), ("[True,'A']", [True, "A"]), ("NaN", "NaN")],
)  # fmt: skip
def test_an_agents_options_are_as_typed(typed, value):
    assert read_options(parsed(TrainOptions, f"--options p={typed}").options) == {"p": value}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate --scores a --scores b", "--scores is given twice"),
        ("summarize a -o b --out=c", "--out is given twice"),
        ("train --options a=1 --options b=2", "--options is given twice"),
        ("train --smooth --no-smooth", "--smooth is given twice"),
        ("summarize a --durration 3", "`trimmer summarize` has no option --durration; did you mean --duration?"),
        ("summarize a --ratio 15", "--ratio is 15.0; give a share up to 1, such as 0.15 or 15% (see"),
        ("summarize a --duration soon", "--duration: 'soon' is not a time; write seconds, 1:30 or 1m30s (see"),
        ("summarize my video.mp4", "No option takes video.mp4;"),
        ("summarize", "VIDEO is required (see"),
        ("train --seed", "--seed needs a value (see"),
        ("train --seed 1.5", "--seed takes a whole number, not '1.5' (see"),
        ("train --epochs many", "--epochs takes a whole number, not 'many' (see"),
        ("train --lr 0,1", "--lr takes a number, not '0,1' (see"),
        ("train --delta best", "--delta is 'best'; use one of 'video', 'selected' (see"),
    ],
)
def test_what_cannot_work_gets_one_plain_line(refused, line, message):
    assert refused(*line.split()).startswith(f"error: {message}")
