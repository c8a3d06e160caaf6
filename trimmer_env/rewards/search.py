"""Direct search: a selection that earns much, found from the reward alone. The true ceiling is at least as high."""

import heapq

import numpy as np

from trimmer_env.budget import Budget
from trimmer_env.data.video import Video
from trimmer_env.rewards.objective import Objective
from trimmer_env.rewards.reward import PreparedReward

MOVES_A_ROW = 40
MAX_MOVES = 40_000  # of one video
START_HEAT = 0.02  # as a share of what the greedy selection earns for each of its rows


def search(objective: Objective, video: Video, rng: np.random.Generator) -> np.ndarray:
    """(n,) bool, within the objective's budget if it has one."""
    reward = objective.prepare(video)
    # The paper's reward peaks at a few rows with a large Δ_t, far from any selection that fills a budget.
    rank = np.argsort(np.argsort(-objective.paper.entropy_terms(video).changes))
    if objective.budget is None:
        found = [_climb(reward, rank < count, rng) for count in (2, 4, 16, video.n_rows)]
    else:
        budget = Budget(video, objective.budget)
        annealed = _anneal(reward, budget, _greedy(reward, budget), rng)
        found = [annealed, budget.cut_off(rank < 2)[0]]
    return max(found, key=lambda selected: reward(selected)["reward"])


def _climb(reward: PreparedReward, bits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Flip single bits while that gains."""
    best, improved = reward(bits)["reward"], True
    while improved:
        improved = False
        for row in rng.permutation(len(bits)):
            bits[row] ^= True
            value = reward(bits)["reward"]
            if value > best:
                best, improved = value, True
            else:
                bits[row] ^= True
    return bits


def _greedy(reward: PreparedReward, budget: Budget) -> np.ndarray:
    """Add the row that gains most for its time. A gain is measured again only when it comes to the top."""
    selected = np.zeros(len(budget.durations_s), bool)
    earned = reward(selected)["reward"]
    queue = [(-np.inf, row, -1) for row in range(len(selected))]  # −gain a second, the row, and when it was measured
    n_selected, measures_left = 0, len(selected) + MAX_MOVES
    while queue:
        loss, row, measured_at = heapq.heappop(queue)
        selected[row] = True
        if not budget.fits(selected):
            selected[row] = False
        elif measured_at < n_selected and measures_left > 0:
            gain = reward(selected)["reward"] - earned
            heapq.heappush(queue, (-gain / budget.durations_s[row], row, n_selected))
            selected[row], measures_left = False, measures_left - 1
        elif loss < 0 or n_selected < 2:
            earned, n_selected = reward(selected)["reward"], n_selected + 1
        else:
            selected[row] = False
            break
    return selected


def _anneal(reward: PreparedReward, budget: Budget, start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Simulated annealing. Returns the best selection that it passed."""
    best = current = start
    best_value = value = reward(start)["reward"]
    n_moves = min(MOVES_A_ROW * len(start), MAX_MOVES)
    start_heat = START_HEAT * abs(value) / np.count_nonzero(start)
    for heat in np.linspace(start_heat, 0, n_moves):
        proposal = _moved(current, rng)
        if not proposal.any() or not budget.fits(proposal):
            continue
        proposed_value = reward(proposal)["reward"]
        if proposed_value >= value - heat * rng.exponential():
            current, value = proposal, proposed_value
        if value > best_value:
            best, best_value = current, value
    return best


def _moved(selected: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One row gives way to another: a neighbour of a selected row, or any. Now and then none gives way."""
    picks, proposal = selected.nonzero()[0], selected.copy()
    kind, leaving, beside, anywhere = rng.random(4)
    if kind < 0.5:
        arriving = (picks[int(beside * len(picks))] + (1 if anywhere < 0.5 else -1)) % len(selected)
    else:
        arriving = int(anywhere * len(selected))
    if kind < 0.9:
        proposal[picks[int(leaving * len(picks))]] = False
    proposal[arriving] = True
    return proposal
