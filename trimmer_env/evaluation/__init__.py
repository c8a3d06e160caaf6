"""Agreement with people: protocols, their metrics, chance and intervals."""

from trimmer_env.evaluation.evaluator import Evaluator, Metrics, Protocol, mean_metrics

__all__ = ["Evaluator", "Metrics", "Protocol", "mean_metrics"]
