"""Data files of any format, as features and targets."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from widemargin._cli.messages import listed
from widemargin._core import Array, Rows
from widemargin._formats.saved import CLASSIFIERS, DETECTORS, Layout, SavedModel
from widemargin._formats.streams import excerpt, extension, name_of, reading
from widemargin._formats.svmlight import (
    Hints,
    Style,
    read_lines,
    with_width,
    without_index_zero,
)
from widemargin._model import KernelModel

if TYPE_CHECKING:
    from widemargin._formats.table import Table

# Training keeps a few vectors with a value for each feature.
MAX_FEATURES = 2**27
TABLE_FORMATS = {".csv": "csv", ".tsv": "csv", ".tab": "csv", ".parquet": "parquet"}
# What to say of an index that is too low, by whether the model's file was zero-based.
_COUNTING_HINTS = {
    None: ". If this file counts from 0, pass --zero-based",
    False: ". If the training file counted from 0 too, train again with --zero-based",
    True: "",
}
_SVMLIGHT_LINE = re.compile(rb"^[^\s;]*[ \t]*(?<!\S)(qid|\d+):[^\s:;]+(?!\S)", re.MULTILINE)


@dataclass
class Data:
    """A table's class labels are the text of their cells; other targets are numbers."""

    X: Rows
    y: Array | None
    names: list[str] | None = None
    layout: Layout = field(default_factory=Layout)
    notes: list[str] = field(default_factory=list)


def training_data(options: Namespace, estimator: str) -> Data:
    with _opened(options) as (stream, name, format):
        if format != "svmlight":
            named = [own for own in (options.target, *options.ignore) if own and not own.isdigit()]
            with _table(stream, name, format, options, named) as table:
                return _training_table(table, options, estimator)
        if options.target is not None or options.ignore:
            raise ValueError(f"{name} is an svmlight file, so it has no columns to name.")
        return svmlight_training_data(stream, name, options.zero_based, estimator)


def svmlight_training_data(
    stream: IO[bytes], name: str, zero_based: bool | None, estimator: str
) -> Data:
    first = 1 if zero_based is False else 0
    style = Style(first, MAX_FEATURES, min_labels=0 if estimator in DETECTORS else 1)
    X, y = _rows(stream, name, style, Hints(high_index=", the limit for training"))
    if zero_based is None and not (zero_based := bool((X.indices == 0).any())):
        X = without_index_zero(X)
    if X.shape[1] == 0:
        raise ValueError(f"{name}: no line has an index:value pair.")
    return Data(X, y, layout=Layout(zero_based))


def prediction_data(options: Namespace, saved: SavedModel) -> tuple[Data, SavedModel]:
    """The data, and the model made as wide as they are."""
    with _opened(options) as (stream, name, format):
        if format == "svmlight":
            stored = saved.layout.zero_based
            zero_based = bool(stored if options.zero_based is None else options.zero_based)
            hints = Hints(low_index=_COUNTING_HINTS[stored])
            return svmlight_prediction_data(stream, name, saved, zero_based, hints)
        with _table(stream, name, format, options, saved.feature_names or ()) as table:
            return _prediction_table(table, options, saved), saved


def svmlight_prediction_data(
    stream: IO[bytes], name: str, saved: SavedModel, zero_based: bool, hints: Hints
) -> tuple[Data, SavedModel]:
    function, width = saved.final.function, saved.n_features
    is_kernel = isinstance(function, KernelModel)
    precomputed = isinstance(function, KernelModel) and not function.kernel.reads_features
    X, y = _rows(stream, name, Style(0 if zero_based or precomputed else 1, min_labels=0), hints)
    if precomputed:  # index 0 holds a serial number
        return Data(with_width(X, max(X.shape[1], width + 1))[:, 1 : width + 1], y), saved
    if X.shape[1] <= width:
        return Data(with_width(X, width), y), saved

    beyond = X.indices >= width
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    note = f"{name}: {beyond.sum():,} value(s) lie past the model's {width:,} features"
    kept = sparse.csr_array(
        (X.data[~beyond], (rows[~beyond], X.indices[~beyond])), (X.shape[0], width)
    )
    if not is_kernel or len(saved.steps) > 1:
        return Data(kept, y, notes=[f"{note}, and are ignored."]), saved
    # The support vectors are zero there, so to any kernel only the norm of those values matters.
    norms = np.zeros(X.shape[0])
    np.hypot.at(norms, rows[beyond], X.data[beyond])
    X = sparse.hstack([kept, sparse.csr_array(norms[:, np.newaxis])], format="csr")
    note += ", where its training rows were zero."
    return Data(X, y, notes=[note]), saved.widened(width + 1)


def require_writable(output: str, *inputs: str) -> None:
    """Refuse before the work, not after it."""
    if os.path.isdir(output):
        raise ValueError(f"{output} is a folder.")
    if not os.path.isdir(folder := os.path.dirname(output) or "."):
        raise ValueError(f"{output}: there is no folder {folder}.")
    if not os.access(folder, os.W_OK) and not os.path.exists(output):
        raise ValueError(f"{output}: its folder is not writable.")
    for path in inputs:
        if os.path.isfile(output) and os.path.exists(path) and os.path.samefile(path, output):
            raise ValueError(f"{output} is an input, and will not be overwritten.")


