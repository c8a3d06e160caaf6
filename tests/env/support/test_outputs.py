import os
from pathlib import Path

import pytest

from trimmer_env import TrimmerError
from trimmer_env.support.files import fitted_name
from trimmer_env.support.outputs import Output, check_outputs, has_keys


def output(name):
    return Output(Path(name), "record", has_keys("ours"))


@pytest.mark.parametrize("content", [b"", b"notes", b'{"theirs": 1}', b'{"ours": 1', b"{\xff", b"[1]"])
def test_only_our_own_file_is_replaced_without_force(content):
    Path("a").write_bytes(content)
    with pytest.raises(TrimmerError, match="--force"):
        check_outputs([output("a")])
    check_outputs([output("a")], force=True)
    Path("a").write_text('{"ours": 1}')
    check_outputs([output("a"), output("new/b")])


def test_a_link_to_nothing_is_not_ours():
    Path("a").symlink_to("unplugged/disk")
    with pytest.raises(TrimmerError, match="--force"):
        check_outputs([output("a")])


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_never_replaced_under_any_name(link):
    Path("a").write_text('{"ours": 1}')
    link("a", "b")
    with pytest.raises(TrimmerError, match="never overwritten"):
        check_outputs([output("b")], [Path("a")], force=True)


def test_long_names_are_cut_to_fit_and_stay_distinct():
    names = [fitted_name("é" * 130 + last, ".mp4") for last in "ab"]
    assert names[0] != names[1] and all(len(name.encode()) <= 255 and name.endswith(".mp4") for name in names)
    assert fitted_name("a" * 251, ".mp4") == "a" * 251 + ".mp4"
    with pytest.raises(TrimmerError, match="shorter"):
        check_outputs([output("a" * 256)])
