"""Stage 1 as the options of a command would set it up."""

from trimmer_pretrain.device import choose_compute
from trimmer_pretrain.options import Stage1Options
from trimmer_pretrain.pretraining import Pretraining


def pretraining(dataset, recipe="paper", epochs=None, protocol=None, device="cpu", precision="auto", **options):
    chosen = Stage1Options(recipe, **options).chosen_recipe(dataset.spec, epochs)
    return Pretraining.of(chosen, protocol, choose_compute(device, precision))
