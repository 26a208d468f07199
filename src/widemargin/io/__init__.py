"""Data files and model files."""

from widemargin.io._fasta import load_fasta
from widemargin.io._models import load_model, load_predictor, save_model
from widemargin.io._svmlight import dump_svmlight, load_svmlight

__all__ = [
    "dump_svmlight",
    "load_fasta",
    "load_model",
    "load_predictor",
    "load_svmlight",
    "save_model",
]
