"""Input past these limits is refused before it is read."""

MAX_ROWS = 200_000  # of one video: 55 hours at one row a second
MAX_WIDTH = 16_384  # feature dimensions
MAX_VALUES = 2**29  # of one array: 2 GiB as float32
MAX_VIDEO_NAME_BYTES = 2**16
MAX_PADDED_VALUES = 2**27  # of one padded observation: 65,536 rows of 2,048
MAX_FRAMES = 20_000_000  # of one video: 92 hours at 60 frames a second
MAX_TEXT_BYTES = 2**29  # ratings, scores and split files
MAX_PIXELS = 8192 * 8192  # of one frame; 8K video has half as many
MAX_SEGMENTS = 100_000  # of a cut list
MAX_ARCHIVE_BYTES = 16 * 2**30  # downloaded or unpacked; SumMe has 2.4 GB
MAX_ARCHIVE_MEMBERS = 100_000
MAX_KNAPSACK_CELLS = 2**34  # shots x budget, one bit each: 2 GiB
