"""`trimmer summarize` and `trimmer render`."""
