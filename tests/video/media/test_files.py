"""Ordinary files must just work."""

from fractions import Fraction
from pathlib import Path

import av
import media
import numpy as np
import pytest
from media import setting

from trimmer_env import TrimmerError
from trimmer_video import summarize
from trimmer_video.media.clock import Clip
from trimmer_video.media.encode import encode
from trimmer_video.media.picture import Scaler
from trimmer_video.media.source import Source

KINDS = {
    "plain.mp4": {},
    "film.mp4": {"fps": Fraction(24000, 1001)},
    "variable.mp4": {"times": np.cumsum(np.random.default_rng(0).choice([0.02, 0.05, 0.1], 196)).round(3)},
    "live.webm": {"codec": "libvpx", "audio": "libopus", "container_options": {"live": "1"}},
    "live.mkv": {"container_options": {"live": "1"}},
    "broadcast.ts": {"start": 100, "audio": "mp2"},
    "late.mp4": {"start": 7},
    "open-gop.mkv": {"options": {"x264-params": "open-gop=1:scenecut=0:b-adapt=0"}},
    "hevc.mp4": {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": "keyint=30:log-level=0"}},
    "old.avi": {"codec": "mpeg4", "audio": "mp3", "rate": 22050, "layout": "mono", "options": {"b": "400k"}},
    "reordered.avi": {"audio": None},
    "raw.h264": {"audio": None},
    "dvd.mpg": {"codec": "mpeg2video", "audio": "mp2", "options": {"bf": "2"}},
    "odd.mp4": {"size": (97, 65), "pix_fmt": "yuv444p"},
    "10-bit.mkv": {"pix_fmt": "yuv420p10le"},
    "camera.mov": {"codec": "mjpeg", "pix_fmt": "yuvj422p", "audio": "pcm_s16le"},
    "rgb.mov": {"codec": "png", "pix_fmt": "rgb24"},
    "silent.mp4": {"audio": None},
    "surround.mkv": {"audio": "ac3", "layout": "5.1"},
    "audio-first.mp4": {"audio_first": True, "rate": 44100},
    "static.mp4": {"picture": lambda _: media.scene(0)},
    "black.mp4": {"picture": lambda _: media.scene(0) * 0},
    "two-seconds.mp4": {"seconds": 2},
    "a: été #1 <b> 50%d.mp4": {},
}


@pytest.mark.parametrize("name", KINDS)
def test_the_summary_holds_exactly_the_frames_that_it_names(name, settings):
    source = media.write(Path(name), **KINDS[name])
    summary = summarize(source, ratio=0.4, **settings)
    out = source.with_name(f"{source.stem}.summary.mp4")
    assert summary.duration == pytest.approx(KINDS[name].get("seconds", 12), abs=0.3)
    assert 0.85 <= summary.kept_s / (0.4 * summary.duration) <= 1 + 1e-6

    originals, shown = media.frames(source), media.frames(out)
    times = (
        [f.time - originals[0].time for f in originals] if name == "variable.mp4" else Source(source).clock.times[:-1]
    )
    kept = [
        f
        for f, t in zip(originals, times, strict=True)
        if any(s.start - 1e-6 <= t < s.end - 1e-6 for s in summary.segments)
    ]
    assert len(shown) == len(kept) and shown[0].format.name in ("yuv420p", "yuvj420p") and shown[0].time == 0
    for ours, theirs in zip(shown, kept, strict=True):
        assert np.abs((media.pixels(ours) - media.pixels(theirs)[:64, :96]) @ [0.25, 0.65, 0.1]).mean() < 4
    with av.open(f"file:{out}") as container:
        codecs = ["h264", "aac"] if KINDS[name].get("audio", True) else ["h264"]
        assert [stream.codec_context.name for stream in container.streams] == codecs
        for stream in container.streams:
            assert float(stream.duration * stream.time_base) == pytest.approx(
                summary.kept_s, abs=0.1 if name == "variable.mp4" else 0.045
            )
    if len(codecs) == 2:
        assert np.abs(media.samples(out)[0]).mean() > 0.1


@pytest.mark.parametrize(("degrees", "mirror"), [(90, False), (-90, False), (180, False), (0, True)])
def test_phone_video_comes_out_upright(settings, degrees, mirror):
    turn = lambda stream: stream.set_display_rotation(degrees, hflip=mirror)  # noqa: E731
    media.write("in.mp4", 3, picture=lambda _: media.scene(1), prepare=turn)
    summarize("in.mp4", "out.mp4", **settings)
    frame, expected = media.frames("out.mp4")[0], np.rot90(media.scene(1), degrees // 90)[:, :: -1 if mirror else 1]
    assert frame.rotation == 0 and np.abs(media.pixels(frame) - expected).mean() < 10
    assert np.abs(Scaler(1, 64)(media.frames("in.mp4")[0]).astype(float) - expected).mean() < 10


def test_non_square_pixels_keep_their_shape(settings):
    media.write("in.mp4", 3, prepare=setting(sample_aspect_ratio=Fraction(4, 3)))
    summarize("in.mp4", "out.mp4", **settings)
    assert media.pixels(media.frames("out.mp4")[0]).shape == (64, 128, 3)


def test_tags_need_not_be_utf_8(settings):
    path = media.write(Path("in.mkv"), 3, prepare=lambda stream: stream.metadata.update(title="cafe"))
    latin = path.read_bytes().replace(b"cafe", b"caf\xe9").replace(b"Lavf", b"L\xe4vf")
    assert latin.count(b"caf\xe9") and latin.count(b"L\xe4vf")
    path.write_bytes(latin)
    summarize(path, "out.mp4", **settings)
    assert media.frames("out.mp4")


def test_an_unknown_codec_is_named_as_the_cause():
    path = media.write(Path("in.mkv"), 1)
    path.write_bytes(path.read_bytes().replace(b"V_MPEG4/ISO/AVC", b"V_FUTURE/CODEC1"))
    with pytest.raises(TrimmerError, match="codec that PyAV lacks"):
        Source(path)


def test_interlaced_video_loses_its_combs(settings):
    def woven(t):
        picture = media.scene(0, shift=round(t * 200))
        picture[1::2] = media.scene(0, shift=round(t * 200) + 4)[1::2]
        return picture

    media.write("in.ts", 4, picture=woven, options={"x264-params": "interlaced=1:tff=1"})
    summarize("in.ts", "out.mp4", **settings)
    before, after = (
        np.abs(np.diff(media.pixels(media.frames(f)[3]).mean(2), axis=0)).mean() for f in ("in.ts", "out.mp4")
    )
    assert after < before / 2


@pytest.mark.parametrize(("pix_fmt", "tags"), [("yuv420p10le", (9, 9, 14, 1)), ("yuv444p", (1, 1, 1, 2))])
def test_colour_tags_and_levels_are_kept(settings, pix_fmt, tags):
    names = ("colorspace", "color_primaries", "color_trc", "color_range")
    media.write(
        "in.mp4",
        3,
        pix_fmt=pix_fmt,
        picture=lambda _: media.scene(1),
        prepare=setting(**dict(zip(names, tags, strict=True))),
    )
    summarize("in.mp4", "out.mp4", **settings)
    before, after = (media.frames(file)[0] for file in ("in.mp4", "out.mp4"))
    assert tuple(getattr(after, name) for name in names) == tags
    assert media.pixels(after).std() == pytest.approx(media.pixels(before).std(), rel=0.06)


def with_cover(path, source):
    with av.open(source) as original, av.open(path, "w", format="mp4") as output:
        cover = output.add_stream("mjpeg")
        setting(width=320, height=320, pix_fmt="yuvj420p")(cover)
        cover.disposition = av.stream.Disposition.attached_pic
        streams = original.streams.audio if path.endswith("m4a") else original.streams
        copies = {stream.index: output.add_stream_from_template(stream) for stream in streams}
        output.mux(cover.encode(av.VideoFrame(320, 320, "yuvj420p")) + cover.encode(None))
        for packet in original.demux(*streams):
            if packet.size:
                packet.stream = copies[packet.stream.index]
                output.mux(packet)


def test_cover_art_is_not_the_video(settings, refused, models):
    media.write("plain.mp4")
    with_cover("film.mp4", "plain.mp4")
    assert summarize("film.mp4", **settings) == summarize("plain.mp4", **settings)
    with_cover("song.m4a", "plain.mp4")
    assert "no video stream" in refused("summarize", "song.m4a", *models)


@pytest.mark.parametrize("victim", [0, 40, 75, 133])
def test_one_damaged_packet(settings, victim):
    with av.open(media.write("in.mp4")) as container:
        packet = list(container.demux(video=0))[victim]
        position, size = packet.pos, packet.size
    with Path("in.mp4").open("r+b") as file:
        file.seek(position)
        file.write(b"\xff" * size)
    assert summarize("in.mp4", "out.mp4", ratio=1, **settings).kept_s == 12
    assert len(media.frames("out.mp4")) == 300


def test_a_screen_recording_with_long_still_frames(settings):
    media.write("in.mp4", 60, times=[0, 0.04, 0.08, 20, 20.04, 59.92, 59.96], audio=None)
    summary = summarize("in.mp4", "out.mp4", **settings)
    assert 8 <= summary.kept_s <= 9 and len(summary.times) >= 59


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("in.mp4", {"fps": Fraction(24000, 1001), "rate": 44100}),
        ("in.ts", {"start": 50, "audio": "mp2", "rate": 32000}),
        ("in.mkv", {"audio_delay": 0.3, "audio": "libopus"}),
    ],
)
def test_sound_stays_in_sync_over_twenty_cuts(name, options):
    """A flash and a beep begin together every two seconds."""
    fps = options.get("fps", 25)

    def on(t):
        return (np.floor(t * float(fps) + 1e-6) % 50 >= 25) & (np.floor(t * float(fps) + 1e-6) % 50 < 30)

    flash, beep = lambda t: np.full((64, 96, 3), 255 * on(t), np.uint8), lambda t: on(t) * 0.8 * np.sin(6000 * t)
    source = Source(media.write(Path(name), 44, picture=flash, sound=beep, **options))
    encode(
        source, [Clip(50 * k + 5 + k % 7, 50 * k + 35 + k % 5) for k in range(21)], Path("out.mp4"), "", lambda: None
    )
    shown = media.frames("out.mp4")
    bright = np.array([media.pixels(frame).mean() > 128 for frame in shown])
    flashes = [shown[index + 1].time for index in np.flatnonzero(bright[1:] & ~bright[:-1])]
    wave, start_s = media.samples("out.mp4")
    loud = np.flatnonzero(np.abs(wave) > 0.3)
    beeps = start_s + loud[np.diff(loud, prepend=-(10**6)) > 5000] / (44100 if name == "in.mp4" else 48000)
    assert len(flashes) == 21 and beeps == pytest.approx(flashes, abs=0.02)


def test_sound_fades_at_joins():
    encode(Source(media.write(Path("in.mp4"), 6)), [Clip(0, 50), Clip(77, 120)], Path("out.mp4"), "", lambda: None)
    wave = np.abs(media.samples("out.mp4")[0])
    assert wave[96_000 - 100 : 96_000 + 100].max() < 0.06 and wave[90_000:94_000].max() > 0.25


@pytest.mark.parametrize("name", ["notes.txt", "empty.mp4", "noise.mp4", "cut-off.mp4", "photo.png", "absent.mp4"])
def test_what_is_not_video_gets_one_line(refused, models, name):
    Path("notes.txt").write_text("some words\n" * 500)
    Path("empty.mp4").touch()
    Path("noise.mp4").write_bytes(np.random.default_rng(0).bytes(9000))
    Path("cut-off.mp4").write_bytes(media.write(Path("whole.mp4"), 2).read_bytes()[:4000])
    media.frames("whole.mp4")[0].to_image().save("photo.png")
    assert name in refused("summarize", name, "-o", "out.mp4", *models) and not Path("out.mp4").exists()
