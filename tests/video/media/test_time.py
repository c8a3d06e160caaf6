"""No time vanishes or is faked without a word: jumps of the clock, unfinished downloads, damage."""

from pathlib import Path

import av
import media
import numpy as np
import pytest
from editing import read

from trimmer_video import summarize
from trimmer_video.media.source import Source


def numbered(t):
    """Frame k of 25 a second is a picture of its own."""
    return media.scene(round(t * 25))


def assert_shows(frames, numbers):
    for frame, number in zip(frames, numbers, strict=True):
        assert np.abs(media.pixels(frame) - media.scene(number)).mean() < 15, number


def pitch(wave):
    return np.abs(np.fft.rfft(wave)).argmax() * media.RATE / len(wave)


@pytest.mark.parametrize("starts", [(1, 600), (600, 1), (1, 1), (20, 8), (1, 9)])
@pytest.mark.parametrize("suffix", ["ts", "mpg"])
def test_parts_whose_clocks_jump_are_joined_with_their_own_sound(settings, starts, suffix):
    coding = {"codec": "mpeg2video", "audio": "mp2", "options": {"bf": "2", "b": "2M"}} if suffix == "mpg" else {}
    for part, start in enumerate(starts):
        picture, sound = (lambda t, p=part: numbered(t + 4 * p)), (lambda t, p=part: np.sin(2000 * np.pi * t * (p + 1)))
        media.write(f"{part}.{suffix}", 4, start=start, picture=picture, sound=sound, **coding)
    source = media.joined(f"in.{suffix}", f"0.{suffix}", f"1.{suffix}")
    summary = summarize(source, "out.mp4", ratio=1, **settings)
    assert summary.duration == summary.kept_s == pytest.approx(8) and "jump" in summary.notes[0]
    assert_shows(media.frames("out.mp4"), range(200))
    seconds = media.samples("out.mp4")[0][: 8 * media.RATE].reshape(8, -1)
    assert [pitch(second) for second in seconds] == pytest.approx([1000] * 4 + [2000] * 4, abs=20)


@pytest.mark.parametrize("starts", [(1, 600), (600, 1)])
def test_the_budget_is_a_share_of_what_was_recorded(settings, starts):
    parts = [media.write(f"{part}.ts", 8, start=start) for part, start in enumerate(starts)]
    assert 0.85 <= summarize(media.joined("in.ts", *parts), **settings).kept_s / (0.15 * 16) <= 1 + 1e-6


@pytest.mark.parametrize("starts", [(1, 600), (600, 1), (1, 1)])
def test_jumps_without_sound(starts):
    parts = [media.write(f"{part}.ts", 4, start=start, audio=None) for part, start in enumerate(starts)]
    assert Source(media.joined("in.ts", *parts)).duration_s == 8


@pytest.mark.parametrize("audio", [None, "aac"])
@pytest.mark.parametrize("name", ["in.ts", "in.mkv", "in.mp4"])
def test_a_frame_that_is_really_held_keeps_its_time(name, audio):
    times = np.r_[0:2:0.04, 22:24:0.04].round(3)
    source = Source(media.write(Path(name), 24, times=times, audio=audio, picture=lambda _: media.scene(0)))
    assert source.duration_s == pytest.approx(24, abs=0.05) and not source.notes