def _rows(stream: IO[bytes], name: str, style: Style, hints: Hints) -> tuple[Rows, Array | None]:
    lines = read_lines(stream, name, style, hints)
    if lines.X.shape[0] == 0:
        raise ValueError(f"{name}: there are no rows of data.")
    return lines.X, lines.labels if len(lines.labels) == lines.X.shape[0] else None


@contextmanager
def _opened(options: Namespace) -> Iterator[tuple[Any, str, str]]:
    file = sys.stdin.buffer if options.data == "-" else options.data
    with reading(file) as stream:
        name, start = name_of(file), stream.peek(4096)[:4096]  # type: ignore[attr-defined]
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise ValueError(f"{name} is a workbook or an archive. Save the table as CSV.")
        format = options.format or TABLE_FORMATS.get(extension(file))
        if format is None and start.startswith(b"PAR1"):
            format = "parquet"
        elif format is None:
            start = re.sub(rb"#.*", b"", start)
            delimited = options.delimiter or re.search(rb"[,;\t|]", start)
            format = "csv" if delimited and not _SVMLIGHT_LINE.search(start) else "svmlight"
        yield stream, name, format


@contextmanager
def _table(
    stream: IO[bytes], name: str, format: str, options: Namespace, expected: Sequence[str]
) -> Iterator["Table"]:
    from widemargin._formats.cells import open_cells
    from widemargin._formats.table import Table

    with open_cells(
        stream, name, format == "parquet", options.encoding, options.delimiter
    ) as cells:
        yield Table(cells, name, options.header, options.decimal, expected)


def _column(table: "Table", text: str) -> int:
    found = table.find(text)
    if found is None and text.isdecimal() and 1 <= int(text) <= table.width:
        return int(text) - 1
    if found is None:
        known = (
            f"1 to {table.width}" if table.names is None else listed([*map(excerpt, table.names)])
        )
        raise ValueError(f"{table.name} has no column {excerpt(text)}. Its columns are {known}.")
    return found


def _targets(table: "Table", column: int, estimator: str) -> Array:
    if estimator not in CLASSIFIERS:
        return table.numbers([column])[:, 0]
    labels = table.text(column)
    if (labels == "").any():
        table.refuse(int((labels == "").argmax()), column, "the label is empty")
    return labels


def _training_table(table: "Table", options: Namespace, estimator: str) -> Data:
    ignored = {_column(table, text) for text in options.ignore}
    features = [column for column in range(table.width) if column not in ignored]
    target = None if options.target is None else _column(table, options.target)
    if target is None and estimator not in DETECTORS and features:
        target = features[-1]
    features = [column for column in features if column != target]
    if not features:
        raise ValueError(
            f"{table.name}: found {table.width} column(s), which leaves no features. "
            "If there are more, check the quotes or pass --delimiter."
        )
    names = target_name = None
    if table.names is not None:
        names = [table.names[column] for column in features]
        target_name = None if target is None else table.names[target]
        if len({*names, target_name}) <= len(names):
            for own in names:
                table.find(own)  # refuses the name that stands twice
    X = table.numbers(features, ", or name the column in --ignore or --target")
    y = None if target is None or estimator in DETECTORS else _targets(table, target, estimator)
    return Data(X, y, names, Layout(None, table.width, features, target, target_name), table.notes)


def _prediction_table(table: "Table", options: Namespace, saved: SavedModel) -> Data:
    layout, names, count = saved.layout, saved.feature_names, saved.n_features
    target = None if options.target is None else _column(table, options.target)
    others = [column for column in range(table.width) if column != target]
    if names is not None and table.names is not None:
        found = [table.find(name) for name in names]
        features = [column for column in found if column is not None]
        if len(features) < count:
            missing = [excerpt(n) for n, column in zip(names, found, strict=True) if column is None]
            raise ValueError(f"{table.name} lacks the column(s) {listed(missing)}.")
        if len(set(features)) < count:
            raise ValueError(f"{table.name}: one column matches several of the model's names.")
        if target is None and layout.target_name is not None:
            target = table.find(layout.target_name)
    elif len(others) == count:
        features = others
    elif target is None and layout.features is not None and table.width == layout.width:
        features, target = layout.features, layout.target
    elif target is None and layout.features is None and table.width == count + 1:
        *features, target = others
    else:
        raise ValueError(
            f"{table.name} has {table.width} column(s); the model has {count} features."
        )

    X, y, notes = table.numbers(features), None, list(table.notes)
    if target is not None:
        try:
            y = _targets(table, target, saved.final.estimator)
        except ValueError as error:  # rows to be predicted need no target
            notes.append(f"No scores: {error}")
    return Data(X, y, notes=notes)
