"""A chain of FFmpeg's filters."""

from collections.abc import Iterator, Sequence

import av
import av.filter

Step = tuple[str, str | None]
"""A filter's name and arguments."""


def chain(frame: av.VideoFrame, steps: Sequence[Step]) -> av.filter.Graph:
    """For frames like this one."""
    picture = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:pixel_aspect=1/1"
    colours = f"colorspace={int(frame.colorspace)}:range={int(frame.color_range)}"
    graph = av.filter.Graph()
    nodes = [graph.add(*step) for step in [("buffer", f"{picture}:{colours}:time_base=1/1000"), *steps]]
    graph.link_nodes(*nodes, graph.add("buffersink")).configure()
    return graph


def drain(graph: av.filter.Graph) -> Iterator[av.VideoFrame]:
    try:
        while True:
            yield graph.vpull()
    except av.BlockingIOError, av.EOFError:
        return
