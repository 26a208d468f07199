"""The cells of a CSV, TSV or Parquet file, as DuckDB reads them.

DuckDB finds the delimiter, splits and unquotes the cells, and converts numbers. Its guesses of
titles, headers and types are turned off, because they change data without a word: a first row with
an error cell becomes the header, rows before one with an extra cell are skipped, and with a
thousands separator 1,5 is read as 15. table.py makes those decisions, and reports them.
"""

import csv
import io
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import duckdb

from widemargin._core import Array

MAX_COLUMNS = 20_000
_MINUS = "\N{MINUS SIGN}"
_TEXT = "coalesce(nfc_normalize(trim(cell, ' \t')), '')"
_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}
_QUOTING = """header=false, quote='"', escape='"', comment='', null_padding=true, parallel=false"""


class Cells:
    """Every cell as trimmed text. Rows are numbered from 0, and empty lines are not counted."""

    names: list[str] | None = None  # of a Parquet file's columns; a text file's are in its rows
    delimiter = ""
    width = 0

    def __init__(self, database: Any, path: Path, name: str) -> None:
        self._database, self._path, self.name = database, path, name

    def load_text(self, delimiter: str | None) -> None:
        given = "" if delimiter is None else ", delim=$delimiter"
        self.delimiter, width = self._database.execute(
            f"SELECT Delimiter, len(Columns) FROM sniff_csv($path, {_QUOTING}, all_varchar=true, "
            f"ignore_errors=true{given})",
            {"path": str(self._path)} | ({} if delimiter is None else {"delimiter": delimiter}),
        ).fetchone()
        # The spare column shows which rows have too many cells.
        columns = {f"c{column}": "VARCHAR" for column in range(width + 1)}
        source = f"read_csv(?, {_QUOTING}, auto_detect=false, delim=?, columns={columns})"
        self._load(source, [str(self._path), self.delimiter], width + 1)
        if delimiter is None and self.delimiter == ",":
            # In lines such as 5,1;3,5 with no header, DuckDB takes decimal commas for delimiters.
            found = r"coalesce(regexp_extract(cell, '^\d+([;\t])', 1), '')"
            others = self._select(found, f"rowid < {20 * self.width}").reshape(-1, self.width)
            if others.size and (others != "").any(axis=1).all():
                self.load_text(others.max())

    def load_parquet(self) -> None:
        path = [str(self._path)]
        schema = self._database.execute("DESCRIBE FROM read_parquet(?)", path).fetchall()
        self.names = [name for name, *_ in schema]
        self._load("read_parquet(?)", path, len(schema))

    def _load(self, source: str, parameters: list[str], width: int) -> None:
        if width > MAX_COLUMNS + 1:
            raise duckdb.InvalidInputException(f"it is past the limit of {MAX_COLUMNS:,} columns")
        self.width = width
        # The cells are stored row after row in a single column, because the time that DuckDB takes
        # to plan a query grows with the square of the number of columns.
        row = ", ".join(f"#{column + 1}::VARCHAR" for column in range(width))
        self._database.execute(
            "CREATE OR REPLACE TABLE cells AS SELECT nullif(trim(cell), '') AS cell "
            f"FROM (SELECT unnest([{row}]) AS cell FROM {source})",
            parameters,
        )

    def _select(self, expression: str, where: str = "true") -> Array:
        query = f"SELECT {expression} AS value FROM cells WHERE {where}"
        return self._database.execute(query).fetchnumpy()["value"]

    def filled(self) -> Array:
        """Whether each cell holds anything."""
        return self._select("cell IS NOT NULL").reshape(-1, self.width)

    def row(self, row: int) -> list[str]:
        first = row * self.width
        return self._select(_TEXT, f"rowid BETWEEN {first} AND {first + self.width - 1}").tolist()

    def text(self, column: int) -> Array:
        return self._select(_TEXT, f"rowid % {self.width} = {column}")

    def numbers(self, point: str | None = None) -> Array:
        """NaN where a cell is no number. Given the decimal mark, thousands may be grouped."""
        digits = "cell"
        if point is not None:
            other = ".,".replace(point, "")
            gap = f"[{other} \xa0\u202f\u2019'']"
            groups = rf"[-+{_MINUS}]?[1-9]\d{{0,2}}({gap}\d{{3}})+([{point}]\d*)?"
            plain = f"regexp_replace(cell, '{gap}', '', 'g')"
            digits = f"if(regexp_full_match(cell, '{groups}'), {plain}, cell)"
            digits = f"translate({digits}, '{point}{other}{_MINUS}', '.?-')"
        number = f"try_cast(replace({digits}, '_', '?') AS DOUBLE)"  # it would read 1_2 as 12
        truth = "CASE lower(cell) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END"
        return self._select(f"coalesce({number}, {truth}, 'nan'::DOUBLE)").reshape(-1, self.width)

    def row_number(self, row: int) -> int:
        """The row as a spreadsheet would number it. DuckDB does not count empty lines."""
        if self.names is not None:
            return row + 1
        with self._path.open(encoding="utf-8", newline="") as text:
            records = enumerate(csv.reader(text, delimiter=self.delimiter[0]), 1)
            numbers = (number for number, record in records if record)
            try:
                return next(islice(numbers, row, None), row + 1)
            except csv.Error:
                return row + 1


@contextmanager
def open_cells(
    stream: IO[bytes], name: str, parquet: bool, encoding: str, delimiter: str | None
) -> Iterator[Cells]:
    # DuckDB reads a copy, since it would treat a path with * or [ as a glob, and s3:// as a URL.
    with TemporaryDirectory() as folder:
        path = Path(folder, "table")
        _copy(stream, name, None if parquet else encoding, path)
        with duckdb.connect(config=_OFFLINE | {"temp_directory": folder}) as database:
            database.execute("SET enable_progress_bar = false")
            cells = Cells(database, path, name)
            try:
                cells.load_parquet() if parquet else cells.load_text(delimiter)
            except duckdb.Error as error:
                cause = re.split("Possible |The search space", str(error))[0]
                cause = re.sub(r"^\w[\w ]*Error: |Original Line: .*|LINE \d.*\s*\^*", "", cause)
                cause = " ".join(cause.replace(str(path), name).split()).rstrip(".")
                advice = "" if parquet else " Check the quotes, or pass --delimiter."
                raise ValueError(f"{name}: not a sound table: {cause}.{advice}") from None
            yield cells


def _copy(stream: IO[bytes], name: str, encoding: str | None, path: Path) -> None:
    """Text is recoded to UTF-8 here, since DuckDB needs a download for most other encodings."""
    source: Any = io.TextIOWrapper(stream, encoding) if encoding else stream
    try:
        with source, path.open("w" if encoding else "wb", encoding=encoding and "utf-8") as copy:
            shutil.copyfileobj(source, copy)
    except UnicodeError:
        raise ValueError(
            f"{name}: not {encoding} text. Save it as CSV in UTF-8, or pass --encoding, "
            "such as cp1252 or utf-16."
        ) from None
