"""A table as people save it: titles, a header or none, blank rows, decimal points or commas."""

import re
import warnings
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, NoReturn
from unicodedata import normalize

import numpy as np

from widemargin._core import Array
from widemargin._formats.cells import ABSENT, EMPTY, VALUE, Cells
from widemargin._formats.spelling import NUMERIC_MARKERS, as_number
from widemargin._formats.streams import excerpt

_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d[\d.,]*([eE][-+]?\d+)?|true|false", re.IGNORECASE)
_ROW_LABELS = re.compile(r"|Unnamed: 0|__index_level_\d+__")  # as pandas and R name them


class Words(NamedTuple):
    """The cells of a column, as its sorted distinct texts and each row's position among them."""

    distinct: Array
    codes: Array

    @property
    def cells(self) -> Array:
        return self.distinct[self.codes]

    @property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.distinct))


class Expected(NamedTuple):
    """What the options or a model tell of a table before it is read."""

    names: Sequence[str] = ()  # a first row that has one of these is a header
    values: Collection[str] = ()  # a first row that has one of these is data
    widths: Collection[int] = ()  # a table this wide keeps its empty columns, even without names


class Table:
    """The rows of data, and the columns that are neither empty nor row labels, numbered from 0.

    `header` says whether the first row holds names. If it is None and what is `expected` does not
    settle it, the row's cells are compared with those below. `markers` are further spellings of a
    blank. `notes` tells the user what was skipped or inferred.
    """

    def __init__(
        self,
        cells: Cells,
        header: bool | None = None,
        decimal: str | None = None,
        markers: Sequence[str] = (),
        expected: Expected = Expected(),  # noqa: B008
    ) -> None:
        self.name, self.markers = cells.name, list(markers)
        self.notes: list[str] = []
        self._cells, self._decimal = cells, decimal
        self._states = cells.states([*NUMERIC_MARKERS, *map(str.lower, markers)])
        # What has been read so far, for all of the file's rows.
        self._numbers_by_mark: dict[str | None, Array] = {}
        self._words_by_column: dict[int, tuple[Array, Array]] = {}
        self._rows = np.arange(len(self._states))
        self._columns = list(range(cells.width))
        found = cells.names
        if found is None:
            found = self._find_data(header, expected)
        self._require_rows()
        if found is not None:
            self._drop_row_labels(found)
        self.names = None if found is None else [found[column] for column in self._columns]
        self.width = len(self._columns)
        self.index = {i for i, column in enumerate(self._columns) if column in cells.index}
        self.nominal = {i for i, column in enumerate(self._columns) if column in cells.nominal}
        self._by_name: dict[str, list[int]] = {}
        for column, name in enumerate(self.names or ()):
            self._by_name.setdefault(_loose(name), []).append(column)

    @property
    def n_rows(self) -> int:
        return len(self._rows)

    def keep_rows(self, chosen: Array) -> None:
        self._rows = self._rows[chosen]

    def find(self, name: str) -> int | None:
        """The column of this name; failing that, of this name apart from case and spacing."""
        alike = self._by_name.get(_loose(name), [])
        found = [column for column in alike if self.names and self.names[column] == name] or alike
        if len(found) > 1:
            raise ValueError(f"{self.name}: {len(found)} columns are named {excerpt(name)}.")
        return found[0] if found else None

    def title(self, column: int) -> str:
        """The column as a message names it."""
        return str(column + 1) if self.names is None else excerpt(self.names[column])

    def row_number(self, row: int) -> int:
        return self._cells.row_number(int(self._rows[row]))

    def cell(self, row: int, column: int) -> str:
        return self._cells.row(self._rows[row])[self._columns[column]]

    def refuse(self, row: int, column: int, cause: str) -> NoReturn:
        place = f"row {self.row_number(row)}, column {self.title(column)}"
        raise ValueError(f"{self.name}, {place}: {cause}.")

    def text(self, column: int) -> Array:
        return self._cells.text(self._columns[column])[self._rows]

    def words(self, columns: Sequence[int]) -> list[Words]:
        """Each column as text, with "" for an empty cell. Several at once cost little more."""
        return self._words([self._columns[column] for column in columns], self._rows)

    def numbers(self, columns: Sequence[int]) -> tuple[Array, Array]:
        """The columns with NaN for a blank or a word; and which cells are words.

        A word is a cell that is neither a finite number, nor empty, nor a marker.
        """
        place = np.ix_(self._rows, np.array(self._columns)[list(columns)])
        values, has_value = self._numbers(self._decimal)[place], self._states[place] == VALUE
        if self._decimal is None and (
            self._cells.delimiter == ";"
            or ((np.isnan(values) & has_value).any() and self._cells.has_other_notation())
        ):
            values = self._by_the_likelier_mark(columns, place)
        has_value &= ~np.isin(values, [as_number(marker) or np.nan for marker in self.markers])
        is_number = np.isfinite(values)
        values[~(has_value & is_number)] = np.nan
        return values, has_value & ~is_number

    def _words(self, columns: list[int], rows: Array) -> list[Words]:
        if unread := sorted({*columns} - self._words_by_column.keys()):
            words, codes = self._cells.words(unread)
            self._words_by_column |= {c: (words, codes[:, i]) for i, c in enumerate(unread)}
        return [_own_words(*self._words_by_column[column], rows) for column in columns]

    def _numbers(self, mark: str | None) -> Array:
        if mark not in self._numbers_by_mark:
            self._numbers_by_mark[mark] = self._cells.numbers(mark)
        return self._numbers_by_mark[mark]

    def _by_the_likelier_mark(self, columns: Sequence[int], place: tuple[Array, ...]) -> Array:
        """Read with the decimal mark under which more of the table's cells are numbers."""
        by_point, by_comma = map(self._numbers, ".,")
        lead = (np.isnan(by_comma).sum(axis=1) - np.isnan(by_point).sum(axis=1))[self._rows].sum()
        points, commas = by_point[place], by_comma[place]
        doubtful = (points < commas) | (points > commas)
        if doubtful.any():
            row, i = divmod(int(doubtful.argmax()), len(columns))
            cell = excerpt(self.cell(row, columns[i]))
            if lead == 0:
                advice = "Pass --decimal . or --decimal ,"
                self.refuse(row, columns[i], f"{cell} is ambiguous. {advice}")
            value = (points if lead > 0 else commas)[row, i]
            self.notes.append(f"Read {cell} as {value:g}, going by the other cells.")
        return points if lead >= 0 else commas

    def _require_rows(self) -> None:
        if not len(self._rows):
            raise ValueError(f"{self.name}: there are no rows of data.")

    def _find_data(self, header: bool | None, expected: Expected) -> list[str] | None:
        """Narrow a text file's rows and columns to its data. Returns the header's cells, if any."""
        filled = self._states > EMPTY
        self._rows = np.flatnonzero(filled.any(axis=1))
        self._columns = np.flatnonzero(filled.any(axis=0)).tolist()
        self._require_rows()
        self._skip_titles(filled.sum(axis=1))
        first, names = self._cells.row(self._rows[0]), None
        if header or (header is None and self._is_header(first, expected)):
            names, self._rows = [first[0].removeprefix("# "), *first[1:]], self._rows[1:]
            self._require_rows()
        self._check_width(filled[self._rows], names, expected.widths)
        return names

    def _skip_titles(self, counts: Array) -> None:
        """Skip leading rows that are shorter than most, and are comments or have no number."""
        usual = np.bincount(counts[self._rows]).argmax()
        has_numbers = _has_number(self._cells.row(self._rows[len(self._rows) // 2]))
        while len(self._rows) > 1 and counts[self._rows[0]] < usual:
            row, below = (self._cells.row(number) for number in self._rows[:2])
            start = row[self._columns[0]]
            above_header = has_numbers and not _has_number(below)
            stands_apart = 2 * counts[self._rows[0]] <= usual or above_header
            is_comment = re.match("#( |$)", start)
            if not (is_comment or (start and stands_apart and not _has_number(row))):
                return
            self.notes.append(f"Skipped the title {excerpt(start)}.")
            self._rows = self._rows[1:]

    def _is_header(self, first: list[str], expected: Expected) -> bool:
        names = {_loose(name) for name in expected.names}
        found = names.intersection(map(_loose, first))
        if (names and found == names) or not all(map(_NUMBER.fullmatch, found)):
            return True
        row, below = self._rows[0], self._rows[1:]
        worded = [c for c in self._columns if self._states[row, c] == VALUE]
        worded = [column for column in worded if not _NUMBER.fullmatch(first[column])]
        if any(first[column] in expected.values for column in worded):
            return False
        if not len(below):
            return not _has_number(first)
        # A word above numbers is a name, and a word that recurs below is data.
        numeric = self._numeric_columns(below[:: 1 + len(below) // 20])
        above_numbers = [first[column] for column in worded if numeric[column]]
        if above_numbers and not _has_number(first):
            return True
        texts = [column for column in worded if not numeric[column]]
        others = dict(zip(texts, self._words(texts, below), strict=True))
        recurring = sum(first[column] in words.distinct for column, words in others.items())
        if not _has_number(first):
            doubtful, verdict = 0 < 2 * recurring < len(texts), not recurring and bool(worded)
        elif recurring:
            return False
        elif above_numbers:  # as in wavelengths followed by the target's name
            self.notes.append(
                f"Read the first row as names, since it has {excerpt(above_numbers[0])}."
            )
            return True
        else:
            numbers = [cell for cell in first if _NUMBER.fullmatch(cell)]
            doubtful = len(numbers) > 2 and numbers == [str(i) for i in range(len(numbers))]
            doubtful |= any(4 * len(words.distinct) <= len(below) for words in others.values())
            verdict = False
        if doubtful:
            raise ValueError(
                f"{self.name}: the first row could hold names or data. "
                "Pass --header or --no-header."
            )
        return verdict

    def _numeric_columns(self, rows: Array) -> Array:
        """Whether most of the values that these rows have in each column are numbers."""
        looks = [[bool(_NUMBER.fullmatch(cell)) for cell in self._cells.row(row)] for row in rows]
        return 2 * np.sum(looks, axis=0) > np.sum(self._states[rows] == VALUE, axis=0)

    def _check_width(self, filled: Array, names: list[str] | None, widths: Collection[int]) -> None:
        lengths = filled.shape[1] - filled[:, ::-1].argmax(axis=1)
        n_cells = np.count_nonzero(self._states[self._rows] != ABSENT, axis=1)
        width = int(np.bincount(n_cells).argmax())
        if names is not None:
            width = max((i + 1 for i, name in enumerate(names) if name), default=width)
        used: Any = filled.any(axis=0) | (names is None and width in widths)
        self._columns = [c for c in range(width) if used[c] or (names is not None and names[c])]
        last = self._columns[-1] + 1 if self._columns else 0
        # Between runs of spaces, nothing shows which of a short row's cells is missing.
        short = n_cells < last
        if (wrong := (lengths > width) | (short & self._cells.aligned)).any():
            row = int(wrong.argmax())
            raise ValueError(
                f"{self.name}, row {self.row_number(row)}: it has {lengths[row]} cells"
                f"{' between spaces' * self._cells.aligned}, but the table has {width} columns."
            )
        if short.any():
            warnings.warn(
                f"{self.name}: {short.sum():,} row(s) have fewer than {last} cells, from row "
                f"{self.row_number(int(short.argmax()))} on. Their last columns count as blank.",
                stacklevel=1,
            )

    def _drop_row_labels(self, names: list[str]) -> None:
        for column in [c for c in self._columns if _ROW_LABELS.fullmatch(names[c])]:
            if not names[column] and column != self._columns[0]:
                raise ValueError(f"{self.name}: column {column + 1} has no name.")
            self.notes.append(f"Skipped column {column + 1}, which labels the rows.")
        self._columns = [c for c in self._columns if not _ROW_LABELS.fullmatch(names[c])]


def _own_words(words: Array, codes: Array, rows: Array) -> Words:
    """Those of the words that the rows use. Normalising may have made some of them equal."""
    used = np.unique(codes := codes[rows])
    distinct = sorted(set(texts := words[used].tolist()))
    places = {word: place for place, word in enumerate(distinct)}
    renumbered = np.fromiter(map(places.__getitem__, texts), np.int32, len(texts))
    return Words(np.array(distinct, object), renumbered[np.searchsorted(used, codes)])


def _has_number(row: list[str]) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def _loose(name: str) -> str:
    return "".join(normalize("NFKC", name).casefold().replace("_", " ").split())
