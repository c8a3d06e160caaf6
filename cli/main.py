"""`trimmer COMMAND ...`. Only the chosen command is imported."""

import gc
import importlib
import sys
from collections.abc import Sequence

COMMANDS = {  # name: module with a `main(options)`, its options class, and one line of help
    "summarize": ("trimmer_video.commands.summarize", "SummarizeOptions", "Make a short video from a long one."),
    "render": ("trimmer_video.commands.render", "RenderOptions", "Make the video of a cut list, edited or not."),
    "train": ("trimmer_agents.command", "TrainOptions", "Pretrain, train an agent and evaluate it over five folds."),
    "pretrain": ("trimmer_pretrain.command", "PretrainOptions", "Run Stage 1 alone."),
    "evaluate": ("trimmer_benchmarks.evaluate", "EvaluateOptions", "Score anyone's predictions against the labels."),
    "compare": ("trimmer_benchmarks.comparing.command", "CompareOptions", "Runs or scores, paired against the first."),
    "benchmark": ("trimmer_benchmarks.command", "BenchmarkOptions", "The paper's tables, the agent comparison, speed."),
    "extract": ("trimmer_video.datasets.extract", "ExtractOptions", "Turn video files into a feature dataset."),
    "import": ("trimmer_env.data.importing.command", "ImportOptions", "Turn .npy or .npz files into a dataset."),
    "fetch": ("trimmer_video.datasets.fetch", "FetchOptions", "Download TVSum or SumMe and build its dataset."),
}


def main(argv: Sequence[str] | None = None) -> int:
    name, *args = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("-h", "--help"):
        print("usage: trimmer COMMAND [OPTIONS]\n\nLabel-free video summarization.\n")
        print("\n".join(f"  {command:10} {entry[2]}" for command, entry in COMMANDS.items()))
        print("\n`trimmer COMMAND --help` lists a command's options; `trimmer --version` prints the version.")
        return 0
    if name == "--version":
        from importlib import metadata

        print(metadata.version("trimmer-env"))
        return 0
    if name not in COMMANDS:
        print(f"error: Unknown command {name!r}; use {', '.join(COMMANDS)}.", file=sys.stderr)
        return 2
    try:
        from trimmer_env.support.console import run_command

        module = importlib.import_module(COMMANDS[name][0])
    except KeyboardInterrupt:
        return 130
    return run_command(getattr(module, COMMANDS[name][1]), module.main, f"trimmer {name}", args)


def script() -> None:
    """The process of the `trimmer` command. Collecting PyTorch's objects would add most of a second at each end."""
    gc.set_threshold(50_000)
    status = main()
    if "triton" not in sys.modules:  # left uncollected, its bindings print a page about leaks
        gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    script()
