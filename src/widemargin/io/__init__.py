"""Data files and model files."""

from widemargin.io._svmlight import dump_svmlight, load_svmlight

__all__ = ["dump_svmlight", "load_svmlight"]
