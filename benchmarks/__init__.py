"""Benchmarks of widemargin: a race against its peers, and a guard against regressions."""
