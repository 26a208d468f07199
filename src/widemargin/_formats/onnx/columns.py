"""`_formats.coding` and `_formats.scaling`, as graphs from a table's columns to features."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from widemargin._formats.coding import NO_FEATURE, Coding, Indicator, OneHot, Part
from widemargin._formats.onnx.graph import Tensor, refuse, side_by_side
from widemargin._formats.scaling import Scaling
from widemargin._formats.spelling import NUMERIC_MARKERS, as_number, is_blank, is_null


def scale(scaling: Scaling, X: Tensor) -> Tensor:
    for operator, operand in zip(("Sub", "Div", "Mul", "Add"), scaling[:4], strict=True):
        if operand is not None:
            X = X.apply(operator, operand.astype(np.float64))
    if scaling.limits is None:
        return X
    low, high = map(float, scaling.limits)
    return X.finite().maximum(low).minimum(high)  # clipping must not hide an infinity


def text_columns(coding: Coding) -> set[int]:
    """The columns that come as text. The others come as float64."""
    parts = coding.parts
    text = {p.column for p in parts if isinstance(p, OneHot) and _by_number(p, coding) is None}
    if any(part.column in text for part in parts if not isinstance(part, OneHot)):
        refuse("a column that is read both as text and as a number")
    return text


def code(coding: Coding, columns: Mapping[int, Tensor], names: list[str]) -> Tensor:
    """The features, from a tensor of shape (rows, 1) for each column that is read."""
    text, columns = text_columns(coding), dict(columns)
    if marked := [x for x in map(as_number, coding.markers) if x is not None]:
        for j in columns.keys() - text:
            is_marked = columns[j].equals(marked).astype(np.float64).sum(1, keepdims=True) > 0.0
            columns[j] = is_marked.apply("Where", math.nan, columns[j])

    def features(part: Part) -> Tensor:
        j = part.column
        return _features(part, coding, columns[j], j in text, names[j])

    blocks = []
    for branch in coding.branches:
        block = side_by_side([features(part) for part in branch.parts])
        for scaling in branch.scalings:
            block = scale(scaling, block)
        blocks.append(block)
    return side_by_side(blocks)


def _features(part: Part, coding: Coding, cells: Tensor, is_text: bool, name: str) -> Tensor:
    if isinstance(part, OneHot):
        # An unseen value that is refused gets a number past the last feature.
        unseen = part.width if part.unseen is None else part.unseen
        chosen = (_look_up_text if is_text else _look_up_number)(part, coding, cells, unseen)
        features = chosen.equals(np.arange(part.width)).astype(np.float64)
        if part.unseen is not None:
            return features
        all_seen = chosen.equals(unseen).astype(np.float64).total().equals(0.0)
        return features.failing_unless(all_seen, f"column {name} has an unseen category")
    missing = _is_nan(cells) if math.isnan(part.missing) else cells.equals(float(part.missing))
    if isinstance(part, Indicator):
        return missing.astype(np.float64)
    return cells if part.fill is None else missing.apply("Where", float(part.fill), cells)


def _is_nan(cells: Tensor) -> Tensor:
    return cells.equals(cells).apply("Not")  # older runtimes have IsNaN only for float32


def _look_up_text(part: OneHot, coding: Coding, cells: Tensor, unseen: int) -> Tensor:
    """ONNX's text has no null, so the empty string stands for one."""
    blank = part.find(None, coding.loose)
    table = {"": unseen if blank is None else blank}
    known = zip(part.categories, part.features, strict=True)
    table |= {str(category): feature for category, feature in known if not is_null(category)}
    if coding.loose:  # ONNX compares text exactly, so list the likely spellings
        words = [*table, *coding.markers, *NUMERIC_MARKERS, "NaN"]
        for word in (x for w in words for x in (w, f" {w}", w.lower(), w.upper(), w.title())):
            if (feature := coding.find(part, word)) is not None:
                table[word] = feature
    keys = {"keys_strings": list(table), "values_int64s": list(table.values())}
    return cells.apply("LabelEncoder", domain="ai.onnx.ml", default_int64=unseen, **keys)


def _look_up_number(part: OneHot, coding: Coding, cells: Tensor, unseen: int) -> Tensor:
    table, blank = _by_number(part, coding), part.find(None, coding.loose)
    assert table is not None
    is_nan = _is_nan(cells)
    # The first match counts: a category, a blank, or else the last column, which is always true.
    matches = [cells.equals(np.array([*table, math.nan])), is_nan, is_nan.equals(is_nan)]
    features = [*table.values(), NO_FEATURE, unseen if blank is None else blank, unseen]
    first = side_by_side(matches).astype(np.float64).argmax()
    return cells.graph.apply("Gather", np.array(features, np.int64), first).reshape(-1, 1)


def _by_number(part: OneHot, coding: Coding) -> dict[float, int] | None:
    """The feature of each category, or None unless float64 tells all of them apart."""
    table: dict[Any, int] = {}
    for category, feature in zip(part.categories, part.features, strict=True):
        if is_blank(category) if coding.loose else is_null(category):
            continue
        number = as_number(str(category)) if coding.loose else category
        if number is None or isinstance(number, str):
            return None
        if table.setdefault(float(number), feature) != feature:
            return None
    return table