@pytest.mark.parametrize("rest", ["cut off", "zeros", "noise"])
@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.avi"])
def test_an_unfinished_download(settings, name, rest):
    options = {
        "in.mp4": {"container_options": {"movflags": "+faststart"}},
        "in.avi": {"codec": "mpeg4", "audio": None, "options": {"b": "2M"}},
    }
    whole = media.write(Path(name), 8, picture=numbered, **options.get(name, {})).read_bytes()
    arrived = whole[: len(whole) // 2]
    fill = {"cut off": lambda _: b"", "zeros": bytes, "noise": np.random.default_rng(0).bytes}[rest]
    Path(name).write_bytes(arrived + fill(len(whole) - len(arrived)))
    summary = summarize(name, "out.mp4", ratio=1, **settings)
    assert 3 < summary.kept_s < 4.6
    assert float(summary.notes[0].split(" s of its 8.")[0]) == pytest.approx(8 - summary.kept_s, abs=0.6)
    assert_shows(media.frames("out.mp4")[:75], range(75))


@pytest.mark.parametrize("name", ["in.ts", "in.mp4"])
def test_an_unfinished_download_that_does_not_state_its_length(name):
    fragmented = {"movflags": "frag_keyframe+empty_moov"} if name == "in.mp4" else {}
    whole = media.write(Path(name), 16, picture=numbered, container_options=fragmented).read_bytes()
    assert not Source(Path(name)).notes
    Path(name).write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    source = Source(Path(name))
    assert source.duration_s < 9 and any("of the file cannot be read" in note for note in source.notes)


@pytest.mark.parametrize(("name", "audio"), [("in.mp4", "aac"), ("in.mkv", "aac"), ("in.mkv", None)])
def test_a_hole_in_the_middle_is_left_out_and_times_stay_the_files(settings, trimmer, backbone, name, audio):
    whole = media.write(Path(name), 16, picture=numbered, audio=audio).read_bytes()
    third = len(whole) // 3
    Path(name).write_bytes(whole[:third] + bytes(third) + whole[2 * third :])
    summary = summarize(name, "out.mp4", ratio=1, **settings)
    before, after = summary.segments
    assert before.end < 6 and after.start > 10 and after.end == pytest.approx(16, abs=0.05) and summary.notes
    assert_shows(media.frames("out.mp4")[-100:], range(300, 400))
    if name == "in.mp4":
        assert "do not decode" in trimmer("extract", name, "-o", "own.h5", "--stride", 25, *backbone).err
        assert read("own.h5", "picks")["video_1"][-2:].tolist() == [350, 375]


def test_sound_that_was_cut_off_is_not_silently_silent(settings):
    whole = media.write("whole.mp4", 6)
    one_after_the_other = {"movflags": "+faststart", "max_interleave_delta": "1"}
    media.remux("in.mp4", (whole, "video"), (whole, "audio"), container_options=one_after_the_other)
    Path("in.mp4").write_bytes(Path("in.mp4").read_bytes()[:-20_000])
    summary = summarize("in.mp4", ratio=1, **settings)
    assert summary.kept_s == 6 and "sound is missing" in summary.notes[0]


def test_sound_that_outlasts_the_picture_is_not_taken_for_a_loss():
    picture, sound = media.write("picture.mp4", 3), media.write("sound.mp4", 9)
    assert not Source(media.remux(Path("in.mkv"), (picture, "video"), (sound, "audio"))).notes


@pytest.mark.parametrize("numbers", [range(55, 68), [60], [3, 52, 101, 155, 199]])
def test_intra_refresh_gives_the_right_frames(numbers):
    options = {"x264-params": "intra-refresh=1:keyint=50:bframes=0:ref=1:scenecut=0"}
    moving = lambda t: media.scene(0, (192, 108), round(t * 50))  # noqa: E731
    source = Source(media.write(Path("in.mp4"), 8, size=(192, 108), picture=moving, options=options))
    plain = media.frames("in.mp4")
    for number, frame in source.frames(np.array(numbers)):
        assert frame.pts == plain[number].pts and np.array_equal(media.pixels(frame), media.pixels(plain[number]))
    assert not source.notes


def test_tracks_state_one_length_at_a_variable_rate(settings):
    times = [n / 30 for n in range(65 * 30) if n < 600 or n % 7 == 0]
    summary = summarize(media.write("in.mp4", 65, times=np.round(times, 3)), "out.mp4", **settings)
    with av.open("out.mp4") as container:
        stated = [float(stream.duration * stream.time_base) for stream in container.streams]
    assert stated == pytest.approx([summary.kept_s] * 2, abs=0.005)


def test_real_clips_lose_nothing(real_data):
    clips = [path for path in (real_data.parent / "videos").glob("*") if path.suffix in (".mp4", ".webm", ".mov")]
    if not clips:
        pytest.skip("needs real videos beside TRIMMER_DATA")
    assert not any(Source(path).notes for path in clips if "sound" not in path.name)
