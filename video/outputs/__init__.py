"""A `CutList` -> the video, its JSON, a report, a storyboard and a timeline."""
