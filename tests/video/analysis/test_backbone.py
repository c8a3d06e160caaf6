"""The backbone's files, its device, and whether a model fits it."""

import dataclasses
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import media
import numpy as np
import pytest
import safetensors.torch
import torch
from downloads import serving, skip_unless_cached
from editing import read
from PIL import Image

from trimmer_env import TrimmerError
from trimmer_env.data.dataset import open_dataset
from trimmer_env.data.spec import FeatureSpec, feature_profile
from trimmer_pretrain.checkpoint import save_checkpoint
from trimmer_pretrain.metadata import read_metadata
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.recipes import RECIPES
from trimmer_video.analysis import features
from trimmer_video.analysis.backbone import Backbone
from trimmer_video.analysis.features import Extractor
from trimmer_video.analysis.shipped import DEFAULT_BACKBONE_RMS, SHIPPED_MODEL, check_features
from trimmer_video.analysis.weights import DEFAULT_BACKBONE, find_weights
from trimmer_video.media.source import Source


@pytest.fixture
def weights(tiny):
    return find_weights("test_resnet.random", tiny)


def configured(tiny, **inputs):
    folder = shutil.copytree(tiny, Path("backbone"), dirs_exist_ok=True)
    config = json.loads((folder / "config.json").read_text())
    config["pretrained_cfg"] |= inputs
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def images_seen(extractor, source):
    seen, backbone = [], extractor.wait()
    normalise = backbone.normalise
    backbone.normalise = lambda images: seen.append(images) or normalise(images)
    extractor.sample(source, np.array([0]))
    return seen[0][0].astype(float)


@pytest.mark.parametrize(("crop_mode", "size", "left"), [("center", (54, 36), 11), ("squash", (36, 36), 2)])
def test_frames_are_resized_as_the_models_config_says(tiny, crop_mode, size, left):
    stripes = media.scene(0)[..., :1].repeat(3, axis=2)
    source = Source(media.write(Path("in.mov"), 1, codec="png", pix_fmt="rgb24", picture=lambda _: stripes))
    filters = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}
    as_timm = {name: np.asarray(Image.fromarray(stripes).resize(size, kind)) for name, kind in filters.items()}
    for name in filters:
        weights = find_weights("test_resnet.random", configured(tiny, interpolation=name, crop_mode=crop_mode))
        ours = images_seen(Extractor(weights), source)
        errors = {other: np.abs(ours - image[2:34, left : left + 32]).mean() for other, image in as_timm.items()}
        assert min(errors, key=errors.get) == name and errors[name] < 2


def test_a_model_for_other_features_of_the_same_width_is_refused(tiny, trimmer, refused, backbone):
    media.write("in.mp4", 4)
    trimmer("extract", "in.mp4", "-o", "own.h5", *backbone)
    spec = open_dataset("own.h5").spec
    unnamed = dataclasses.replace(spec, extractor=None, weights=None)
    command = ("summarize", "in.mp4", "--model", "m", *backbone)
    for fitting in (spec, unnamed):
        save_checkpoint("m", Scorer(fitting, RECIPES["plus"].architecture))
        trimmer(*command)
    for other in (dataclasses.replace(spec, weights="other"), dataclasses.replace(unnamed, rms=spec.rms * 10)):
        save_checkpoint("m", Scorer(other, RECIPES["plus"].architecture))
        assert "other features" in refused(*command)


def test_unnamed_features_are_told_apart_by_their_profile(weights):
    ours, theirs = np.random.default_rng(0).gamma(1, 0.4, (2, 1, 2048))
    shipped = dataclasses.replace(read_metadata(SHIPPED_MODEL).spec, extractor=None, rms=DEFAULT_BACKBONE_RMS)
    trained = FeatureSpec(2048, profile=feature_profile(ours[0], 0.6), rms=0.6)
    resnet50 = dataclasses.replace(weights, name=DEFAULT_BACKBONE)
    check_features(Path("m"), trained, weights, ours, lambda: theirs)
    check_features(Path("m"), trained, weights, theirs, lambda: ours)
    check_features(Path("m"), shipped, resnet50, theirs, lambda: theirs)
    for backbone, rows in ((weights, theirs), (resnet50, ours)):
        with pytest.raises(TrimmerError, match="unrelated"):
            check_features(Path("m"), trained, backbone, rows, rows.copy)


