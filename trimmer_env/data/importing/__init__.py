"""`trimmer import`: a folder of NumPy files, with any labels, becomes a dataset."""
