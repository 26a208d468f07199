"""Linear models, as tasks for the linear solver."""
