"""Video summarization as a Gymnasium task. Importing this package registers its two environments."""

import gymnasium

from trimmer_env.budget import DEFAULT_SHARE
from trimmer_env.support.errors import TrimmerError

__all__ = ["BUDGET_ENV_ID", "ENV_ID", "TrimmerError"]

ENV_ID = "VideoSummarize-v0"
BUDGET_ENV_ID = "VideoSummarizeBudget-v0"
BUDGET_REWARD = "coverage"

_ENTRY_POINT = "trimmer_env.env:VideoSummarizeEnv"
gymnasium.register(ENV_ID, _ENTRY_POINT)
gymnasium.register(BUDGET_ENV_ID, _ENTRY_POINT, kwargs={"budget": DEFAULT_SHARE, "reward": BUDGET_REWARD})
