"""A summary as an OpenTimelineIO timeline.

The format is plain JSON. It is written here because the library has no wheel for the newest Pythons.
"""

import json
from typing import Any

from trimmer_env.support.console import printable
from trimmer_video.media.source import Source
from trimmer_video.media.timecode import frames_since_midnight
from trimmer_video.planning.cut_list import CutList


def timeline(cuts: CutList, source: Source) -> bytes:
    """Clips refer to the source file, and count from its timecode, as editors expect."""
    rate, first_frame = float(source.fps), frames_since_midnight(source.timecode, source.fps)
    name = printable(source.path.stem)

    def span(start_s: float, end_s: float) -> dict[str, Any]:
        first, last = round(start_s * rate), round(end_s * rate)
        return _object(
            "TimeRange.1",
            start_time=_object("RationalTime.1", rate=rate, value=float(first_frame + first)),
            duration=_object("RationalTime.1", rate=rate, value=float(last - first)),
        )

    media = _named("ExternalReference.1", "", {}, target_url=source.path.absolute().as_uri())
    media["available_range"] = span(0, cuts.duration)
    clips = [
        _item("Clip.2", f"{name} {number}", {"trimmer": {"score": segment.score}}, span(segment.start, segment.end))
        | {"media_references": {"DEFAULT_MEDIA": media}, "active_media_reference_key": "DEFAULT_MEDIA"}
        for number, segment in enumerate(cuts.segments, 1)
    ]
    kinds = ("Video", "Audio") if source.has_audio else ("Video",)
    tracks = [_item("Track.1", kind, {}, None) | {"kind": kind, "children": clips} for kind in kinds]
    stack = _item("Stack.1", "tracks", {}, None) | {"children": tracks}
    edit = _named("Timeline.1", name, {"trimmer": {"tag": cuts.tag}}, global_start_time=None, tracks=stack)
    return json.dumps(edit, indent=4).encode()


def _object(schema: str, **fields: Any) -> dict[str, Any]:
    return {"OTIO_SCHEMA": schema, **fields}


def _named(schema: str, name: str, metadata: dict[str, Any], **fields: Any) -> dict[str, Any]:
    return _object(schema, name=name, metadata=metadata, **fields)


def _item(schema: str, name: str, metadata: dict[str, Any], source_range: dict[str, Any] | None) -> dict[str, Any]:
    return _named(schema, name, metadata, source_range=source_range, effects=[], markers=[], enabled=True)
