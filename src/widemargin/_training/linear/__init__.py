"""Linear models, as problems for the linear solver."""
