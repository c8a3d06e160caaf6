"""Our timelines. The frame numbers here are those that OpenTimelineIO 0.18 gives for the timecodes."""

import json
from fractions import Fraction
from pathlib import Path

import media
import numpy as np
import pytest

from trimmer_video import summarize
from trimmer_video.media.timecode import frame_rate, frames_since_midnight

NTSC = Fraction(30000, 1001)


def tracks_of(path):
    return json.loads(Path(path).read_text())["tracks"]["children"]


@pytest.mark.parametrize(
    ("name", "fps", "timecode", "start"),
    [
        ("in.mp4", 25, None, 0),
        ("in.mov", 25, "10:00:00:00", 900_000),
        ("in.mov", NTSC, "01:09:59;10", 125_854),
        ("in.mkv", 24, "01:00:00:00", 86_400),
    ],
)
def test_clips_count_from_the_sources_timecode(settings, name, fps, timecode, start):
    media.write(
        name, 20, fps=fps, prepare=lambda stream: stream.metadata.update({"timecode": timecode} if timecode else {})
    )
    summary = summarize(name, otio="s.otio", duration=7, **settings)
    tracks = tracks_of("s.otio")
    assert [track["kind"] for track in tracks] == ["Video", "Audio"]
    for track in tracks:
        for clip, segment in zip(track["children"], summary.segments, strict=True):
            first, length = clip["source_range"]["start_time"], clip["source_range"]["duration"]
            ends = np.array([first["value"], first["value"] + length["value"]])
            assert (ends - start) / first["rate"] == pytest.approx([segment.start, segment.end], abs=1e-3)
            source = clip["media_references"][clip["active_media_reference_key"]]
            assert source["available_range"]["start_time"]["value"] == start
            assert ends[1] <= start + source["available_range"]["duration"]["value"]
            assert source["target_url"] == Path(name).absolute().as_uri()


def test_opentimelineio_reads_them(settings):
    otio = pytest.importorskip("opentimelineio", reason="it has no wheel for this Python; pip can compile it")
    summary = summarize(media.write("in.mp4", 20), otio="s.otio", duration=7, **settings)
    clips = otio.adapters.read_from_file("s.otio").tracks[0]
    starts = [clip.source_range.start_time.to_seconds() for clip in clips]
    assert starts == pytest.approx([segment.start for segment in summary.segments], abs=1e-3)


@pytest.mark.parametrize(
    ("timecode", "rate", "number"),
    [
        ("00:01:00;02", NTSC, 1800),
        ("00:10:00;00", NTSC, 17_982),
        ("00:01:00:02", NTSC, 1802),
        ("00:01:00;04", 2 * NTSC, 3600),
        ("17:43:21;59", 2 * NTSC, 3_824_291),
    ],
)
def test_timecodes_with_and_without_dropped_frames(timecode, rate, number):
    assert frames_since_midnight(timecode, rate) == number


@pytest.mark.parametrize(("rate", "drop"), [(NTSC, True), (NTSC, False), (2 * NTSC, True), (Fraction(25), False)])
def test_timecodes_equal_a_count_of_their_labels(rate, drop):
    """Drop-frame leaves out the first labels of every minute but each tenth: two at 30 frames a second."""
    fps = round(rate)
    labels = np.arange(2_100_000)
    minute, in_minute = np.divmod(labels, 60 * fps)
    used = labels[~(drop & (minute % 10 > 0) & (in_minute < fps // 15))]
    for number in np.random.default_rng(0).integers(0, 2_000_000, 200).tolist():
        seconds, frame = divmod(int(used[number]), fps)
        timecode = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{';' if drop else ':'}{frame:02}"
        assert frames_since_midnight(timecode, rate) == number


@pytest.mark.parametrize("true", [Fraction(30), NTSC, Fraction(24000, 1001), Fraction(60), Fraction(25, 2)])
@pytest.mark.parametrize("stated", [60, 30, 1000])
def test_the_rate_comes_from_the_frames_when_the_header_is_wrong(true, stated):
    in_milliseconds = np.round(np.arange(round(8 * true)) * 1000 / float(true)).astype(int)
    assert frame_rate(in_milliseconds, Fraction(1, 1000), Fraction(stated)) == true


def test_an_mkv_whose_header_says_twice_its_rate(settings):
    media.write("in.mkv", 8, fps=60, times=np.round(np.arange(240) / 30, 3))
    summarize("in.mkv", otio="s.otio", **settings)
    assert tracks_of("s.otio")[0]["children"][0]["source_range"]["start_time"]["rate"] == 30
