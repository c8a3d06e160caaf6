import h5py
import numpy as np
import pytest
from editing import edit
from training import pretraining

from trimmer_env.data.dataset import open_dataset
from trimmer_env.data.rows import motion, standard_ranks, unit_rows
from trimmer_pretrain.checkpoint import load_checkpoint


def write(path, videos):
    with h5py.File(path, "w") as file:
        for key, rows in videos.items():
            file[f"{key}/features"] = rows
    return open_dataset(path)


def agreement(scorer, dataset, keys, target):
    """Each member's mean Spearman correlation with target(key)."""
    ranks = {key: standard_ranks(scorer.infer(dataset.features(key)).numpy()) for key in keys}
    return np.mean([ranks[key] @ standard_ranks(target(key)) / dataset.lengths[key] for key in keys], axis=0)


def test_every_member_learns_to_follow_planted_motion():
    rng, still, videos = np.random.default_rng(0), np.repeat([1.0, 0], 128), {}
    for index in range(8):
        moving = rng.random(12).repeat(5)[:, None]
        videos[f"video_{index}"] = unit_rows(still + moving * rng.exponential(size=(60, 256)))
    dataset = write("d.h5", videos)

    def follows(steps):
        stage1 = pretraining(dataset, "budget", 0, motion_steps=steps, orient=False)
        scorer = stage1.run(dataset, dataset.keys[:6], 0).scorer
        return agreement(scorer, dataset, dataset.keys[6:], lambda key: motion(videos[key])).min()

    assert follows(0) < 0.3 and follows(40) > 0.7


@pytest.mark.parametrize("command", [("pretrain",), ("train", "--pretrain-epochs", 1, "--fold", 0)])
def test_only_unit_norm_features_start_from_motion_by_default(small, trimmer, command):
    def steps(out, *options):
        trimmer(*command, "--dataset", small, "--recipe", "budget", "--epochs", 1, "--out", out, *options)
        path = out if command[0] == "pretrain" else f"{out}/fold_0.safetensors"
        return load_checkpoint(path).training["stage1"].get("motion_steps", 0)

    assert (steps("a"), steps("b", "--motion-steps", 3)) == (0, 3)
    edit(small, "features", unit_rows)
    assert (steps("c"), steps("d", "--motion-steps", 0)) == (40, 0)


def test_real_unit_norm_features_learn_the_ranking_of_raw_ones(real_data):
    raw = open_dataset("tvsum-resnet18")
    unit = write("unit.h5", {key: unit_rows(raw.features(key)) for key in raw.keys})

    def trained(dataset, **options):
        stage1 = pretraining(dataset, "budget", **options)
        return stage1.run(dataset, raw.keys[:40], 0).scorer

    reference = trained(raw)
    started, unstarted = (
        agreement(scorer, unit, raw.keys[40:], lambda key: reference.infer(raw.features(key)).mean(0).numpy())
        for scorer in (trained(unit), trained(unit, motion_steps=0))
    )
    assert started.min() > 0.5 > unstarted.mean()
