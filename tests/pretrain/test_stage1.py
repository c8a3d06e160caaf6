from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from editing import edit
from training import pretraining

from trimmer_benchmarks.speed.precision import EmulatedBf16
from trimmer_env.data.dataset import open_dataset
from trimmer_env.data.demo import demo_file
from trimmer_env.evaluation import mean_metrics
from trimmer_env.evaluation.catalogue import PROTOCOLS
from trimmer_env.evaluation.options import DataOptions
from trimmer_pretrain.checkpoint import load_checkpoint
from trimmer_pretrain.device import choose_device
from trimmer_pretrain.stage1 import correlation_loss, draw_views, spread_loss

GPU = choose_device().type != "cpu"


def held_out_tau(dataset="demo", **options):
    evaluator = DataOptions(str(dataset)).evaluator()
    data = evaluator.dataset
    stage1 = pretraining(data, "budget", members=1, **options)
    scorer = stage1.run(data, data.keys[:10], options.get("seed", 0)).scorer
    return mean_metrics(evaluator.evaluate({key: scorer.score(data.features(key)) for key in data.keys[10:]}).values())[
        "tau"
    ]


def test_known_losses():
    scores = torch.tensor([0.25, 0.75])
    assert [correlation_loss(scores, other).item() for other in (scores, 1 - scores)] == pytest.approx([0, 2])
    assert spread_loss(scores).item() == pytest.approx(4)


def test_views_mask_their_share_independently():
    keep = draw_views(100, 0.3, torch.Generator().manual_seed(0))
    assert keep.sum(1).tolist() == [70, 70] and (keep[0] != keep[1]).any()


def test_orientation_turns_every_seed_the_right_way_up():
    printed = [held_out_tau(seed=seed, orient=False) for seed in range(4)]
    assert min(printed) < -0.2
    assert all(held_out_tau(seed=seed) > 0.2 for seed in range(4))


@pytest.mark.parametrize(
    "change", [lambda x: x / np.linalg.norm(x, axis=1, keepdims=True), lambda x: x - x.mean(1, keepdims=True)]
)
def test_unit_norm_and_zero_centred_features_train(change):
    Path("d.h5").write_bytes(demo_file())
    edit("d.h5", "features", change)
    assert held_out_tau("d.h5") > 0.2


def test_bf16_learns_what_fp32_does():
    with EmulatedBf16():
        mixed = held_out_tau(precision="bf16")
    assert mixed == pytest.approx(held_out_tau(precision="fp32"), abs=0.03)


@pytest.mark.skipif(not GPU, reason="needs a GPU")
@pytest.mark.parametrize("motion_steps", [0, 40])
def test_learns_on_the_gpu(motion_steps):
    assert held_out_tau(device="auto", motion_steps=motion_steps) > 0.2


@pytest.mark.parametrize(("change", "ratio"), [(np.ones_like, 0.0), (np.zeros_like, 0.3), (np.copy, 1.0)])
def test_constant_videos_and_empty_views_give_no_nan(small, change, ratio):
    edit(small, "features", change)
    edit(small, "features", lambda rows: rows[:1], ["video_1"])
    dataset = open_dataset(small)
    result = pretraining(dataset, epochs=2, mask_ratio=(ratio,), motion_steps=5).run(dataset, dataset.keys, 0)
    assert np.isfinite([*result.training["losses"], *result.scorer.score(dataset.features("video_2"))]).all()


def test_the_protocol_sets_the_papers_values_and_plus_has_one_setting():
    paper = {
        name: pretraining(open_dataset(), protocol=PROTOCOLS.get(name)).config for name in ("tvsum", "summe", None)
    }
    assert [(c.mask_ratio, c.nu) for c in paper.values()] == [
        ((0.3, 0.3), 0.005),
        ((0.4, 0.4), 0.1),
        ((0.15, 0.5), 0.005),
    ]
    assert len({pretraining(open_dataset(), "plus", protocol=PROTOCOLS.get(name)) for name in paper}) == 1


def test_command(small, trimmer, refused):
    trimmer("pretrain", "--dataset", small, "--epochs", 2, "--out", "p.safetensors")
    first, last = load_checkpoint("p.safetensors").training["losses"]
    assert last < first
    assert "never overwritten" in refused("pretrain", "--dataset", small, "--out", small)
    assert "no such GPU" in refused("pretrain", "--device", "cuda:99", "--out", "x")


def test_runs_that_share_a_cache_train_once_and_agree(small):
    dataset, steps = open_dataset(small), []
    stage1 = pretraining(dataset, "plus", 3)

    def run(_):
        return stage1.run(dataset, dataset.keys, 0, Path("shared"), lambda: steps.append(1)).scorer

    with ThreadPoolExecutor(3) as pool:
        scorers = list(pool.map(run, range(3)))
    assert len(steps) == 3 * 5 and all(
        next(scorer.parameters()).equal(next(scorers[0].parameters())) for scorer in scorers
    )
