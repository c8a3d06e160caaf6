"""The plus recipe, with one part taken out. Each shares plus's Stage 1."""

import dataclasses
from typing import Any

from trimmer_pretrain.metadata import Blend
from trimmer_pretrain.recipes import RECIPES, Recipe


def _plus_with(**changes: Any) -> Recipe:
    return dataclasses.replace(RECIPES["plus"], blend=Blend(**changes))


NETWORKS_ALONE = _plus_with(trust=1.0)
NOVELTY_ALONE = _plus_with(trust=0.0)
EVEN_TRUST = _plus_with(trust=0.5)
EQUAL_STREAMS = _plus_with(weigh_streams=False)
NO_EDGES = _plus_with(edge_penalty=0.0)
NO_TIME_SMOOTHING = _plus_with(time_share=0.0)
