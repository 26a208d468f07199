"""Columns as options name them, and the target column."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from widemargin._cli.messages import listed
from widemargin._core import Array
from widemargin._formats.spelling import MARKERS
from widemargin._formats.streams import excerpt
from widemargin._formats.table import Table


def find_column(table: Table, text: str) -> int:
    """The column of this name, or else of this number from 1."""
    found = table.find(text)
    if found is None and text.strip().isdecimal() and 1 <= int(text) <= table.width:
        return int(text) - 1
    if found is None:
        known = (
            f"1 to {table.width}" if table.names is None else listed([*map(excerpt, table.names)])
        )
        raise ValueError(f"{table.name} has no column {excerpt(text)}. Its columns are {known}.")
    return found


def find_columns(table: Table, texts: Sequence[str]) -> list[int]:
    """The columns of an option that repeats. A text that names no column is a list with commas."""
    lists = [[text] if table.find(text) is not None else text.split(",") for text in texts]
    return list(dict.fromkeys(find_column(table, text) for own in lists for text in own))


def likely_names(*texts: str | None) -> Iterator[str]:
    """What these options' values would be, if the table had names."""
    for text in filter(None, texts):
        yield from (
            name for name in {text, *text.split(",")} if not name.replace(",", "").isdigit()
        )


def read_labels(table: Table, column: int, classes: Collection[str] = ()) -> tuple[Array, Array]:
    """The cells as text, and which of them are labels: no blank is, unless among the `classes`."""
    (words,) = table.words([column])
    blanks = {"", *MARKERS, *map(str.lower, table.markers)}
    is_label = [word.lower() not in blanks or word in classes for word in words.distinct]
    return words.cells, np.array(is_label)[words.codes]


def read_values(table: Table, column: int, advice: str = "") -> tuple[Array, Array]:
    """The cells as numbers, and which of them are not blank. A word is refused."""
    values, is_word = (own[:, 0] for own in table.numbers([column]))
    if is_word.any():
        row = int(is_word.argmax())
        table.refuse(row, column, f"{excerpt(table.cell(row, column))} is not a number{advice}")
    return values, ~np.isnan(values)
