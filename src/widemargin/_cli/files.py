"""The files that a command is given. DuckDB is imported only for a table."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from widemargin._cli.data import Data
from widemargin._cli.sequence_data import sequence_data
from widemargin._cli.svmlight_data import svmlight_prediction_data, svmlight_training_data
from widemargin._formats.predictor import predictor_of
from widemargin._formats.saved import SEQUENCE_MODELS, SavedModel
from widemargin._formats.streams import extension, name_of, reading
from widemargin._formats.svmlight import Hints

TABLE_FORMATS = {
    ".csv": "csv",
    ".tsv": "csv",
    ".tab": "csv",
    ".parquet": "parquet",
    ".arff": "arff",
}
# What to say of an index that is too low, by whether the model's file was zero-based.
_COUNTING_HINTS = {
    None: ". If this file counts from 0, pass --zero-based",
    False: ". If the training file counted from 0 too, train again with --zero-based",
    True: "",
}
_FASTA = re.compile(rb"(\xef\xbb\xbf)?\s*>[^\r\n]*[\r\n]+[A-Za-z]{8,}[\r\n]")
_SVMLIGHT_LINE = re.compile(rb"^[^\s;]*[ \t]*(?<!\S)(qid|\d+):[^\s:;,]+(?!\S)", re.MULTILINE)


def training_data(options: Namespace, estimator: str) -> Data:
    if estimator in SEQUENCE_MODELS:
        return sequence_data(options)
    with _opened(options) as (source, name, is_table):
        if is_table:
            from widemargin._cli.table_training import table_training_data

            return table_training_data(source, options, estimator)
        _refuse_columns(options, name, "target", "ignore", "categorical", "weight")
        return svmlight_training_data(source, name, options.zero_based, estimator)


def prediction_data(options: Namespace, saved: SavedModel) -> tuple[Data, SavedModel]:
    """The features, and the model as it applies to them: made as wide, or without its coding."""
    if saved.final.estimator in SEQUENCE_MODELS:
        data = sequence_data(options)
        predictor_of(saved)._read(data.X)  # now, while an error can give the sequence's name
        return data, saved
    if options.negatives:
        raise ValueError("--negatives is for a model of DNA sequences.")
    with _opened(options) as (source, name, is_table):
        if is_table:
            from widemargin._cli.table_prediction import table_prediction_data

            return table_prediction_data(source, options, saved)
        _refuse_columns(options, name, "keep")
        stored = saved.layout.zero_based
        zero_based = bool(stored if options.zero_based is None else options.zero_based)
        hints = Hints(low_index=_COUNTING_HINTS[stored])
        return svmlight_prediction_data(source, name, saved, zero_based, hints)


def _refuse_columns(options: Namespace, name: str, *keys: str) -> None:
    if any(getattr(options, key) for key in keys):
        raise ValueError(f"{name} is an svmlight file, so it has no columns to name.")


def require_writable(output: str, *inputs: str) -> None:
    """Check that the output can be written, so that a long fit is not lost at its end."""
    if os.path.isdir(output):
        raise ValueError(f"{output} is a folder.")
    if not os.path.isdir(folder := os.path.dirname(output) or "."):
        raise ValueError(f"{output}: there is no folder {folder}.")
    if not os.access(folder, os.W_OK) and not os.path.exists(output):
        raise ValueError(f"{output}: its folder is not writable.")
    for path in inputs:
        if os.path.isfile(output) and os.path.exists(path) and os.path.samefile(path, output):
            raise ValueError(f"{output} is an input, and will not be overwritten.")


@contextmanager
def _opened(options: Namespace) -> Iterator[tuple[Any, str, bool]]:
    """A table's cells or an svmlight stream; the file's name; and whether it is a table."""
    file = sys.stdin.buffer if options.data == "-" else options.data
    with reading(file) as stream:
        name, start = name_of(file), stream.peek(4096)[:4096]  # type: ignore[attr-defined]
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise ValueError(f"{name} is a workbook or an archive. Save the table as CSV.")
        if start.startswith((b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ")):
            raise ValueError(f"{name} is compressed. Unpack it, or name it .gz, .bz2 or .xz.")
        if not options.format and _FASTA.match(start):
            raise ValueError(
                f"{name} is FASTA. That is for a model of DNA sequences, which train makes when it "
                "is given the other class in --negatives."
            )
        format = options.format or TABLE_FORMATS.get(extension(file))
        format = format or _likely_format(start, options.delimiter)
        if format == "svmlight":
            yield stream, name, False
            return
        from widemargin._formats.cells import open_cells

        with open_cells(stream, name, format, options.encoding, options.delimiter) as cells:
            yield cells, name, True


def _likely_format(start: bytes, delimiter: str | None) -> str:
    if start.startswith(b"PAR1"):
        return "parquet"
    if re.search(rb"(?im)^(\xef\xbb\xbf)?\s*@relation\s|\A%.*\n%", start):
        return "arff"
    start = re.sub(rb"#.*", b"", start)
    delimited = delimiter or re.search(rb"[,;\t|]|\S +\S", start)
    return "csv" if delimited and not _SVMLIGHT_LINE.search(start) else "svmlight"
