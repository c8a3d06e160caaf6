"""Synthetic video files of many kinds, and reading them back."""

import contextlib
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

RATE = 48000


def scene(number, size=(96, 64), shift=0):
    """A blocky picture of its own for each number, which `shift` moves sideways."""
    width, height = size
    blocks = np.random.default_rng(number).integers(30, 200, (height // 8 + 1, width // 8 + 1, 3), np.uint8)
    return np.roll(blocks.repeat(8, 0).repeat(8, 1)[:height, :width], shift, axis=1)


def write(
    path, seconds=12, fps=25, size=(96, 64), codec="libx264", pix_fmt="yuv420p", picture=None, times=None, start=0,
    audio="aac", layout="stereo", rate=RATE, sound=None, audio_delay=0, audio_first=False, options=None, prepare=None,
    container_options=None,
):  # fmt: skip
    """`picture` and `sound` are functions of time in seconds. `prepare` may change the video stream."""
    picture = picture or (lambda t: scene(int(t // 3), size, int(t * 4)))
    sound = sound or (lambda t: 0.3 * np.sin(2 * np.pi * 440 * t))
    tick = 1 / Fraction(fps) if times is None else Fraction(1, 1000)
    times = [index / Fraction(fps) for index in range(round(seconds * fps))] if times is None else times
    with av.open(f"file:{path}", "w", options=container_options or {}) as output:
        track = output.add_stream(audio, rate, layout=layout) if audio and audio_first else None
        quick = {"libx264": {"preset": "veryfast", "g": "40"}, "libvpx": {"deadline": "realtime"}}.get(codec, {})
        video = output.add_stream(codec, fps, options=quick | (options or {}))
        video.codec_context.width, video.codec_context.height = size
        video.codec_context.pix_fmt, video.codec_context.time_base = pix_fmt, tick
        if audio and not audio_first:
            track = output.add_stream(audio, rate, layout=layout)
        if prepare:
            prepare(video)
        written = round(audio_delay * rate)
        for time in times:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture(float(time))), "rgb24")
            frame.pts, frame.time_base = round((time + start) / tick), tick
            output.mux(video.encode(frame))
            while track and written < min(time + 0.5, seconds) * rate:
                samples = sound((written + np.arange(rate // 10)) / rate).astype(np.float32)
                block = av.AudioFrame.from_ndarray(np.tile(samples, (track.codec_context.channels, 1)), "fltp", layout)
                block.sample_rate, block.pts, block.time_base = rate, written + start * rate, Fraction(1, rate)
                output.mux(track.encode(block))
                written += rate // 10
        for stream in filter(None, (video, track)):
            output.mux(stream.encode(None))
    return path


def remux(path, *sources, prepare=None, container_options=None):
    """Copy streams, each given as (file, "video" or "audio"), into one file. `prepare` gets the output."""
    with contextlib.ExitStack() as stack:
        inputs = [(stack.enter_context(av.open(f"file:{file}")), kind) for file, kind in sources]
        output = stack.enter_context(av.open(f"file:{path}", "w", options=container_options or {}))
        copies = [output.add_stream_from_template(getattr(file.streams, kind)[0]) for file, kind in inputs]
        if prepare:
            prepare(output)
        for (file, kind), copy in zip(inputs, copies, strict=True):
            for packet in file.demux(**{kind: 0}):
                if packet.size:
                    packet.stream = copy
                    output.mux(packet)
    return path


def joined(path, *parts):
    """As `cat` joins them."""
    Path(path).write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    return Path(path)


def setting(**values):
    """For `write`'s `prepare`."""
    return lambda stream: [setattr(stream.codec_context, name, value) for name, value in values.items()]


def frames(path):
    with av.open(f"file:{path}") as container:
        return list(container.decode(video=0))


def pixels(frame):
    return frame.to_ndarray(format="rgb24").astype(float)


def samples(path, track=0):
    """The first channel, and its start in seconds."""
    with av.open(f"file:{path}") as container:
        blocks = list(container.decode(audio=track))
    return np.concatenate([block.to_ndarray()[0] for block in blocks]), blocks[0].time
