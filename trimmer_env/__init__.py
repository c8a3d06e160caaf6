"""Video summarization as a Gymnasium task. Importing this package registers `VideoSummarize-v0`."""

import gymnasium

from trimmer_env.support.errors import TrimmerError

__all__ = ["ENV_ID", "TrimmerError"]

ENV_ID = "VideoSummarize-v0"

gymnasium.register(ENV_ID, entry_point="trimmer_env.env:VideoSummarizeEnv")
