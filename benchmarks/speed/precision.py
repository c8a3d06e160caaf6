"""What bf16 training costs in τ: one fold, 15 epochs of Stage 1, beside fp32.

python -m trimmer_benchmarks.speed.precision --dataset tvsum
"""

import contextlib
import sys
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from trimmer_env.data.folds import seeded_folds
from trimmer_env.evaluation import mean_metrics
from trimmer_env.evaluation.options import DataOptions
from trimmer_env.support.console import run_command, show_metrics
from trimmer_pretrain.device import choose_compute, choose_device, uses_bf16
from trimmer_pretrain.options import Stage1Options
from trimmer_pretrain.pretraining import Pretraining

PRODUCTS = (torch.ops.aten.mm.default, torch.ops.aten.bmm.default, torch.ops.aten.baddbmm.default)


class EmulatedBf16(TorchDispatchMode):
    """bf16 products as hardware does them: bf16 in, fp32 sums, bf16 out. PyTorch's own fallback is 100 times slower."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in PRODUCTS and args[0].dtype == torch.bfloat16:
            return func(*(operand.float() for operand in args), **(kwargs or {})).bfloat16()
        return func(*args, **(kwargs or {}))


def main(options: DataOptions) -> None:
    evaluator, native = options.evaluator(), uses_bf16(choose_device())
    dataset, rows = evaluator.dataset, {}
    fold = seeded_folds(dataset.keys, 0)[0]
    recipe = Stage1Options().chosen_recipe(dataset.spec, pretrain_epochs=15)
    for compute in (choose_compute(precision="fp32"), choose_compute(precision="bf16")):
        emulate = compute.precision == "bf16" and not native
        with EmulatedBf16() if emulate else contextlib.nullcontext():
            scorer = Pretraining.of(recipe, evaluator.protocol, compute).run(dataset, fold.train, 0).scorer
        scores = {key: scorer.score(dataset.features(key)) for key in fold.test}
        rows[compute.precision + " (emulated)" * emulate] = mean_metrics(evaluator.evaluate(scores).values())
    show_metrics(f"{dataset.title}, fold 0:", evaluator.titles, rows)


if __name__ == "__main__":
    sys.exit(run_command(DataOptions, main, "python -m trimmer_benchmarks.speed.precision"))
