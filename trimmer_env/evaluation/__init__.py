"""Agreement with people: one record a protocol, the metrics, chance and intervals."""

from trimmer_env.evaluation.evaluator import Evaluator
from trimmer_env.evaluation.judge import mean_metrics
from trimmer_env.evaluation.protocol import Metric, Metrics, Protocol

__all__ = ["Evaluator", "Metric", "Metrics", "Protocol", "mean_metrics"]
