"""Experiments, their statistics, tables and plots, and speed measurements."""
