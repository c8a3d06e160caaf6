"""Datasets, human annotations, folds and score files."""
