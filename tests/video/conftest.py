import json
from pathlib import Path

import media
import pytest
import safetensors.torch
import timm
import torch
from downloads import skip_unless_cached

from trimmer_env.data.spec import FeatureSpec
from trimmer_pretrain.checkpoint import save_checkpoint
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.recipes import RECIPES
from trimmer_video.analysis.analyser import Analyser
from trimmer_video.analysis.settings import AnalysisSettings
from trimmer_video.analysis.weights import DEFAULT_BACKBONE


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A folder with an untrained small backbone, and an untrained scorer for it. No download is needed."""
    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    network = timm.create_model("test_resnet", num_classes=0, zero_init_last=False).train()
    with torch.no_grad():
        for _ in range(30):
            network(torch.randn(4, 3, 8, 8).repeat_interleave(4, 2).repeat_interleave(4, 3))
    safetensors.torch.save_file(network.state_dict(), folder / "model.safetensors")
    inputs = {"tag": "random", "input_size": [3, 32, 32], "crop_pct": 0.875, "mean": [0.5] * 3, "std": [0.25] * 3}
    (folder / "config.json").write_text(json.dumps({"architecture": "test_resnet", "pretrained_cfg": inputs}))
    spec = FeatureSpec(network.num_features, extractor="timm/test_resnet.random")
    save_checkpoint(folder / "scorer.safetensors", Scorer(spec, RECIPES["plus"].architecture))
    return folder


@pytest.fixture
def clips():
    Path("clips").mkdir()
    for number in range(1, 4):
        media.write(f"clips/clip {number}.mp4", 4 + number, audio=None)
    return "clips"


@pytest.fixture
def models(tiny):
    return "--model", tiny / "scorer.safetensors", "--backbone-dir", tiny


@pytest.fixture
def backbone(tiny):
    return "--backbone", "test_resnet.random", "--backbone-dir", tiny


@pytest.fixture
def settings(tiny):
    return {"model": tiny / "scorer.safetensors", "backbone_dir": tiny}


@pytest.fixture(scope="session")
def resnet50():
    """Analysers with the shipped model: as by default, and in fp32."""
    skip_unless_cached(DEFAULT_BACKBONE)
    return Analyser(AnalysisSettings()), Analyser(AnalysisSettings(exact=True))