def test_real_features_of_another_resnet18_are_refused(real_data, refused):
    skip_unless_cached("timm/resnet18.a1_in1k")
    save_checkpoint(
        "m", Scorer(dataclasses.replace(open_dataset("summe").spec, rms=None), RECIPES["plus"].architecture)
    )
    assert "unrelated" in refused(
        "summarize", media.write("in.mp4", 3), "--model", "m", "--backbone", "resnet18.a1_in1k"
    )


def test_the_default_backbones_size_is_that_of_tvsums_features(real_data):
    assert open_dataset("tvsum").spec.rms == pytest.approx(DEFAULT_BACKBONE_RMS, abs=0.01)


def test_other_weights_under_the_same_name_are_other_features(clips, tiny, trimmer, refused, backbone):
    trimmer("extract", clips, "-o", "own.h5", *backbone)
    file = configured(tiny) / "model.safetensors"
    safetensors.torch.save_file({name: value * 2 for name, value in safetensors.torch.load_file(file).items()}, file)
    tuned = ("--backbone", "test_resnet.random", "--backbone-dir", file.parent)
    assert "extractor_weights" in refused("extract", clips, "-o", "own.h5", *tuned)
    assert len(read("own.h5", "picks")) == 3


def test_off_the_cpu_the_backbone_runs_on_one_thread_in_true_fp32(weights, monkeypatch):
    """The device is a mock."""
    monkeypatch.setattr(features, "usable_cores", lambda: 8)
    extractor, calls = Extractor(weights, "cpu"), []
    backbone, before = extractor.wait(), torch.backends.cudnn.conv.fp32_precision

    def network(images):
        precisions = torch.backends.cudnn.conv.fp32_precision, torch.backends.cuda.matmul.fp32_precision
        calls.append((threading.get_ident(), precisions))
        threading.Event().wait(0.01)
        return torch.zeros(len(images), 3)

    backbone.device, backbone.network, backbone.normalise = torch.device("mps"), network, torch.from_numpy
    extractor.sample(Source(media.write(Path("in.mp4"), 2)), np.arange(50))
    assert len(calls) > 8 and {precisions for _, precisions in calls} == {("ieee", "ieee")}
    assert len({thread for thread, _ in calls}) == 1 and torch.backends.cudnn.conv.fp32_precision == before


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_the_gpu_gives_the_cpus_features(weights):
    images = np.stack([media.scene(number, (32, 32)) for number in range(16)])
    on_cpu, on_gpu = (Backbone(weights, device)(images) for device in ("cpu", "cuda"))
    assert np.abs(on_gpu - on_cpu).max() < 2e-5 * np.abs(on_cpu).max()


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (torch.OutOfMemoryError("CUDA out of memory."), "Out of memory"),
        (RuntimeError("CUDA error: no kernel image is available"), "The GPU failed"),
    ],
)
def test_a_failing_device_is_not_blamed_on_the_weights(refused, models, monkeypatch, error, cause):
    def failing(*_, **__):
        raise error

    media.write("in.mp4", 2)
    monkeypatch.setattr(torch.nn.Module, "to", failing)
    assert refused("summarize", "in.mp4", *models).startswith(f"error: {cause}")


def test_a_truncated_file_in_a_backbone_folder_is_named(tiny, refused):
    file = configured(tiny) / "model.safetensors"
    file.write_bytes(file.read_bytes()[:50_000])
    media.write("in.mp4", 2)
    model = ("--model", tiny / "scorer.safetensors", "--backbone-dir", file.parent)
    assert f"{file.absolute()} does not hold" in refused("summarize", "in.mp4", *model)


def test_a_damaged_backbone_in_the_cache_is_downloaded_again(tiny):
    script = """from trimmer_video.analysis.weights import find_weights
weights = find_weights("test_resnet.random")
wholes = [file.read_bytes() for file in weights.files]
for file, whole in zip(weights.files, wholes):
    for damaged in (whole[:50], whole[:50].ljust(len(whole), bytes(1))):
        file.resolve().write_bytes(damaged)
        assert [file.read_bytes() for file in find_weights("test_resnet.random").files] == wholes"""
    with serving(tiny) as hub:
        environment = os.environ | {"HF_ENDPOINT": hub.address, "HF_HOME": "hub", "HF_HUB_CACHE": "hub"}
        environment.pop("HF_HUB_OFFLINE", None)
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and done.stderr.count("downloaded again") == 4, done.stderr
