"""The options of every command that takes a dataset."""

from dataclasses import dataclass
from pathlib import Path

from trimmer_env.data.dataset import open_dataset
from trimmer_env.evaluation.catalogue import PROTOCOLS, find_protocol
from trimmer_env.evaluation.evaluator import Evaluator


@dataclass(frozen=True)
class DataOptions:
    dataset: str = "demo"
    """A name (demo, tvsum, summe) or the path of an .h5 file. demo is built in, and synthetic."""
    data_dir: Path | None = None
    """Where names are looked up. Default: $TRIMMER_DATA, else the user's data folder."""
    annotations: Path | None = None
    """TVSum's ratings (.tsv or .mat) or SumMe's GT folder, for a dataset that lacks them."""
    protocol: str | None = None
    """tvsum, summe, highlights, or module:NAME. Default: that of --dataset tvsum or summe, else by content."""

    def evaluator(self) -> Evaluator:
        protocol = find_protocol(self.protocol) if self.protocol else PROTOCOLS.get(str(self.dataset).lower())
        return Evaluator(open_dataset(self.dataset, self.data_dir), self.annotations, protocol)
