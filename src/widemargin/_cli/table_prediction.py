"""A table as the features of a saved model, with any targets and columns to copy."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from widemargin._cli.columns import (
    find_column,
    find_columns,
    likely_names,
    read_labels,
    read_values,
)
from widemargin._cli.data import Data
from widemargin._cli.messages import listed
from widemargin._core import Array, Rows
from widemargin._formats.cells import Cells
from widemargin._formats.coding import Coding, Number, OneHot
from widemargin._formats.saved import SavedModel
from widemargin._formats.spelling import spelled
from widemargin._formats.streams import excerpt
from widemargin._formats.table import Expected, Table, Words
from widemargin._model import Classifier


def table_prediction_data(
    cells: Cells, options: Namespace, saved: SavedModel
) -> tuple[Data, SavedModel]:
    """The features, and the model without its coding."""
    coding = saved.coding or Coding.of_numbers(saved.n_features, saved.layout.medians)
    # Cells are text, whatever the categories were in training.
    coding = replace(coding, loose=True, markers=[*coding.markers, *options.missing])
    model = saved.final.model
    classes = [*map(spelled, model.classes.tolist())] if isinstance(model, Classifier) else None
    expected = _expected(options, saved, coding, classes or [])
    table = Table(cells, options.header, options.decimal, coding.markers, expected)
    target = None if options.target is None else find_column(table, options.target)
    columns, target = _locate(table, saved, coding, target)
    data = Data(_features(table, coding, columns), None, notes=table.notes)

    for column in find_columns(table, options.keep):
        name = f"column {column + 1}" if table.names is None else table.names[column]
        data.kept.append((name, table.text(column)))
    try:
        if target is not None and classes is not None:
            y, data.labelled = read_labels(table, target, classes)
        elif target is not None:
            y, data.labelled = read_values(table, target)
    except ValueError as error:  # rows to be predicted need no target
        data.notes.append(f"No scores: {error}")
    if data.labelled is not None and data.labelled.any():
        data.y = y[data.labelled]
        if unlabelled := table.n_rows - len(data.y):
            data.notes.append(f"{unlabelled:,} row(s) have no label, and are not scored.")
    steps = saved.steps if saved.coding is None else saved.steps[1:]
    return data, replace(saved, steps=steps, feature_names=None)


def _expected(
    options: Namespace, saved: SavedModel, coding: Coding, classes: list[str]
) -> Expected:
    names = saved.feature_names or [*likely_names(options.target, *options.keep)]
    values = {c for part in coding.parts if isinstance(part, OneHot) for c in part.categories}
    takes_blanks = saved.coding is not None or saved.layout.medians is not None
    width = saved.layout.width or saved.n_features + 1
    widths = {saved.n_features, width - 1, width} if takes_blanks else ()
    return Expected(names, {*map(spelled, values), *classes}, widths)


def _locate(
    table: Table, saved: SavedModel, coding: Coding, target: int | None
) -> tuple[dict[int, int], int | None]:
    """The table's column for each of the model's that is read; and the target's."""
    layout, names, count = saved.layout, saved.feature_names, saved.n_features
    if names is not None and table.names is not None:
        found = {i: table.find(names[i]) for i in coding.columns}
        columns = {i: column for i, column in found.items() if column is not None}
        if missing := [excerpt(names[i]) for i in found if i not in columns]:
            raise ValueError(f"{table.name} lacks the column(s) {listed(missing)}.")
        if len(set(columns.values())) < len(columns):
            raise ValueError(f"{table.name}: one column matches several of the model's names.")
        if target is None and layout.target_name is not None:
            target = table.find(layout.target_name)
        return columns, target
    others = [c for c in range(table.width) if c != target and c not in table.index]
    if len(others) == count:
        features = others
    elif layout.features and table.width == layout.width and target in (None, layout.target):
        features, target = layout.features, layout.target
    elif target is None and layout.features is None and len(others) == count + 1:
        *features, target = others
    elif layout.features and layout.target is not None and len(others) + 1 == layout.width:
        features = [others[c - (c > layout.target)] for c in layout.features]
    else:
        raise ValueError(f"{table.name} has {table.width} column(s); the model reads {count}.")
    return {i: features[i] for i in coding.columns}, target


def _features(table: Table, coding: Coding, columns: dict[int, int]) -> Rows:
    one_hots = [part for part in coding.parts if isinstance(part, OneHot)]
    numeric = sorted({part.column for part in coding.parts if not isinstance(part, OneHot)})
    values, is_word = table.numbers([columns[i] for i in numeric])
    faults = list(_faults(table, coding, columns, numeric, values, is_word))
    cells = dict(zip(numeric, values.T, strict=True))
    for part, words in zip(
        one_hots, table.words([columns[p.column] for p in one_hots]), strict=True
    ):
        cells[part.column] = words.cells
        if (unseen := _unseen(table, coding, part, columns[part.column], words)) is None:
            continue
        if part.unseen is None:
            faults.append(unseen)
        else:
            warnings.warn(unseen, stacklevel=1)
    if faults:
        error = ValueError(f"{table.name}: {len(faults)} column(s) do not suit the model.")
        for fault in faults:
            error.add_note(fault)
        raise error
    return coding.apply(cells, None)


def _faults(
    table: Table,
    coding: Coding,
    columns: dict[int, int],
    numeric: list[int],
    values: Array,
    is_word: Array,
) -> Iterator[str]:
    """What is wrong with the numeric columns. Blanks that the model fills get a note instead."""
    numbers = [part for part in coding.parts if isinstance(part, Number)]
    fills = {part.column: part.fill if np.isnan(part.missing) else None for part in numbers}
    is_blank = np.isnan(values)
    for place in np.flatnonzero(is_blank.any(axis=0)):
        column, fill = columns[numeric[place]], fills.get(numeric[place], 1)
        title, words, blanks = (
            f"Column {table.title(column)}",
            is_word[:, place],
            is_blank[:, place],
        )
        if words.any():
            row = int(words.argmax())
            yield (
                f"{title} must hold numbers, but has {words.sum():,} word(s), such as "
                f"{excerpt(table.cell(row, column))} in row {table.row_number(row)}. If that means "
                "a blank, name it in --missing."
            )
        elif fill is None:
            row = table.row_number(int(blanks.argmax()))
            yield f"{title} has {blanks.sum():,} blank(s), from row {row} on. The model fills none."
        else:
            table.notes.append(f"{title}: {blanks.sum():,} blank(s) count as {fill:g}.")


def _unseen(table: Table, coding: Coding, part: OneHot, column: int, words: Words) -> str | None:
    is_new = np.array([coding.find(part, word) is None for word in words.distinct.tolist()])
    if not is_new.any():
        return None
    shown = listed([excerpt(word) if word else "blank" for word in words.distinct[is_new]], 4)
    count = words.counts[is_new].sum()
    return (
        f"Column {table.title(column)}: {count:,} row(s) of categories unseen in training: {shown}."
    )
