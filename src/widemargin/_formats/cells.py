"""The cells of a CSV, TSV or Parquet file, as DuckDB reads them.

DuckDB finds the delimiter, splits and unquotes the cells, and converts numbers. Its guesses of
titles, headers and types are turned off, because they change data without a word: a first row with
an error cell becomes the header, rows before one with an extra cell are skipped, and with a
thousands separator 1,5 is read as 15. table.py makes those decisions, and reports them.
"""

import csv
import io
import json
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
from widemargin._formats.rewrite import rewrite_aligned, rewrite_arff

MAX_COLUMNS = 20_000
# What a cell holds. One that lies past the end of a short row is absent.
ABSENT, EMPTY, MARKER, VALUE = range(4)
_MINUS = "\N{MINUS SIGN}"
_GAPS = " \xa0\u202f\u2019''"  # between groups of thousands; the quote is doubled for SQL
_TEXT = "coalesce(nfc_normalize(trim(cell, ' \t')), '')"
_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}
_QUOTING = """header=false, quote='"', escape='"', comment='', null_padding=true, parallel=false"""


class Cells:
    """Every cell as trimmed text. Rows are numbered from 0, and empty lines are not counted."""

    def __init__(self, database: Any, path: Path, name: str) -> None:
        self._database, self._path, self.name = database, path, name
        self.delimiter, self.width = "", 0
        self.aligned = False  # whether runs of spaces separated the cells
        # What a Parquet or ARFF file declares of its columns.
        self.names: list[str] | None = None
        self.index: set[int] = set()  # those that hold a pandas index
        self.nominal: set[int] = set()

    def load_text(self, delimiter: str | None) -> None:
        given = "" if delimiter is None else ", delim=$delimiter"
        self.delimiter, width = self._database.execute(
            f"SELECT Delimiter, len(Columns) FROM sniff_csv($path, {_QUOTING}, all_varchar=true, "
            f"ignore_errors=true{given})",
            {"path": str(self._path)} | ({} if delimiter is None else {"delimiter": delimiter}),
        ).fetchone()
        self._load_delimited(width + 1)  # the spare column shows which rows have too many cells
        if delimiter is not None:
            return
        # In lines such as 5,1;3,5 with no header, DuckDB takes decimal commas for delimiters.
        others = self._start(r"coalesce(regexp_extract(cell, '^\d+([;\t])', 1), '')")
        if self.delimiter == "," and others.size and (others != "").any(axis=1).all():
            self.load_text(others.max())
        # It never proposes spaces. Then most first cells hold several numbers, or whole lines.
        pattern = r"^[^\s,;]+ +[^\s,;]" if width == 1 else r"^([-+.\d]+ +){3}"
        spaced = self._start(f"coalesce(regexp_matches(cell, '{pattern}'), false)")[:, 0]
        if width <= 2 and 2 * spaced.sum() > len(spaced) > 1:
            self.load_aligned()

    def load_aligned(self) -> None:
        self._path, self.aligned = rewrite_aligned(self._path), True
        self.load_text("\t")

    def load_arff(self) -> None:
        self._path, self.names, self.nominal = rewrite_arff(self._path, self.name)
        self.delimiter = "\t"
        self._load_delimited(len(self.names))

    def load_parquet(self) -> None:
        def query(text: str) -> Any:
            return self._database.execute(text, [str(self._path)]).fetchall()

        # These are the file's own names: DuckDB renames those that differ only in case.
        self.names, nested = [], 0
        for name, n_children in query("SELECT name, num_children FROM parquet_schema(?)")[1:]:
            self.names += [] if nested else [name]
            nested = max(nested - 1, 0) + (n_children or 0)
        for (notes,) in query("SELECT value FROM parquet_kv_metadata(?) WHERE key = 'pandas'"):
            index = json.loads(notes).get("index_columns", [])
            self.index = {column for column, name in enumerate(self.names) if name in index}
        # Without the option, a folder on the path that is named like job=7 would add a column.
        self._load("read_parquet(?, hive_partitioning=false)", [], len(self.names))

    def _load_delimited(self, width: int) -> None:
        columns = {f"c{column}": "VARCHAR" for column in range(width)}
        # With a nullstr that no cell has, NULL is left to mean an absent cell.
        options = "auto_detect=false, hive_partitioning=false, nullstr='\x01\x02', delim=?"
        self._load(
            f"read_csv(?, {_QUOTING}, {options}, columns={columns})", [self.delimiter], width
        )

    def _load(self, source: str, parameters: list[str], width: int) -> None:
        if width > MAX_COLUMNS + 1:
            raise duckdb.InvalidInputException(f"it is past the limit of {MAX_COLUMNS:,} columns")
        self.width = width
        # The cells are stored row after row in a single column, because the time that DuckDB takes
        # to plan a query grows with the square of the number of columns.
        row = ", ".join(f"#{column + 1}::VARCHAR" for column in range(width))
        self._database.execute(
            "CREATE OR REPLACE TABLE cells AS SELECT trim(cell) AS cell "
            f"FROM (SELECT unnest([{row}]) AS cell FROM {source})",
            [str(self._path), *parameters],
        )

    def _select(self, expression: str, where: str = "true", *parameters: Any) -> Array:
        query = f"SELECT {expression} AS value FROM cells WHERE {where}"
        return self._database.execute(query, parameters).fetchnumpy()["value"]

    def _start(self, expression: str) -> Array:
        return self._select(expression, f"rowid < {20 * self.width}").reshape(-1, self.width)

    def states(self, markers: Sequence[str]) -> Array:
        """ABSENT, EMPTY, MARKER or VALUE for each cell. The markers are in lower case."""
        short = f"strlen(cell) <= {2 * max(map(len, markers)) + 2}"  # spares most cells the rest
        marked = f"{short} AND lower(cell) IN ({', '.join('?' * len(markers))})"
        state = f"CASE WHEN cell IS NULL THEN {ABSENT} WHEN cell = '' THEN {EMPTY} "
        state += f"WHEN {marked} THEN {MARKER} ELSE {VALUE} END::UTINYINT"
        return self._select(state, "true", *markers).reshape(-1, self.width)

    def row(self, row: int) -> list[str]:
        first = row * self.width
        return self._select(_TEXT, f"rowid BETWEEN {first} AND {first + self.width - 1}").tolist()

    def text(self, column: int) -> Array:
        return self._select(_TEXT, f"rowid % {self.width} = {column}")

    def words(self, columns: Sequence[int]) -> tuple[Array, Array]:
        """The distinct cells of these ascending columns, and each cell's position among them.

        A Python string for every cell would take ten times the memory of the file.
        """
        chosen = f"rowid % {self.width} IN ({', '.join(map(str, columns))})"
        run = self._database.execute
        run(
            "CREATE OR REPLACE TABLE words AS "
            f"SELECT DISTINCT coalesce(cell, '') AS cell FROM cells WHERE {chosen}"
        )
        words = run(f"SELECT {_TEXT} AS word FROM words").fetchnumpy()["word"]
        found = run(
            "SELECT place, words.rowid::INTEGER AS code FROM words JOIN (SELECT rowid AS place, "
            f"coalesce(cell, '') AS cell FROM cells WHERE {chosen}) USING (cell)"
        ).fetchnumpy()
        codes = found["code"][np.argsort(found["place"], kind="stable")]  # a join keeps no order
        return words, codes.reshape(-1, len(columns))

    def has_other_notation(self) -> bool:
        """Whether a cell could be a number with a decimal comma, groups or a true minus sign."""
        pattern = rf"[-+{_MINUS}]?[\d.,{_GAPS}]*\d[.,]?([eE][-+]?\d+)?"
        other = f"regexp_full_match(cell, '{pattern}') AND try_cast(cell AS DOUBLE) IS NULL"
        return len(self._select("true", f"{other} LIMIT 1")) > 0

    def numbers(self, point: str | None = None) -> Array:
        """NaN where a cell is no number. Given the decimal mark, thousands may be grouped."""
        digits = "cell"
        if point is not None:
            other = ".,".replace(point, "")
            gap = f"[{other}{_GAPS}]"
            groups = rf"[-+{_MINUS}]?[1-9]\d{{0,2}}({gap}\d{{3}})+([{point}]\d*)?"
            plain = f"regexp_replace(cell, '{gap}', '', 'g')"
            digits = f"if(regexp_full_match(cell, '{groups}'), {plain}, cell)"
            digits = f"translate({digits}, '{point}{other}{_MINUS}', '.?-')"
        number = f"try_cast(replace({digits}, '_', '?') AS DOUBLE)"  # it would read 1_2 as 12
        truth = "CASE lower(cell) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END"
        # A cast that fails is slow, so one is tried only on a cell that starts as a number does.
        value = f"if(cell < ':' OR starts_with(cell, '{_MINUS}'), {number}, "
        value += f"if(strlen(cell) BETWEEN 4 AND 5, {truth}, NULL))"
        return self._select(f"coalesce({value}, 'nan'::DOUBLE)").reshape(-1, self.width)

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
    stream: IO[bytes], name: str, format: str, encoding: str, delimiter: str | None
) -> Iterator[Cells]:
    """`format` is "csv", "parquet" or "arff"."""
    # DuckDB reads a copy, since it would treat a path with * or [ as a glob, and s3:// as a URL.
    with TemporaryDirectory() as folder:
        path = Path(folder, "table")
        _copy(stream, name, None if format == "parquet" else encoding, path)
        with duckdb.connect(config=_OFFLINE | {"temp_directory": folder}) as database:
            database.execute("SET enable_progress_bar = false")
            cells = Cells(database, path, name)
            try:
                if format == "csv":
                    cells.load_aligned() if delimiter == " " else cells.load_text(delimiter)
                else:
                    cells.load_parquet() if format == "parquet" else cells.load_arff()
            except (duckdb.Error, csv.Error) as error:
                cause = re.split("Possible |The search space", str(error))[0]
                cause = re.sub(r"^\w[\w ]*Error: |Original Line: .*|LINE \d.*\s*\^*", "", cause)
                cause = " ".join(cause.replace(str(path), name).split()).rstrip(".")
                advice = " Check the quotes, or pass --delimiter." * (format == "csv")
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
