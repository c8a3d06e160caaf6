"""The scorer that comes with the package, and which backbone a checkpoint needs."""

import dataclasses
from collections.abc import Callable
from importlib import resources
from pathlib import Path

import numpy as np

from trimmer_env.data.spec import FeatureSpec, feature_profile
from trimmer_env.support.errors import require
from trimmer_pretrain.metadata import read_metadata
from trimmer_video.analysis.weights import DEFAULT_BACKBONE, Weights

SHIPPED_MODEL = Path(str(resources.files("trimmer_video") / "model" / "scorer.safetensors"))
DEFAULT_BACKBONE_RMS = 0.585  # of its features on TVSum


def backbone_for(model: Path, asked: str | None) -> str:
    """The backbone whose features the checkpoint was trained on. Any other is refused."""
    spec = read_metadata(model).spec
    known = spec.extractor
    if known is None and spec.width == _default_features().width and spec.same_profile(_default_features()):
        known = DEFAULT_BACKBONE
    require(known or asked, f"{model} does not say which backbone made its features; name it with --backbone.")
    require(
        not (known and asked) or known in (asked, f"timm/{asked}"),
        f"{model} was made for features from {known}, not {asked}; drop --backbone, or use another model.",
    )
    require(
        known is None or "/" in known,
        f"{model} was trained on {known} features; train on a dataset from `trimmer extract`.",
    )
    return str(known or asked)


def check_features(
    model: Path, spec: FeatureSpec, weights: Weights, rows: np.ndarray, typical_rows: Callable[[], np.ndarray]
) -> None:
    """Refuse a checkpoint that was made for other features than these rows of one video, as `train` would."""
    given = FeatureSpec(rows.shape[1], spec.scale, weights.name, weights=weights.hash)

    def difference_from(measured: FeatureSpec) -> str | None:
        rms = None if spec.unit_norm else measured.rms
        return spec.difference(dataclasses.replace(given, profile=measured.profile, rms=rms))

    if spec.extractor:
        difference = spec.difference(given)
    elif weights.name == DEFAULT_BACKBONE:
        difference = difference_from(_default_features())
    else:  # one video may be unlike the training videos, so the backbone's typical features can vouch for it too
        difference = difference_from(_measured(rows)) and difference_from(_measured(typical_rows()))
    require(
        not difference,
        f"{model} was made for other features than {weights.name} gives: {difference}; name the right --backbone, "
        "or train on a dataset from `trimmer extract`.",
    )


def _measured(rows: np.ndarray) -> FeatureSpec:
    rms = float(np.sqrt(np.square(rows, dtype=float).mean()))
    return FeatureSpec(rows.shape[1], profile=feature_profile(rows.mean(0), rms), rms=rms)


def _default_features() -> FeatureSpec:
    """Measured on a whole dataset, and so a surer guide than one video."""
    return dataclasses.replace(read_metadata(SHIPPED_MODEL).spec, rms=DEFAULT_BACKBONE_RMS)
