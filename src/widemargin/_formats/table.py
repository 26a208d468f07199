"""A table as people save it: titles, a header or none, blank rows, decimal points or commas."""

import re
from collections.abc import Sequence
from typing import NoReturn
from unicodedata import normalize

import numpy as np

from widemargin._core import Array
from widemargin._formats.cells import Cells
from widemargin._formats.streams import excerpt

_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d[\d.,]*([eE][-+]?\d+)?|true|false", re.IGNORECASE)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "inf", "-inf"}
_ROW_LABELS = re.compile(r"|Unnamed: 0|__index_level_\d+__")  # as pandas and R name them


class Table:
    """The rows of data, and the columns that are neither empty nor row labels, numbered from 0.

    `header` says whether the first row holds names. If it is None, the row does when it contains
    the `expected` names, and otherwise its cells are compared with those below. `notes` tells the
    user what was skipped or inferred.
    """

    def __init__(
        self,
        cells: Cells,
        header: bool | None = None,
        decimal: str | None = None,
        expected: Sequence[str] = (),
    ) -> None:
        self.name = cells.name
        self.notes: list[str] = []
        self._cells = cells
        self._decimal = decimal
        self._read: dict[str | None, Array] = {}  # all cells as numbers, by decimal mark
        filled = cells.filled()
        self._rows = np.flatnonzero(filled.any(axis=1))
        self._columns: list[int] = np.flatnonzero(filled.any(axis=0)).tolist()
        self._require_rows()
        names = cells.names
        if names is None:
            self._skip_titles(filled)
            first = cells.row(self._rows[0])
            if header or (header is None and self._is_header(first, expected)):
                names, self._rows = [first[0].removeprefix("# "), *first[1:]], self._rows[1:]
                self._require_rows()
            self._check_width(filled, names)
        else:
            self._columns = list(range(cells.width))
        self.names = None
        if names is not None:
            self._drop_row_labels(names)
            self.names = [names[column] for column in self._columns]
        self.n_rows, self.width = len(self._rows), len(self._columns)

    def find(self, name: str) -> int | None:
        """The column of this name; failing that, of this name apart from case and spacing."""
        for key in (str, _loose):
            found = [i for i, own in enumerate(self.names or ()) if key(own) == key(name)]
            if len(found) > 1:
                raise ValueError(f"{self.name}: {len(found)} columns are named {excerpt(name)}.")
            if found:
                return found[0]
        return None

    def text(self, column: int) -> Array:
        """The cells of a column as Python strings; "" for an empty one."""
        return self._cells.text(self._columns[column])[self._rows]

    def numbers(self, columns: Sequence[int], advice: str = "") -> Array:
        values = self._numbers(self._decimal).take(columns, axis=1)
        if self._decimal is None and (np.isnan(values).any() or self._cells.delimiter == ";"):
            values = self._by_the_likelier_mark(columns)
        if not np.isfinite(values).all():
            row, i = np.argwhere(~np.isfinite(values))[0]
            cell = self.text(columns[i])[row]
            if cell.casefold() in _MISSING or np.isinf(values[row, i]):
                what = f"{excerpt(cell)} is not a finite number" if cell else "the cell is empty"
                self.refuse(row, columns[i], f"{what}. Fill it in, or remove the row{advice}")
            self.refuse(row, columns[i], f"{excerpt(cell)} is not a number. Code it as one{advice}")
        return values

    def refuse(self, row: int, column: int, cause: str) -> NoReturn:
        number = self._cells.row_number(self._rows[row])
        title = column + 1 if self.names is None else excerpt(self.names[column])
        raise ValueError(f"{self.name}, row {number}, column {title}: {cause}.")

    def _numbers(self, mark: str | None) -> Array:
        if mark not in self._read:
            self._read[mark] = self._cells.numbers(mark)[self._rows[:, np.newaxis], self._columns]
        return self._read[mark]

    def _by_the_likelier_mark(self, columns: Sequence[int]) -> Array:
        """Read with the decimal mark under which more of the table's cells are numbers."""
        points, commas = map(self._numbers, ".,")
        lead = np.count_nonzero(np.isnan(commas)) - np.count_nonzero(np.isnan(points))
        doubtful = np.argwhere(np.abs(points[:, columns] - commas[:, columns]) > 0)
        if len(doubtful):
            row, i = doubtful[0]
            cell = excerpt(self.text(columns[i])[row])
            if lead == 0:
                self.refuse(
                    row, columns[i], f"{cell} is ambiguous. Pass --decimal . or --decimal ,"
                )
            value = (points if lead > 0 else commas)[row, columns[i]]
            self.notes.append(f"Read {cell} as {value:g}, going by the other cells.")
        return (points if lead >= 0 else commas).take(columns, axis=1)

    def _require_rows(self) -> None:
        if not len(self._rows):
            raise ValueError(f"{self.name}: there are no rows of data.")

    def _skip_titles(self, filled: Array) -> None:
        """Skip leading rows that are shorter than most, and are comments or have no number."""
        counts = filled.sum(axis=1)
        usual = np.bincount(counts[self._rows]).argmax()
        while len(self._rows) > 1 and counts[self._rows[0]] < usual:
            row, below = (self._cells.row(number) for number in self._rows[:2])
            start = row[self._columns[0]]
            stands_apart = 2 * counts[self._rows[0]] <= usual or not _has_number(below)
            if not (start.startswith("# ") or (start and stands_apart and not _has_number(row))):
                return
            self.notes.append(f"Skipped the title {excerpt(start)}.")
            self._rows = self._rows[1:]

    def _is_header(self, first: list[str], expected: Sequence[str]) -> bool:
        names = {_loose(name) for name in expected}
        found = names.intersection(map(_loose, first))
        if (names and found == names) or not all(map(_NUMBER.fullmatch, found)):
            return True
        if len(self._rows) == 1 or not _has_number(first):
            return not _has_number(first)
        # A header may hold numbers: positions (0, 1, 2, ...), or wavelengths and the target's name.
        # So see whether each word of the row looks like the cells below it.
        numbers = [cell for cell in first if _NUMBER.fullmatch(cell)]
        doubtful = len(numbers) > 2 and numbers == [str(i) for i in range(len(numbers))]
        words = {
            first[column]: set(self._cells.text(column)[self._rows[1:]])
            for column in self._columns
            if first[column].casefold() not in _MISSING and not _NUMBER.fullmatch(first[column])
        }
        if any(word in below for word, below in words.items()):
            return False
        for word, below in words.items():
            if all(map(_NUMBER.fullmatch, below)):
                self.notes.append(f"Read the first row as names, since it has {excerpt(word)}.")
                return True
            doubtful |= 4 * len(below) < len(self._rows)
        if doubtful:
            raise ValueError(
                f"{self.name}: the first row could hold names or data. "
                "Pass --header or --no-header."
            )
        return False

    def _check_width(self, filled: Array, names: list[str] | None) -> None:
        filled = filled[self._rows]
        lengths = filled.shape[1] - filled[:, ::-1].argmax(axis=1)
        width = int(np.bincount(lengths).argmax())
        if names is not None:
            width = max((i + 1 for i, name in enumerate(names) if name), default=width)
        if (lengths > width).any():
            row = (lengths > width).argmax()
            raise ValueError(
                f"{self.name}, row {self._cells.row_number(self._rows[row])}: it has "
                f"{lengths[row]} cells, but the table has {width} columns."
            )
        used = np.count_nonzero(filled, axis=0)
        self._columns = [c for c in range(width) if used[c] or (names is not None and names[c])]

    def _drop_row_labels(self, names: list[str]) -> None:
        for column in [c for c in self._columns if _ROW_LABELS.fullmatch(names[c])]:
            if not names[column] and column != self._columns[0]:
                raise ValueError(f"{self.name}: column {column + 1} has no name.")
            self.notes.append(f"Skipped column {column + 1}, which labels the rows.")
        self._columns = [c for c in self._columns if not _ROW_LABELS.fullmatch(names[c])]


def _has_number(row: list[str]) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def _loose(name: str) -> str:
    return "".join(normalize("NFKC", name).casefold().replace("_", " ").split())
