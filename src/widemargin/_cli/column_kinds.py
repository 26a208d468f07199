"""Whether a column holds numbers or categories. One that could be misread is refused."""

import re
import shlex
from collections.abc import Collection

import numpy as np

from widemargin._core import Array
from widemargin._formats.spelling import is_blank
from widemargin._formats.streams import excerpt
from widemargin._formats.table import Table, Words

# A text column with no more values than this is one of categories, however few its rows are.
_FEW = 20
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\w{{3,9}},? )?(\d{{1,2}}(st|nd|rd|th)?[-/. ]+{_MONTH}|{_MONTH}[-/ ]+\d{{1,2}}).*"
    r"|(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2})([ T_,].*)?"
    r"|(19|20)\d\d[-/](0[1-9]|1[0-2])|\d\d?:\d\d(:\d\d\S*)?( ?[ap]m)?",
    re.IGNORECASE,
)
_QUANTITY = re.compile(r"[-+(]?[$€£¥₹] ?-?[\d.,]+\)?|[-+]?[\d.,]+ ?([%$€£¥₹°]\w?|[^\W\d]{1,6})")


def categorical_columns(
    table: Table, columns: list[int], values: Array, is_word: Array, given: Collection[int]
) -> dict[int, Words]:
    """Those of the columns that hold categories. All that are in doubt are refused at once.

    `values` and `is_word` are `table.numbers(columns)`. The `given` columns are categories.
    """
    places = [i for i, own in enumerate(is_word.sum(axis=0)) if own or columns[i] in given]
    found = dict(zip(places, table.words([columns[i] for i in places]), strict=True))
    doubts = {
        columns[i]: doubt
        for i, words in found.items()
        if columns[i] not in given
        and (doubt := _doubt(table, columns[i], words, values[:, i], is_word[:, i]))
    }
    if doubts:
        names = [str(c + 1) if table.names is None else table.names[c] for c in doubts]
        error = ValueError(
            f"{table.name}: {len(doubts)} column(s) could be misread. Leave them out with "
            f"--ignore {shlex.quote(','.join(names))}, or make one a column of categories with "
            "--categorical."
        )
        for doubt in doubts.values():
            error.add_note(doubt)
        raise error
    return {columns[i]: words for i, words in found.items()}


def _doubt(table: Table, column: int, words: Words, values: Array, is_word: Array) -> str | None:
    def saying(kind: str, row: int, advice: str = "") -> str:
        cell = f"{excerpt(words.distinct[words.codes[row]])} in row {table.row_number(row)}"
        return f"Column {table.title(column)} {kind}, such as {cell}.{advice}"

    rows, is_number = np.flatnonzero(is_word), ~np.isnan(values)
    sample = rows[:: 1 + len(rows) // 200]
    texts = words.distinct[words.codes[sample]]
    n_words, n_numbers = len(rows), np.count_nonzero(is_number)
    distinct_words = words.distinct[np.unique(words.codes[rows])]
    distinct_numbers = words.distinct[np.unique(words.codes[is_number])]
    n_distinct = len(distinct_words) + len(distinct_numbers)

    dates, quantities = (
        np.array([bool(p.fullmatch(t)) for t in texts]) for p in (_DATE, _QUANTITY)
    )
    if n_words > n_numbers and dates.mean() > 0.5:
        return saying("holds dates or times", sample[dates.argmax()])
    if len(distinct_words) > _FEW and quantities.mean() > 0.8:
        advice = " To use them as numbers, save them without it."
        return saying("holds numbers with a unit", sample[quantities.argmax()], advice)
    has_numbers = not {word.lower() for word in distinct_numbers} <= {"true", "false"}
    mostly_numbers = n_numbers >= n_words or len(distinct_numbers) > max(10, len(distinct_words))
    if len(distinct_words) > _FEW and 2 * n_distinct > n_words + n_numbers:
        count = f"{n_distinct:,} values in {n_words + n_numbers:,} cells"
        return saying(f"is nearly all distinct, as names and IDs are: {count}", rows[0])
    if has_numbers and mostly_numbers:
        options = " ".join(_missing_option(word) for word in distinct_words[:3])
        advice = f" If they mean a blank, pass {options}{' ...' * (len(distinct_words) > 3)}"
        return saying(f"holds numbers, but also {n_words:,} word(s)", rows[0], advice)
    if len(distinct_words) == n_words > 5 and not any(map(is_blank, words.distinct)):
        return saying("is all distinct, as names and IDs are", rows[0])
    return None


def _missing_option(word: str) -> str:
    return f"--missing{'=' if word.startswith('-') else ' '}{shlex.quote(word[:40])}"
