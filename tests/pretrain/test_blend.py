"""The plus recipe's blend, on synthetic videos."""

import dataclasses
import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist
from scipy.special import expit
from scipy.stats import spearmanr
from training import pretraining

from trimmer_env import TrimmerError
from trimmer_env.data.combined import joined
from trimmer_env.data.dataset import open_dataset
from trimmer_env.data.rows import novelty
from trimmer_env.data.spec import FeatureSpec
from trimmer_pretrain.checkpoint import load_checkpoint, save_checkpoint
from trimmer_pretrain.halves import train_in_halves
from trimmer_pretrain.metadata import Architecture, Blend
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.network.finishing import without_edges

WIDTH, ROWS = 96, 50


def slow(rng):
    values = gaussian_filter1d(rng.normal(size=ROWS), 2)
    return (values - values.mean()) / values.std()


def rows_along(rng, direction, level):
    return 3 + np.outer(level, direction) + 0.3 * rng.normal(size=(ROWS, WIDTH))


def videos_of(*kinds, n_videos=12):
    """A stream of each kind. `shared` shows each video's level along one direction; `own`, along a new one."""
    rng = np.random.default_rng(0)
    directions, levels = rng.normal(0.5, 1, (len(kinds), WIDTH)), {}
    path = f"{'-'.join(kinds)}.h5"
    with h5py.File(path, "w") as file:
        for index in range(n_videos):
            level = levels[f"video_{index}"] = slow(rng)
            for stream, kind in enumerate(kinds):
                direction = {"shared": directions[stream], "own": rng.normal(size=WIDTH), "noise": np.zeros(WIDTH)}
                name = f"streams/s{stream}" if stream else "features"
                file[f"video_{index}/{name}"] = rows_along(rng, direction[kind], level)
    dataset = open_dataset(path)
    return joined(dataset, dataset.shared_streams), levels


def trained(dataset, keys=None, epochs=None, **options):
    stage1 = pretraining(dataset, "plus", epochs, precision="fp32", **options)
    return stage1.run(dataset, keys or dataset.keys[:10], 0)


def test_each_member_is_its_part_and_the_halves_share_no_video():
    dataset, _ = videos_of("shared", "noise")
    scorer = Scorer(dataset.spec, Architecture((4, 3), 5, blend=Blend(), widths=(WIDTH, WIDTH)))
    outputs, seen = [], []

    def train(part, videos, keys, seed):
        outputs.append(part.infer(videos.features("video_0")).numpy())
        seen.append(set(keys))
        return [len(seen)]

    assert train_in_halves(scorer, dataset, dataset.keys, 0, train) == [2.5]
    assert scorer.infer(dataset.features("video_0")).numpy() == pytest.approx(np.vstack(outputs), abs=1e-5)
    assert not seen[0] & seen[1] and seen[0] | seen[1] == set(dataset.keys)


def test_networks_are_trusted_only_where_the_videos_share_what_they_learn():
    dataset, levels = videos_of("shared")
    shared, unrelated = trained(dataset), trained(videos_of("own")[0])
    assert shared.training["blend"]["trust"][0] > 0.8 and unrelated.training["blend"]["trust"][0] < 0.4
    for key in dataset.keys[10:]:
        assert spearmanr(shared.scorer.score(dataset.features(key)), levels[key]).statistic > 0.6


def test_a_stream_counts_as_much_as_it_agrees_with_the_main_one():
    main, same, noise = trained(videos_of("shared", "shared", "noise")[0]).training["blend"]["shares"]
    assert same > 0.8 * main and noise < 0.15 * main and main + same + noise == pytest.approx(1)


