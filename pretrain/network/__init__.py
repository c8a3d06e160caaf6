"""The paper's network (`paper`), its layers in their fast form (`layers`), and what we wrap it in (`scorer`)."""

from trimmer_pretrain.network.scorer import Scorer

__all__ = ["Scorer"]
