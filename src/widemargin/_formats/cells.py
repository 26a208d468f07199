"""The cells of a CSV, TSV or Parquet file, as DuckDB reads them."""

import codecs
import csv
import io
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import duckdb
import numpy as np

from widemargin._core import Array

MAX_COLUMNS = 20_000
_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}
_QUOTING = """header=false, quote='"', escape='"', comment='', null_padding=true, parallel=false"""
_NUMERIC_TYPE = re.compile(r"BOOLEAN|FLOAT|DOUBLE|DECIMAL\(.*\)|U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?")


class Cells:
    """Rows are numbered from 0 without the empty lines. Text is trimmed; an empty cell is None."""

    def __init__(self, database: Any, path: Path) -> None:
        self._database = database
        self._path = path
        self._numeric: set[int] = set()
        self.names: list[str] | None = None  # Parquet keeps them apart from the rows
        self.delimiter = ""
        self.width = 0

    def load_text(self, delimiter: str | None) -> None:
        # Left to itself, the reader would drop all rows before one that has too many cells. So it
        # only names the delimiter, and then reads every row, padded.
        given = "" if delimiter is None else ", delim=$delimiter"
        self.delimiter, width = self._database.execute(
            f"SELECT Delimiter, len(Columns) FROM sniff_csv($path, {_QUOTING}, all_varchar=true, "
            f"ignore_errors=true{given})",
            {"path": str(self._path)} | ({} if delimiter is None else {"delimiter": delimiter}),
        ).fetchone()
        columns = {f"c{column}": "VARCHAR" for column in range(width + 1)}
        source = f"read_csv(?, {_QUOTING}, auto_detect=false, delim=?, columns={columns})"
        self._load(source, [str(self._path), self.delimiter], width + 1)

    def load_parquet(self) -> None:
        path = [str(self._path)]
        schema = self._database.execute("DESCRIBE FROM read_parquet(?)", path).fetchall()
        self.names = [name for name, *_ in schema]
        self._numeric = {i for i, field in enumerate(schema) if _NUMERIC_TYPE.fullmatch(field[1])}
        self._load("read_parquet(?)", path, len(schema))

    def _load(self, source: str, parameters: list[str], width: int) -> None:
        if width > MAX_COLUMNS + 1:
            raise duckdb.InvalidInputException(f"it is past the limit of {MAX_COLUMNS:,} columns")
        self.width = width
        cells = ", ".join(
            f"#{c + 1} AS c{c}"
            if c in self._numeric
            else f"nullif(trim(#{c + 1}::VARCHAR, ' \t\xa0'), '') AS c{c}"
            for c in range(width)
        )
        self._database.execute(f"CREATE TABLE cells AS SELECT {cells} FROM {source}", parameters)

    def _select(self, expressions: Sequence[str], fill: Any) -> list[Array]:
        listed = ", ".join(f"{expression} AS e{i}" for i, expression in enumerate(expressions))
        result = self._database.execute(f"SELECT {listed} FROM cells").fetchnumpy()
        return [np.ma.filled(column, fill) for column in result.values()]

    def filled(self) -> Array:
        """Whether each cell holds anything."""
        tests = [f"c{column} IS NOT NULL" for column in range(self.width)]
        return np.column_stack(self._select(tests, False))

    def row(self, row: int) -> list[str]:
        query = "SELECT COLUMNS(*)::VARCHAR FROM cells WHERE rowid = ?"
        return [cell or "" for cell in self._database.execute(query, [int(row)]).fetchone()]

    def text(self, column: int) -> Array:
        return self._select([f"coalesce(c{column}::VARCHAR, '')"], "")[0]

    def numbers(self, columns: Sequence[int], point: str = ".", grouped: bool = False) -> Array:
        """NaN where a cell is no number. `grouped` lets the other mark separate thousands."""
        other = "," if point == "." else "."

        def number(cell: str) -> str:
            if grouped:
                groups = rf"[+-]?[1-9]\d{{0,2}}([{other}]\d{{3}})+([{point}]\d*)?"
                plain = f"replace({cell}, '{other}', '')"
                cell = f"if(regexp_full_match({cell}, '{groups}'), {plain}, {cell})"
            # The cast would read 1_2 as 12.
            digits = f"translate({cell}, '{point}{other}_\N{MINUS SIGN}', '.??-')"
            truth = f"CASE lower({cell}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END"
            return f"coalesce(try_cast({digits} AS DOUBLE), {truth})"

        casts = [f"c{c}::DOUBLE" if c in self._numeric else number(f"c{c}") for c in columns]
        return np.column_stack(self._select(casts, np.nan))

    def matches(self, columns: Sequence[int], pattern: str) -> Array:
        """Whether each cell is text that holds the pattern."""
        tests = [
            "false" if c in self._numeric else f"regexp_matches(c{c}, '{pattern}')" for c in columns
        ]
        return np.column_stack(self._select(tests, False))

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
    # DuckDB gets a plain copy: it would take the user's path for a pattern or an address.
    with TemporaryDirectory() as folder:
        path = Path(folder, "table")
        if parquet:
            with path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        else:
            _copy_text(stream, name, encoding, path)
        with duckdb.connect(config=_OFFLINE | {"temp_directory": folder}) as database:
            database.execute("SET enable_progress_bar = false")
            cells = Cells(database, path)
            try:
                cells.load_parquet() if parquet else cells.load_text(delimiter)
            except duckdb.Error as error:
                cause = str(error).split("Possible ")[0].replace(str(path), name)
                cause = re.sub(r"^\w[\w ]*Error: |Original Line: .*|LINE \d.*", "", cause)
                raise ValueError(f"{name}: not a sound table: {' '.join(cause.split())}") from None
            yield cells


def _copy_text(stream: IO[bytes], name: str, encoding: str, path: Path) -> None:
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    text = io.TextIOWrapper(stream, codec)
    try:
        with path.open("w", encoding="utf-8", newline="") as copy:
            shutil.copyfileobj(text, copy)
    except UnicodeError:
        raise ValueError(
            f"{name}: not {encoding} text. Save it as CSV in UTF-8, or pass --encoding, "
            "such as cp1252 or utf-16."
        ) from None
    finally:
        text.detach()
