"""Training on DNA sequences."""
