"""The protocols by name, and which of them a dataset's content calls for."""

from trimmer_env.data.annotations import Annotations
from trimmer_env.data.dataset import Dataset
from trimmer_env.data.labels import has_labels, read_labels
from trimmer_env.data.layout import open_h5
from trimmer_env.evaluation.highlights import HIGHLIGHTS
from trimmer_env.evaluation.protocol import Protocol
from trimmer_env.evaluation.summe import SUMME
from trimmer_env.evaluation.tvsum import TVSUM
from trimmer_env.support.errors import require
from trimmer_env.support.plugins import find_named

PROTOCOLS = {protocol.name: protocol for protocol in (TVSUM, SUMME, HIGHLIGHTS)}  # of two that fit, the first is taken


def find_protocol(name: str) -> Protocol:
    protocol = find_named(name, PROTOCOLS, "protocol")
    require(
        isinstance(protocol, Protocol), f"The protocol {name!r} is not a trimmer_env.evaluation.Protocol; name one."
    )
    return protocol


def protocol_by_content(dataset: Dataset, annotations: Annotations | None) -> Protocol | None:
    """The first protocol whose chief labels the dataset has, or whose benchmark it is a copy of; else any labels."""
    frame_counts: set[int] = set()
    with open_h5(dataset.source) as file:
        for protocol in PROTOCOLS.values():
            chief = protocol.labels[0]
            if annotations and annotations.kind == chief:
                return protocol
            if any(has_labels(file[key], chief) for key in dataset.keys):
                return protocol
            frame_counts = frame_counts or {read_labels(file[key], n).n_frames for key, n in dataset.lengths.items()}
            matches = len(frame_counts & protocol.frame_counts)
            if matches > max(1, len(frame_counts) / 2):  # one length alone could match by chance
                return protocol
        for protocol in PROTOCOLS.values():
            if any(has_labels(file[key], kind) for key in dataset.keys for kind in protocol.labels):
                return protocol
    return None
