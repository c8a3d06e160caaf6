import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from trimmer_benchmarks.speed.plain_training import PlainTrainer
from trimmer_env import TrimmerError
from trimmer_env.data.spec import FeatureSpec
from trimmer_pretrain.checkpoint import load_checkpoint, save_checkpoint
from trimmer_pretrain.metadata import Architecture, Metadata
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.recipes import RECIPES
from trimmer_pretrain.stage1 import pretraining_loss


def twins(width=70, members=1, member=0):
    """A scorer, and one of its members made of PyTorch's own layers."""
    scorer = Scorer(FeatureSpec(width), Architecture(members=members))
    ours, reference = scorer.network, PlainTrainer(width, torch.device("cpu"))
    with torch.no_grad():
        reference.conv.weight.copy_(ours.conv1d.weight.view(width, 3, members, -1)[:, :, member].permute(2, 0, 1))
        reference.conv.bias.copy_(ours.conv1d.bias.view(members, -1)[member])
        for theirs, layer in zip(reference.layers, [*ours.fc, ours.output], strict=True):
            theirs.weight.copy_(layer.weight[member].T)
            theirs.bias.copy_(layer.bias[member, 0])
    torch.manual_seed(0)
    return scorer, reference


def assert_same_gradient(scorer, reference):
    expected = reference.conv.weight.grad.permute(1, 2, 0).flatten(1)
    assert (scorer.network.conv1d.weight.grad - expected).norm() < 2e-3 * expected.norm()


@pytest.mark.parametrize("n", [1, 2, 9, 67])
def test_scores_and_gradients_equal_conv1d(n):
    scorer, reference = twins()
    features, weights = torch.rand(n, 70), torch.randn(n)
    ours, theirs = scorer(features), reference.scores(features)
    torch.testing.assert_close(ours, theirs)
    (ours @ weights + theirs @ weights).backward()
    assert_same_gradient(scorer, reference)


def test_an_ensemble_is_the_mean_logit_of_independent_networks():
    features = torch.rand(9, 70)
    pairs = [twins(members=3, member=member) for member in range(3)]
    by_member = torch.stack([reference.scores(features).logit() for _, reference in pairs])
    torch.testing.assert_close(pairs[0][0].logits(features), by_member.mean(0))


def test_shared_views_equal_two_masked_passes():
    scorer, reference = twins()
    features, keep = torch.rand(30, 70) * 4, torch.rand(2, 30) > 0.4
    ours = pretraining_loss(*scorer.network(features, keep)[0].sigmoid(), 0.005)
    theirs = reference.stage1_loss(features, keep, 0.005)
    assert ours.item() == pytest.approx(theirs.item(), rel=1e-4)
    (ours + theirs).backward()
    assert_same_gradient(scorer, reference)


def test_the_papers_size():
    assert sum(parameter.numel() for parameter in Scorer(FeatureSpec(2048)).parameters()) == 6_948_865


def test_scoring_in_blocks_changes_nothing(monkeypatch):
    scorer, features = Scorer(FeatureSpec(8)), np.random.default_rng(0).random((20, 8))
    monkeypatch.setattr(
        "trimmer_pretrain.network.scorer.row_blocks", lambda *_: [slice(0, 7), slice(7, 8), slice(8, 20)]
    )
    assert scorer.score(features) == pytest.approx(scorer(features).detach().numpy(), abs=1e-6)


def test_checkpoint_round_trip():
    scorer = Scorer(FeatureSpec(8, 25.0, "timm/x"), RECIPES["plus"].architecture, seed=3)
    save_checkpoint("c.safetensors", scorer, {"seed": 3})
    loaded, features = load_checkpoint("c.safetensors", scorer.spec), np.random.default_rng(0).random((20, 8))
    assert np.array_equal(loaded.scorer.score(features), scorer.score(features)) and loaded.training == {"seed": 3}
    for other in (FeatureSpec(9, 25.0), FeatureSpec(8), FeatureSpec(8, 25.0, "timm/y")):
        with pytest.raises(TrimmerError, match="other features"):
            load_checkpoint("c.safetensors", other)


def test_format_1_keeps_its_meaning():
    """Users' files look like this. The network adds the previous row and ten times the next."""
    tensors = {"taps": torch.tensor([[1.0, 0, 10]]), "tap_bias": torch.zeros(1)}
    tensors |= {"weights.0": torch.full((1, 1, 1), 0.1), "biases.0": torch.full((1, 1, 1), -1.0)}
    metadata = {
        "format_version": 1,
        "architecture": {"hidden": [1], "members": 1, "novelty": False, "smooth": False},
        "features": {"width": 1, "scale": 2.0, "extractor": None, "profile": []},
        "training": {},
    }
    safetensors.torch.save_file(tensors, "c", {name: json.dumps(value) for name, value in metadata.items()})
    assert load_checkpoint("c").scorer.logits(np.array([[1.0], [2.0]])).tolist() == pytest.approx([3, -0.8])


def test_foreign_checkpoints_are_refused():
    torch.save({"a": 1}, "pickled")
    safetensors.torch.save_file({"a": torch.zeros(1)}, "bare")
    boastful = Metadata(FeatureSpec(10**6), Architecture((10**6,)), {}).encoded()
    safetensors.torch.save_file({"a": torch.zeros(1)}, "boastful", boastful)
    safetensors.torch.save_file({"a": torch.zeros(1)}, "newer", {"format_version": "99"})
    for path in Path().iterdir():
        with pytest.raises(TrimmerError, match="upgrade" if path.name == "newer" else "not a whole"):
            load_checkpoint(path)