def test_scores_equal_the_plain_formula():
    dataset, _ = videos_of("shared", "own")
    stage1, keys = pretraining(dataset, "plus", 3, precision="fp32", orient=False), dataset.keys[:10]
    checkpoint = stage1.run(dataset, keys, 0, Path("cache"))
    unweighed = load_checkpoint(next(Path("cache").glob("*.safetensors"))).scorer
    features, weights = dataset.features("video_11"), checkpoint.training["blend"]

    logits = distances = 0
    for stream, (trust, share) in enumerate(zip(weights["trust"], weights["shares"], strict=True)):
        members, rows = slice(8 * stream, 8 * stream + 8), features[:, WIDTH * stream : WIDTH * (stream + 1)]
        on_training = np.array([unweighed.infer(dataset.features(key))[members].mean(0).numpy() for key in keys])
        networks = (unweighed.infer(features)[members].mean(0).numpy() - on_training.mean()) / on_training.std(1).mean()
        logits = logits + share * (trust * networks + (1 - trust) * novelty(rows))
        cosine = cdist(rows, rows, "cosine")
        distances = distances + share * cosine / cosine.mean()
    position = (np.arange(ROWS) + 0.5) / ROWS
    logits -= 2 * np.exp(-np.minimum(position, 1 - position) / 0.05)
    likeness = np.exp(-distances / 0.5)
    expected = expit(gaussian_filter1d(likeness @ logits / likeness.sum(1), 0.005 * ROWS))
    assert checkpoint.scorer.score(features) == pytest.approx(expected, abs=1e-3)


def test_the_ends_of_a_long_video_are_no_longer_than_those_of_a_thousand_rows():
    hour, shorter = (without_edges(np.zeros(n), Blend()) for n in (3600, 1000))
    assert hour[:500] == pytest.approx(shorter[:500]) and hour == pytest.approx(hour[::-1])


@pytest.mark.parametrize(("members", "n_videos"), [(1, 4), (3, 4), (8, 1)])
def test_few_members_few_videos_and_odd_videos_give_finite_scores(members, n_videos):
    dataset, _ = videos_of("shared", "noise")
    scorer = trained(dataset, dataset.keys[:n_videos], 1, members=members).scorer
    for rows in (np.ones((1, 2 * WIDTH)), np.ones((7, 2 * WIDTH)), np.zeros((7, 2 * WIDTH))):
        assert np.isfinite(scorer.score(rows)).all()


def test_a_checkpoint_keeps_its_own_blend():
    dataset, _ = videos_of("shared", "own")
    scorer, features = trained(dataset, epochs=1).scorer, dataset.features("video_11")
    usual = scorer.score(features)
    scorer.architecture = dataclasses.replace(scorer.architecture, blend=Blend(edge_penalty=0.5, time_share=0.1))
    save_checkpoint("c", scorer)
    again = load_checkpoint("c").scorer.score(features)
    assert np.array_equal(again, scorer.score(features)) and not np.allclose(again, usual)


def test_impossible_blends_are_refused():
    with pytest.raises(TrimmerError, match="cannot be used"):
        Blend(scene_reach=0)
    save_checkpoint("c", Scorer(FeatureSpec(8), Architecture((2,), blend=Blend(), widths=(4, 5))))
    with pytest.raises(TrimmerError, match="streams and its features disagree"):
        load_checkpoint("c")


DERIVED = """
import dataclasses
from trimmer_pretrain.recipes import RECIPES
SMALL = dataclasses.replace(RECIPES["plus"], members=2)
OTHER = dataclasses.replace(RECIPES["plus"], reward="rep")
"""


@pytest.mark.parametrize(
    ("options", "runs"),
    [
        ("plus", False),
        ("derived:SMALL", False),
        ("derived:OTHER", True),
        ("plus --epochs 5", True),
        ("plus --budget 0.2", True),
        ("plus --options anchor=2", True),
        ("plus --agent reinforce-scratch", True),
    ],
)
def test_plus_runs_stage_2_only_if_asked(small, trimmer, own_code, options, runs):
    own_code({"derived.py": DERIVED})
    trimmer(
        "train", "--dataset", small, "--pretrain-epochs", 1, "--fold", 0, "--out", "r", "--recipe", *options.split()
    )
    assert bool(json.loads(Path("r/fold_0.json").read_text())["episodes"]) == runs
