"""Makes the two files of video/model/ that ship in the package.

python -m trimmer_benchmarks.ship --dataset tvsum --videos CLIP... --out video/model
"""

import dataclasses
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import nn

from trimmer_agents import command as train
from trimmer_env.evaluation.options import DataOptions
from trimmer_env.support.console import run_command, say
from trimmer_env.support.errors import require
from trimmer_env.support.files import write_json
from trimmer_env.support.outputs import ForceOption, Output, check_outputs, has_keys
from trimmer_pretrain.checkpoint import load_checkpoint, save_checkpoint
from trimmer_pretrain.metadata import read_metadata
from trimmer_video.analysis import int8
from trimmer_video.analysis.backbone import Backbone
from trimmer_video.analysis.shipped import SHIPPED_MODEL
from trimmer_video.analysis.weights import DEFAULT_BACKBONE, find_weights
from trimmer_video.media.picture import Scaler, centre_crop
from trimmer_video.media.source import Source

# The trust that plus measures holds for videos like its training videos, and a user's may be of any kind.
RECIPE = "trimmer_benchmarks.ablations:EVEN_TRUST"


@dataclass(frozen=True, kw_only=True)
class ShipOptions(ForceOption, DataOptions):
    """Train the shipped scorer on every video of a ResNet-50 dataset, with seed 0 and no labels."""

    videos: tuple[Path, ...]
    """Real footage on which to measure the int8 backbone's ranges."""
    out: Path


def main(options: ShipOptions) -> None:
    model = Output(options.out / SHIPPED_MODEL.name, "checkpoint", read_metadata)
    ranges_file = Output(options.out / int8.RANGES_FILE, "list of ranges", has_keys("conv1", "layer1.0.conv1"))
    check_outputs([model, ranges_file], options.videos, options.force)
    with tempfile.TemporaryDirectory() as folder:
        data = {field.name: getattr(options, field.name) for field in dataclasses.fields(DataOptions)}
        train.main(train.TrainOptions(**data, recipe=RECIPE, hold_out=False, precision="fp32", out=Path(folder)))
        checkpoint = load_checkpoint(Path(folder) / "fold_0.safetensors")
    spec = checkpoint.scorer.spec
    require(spec.width == 2048 and spec.extractor in (None, DEFAULT_BACKBONE), f"Use {DEFAULT_BACKBONE} features.")
    checkpoint.scorer.spec = dataclasses.replace(spec, extractor=DEFAULT_BACKBONE)
    save_checkpoint(model.path, checkpoint.scorer, checkpoint.training, options.force)

    weights = find_weights()
    backbone, images = Backbone(weights, "cpu"), []
    for source in map(Source, options.videos):
        scale, picks = Scaler(source.pixel_aspect, weights.short_side), source.each_second()
        images += [
            centre_crop(scale(frame), weights.side) for _, frame in source.frames(picks[:: -(-len(picks) // 16)])
        ]
    assert isinstance(backbone.network, nn.Module)
    ranges = int8.measure_ranges(backbone.network, (backbone.normalise(np.stack([image])) for image in images))
    write_json(ranges_file.path, ranges)
    say(f"Wrote {options.out}")


if __name__ == "__main__":
    sys.exit(run_command(ShipOptions, main, "python -m trimmer_benchmarks.ship"))
