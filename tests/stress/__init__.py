"""Long runs. Each module's `run(size)` asserts, and returns its figures as text."""
