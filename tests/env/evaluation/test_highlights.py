import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from trimmer_env.evaluation.metrics import average_precision


def plain_average_precision(order, relevant):
    area, hits, before = 0, 0, 1
    for rank, row in enumerate(order, 1):
        hits += relevant[row]
        area += relevant[row] / relevant.sum() * (before + hits / rank) / 2
        before = hits / rank
    return area


def test_average_precision_is_the_trapezoid_rules_mean_over_all_orders_of_ties():
    rng = np.random.default_rng(0)
    for _ in range(40):
        scores, relevant = rng.integers(0, 4, 6), rng.permutation(6) < rng.integers(1, 6)
        orders = [each for each in itertools.permutations(range(6)) if (np.diff(scores[list(each)]) <= 0).all()]
        expected = np.mean([plain_average_precision(order, relevant) for order in orders])
        assert average_precision(scores.astype(float), relevant) == pytest.approx(expected)


def test_umts_layout_is_judged_within_domains_and_where_votes_vary(trimmer):
    rng, annotations, scores = np.random.default_rng(0), {}, {}
    Path("umt/video_features").mkdir(parents=True)
    for video, domain in zip("abcd", ["dog", "dog", "dog", "ski"], strict=True):
        for stream in ("rgb", "opt"):
            np.save(f"umt/video_features/{video}_{stream}.npy", rng.random((9, 4)))
        annotations[video] = {
            "domain": domain,
            "fps": "25",
            "frames": 500,
            "clip": [[50 * row, 50 * row + 99] for row in range(9)],
            "match": rng.permutation([1, 1, 1, 0, 0, -1, -1, -1, -1]).tolist(),
            "mturk": [0] * 9 if video == "a" else rng.integers(0, 5, 9).tolist(),
        }
        scores[video] = rng.random(9).tolist()
    Path("umt/youtube_anno.json").write_text(json.dumps(annotations))
    Path("s.json").write_text(json.dumps(scores))
    trimmer("import", "umt", "-o", "d.h5")
    report = json.loads(trimmer("evaluate", "--dataset", "d.h5", "--scores", "s.json", "--json").out)

    taus = [stats.kendalltau(scores[video], annotations[video]["mturk"])[0] for video in "bcd"]
    areas = [
        plain_average_precision(np.argsort(scores[v])[::-1], np.array(annotations[v]["match"]) > 0) for v in "abcd"
    ]
    assert (report["tau"], report["map"]) == pytest.approx((np.mean(taus), (np.mean(areas[:3]) + areas[3]) / 2))
