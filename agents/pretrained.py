"""`--pretrained`: a checkpoint in place of Stage 1. Stage 1's options apply to it, agree with it, or are refused."""

from pathlib import Path

from trimmer_agents.options import TrainOptions
from trimmer_env.data.combined import streams_read
from trimmer_env.data.video_set import VideoSet
from trimmer_env.support.errors import require
from trimmer_env.support.parsing import with_given
from trimmer_pretrain.checkpoint import Checkpoint, load_checkpoint
from trimmer_pretrain.metadata import network_file, read_metadata
from trimmer_pretrain.recipes import Recipe

SATURATED_LOGIT = 16.0  # its sigmoid is 1 in float32


def load_pretrained(path: Path, options: TrainOptions, recipe: Recipe, dataset: VideoSet) -> Checkpoint:
    network = network_file(path, options.saved_agent)
    streams = tuple(read_metadata(network).training.get("streams", ()))
    require(
        streams == streams_read(dataset),
        f"{path} reads {', '.join(streams) or 'the main stream alone'}, and this run would give it "
        f"{', '.join(streams_read(dataset)) or 'the main stream alone'}; "
        + ("pass the --recipe that made it, on such data." if streams else "pass --no-all-streams."),
    )
    checkpoint = load_checkpoint(network, dataset.spec)
    scorer, training = checkpoint.scorer, checkpoint.training
    fits = (scorer.architecture.novelty, scorer.architecture.activation) == (recipe.novelty, recipe.activation)
    require(fits, f"{path} is not from the {options.recipe} recipe; pass the --recipe that made it.")

    stage1 = {"motion_steps": 0} | training.get("stage1", {})
    ratio = [options.mask_ratio[0], options.mask_ratio[-1]] if options.mask_ratio else None
    without_orienting = "--no-orient" if options.orient is False else f"--recipe {options.recipe}"
    given_and_stored = {
        "--members": (options.members, scorer.architecture.members),
        "--pretrain-epochs": (options.pretrain_epochs, stage1.get("epochs")),
        "--mask-ratio": (ratio, stage1.get("mask_ratio")),
        "--nu": (options.nu, stage1.get("nu")),
        "--motion-steps": (options.motion_steps, stage1["motion_steps"]),
        without_orienting: (None if recipe.orient else False, training.get("flipped") is not None),
    }
    clashes = ", ".join(flag for flag, (given, stored) in given_and_stored.items() if given not in (None, stored))
    require(not clashes, f"{clashes} cannot change {path}, which is trained already; drop that, or drop --pretrained.")

    if scorer.spec.rms is None and training.get("checksum") != dataset.checksum:
        typical = float(scorer.infer(dataset.features(dataset.keys[0])).abs().median())
        require(
            typical < SATURATED_LOGIT,
            f"{path} was made for other features: these, with a root mean square of {dataset.spec.rms:.3g}, drive its "
            "scores to 0 or 1; scale them as its training data was.",
        )
    scorer.architecture = with_given(scorer.architecture, smooth=options.smooth)
    return checkpoint
