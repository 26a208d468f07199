"""A table as features, targets and weights for training."""

import warnings
from argparse import Namespace

import numpy as np

from widemargin._cli.column_coding import code_columns
from widemargin._cli.columns import (
    find_column,
    find_columns,
    likely_names,
    read_labels,
    read_values,
)
from widemargin._cli.data import Data
from widemargin._cli.messages import listed
from widemargin._core import Array
from widemargin._formats.cells import Cells
from widemargin._formats.saved import CLASSIFIERS, DETECTORS, Layout
from widemargin._formats.streams import excerpt
from widemargin._formats.table import Expected, Table


def table_training_data(cells: Cells, options: Namespace, estimator: str) -> Data:
    named = likely_names(options.target, options.weight, *options.ignore, *options.categorical)
    table = Table(cells, options.header, options.decimal, options.missing, Expected([*named]))
    categorical = set(find_columns(table, options.categorical))
    weight = None if options.weight is None else find_column(table, options.weight)
    target = None if options.target is None else find_column(table, options.target)
    if weight is not None and weight == target:
        raise ValueError("--weight and --target name the same column.")
    left_out = {*find_columns(table, options.ignore), weight}
    for column in sorted(table.index - left_out - categorical - {target}):
        table.notes.append(f"Skipped {table.title(column)}, which pandas saved as the index.")
        left_out.add(column)
    features = [column for column in range(table.width) if column not in left_out]
    if target is None and estimator not in DETECTORS and features:
        target = features[-1]
        table.notes.append(f"The target is the last column, {table.title(target)}: see --target.")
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
        for own in names:
            table.find(own)  # refuses a name that stands twice

    y = None
    if target is not None and estimator not in DETECTORS:
        y = _targets(table, target, estimator in CLASSIFIERS, target in categorical)
    values, is_word = table.numbers(features)
    if _ends_in_totals(values):
        row = table.row_number(len(values) - 1)
        warnings.warn(f"left out row {row}, which holds the sums of the rows above.", stacklevel=1)
        table.keep_rows(np.arange(len(values) - 1))
        values, is_word, y = values[:-1], is_word[:-1], None if y is None else y[:-1]
    weights = None if weight is None else _weights(table, weight)
    categorical |= table.nominal
    X, coding, medians = code_columns(table, features, values, is_word, categorical, options)
    layout = Layout(None, table.width, features, target, target_name, medians)
    return Data(X, y, names, layout, table.notes, coding, weights)


def _ends_in_totals(values: Array) -> bool:
    """Whether the last row holds the sums of its columns, as a spreadsheet's often does."""
    above, filled = values[:-1], ~np.isnan(values[-1])
    with np.errstate(over="ignore", invalid="ignore"):
        sums = above.sum(axis=0, where=~np.isnan(above))
    if not np.allclose(values[-1, filled], sums[filled], rtol=1e-4, atol=0):
        return False
    # A sum of few terms could match by chance.
    return ((sums != 0) & (np.count_nonzero(abs(above) > 0, axis=0) > 9))[filled].any()


def _targets(table: Table, column: int, classifies: bool, markers_too: bool) -> Array:
    """The targets of the rows that have one. The others are dropped from the table."""
    advice = ""
    if not classifies:
        y, labelled = read_values(table, column, ". Regression needs a --target of numbers")
    else:
        classes = {*table.words([column])[0].distinct} - {""} if markers_too else ()
        y, labelled = read_labels(table, column, classes)
        if markers := sorted({*y[~labelled]} - {""}):
            advice = f" If {listed([*map(excerpt, markers)])} is a class, name the target in "
            advice += "--categorical."
    if not labelled.any():
        raise ValueError(f"{table.name}: the target, column {table.title(column)}, is all blank.")
    if not labelled.all():
        first = table.row_number(int(labelled.argmin()))
        warnings.warn(
            f"left out {np.count_nonzero(~labelled):,} row(s) without a label in column "
            f"{table.title(column)}, from row {first} on.{advice}",
            stacklevel=1,
        )
        table.keep_rows(labelled)
    return y[labelled]


def _weights(table: Table, column: int) -> Array:
    weights, _ = read_values(table, column)
    if not (sound := weights >= 0).all():
        row = int(sound.argmin())
        cell = excerpt(table.cell(row, column))
        table.refuse(row, column, f"a weight must be a number of at least 0, not {cell}")
    return weights
