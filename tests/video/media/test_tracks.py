"""Every sound track is kept; shapes and colours come out as they are meant to be seen."""

from fractions import Fraction
from pathlib import Path

import av
import media
import numpy as np
import pytest
from media import setting
from PIL import Image

from trimmer_video import Summarizer, summarize

DEFAULT = av.stream.Disposition.default


@pytest.mark.parametrize(("levels", "stated", "heard"), [((0, 0.5), 0, 1), ((0.002, 0, 0.5), 0, 2), ((0.5, 0.2), 1, 1)])
@pytest.mark.parametrize("name", ["in.mp4", "in.mkv"])
def test_every_track_is_kept_and_the_default_one_has_sound(settings, name, levels, stated, heard):
    languages = ["eng", "deu", "fra"][: len(levels)]
    parts = [media.write(f"{i}.mp4", 4, sound=lambda t, a=a: a * np.sin(3000 * t)) for i, a in enumerate(levels)]

    def label(output):
        for number, stream in enumerate(output.streams.audio):
            stream.metadata["language"] = languages[number]
            stream.disposition = DEFAULT if number == stated else av.stream.Disposition(0)

    media.remux(name, (parts[0], "video"), *((part, "audio") for part in parts), prepare=label)
    summary = summarize(name, "out.mp4", ratio=0.5, **settings)
    with av.open("out.mp4") as container:
        assert [stream.language for stream in container.streams.audio] == languages
        assert [number for number, s in enumerate(container.streams.audio) if s.disposition & DEFAULT] == [heard]
    peaks = [np.abs(media.samples("out.mp4", number)[0]).max() for number in range(len(levels))]
    assert peaks == pytest.approx(levels, abs=0.1) and bool(summary.notes) == (heard != stated)


@pytest.mark.parametrize(("layout", "live"), [("5.1", 3), ("8 channels", 3), ("16 channels", 1), ("16 channels", 13)])
def test_a_microphone_on_any_channel_is_heard(settings, layout, live):
    with av.open("sound.wav", "w") as output:
        stream = output.add_stream("pcm_s16le", media.RATE, layout=layout)
        samples = np.zeros((2 * media.RATE, stream.codec_context.channels), np.int16)
        samples[:, live] = 20_000 * np.sin(np.arange(len(samples)) / 20)
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", layout)
        frame.sample_rate, frame.pts = media.RATE, 0
        output.mux(stream.encode(frame) + stream.encode(None))
    media.remux("in.mov", (media.write("picture.mp4", 2), "video"), ("sound.wav", "audio"))
    summarize("in.mov", "out.mp4", ratio=1, **settings)
    assert np.abs(media.samples("out.mp4")[0]).max() > 0.05


def test_what_a_summary_cannot_hold_is_named(trimmer, models, settings):
    surround = media.write("a.mp4", 2, layout="5.1")
    media.remux("in.mkv", (surround, "video"), (surround, "video"), (surround, "audio"))
    notes = trimmer("summarize", "in.mkv", "--json", "s.json", "--report", "s.html", *models).err
    for text in (notes, Path("s.json").read_text(), Path("s.html").read_text()):
        assert "Further video tracks" in text and "become stereo" in text
    with pytest.warns(UserWarning, match="Further video tracks|become stereo"):
        summarize("in.mkv", **settings)


@pytest.mark.parametrize(
    ("second", "lit"),
    [
        ({"size": (64, 96)}, (42, 64)),
        ({"size": (192, 64)}, (96, 32)),
        ({"size": (192, 128)}, (96, 64)),
        ({"prepare": setting(sample_aspect_ratio=Fraction(2, 3))}, (64, 64)),
    ],
)
def test_a_picture_that_changes_shape_is_fitted_with_bars(settings, second, lit):
    def grey(size=(96, 64), **options):
        return {"size": size, "picture": lambda _: np.full((*size[::-1], 3), 180, np.uint8), **options}

    source = media.joined("in.ts", media.write("a.ts", 2, **grey()), media.write("b.ts", 2, start=2, **grey(**second)))
    summarize(source, "out.mp4", ratio=1, **settings)
    shown = media.frames("out.mp4")
    first, last = (media.pixels(frame).mean(2) > 90 for frame in (shown[10], shown[-10]))
    assert first.all() and (last.any(0).sum(), last.any(1).sum()) == lit and last[32, 48]
    assert summarize(source, "out.mp4", ratio=0.6, storyboard="s.png", **settings).segments


def test_hdr_is_tone_mapped_for_the_video_the_stills_and_the_backbone(settings):
    """In BT.2020, this colour is a far purer green than the same numbers are in BT.709."""
    green, tags = np.full((64, 96, 3), (110, 170, 110), np.uint8), {"color_primaries": 9, "color_trc": 18}
    media.write("in.mp4", 2, pix_fmt="yuv420p10le", picture=lambda _: green, prepare=setting(colorspace=9, **tags))
    summarizer, seen = Summarizer(**settings), []
    backbone = summarizer.analyser.extractor.wait()
    normalise = backbone.normalise
    backbone.normalise = lambda images: seen.append(images) or normalise(images)
    with pytest.warns(UserWarning, match="HDR"):
        summarizer.run("in.mp4", "out.mp4", storyboard="s.png")
    frame = media.frames("out.mp4")[0]
    assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (1, 1, 1)
    shown, stored = media.pixels(frame)[30, 40], media.pixels(media.frames("in.mp4")[0])[30, 40]
    assert np.ptp(shown) > 1.3 * np.ptp(stored)
    for copy in (np.asarray(Image.open("s.png"))[90, 120], seen[0][0, 16, 16]):
        assert copy == pytest.approx(shown, abs=5)


def test_real_dolby_vision_comes_out_upright_in_bt709(settings, real_data):
    path = real_data.parent / "videos/phone-dolby-vision.mov"
    if not path.exists():
        pytest.skip("needs the phone's clip beside TRIMMER_DATA")
    summarize(path, "out.mp4", ratio=1, **settings)
    frame = media.frames("out.mp4")[0]
    assert (frame.width, frame.height, frame.color_trc, frame.rotation) == (720, 1280, 1, 0)


@pytest.mark.parametrize(
    "tags", [{"colorspace": 10}, {"colorspace": 14}, {"colorspace": 12}, {"color_trc": 9}, {"color_trc": 10}]
)
def test_colours_that_ffmpeg_cannot_convert_give_a_summary_and_a_note(settings, tags):
    summary = summarize(tagged(**tags), "out.mp4", ratio=0.5, storyboard="s.png", **settings)
    assert "approximate" in summary.notes[0] and media.pixels(media.frames("out.mp4")[0]).std() > 20


def test_ycgco_is_converted(settings):
    """Y is 1/4, Cg is 1/4 below its middle and Co is in the middle: magenta at half strength."""
    planes = np.concatenate([np.full((64, 96), 71), np.full((16, 96), 72), np.full((16, 96), 128)]).astype(np.uint8)
    summary = summarize(tagged(planes, colorspace=8), "out.mp4", **settings)
    assert media.pixels(media.frames("out.mp4")[0])[30, 40] == pytest.approx([128, 0, 128], abs=6) and not summary.notes


def tagged(planes=None, **tags):
    planes = np.vstack([media.scene(0)[..., 0], media.scene(1)[:32, :, 0]]) if planes is None else planes
    with av.open("in.mp4", "w") as output:
        stream = output.add_stream("libx264", 25)
        setting(width=96, height=64, pix_fmt="yuv420p", color_range=1, **tags)(stream)
        for _ in range(50):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(planes), "yuv420p")))
        output.mux(stream.encode(None))
    return "in.mp4"
