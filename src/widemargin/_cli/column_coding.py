"""Fits the coding of a table's columns, and notes what it does to each."""

import warnings
from argparse import Namespace
from collections.abc import Collection
from dataclasses import replace
from itertools import islice

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from widemargin._cli.column_kinds import categorical_columns
from widemargin._cli.messages import listed
from widemargin._core import Array, Rows
from widemargin._formats.coding import NO_FEATURE, Branch, Coding, Indicator, OneHot, Part
from widemargin._formats.spelling import look_alikes, meaning
from widemargin._formats.streams import excerpt
from widemargin._formats.table import Table, Words
from widemargin.io._coding import to_coding

# With a lower share of non-zero features than this, they are kept sparse.
_DENSE_SHARE = 0.3


def code_columns(
    table: Table,
    columns: list[int],
    values: Array,
    is_word: Array,
    categorical: Collection[int],
    options: Namespace,
) -> tuple[Rows, Coding | None, Array | None]:
    """The features, and their coding; or the medians, if the columns need no coding.

    `values` and `is_word` are the columns as `Table.numbers` reads them.

    With --scale, a coding standardises the numbers. It leaves the features that are 0 or 1 alone,
    since dividing a rare one by its small standard deviation would let it dominate the others.
    """
    texts = categorical_columns(table, columns, values, is_word, categorical)
    blanks = np.count_nonzero(np.isnan(values), axis=0)
    numeric = []
    for i, column in enumerate(columns):
        if column not in texts and blanks[i] == len(values):
            table.notes.append(f"Column {table.title(column)}: left out, as it is all blank.")
        elif column not in texts:
            numeric.append(i)
            if _looks_like_an_id(values[:, i]):
                table.notes.append(
                    f"Note: column {table.title(column)} has a different whole number in every "
                    "row. If it is an ID, name it in --ignore."
                )
    if not (texts or blanks.any() or table.markers):
        return values, None, np.median(values, axis=0)

    branches, flags = [], list[Part]()
    if numeric:
        branches.append(numbers := _numbers(values, numeric, options.scale))
        for part in numbers.parts:
            if count := blanks[part.column]:
                flags.append(Indicator(part.column))
                table.notes.append(
                    f"Column {table.title(columns[part.column])}: {count:,} blank(s) become the "
                    f"median, {getattr(part, 'fill', 0):g}, and a feature marks them."
                )
    cells = {i: values[:, i] for i in numeric}
    for i, column in enumerate(columns):
        if column in texts:
            cells[i] = texts[column].cells
            flags.append(_one_hot(table, column, i, texts[column], options.max_categories))
    branches += [Branch(flags, [])] if flags else []
    if not branches:
        raise ValueError(f"{table.name}: every column of features is blank.")
    coding = Coding(branches, loose=True, markers=table.markers)
    coding = replace(coding, sparse=len(coding.parts) < _DENSE_SHARE * coding.width)
    return coding.apply(cells, None), coding, None


def _looks_like_an_id(values: Array) -> bool:
    def distinct_integers(own: Array) -> bool:
        return not (own % 1).any() and len(np.unique(own)) == len(own)

    # The first rows clear most columns.
    return len(values) > 4 and distinct_integers(values[:1000]) and distinct_integers(values)


def _numbers(values: Array, numeric: list[int], scale: bool) -> Branch:
    steps = [SimpleImputer(strategy="median", copy=False), *[StandardScaler(copy=False)] * scale]
    make_pipeline(*steps).fit(values[:, numeric])
    (branch,) = to_coding(steps).branches
    return replace(branch, parts=[replace(p, column=numeric[p.column]) for p in branch.parts])


def _one_hot(table: Table, column: int, place: int, words: Words, most: int) -> OneHot:
    """An empty cell is a category like any other, and so is a marker such as NA."""
    marked = set(map(meaning, table.markers))
    if marked:
        blanked = np.array(["" if meaning(w) in marked else w for w in words.distinct], object)
        distinct, codes = np.unique(blanked, return_inverse=True)
        words = Words(distinct, codes[words.codes])
    categories, capped = words.distinct.tolist(), len(words.distinct) > most
    encoder = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=most if capped else None
    )
    (part,) = to_coding([encoder.fit(words.codes[:, np.newaxis])]).parts
    assert isinstance(part, OneHot) and (part.unseen == NO_FEATURE) != capped
    blank = part.features[0] if categories[0] == "" else None

    commonest = [categories[i] for i in np.argsort(-words.counts, kind="stable")[:4]]
    shown = listed([excerpt(word) if word else "blank" for word in commonest])
    note = f"{len(categories):,} categories ({shown}{', ...' * (len(categories) > 4)})"
    if capped:
        note += f", of which the {len(categories) - most + 1:,} rarest share a feature"
    table.notes.append(f"Column {table.title(column)}: {note}.")
    for pair in islice(look_alikes(categories), 1):
        both = " and ".join(map(excerpt, pair))
        warnings.warn(f"{both} are separate categories of {table.title(column)}.", stacklevel=1)
    return replace(part, column=place, categories=categories, blank=blank)
