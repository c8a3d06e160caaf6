"""Our timelines, as OpenTimelineIO itself reads them."""

from fractions import Fraction
from pathlib import Path

import media
import numpy as np
import pytest

from trimmer_video import summarize
from trimmer_video.media.timecode import frame_rate, frames_since_midnight

otio = pytest.importorskip("opentimelineio")
NTSC = Fraction(30000, 1001)


@pytest.mark.parametrize(
    ("name", "fps", "timecode"),
    [
        ("in.mp4", 25, None),
        ("in.mov", 25, "10:00:00:00"),
        ("in.mov", NTSC, "01:09:59;10"),
        ("in.mkv", 24, "01:00:00:00"),
    ],
)
def test_clips_count_from_the_sources_timecode(settings, name, fps, timecode):
    media.write(
        name, 20, fps=fps, prepare=lambda stream: stream.metadata.update({"timecode": timecode} if timecode else {})
    )
    summary = summarize(name, otio="s.otio", duration=7, **settings)
    start = otio.opentime.from_timecode(timecode or "00:00:00:00", float(fps))
    tracks = otio.adapters.read_from_file("s.otio").tracks
    assert [track.kind for track in tracks] == ["Video", "Audio"]
    for track in tracks:
        for clip, segment in zip(track, summary.segments, strict=True):
            ends = clip.source_range.start_time, clip.source_range.end_time_exclusive()
            assert [(end - start).to_seconds() for end in ends] == pytest.approx([segment.start, segment.end], abs=1e-3)
            assert clip.available_range().start_time == start and clip.available_range().contains(ends[0])
            assert clip.media_reference.target_url == Path(name).absolute().as_uri()


@pytest.mark.parametrize(("rate", "drop"), [(NTSC, True), (NTSC, False), (2 * NTSC, True), (Fraction(25), False)])
def test_timecodes_equal_the_librarys(rate, drop):
    for number in np.random.default_rng(0).integers(0, 2_000_000, 200).tolist():
        timecode = otio.opentime.RationalTime(number, float(rate)).to_timecode(float(rate), drop)
        assert frames_since_midnight(timecode, rate) == number


@pytest.mark.parametrize("true", [Fraction(30), NTSC, Fraction(24000, 1001), Fraction(60), Fraction(25, 2)])
@pytest.mark.parametrize("stated", [60, 30, 1000])
def test_the_rate_comes_from_the_frames_when_the_header_is_wrong(true, stated):
    in_milliseconds = np.round(np.arange(round(8 * true)) * 1000 / float(true)).astype(int)
    assert frame_rate(in_milliseconds, Fraction(1, 1000), Fraction(stated)) == true


def test_an_mkv_whose_header_says_twice_its_rate(settings):
    media.write("in.mkv", 8, fps=60, times=np.round(np.arange(240) / 30, 3))
    summarize("in.mkv", otio="s.otio", **settings)
    assert otio.adapters.read_from_file("s.otio").tracks[0][0].source_range.start_time.rate == 30
