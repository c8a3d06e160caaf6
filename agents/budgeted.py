"""A Bernoulli policy under a budget. Every built-in learner uses it, so that none has to learn how much fits."""

import torch
from torch import Tensor

NEWTON_STEPS = 8
LONGEST_STEP = 2.0  # in log-odds


def at_rate(logits: Tensor, share: float) -> Tensor:
    """(n,) logits, all moved by the one amount at which `share` of the rows, and at least one, are drawn on average."""
    n = len(logits)
    wanted = min(max(share * n, 1.0), n - 0.5)
    with torch.no_grad():
        shift = -logits.quantile(1 - wanted / n)
        for _ in range(NEWTON_STEPS):
            p = (logits + shift).sigmoid()
            slopes = p * (1 - p) + 1e-12
            shift += ((wanted - p.sum()) / slopes.sum()).clamp(-LONGEST_STEP, LONGEST_STEP)
    # This is 0, and gives the shift its gradient: to raise one row is to lower the others.
    drift = slopes @ (logits - logits.detach()) / slopes.sum()
    return logits + shift - drift
