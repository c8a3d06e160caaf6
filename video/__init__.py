"""A video file in, a short one out.

from trimmer_video import summarize
summary = summarize("talk.mp4", "short.mp4", duration=60)
"""

from trimmer_video.pipeline import Summarizer, summarize
from trimmer_video.planning.cut_list import Segment, Summary

__all__ = ["Segment", "Summarizer", "Summary", "summarize"]
