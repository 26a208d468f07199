"""Tables that DuckDB cannot read, rewritten beside the original with tabs between the cells."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def rewrite_aligned(path: Path) -> Path:
    """A table whose cells are separated by runs of spaces or tabs, and may be quoted."""
    with path.open(encoding="utf-8-sig") as text:
        lines = (line.replace("\t", " ").strip() for line in text)
        return _write(csv.reader(lines, delimiter=" ", skipinitialspace=True, strict=True), path)


def rewrite_arff(path: Path, name: str) -> tuple[Path, list[str], set[int]]:
    """The rows of Weka's format; the names of its columns; and which of them are nominal."""
    from scipy.io import arff

    try:
        with path.open(encoding="utf-8-sig") as text:
            records, header = arff.loadarff(text)
    except (OSError, ValueError, LookupError, RuntimeError, StopIteration, csv.Error) as error:
        raise ValueError(
            f"{name}: this ARFF file cannot be read ({str(error) or 'it ends early'}). Only dense "
            "ones of numeric and nominal attributes in ASCII can. Save others as CSV."
        ) from None
    rows = ([c.decode() if type(c) is bytes else c for c in row.item()] for row in records)
    nominal = {column for column, kind in enumerate(header.types()) if kind == "nominal"}
    return _write(rows, path), header.names(), nominal


def _write(rows: Iterable[list[Any]], original: Path) -> Path:
    path = original.with_suffix(".tsv")
    with path.open("w", encoding="utf-8", newline="") as text:
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return path
