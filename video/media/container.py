"""Opening a media file, and what its header says: the streams, their length and the timecode."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av

from trimmer_env.support.errors import TrimmerError, is_machine_failure, require
from trimmer_env.support.interrupts import stop_if_interrupted
from trimmer_env.support.limits import MAX_PIXELS
from trimmer_env.support.outputs import opening

DOLBY_VISION_ALONE = 5  # the profile whose picture is neither HDR10 nor HLG underneath


@contextmanager
def open_media(path: Path) -> Iterator[av.container.InputContainer]:
    require(path.is_file(), f"No file at {path}; check the path.")
    opening(path, 1)  # the system's own error, if it does not let us read the file
    options = {"fflags": "+genpts", "protocol_whitelist": "file"}
    try:
        # "file:" keeps a colon in the name from being read as a protocol.
        container = av.open(f"file:{path.absolute()}", container_options=options)
    except av.FFmpegError as error:
        if not _is_bad_data(error):
            raise
        raise TrimmerError(f"Cannot read {path} as video ({error.strerror}); give a whole video file.") from None
    with container:
        yield container


def packets(container: av.container.InputContainer, *streams: av.stream.Stream) -> Iterator[av.Packet]:
    """The streams' packets, up to the end or to where a truncated file stops making sense."""
    indices = {stream.index for stream in streams}
    for other in container.streams:
        other.discard = av.stream.Discard.default if other.index in indices else av.stream.Discard.all
    while True:
        try:
            for packet in container.demux(*streams):
                stop_if_interrupted()
                if packet.size:
                    yield packet
        except av.BlockingIOError:  # MPEG-TS skipped 64 KiB that make no sense, and asks to be called again
            continue
        except av.InvalidDataError, av.EOFError:
            pass
        return


def decoded(stream: av.VideoStream | av.AudioStream, packet: av.Packet | None) -> list | None:
    """The frames that a packet gives; None if it is damaged."""
    try:
        return stream.decode(packet)
    except av.FFmpegError as error:
        if not _is_bad_data(error):
            raise
        return None


def main_video(path: Path, container: av.container.InputContainer) -> av.VideoStream:
    name = container.format.name
    still = name in ("tty", "image2", "bin", "xbin", "adf", "idf") or name.endswith("_pipe")
    require(_moving(container) and not still, f"{path} has no video stream; give a video file.")
    decodable = [stream for stream in _moving(container) if stream.codec_context]
    require(decodable, f"{path} uses a video codec that PyAV lacks; convert it to H.264.")
    stream = max(decodable, key=lambda s: (is_default(s), _pixels(s)))
    require(_pixels(stream) <= MAX_PIXELS, f"{path} is past the limit of {MAX_PIXELS:,} pixels a frame; scale it down.")
    dolby_vision = stream.codec_context.coded_side_data.get("dovi_conf", bytes(3))
    require(
        dolby_vision[2] != DOLBY_VISION_ALONE,
        f"{path} is Dolby Vision profile 5, whose colours PyAV cannot show; export it as HDR10, HLG or SDR.",
    )
    return stream


def require_video(path: Path) -> None:
    with open_media(path) as container:
        main_video(path, container)


def is_default(stream: av.stream.Stream) -> bool:
    return bool(stream.disposition & av.stream.Disposition.default)


def sound_streams(container: av.container.InputContainer) -> list[av.AudioStream]:
    """Those that can be decoded."""
    return [stream for stream in container.streams.audio if stream.codec_context and stream.codec_context.channels]


def notes_on_tracks(container: av.container.InputContainer) -> list[str]:
    """What a summary of this file cannot hold."""
    sounds = sound_streams(container)
    counts = {
        "Subtitle tracks are not kept": len(container.streams.subtitles),
        "Further video tracks are not kept": len(_moving(container)) - 1,
        "Sound tracks that PyAV cannot decode are not kept": len(container.streams.audio) - len(sounds),
        "Sound tracks of more than two channels become stereo": sum(s.codec_context.channels > 2 for s in sounds),
    }
    return [f"{what} (it has {count})." for what, count in counts.items() if count]


def stated_end_s(container: av.container.InputContainer, stream: av.VideoStream) -> tuple[float, bool]:
    """When the header says that it ends (0 if it does not say), and whether that is of this stream or of all."""
    name, time_base = container.format.name, fraction(stream.time_base)
    if name == "avi":  # FFmpeg scales its duration down to the bytes that are there
        return float(stream.frames * time_base), True
    if "mp4" in name:
        return float(((stream.start_time or 0) + (stream.duration or 0)) * time_base), True
    guessed = container.format.flags & (av.format.Flags.ts_discont.value | av.format.Flags.no_timestamps.value)
    return 0.0 if guessed else (container.duration or 0) / av.time_base, False


def start_timecode(container: av.container.InputContainer, stream: av.VideoStream) -> str | None:
    """Cameras put it on the video track, on the file, or on a track of its own."""
    for tags in (stream.metadata, container.metadata, *(other.metadata for other in container.streams)):
        for name, value in tags.items():
            if name.lower() == "timecode":
                return value
    return None


def fraction(value: av.AVRational) -> Fraction:
    """0 where FFmpeg does not know the value."""
    return Fraction(value.numerator, value.denominator) if value else Fraction(0)


def _is_bad_data(error: av.FFmpegError) -> bool:
    """Parts of FFmpeg return a bare -1 for it, which reads as "not permitted"."""
    return isinstance(error, PermissionError) or not is_machine_failure(error)


def _moving(container: av.container.InputContainer) -> list[av.VideoStream]:
    return [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]


def _pixels(stream: av.VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height
