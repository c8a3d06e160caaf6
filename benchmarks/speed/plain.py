"""The usual way to do each job, transcribed from its definition.

These are the baselines of the speed table, and the tests hold the fast paths equal to them.
"""

from pathlib import Path

import numpy as np
from scipy import ndimage, stats

from trimmer_env.data.rows import novelty


def entropies(features: np.ndarray) -> np.ndarray:
    weights = np.exp(features - features.max(1, keepdims=True))
    shares = weights / weights.sum(1, keepdims=True)
    return -(shares * np.log(shares)).sum(1)


def ptrim(h: np.ndarray, picks: np.ndarray) -> float:
    changes = np.append(0, np.abs((h[1:] - h[:-1]) / h[1:]))
    return float(changes[picks].sum() / (len(picks) - 1)) if len(picks) > 1 else 0.0


def rep(h: np.ndarray, picks: np.ndarray) -> float:
    return float(np.exp(-np.abs(h[:, None] - h[picks]).min(1).mean())) if len(picks) else 0.0


def reward(features: np.ndarray, selected: np.ndarray, lam: float = 0.85) -> float:
    """Eqs. 1, 2 and 6 to 8."""
    h, picks = entropies(features), np.flatnonzero(selected)
    return ptrim(h, picks) + lam * rep(h, picks)


def coverage(streams: list[np.ndarray], selected: np.ndarray) -> float:
    """The budget env's reward, for evenly spaced rows of which at most 15% are selected."""
    n = len(selected)
    distances, own = np.zeros((n, n)), np.zeros(n)
    for rows in streams:
        units = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        cosine = 1 - units @ units.T
        distances += cosine / cosine.mean() / len(streams)
        own += stats.zscore(stats.rankdata(rows.mean(1))) + novelty(rows)
    like = np.exp(-distances)
    smoothed = ndimage.gaussian_filter1d(like**4 @ own / (like**4).sum(1), 0.01 * n)
    interest = 0.5 + stats.zscore(smoothed) / 12**0.5
    continuity = (selected[1:] & selected[:-1]).sum()
    return float((interest[selected].sum() + 0.1 * continuity) / (0.15 * n) + 0.5 * like[selected].max(0).mean())


def dr_dsn_diversity(rows: np.ndarray, picks: np.ndarray) -> float:
    distances = 1 - rows[picks] @ rows[picks].T
    distances[np.abs(picks[:, None] - picks) > 20] = 1
    return float(distances.sum() / (len(picks) * (len(picks) - 1))) if len(picks) > 1 else 0.0


def dr_dsn_representativeness(rows: np.ndarray, picks: np.ndarray) -> float:
    return float(np.exp(-(2 - 2 * rows @ rows[picks].T).min(1).mean()))


def kts(features: np.ndarray, vmax: float = 1.0) -> np.ndarray:
    """The cubic dynamic programme over every number of change points, vectorised with NumPy."""
    rows = features.astype(np.float64)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    n, gram = len(rows), rows @ rows.T
    diagonal, block = np.append(0, np.cumsum(np.diag(gram))), np.pad(gram.cumsum(0).cumsum(1), (1, 0))
    end, start = np.arange(n + 1)[:, None], np.arange(n + 1)
    within = np.diag(block)[end] + np.diag(block)[start] - 2 * block
    scatter = np.where(end > start, diagonal[end] - diagonal[start] - within / np.maximum(end - start, 1), np.inf)
    best, costs, back = scatter[:, 0].copy(), [scatter[n, 0] / n], []
    for m in range(1, n):
        options = best[m:] + scatter[m:, m:]
        chosen = options.argmin(1)
        best[m:] = options[np.arange(len(chosen)), chosen]
        back.append(chosen + m)
        costs.append(best[n] / n + vmax * m / (2 * n) * (np.log(n / m) + 1))
    points = [n]
    for m in range(int(np.argmin(costs)), 0, -1):
        points.append(int(back[m - 1][points[-1] - m]))
    return np.array(points[:0:-1], dtype=np.int64)


def knapsack(values: list[float], weights: list[int], capacity: int) -> list[int]:
    table = [[0.0] * (capacity + 1)]
    for value, weight in zip(values, weights, strict=True):
        last = table[-1]
        table.append([last[c] if weight > c else max(last[c], last[c - weight] + value) for c in range(capacity + 1)])
    chosen = []
    for item in reversed(range(len(values))):
        if table[item + 1][capacity] != table[item][capacity]:
            chosen.append(item)
            capacity -= weights[item]
    return chosen[::-1]


def evaluate_tvsum(
    scores: np.ndarray, picks: np.ndarray, shots: np.ndarray, ratings: np.ndarray, summaries: np.ndarray
) -> dict[str, float]:
    """SciPy for each annotator, and the pure-Python knapsack."""
    n_frames = ratings.shape[1]
    by_frame = np.repeat(scores, np.diff(picks, append=n_frames))
    values = [float(by_frame[first : last + 1].mean()) for first, last in shots]
    ours = np.zeros(n_frames, bool)
    for shot in knapsack(values, (shots[:, 1] - shots[:, 0] + 1).tolist(), int(0.15 * n_frames)):
        ours[shots[shot, 0] : shots[shot, 1] + 1] = True
    return {
        "tau": float(np.mean([stats.kendalltau(scores, row[picks])[0] for row in ratings])),
        "rho": float(np.mean([stats.spearmanr(scores, row[picks])[0] for row in ratings])),
        "f1": float(np.mean([2 * (ours & theirs).sum() / max(ours.sum() + theirs.sum(), 1) for theirs in summaries])),
    }


def extract(path: Path, stride: int) -> np.ndarray:
    """Decode every frame, and give each `stride`-th to timm's fp32 ResNet-50 through its own transform."""
    import av
    import timm
    import torch

    model = timm.create_model("resnet50.tv_in1k", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with av.open(str(path)) as container, torch.no_grad():
        frames = (frame for number, frame in enumerate(container.decode(video=0)) if number % stride == 0)
        return np.concatenate([model(transform(frame.to_image())[None]).numpy() for frame in frames])
