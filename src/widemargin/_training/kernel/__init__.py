"""Kernel models, as batches of problems for the SMO solver."""
