"""A video file in, a short one out.

from trimmer_video import analyse, plan, render, summarize

summarize("talk.mp4", "short.mp4", duration=60)
render(plan(analyse("talk.mp4"), duration=60), "short.mp4")  # the same, in its three steps
"""

from trimmer_video.analysis.record import Analysis
from trimmer_video.pipeline import Summarizer, analyse, plan, render, summarize
from trimmer_video.planning.cut_list import CutList, Segment

__all__ = ["Analysis", "CutList", "Segment", "Summarizer", "analyse", "plan", "render", "summarize"]
