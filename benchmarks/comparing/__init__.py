"""`trimmer compare`: finished runs and score files -> one table and one plot. It needs no torch."""
