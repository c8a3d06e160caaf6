"""Frames in colours that ordinary screens, the backbone and FFmpeg's scaler all take. Numbers are H.273's codes."""

import re

import av
import av.filter

from trimmer_video.media.filters import Step, chain

BT709, UNSPECIFIED, YCGCO, BT2020 = 1, 2, 8, 9
HDR_TRANSFERS = (16, 18)  # PQ, as in HDR10; HLG, as in phones' Dolby Vision
SCALER_TAKES = {
    "colorspace": {0, 1, 2, 4, 5, 6, 7, 9},
    "color_primaries": {1, 2, *range(4, 13), 22},
    "color_trc": {1, 2, *range(4, 9), *range(11, 19)},
}
RESERVED = (0, 3)  # some encoders write these for "unspecified"
NEAREST_MATRIX = {10: BT2020, 14: BT2020}  # constant luminance; ICtCp
TONE_MAP: list[Step] = [
    ("scale", "out_transfer=bt709:out_primaries=bt709:intent=perceptual:out_color_matrix=bt709:out_range=tv"),
    ("format", "yuv420p"),
]
WITHOUT_MASTERING: list[Step] = [("sidedata", "mode=delete:type=MASTERING_DISPLAY_METADATA")]
FROM_YCGCO: list[Step] = [
    ("crop", "trunc(iw/2)*2:trunc(ih/2)*2:0:0"),
    ("colorspace", "all=bt709:iall=bt709:ispace=ycgco:fast=1"),
]


class Colours:
    """One for each file: a tone-mapping filter takes seconds to set up, so it is kept."""

    def __init__(self) -> None:
        self._notes: dict[str, None] = {}
        self._graph: av.filter.Graph | None = None
        self._graph_takes: tuple[object, ...] = ()
        self._states_peak: set[bool] = set()

    @property
    def notes(self) -> list[str]:
        return list(self._notes)

    def convert(self, frame: av.VideoFrame, tone_map: bool) -> av.VideoFrame:
        is_hdr = frame.color_trc in HDR_TRANSFERS
        if frame.colorspace == YCGCO and not is_hdr and re.fullmatch(r"yuvj?4(20|22|44)p(1[02]le)?", frame.format.name):
            return self._filtered(frame, FROM_YCGCO)
        self._relabel(frame, BT2020 if is_hdr else UNSPECIFIED)
        if not (is_hdr and tone_map):
            return frame
        self._notes["Its HDR is tone-mapped to BT.709."] = None
        # Where only some frames state their peak brightness, following them would flicker, and set up anew each time.
        self._states_peak.add(frame.side_data.get("MASTERING_DISPLAY_METADATA") is not None)
        return self._filtered(frame, TONE_MAP if len(self._states_peak) == 1 else WITHOUT_MASTERING + TONE_MAP)

    def _relabel(self, frame: av.VideoFrame, default: int) -> None:
        for name, supported in SCALER_TAKES.items():
            code = int(getattr(frame, name))
            if code not in supported and code not in RESERVED:
                self._notes[f"FFmpeg cannot convert its {name} (code {code}), so its colours are approximate."] = None
            if code not in supported or code == UNSPECIFIED:
                setattr(frame, name, NEAREST_MATRIX.get(code, default) if name == "colorspace" else default)

    def _filtered(self, frame: av.VideoFrame, steps: list[Step]) -> av.VideoFrame:
        takes = frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range, steps
        if self._graph is None or takes != self._graph_takes:
            self._graph, self._graph_takes = chain(frame, steps), takes
        self._graph.vpush(frame)
        return self._graph.vpull()
