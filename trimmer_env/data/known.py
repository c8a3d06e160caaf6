"""Recognising TVSum and SumMe by their content, whatever the file is called: by the lengths of their videos."""

from collections.abc import Sequence

# fmt: off
FRAME_COUNTS = {
    "tvsum": {
        2500, 2941, 3312, 3327, 3532, 3705, 3802, 3896, 3995, 4005, 4009, 4165, 4304, 4324, 4356, 4463, 4468,
        4688, 4700, 4740, 4853, 4931, 5412, 5631, 5661, 5742, 5846, 5939, 5971, 6241, 6580, 6912, 7010, 7210,
        7959, 8073, 8281, 9534, 9671, 9731, 9870, 10597, 10917, 11414, 13365, 13511, 14019, 15307, 17527, 19406,
    },
    "summe": {  # 24 of its 25
        950, 1286, 1612, 1751, 2221, 2574, 3064, 3065, 3120, 3187, 3341, 3863, 4382, 4494, 4608, 4729, 4971,
        5075, 5131, 5178, 6096, 6683, 9046, 9721,
    },
}
# fmt: on


def known_benchmark(frame_counts: Sequence[int]) -> str | None:
    """The benchmark that most of these videos are from. One length alone could match by chance."""
    distinct = set(frame_counts)
    for name, counts in FRAME_COUNTS.items():
        if len(distinct & counts) > max(1, len(distinct) / 2):
            return name
    return None
