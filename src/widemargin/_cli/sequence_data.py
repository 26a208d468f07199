"""FASTA files as sequences and classes."""

import sys
from argparse import Namespace

import numpy as np

from widemargin._cli.data import Data
from widemargin._formats.fasta import read_fasta
from widemargin._model.sequence.dna import Sequences, joined

_TABLE_OPTIONS = ("target", "ignore", "categorical", "weight", "keep", "scale", "format")


def sequence_data(options: Namespace) -> Data:
    """With --negatives, the sequences of DATA are of class 1 and those of that file of class -1."""
    for key in _TABLE_OPTIONS:
        if getattr(options, key, None):
            raise ValueError(f"--{key} does not apply to FASTA files.")
    X, y = _read(options.data), None
    if options.negatives:
        negatives = _read(options.negatives)
        X, y = joined(X, negatives), np.repeat([1, -1], [len(X), len(negatives)])
    return Data(X, y, kept=[("name", np.array(X.names, object))])


def _read(path: str) -> Sequences:
    return read_fasta(sys.stdin.buffer if path == "-" else path)[1]
