"""`trimmer pretrain`."""

from dataclasses import dataclass
from pathlib import Path

from trimmer_env.data.combined import joined
from trimmer_env.evaluation.options import DataOptions
from trimmer_env.support.console import progress, say
from trimmer_env.support.outputs import ForceOption, check_outputs
from trimmer_pretrain.checkpoint import checkpoint_output, save_checkpoint
from trimmer_pretrain.device import choose_compute
from trimmer_pretrain.options import Stage1Options
from trimmer_pretrain.pretraining import Pretraining


@dataclass(frozen=True, kw_only=True)
class PretrainOptions(ForceOption, Stage1Options, DataOptions):
    """Run Stage 1 on every video of a dataset, and write the oriented network."""

    out: Path
    """The checkpoint to write (.safetensors)."""
    epochs: int | None = None
    """Default: the recipe's (paper 90, plus 15)."""


def main(options: PretrainOptions) -> None:
    evaluator = options.evaluator()  # for the protocol only
    stored = evaluator.dataset
    recipe = options.chosen_recipe(stored.spec, options.epochs)
    dataset = joined(stored, stored.shared_streams) if recipe.all_streams else stored
    stage1 = Pretraining.of(recipe, evaluator.protocol, choose_compute(options.device, options.precision))
    check_outputs([checkpoint_output(options.out)], [stored.path, options.annotations], options.force)
    device = f"{stage1.compute.device} in {stage1.compute.precision}"
    say(f"{dataset.title}: {len(dataset.keys)} videos, protocol {evaluator.protocol_name or 'none'}, on {device}")
    with progress() as bars:
        bar = bars.add_task("Stage 1", total=stage1.n_steps(dataset, dataset.keys))
        result = stage1.run(dataset, dataset.keys, options.seed, on_step=lambda: bars.advance(bar))
    save_checkpoint(options.out, result.scorer, result.training, options.force)
    losses = result.training["losses"]
    if losses:
        say(f"Loss {losses[0]:.4f} in the first epoch, {losses[-1]:.4f} in the last.")
    say(f"Wrote {options.out}")
