"""From scores to a summary: shots (KTS), their values, and the knapsack."""

from trimmer_env.summary.segmentation import kts
from trimmer_env.summary.selection import SUMMARY_RATIO, Timeline, knapsack, select_shots, unit_interval

__all__ = ["SUMMARY_RATIO", "Timeline", "knapsack", "kts", "select_shots", "unit_interval"]
