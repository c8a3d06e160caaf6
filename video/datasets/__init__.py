"""Making feature datasets from video files: `trimmer extract` and `trimmer fetch`."""
