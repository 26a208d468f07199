"""scikit-learn's ColumnTransformer, imputers and one-hot encoder, to and from a Coding."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NoReturn, Self

import numpy as np
from sklearn import preprocessing
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils.validation import check_is_fitted

from widemargin._core import Array, Rows
from widemargin._formats.coding import NO_FEATURE, Branch, Coding, Indicator, Number, OneHot, Part
from widemargin._formats.frames import read_columns
from widemargin._formats.saved import SCALERS, Step
from widemargin._formats.scaling import Scaling
from widemargin._formats.spelling import is_null


class ColumnCoder(TransformerMixin, BaseEstimator):
    """The first step of a loaded pipeline: it codes columns as the saved transformers did.

    The coding is fixed, so fitting the pipeline again fits only the steps after this one.
    """

    def __init__(self, coding: Coding, n_columns: int, names: list[str] | None = None) -> None:
        self.coding, self.n_columns, self.names = coding, n_columns, names

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"ColumnCoder({self.n_columns} columns to {self.coding.width} features)"

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    @property
    def n_features_in_(self) -> int:
        return self.n_columns

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Rows:
        columns = read_columns(X, self.names, self.n_columns, self.coding.columns)
        return self.coding.apply(columns, self.names)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """A name for each feature, such as ``age``, ``age is blank`` or ``sex=male``."""
        names = self.names or [f"x{column}" for column in range(self.n_columns)]
        found = []
        for part in self.coding.parts:
            endings = [" is blank" if isinstance(part, Indicator) else ""]
            if isinstance(part, OneHot):
                endings = [_ending(part, feature) for feature in range(part.width)]
            found += [names[part.column] + ending for ending in endings]
        return np.array(found, object)


def _ending(part: OneHot, feature: int) -> str:
    categories = [c for c, f in zip(part.categories, part.features, strict=True) if f == feature]
    if len(categories) == 1:
        return f"={categories[0]}"
    return " is rare" if categories else " is blank"


def count_coding_steps(steps: Sequence[Any]) -> int:
    """How many of a pipeline's first steps make up a coding."""
    if steps and type(steps[0]) in (ColumnTransformer, ColumnCoder):
        return 1
    codes = [type(step) in (SimpleImputer, MissingIndicator, OneHotEncoder) for step in steps]
    return [*codes, False].index(False)


def to_coding(steps: Sequence[Any]) -> Coding:
    first = steps[0]
    check_is_fitted(first)
    if isinstance(first, ColumnCoder):
        return first.coding
    positions = np.arange(first.n_features_in_)
    if not isinstance(first, ColumnTransformer):
        is_sparse = getattr(steps[-1], "sparse_output", False)
        return Coding([_branch(steps, positions.tolist())], bool(is_sparse))
    if first.transformer_weights:
        _refuse("a ColumnTransformer with transformer_weights")
    places = {name: i for i, name in enumerate(getattr(first, "feature_names_in_", ()))}
    branches = []
    for name, transformer, selection in first.transformers_:
        if (features := first.output_indices_[name]).stop > features.start:
            own = list(_chain(transformer))
            if places and own and hasattr(own[0], "feature_names_in_"):
                selection = [places[column] for column in own[0].feature_names_in_]
            columns = positions[selection].tolist()
            branches.append(_branch([step for step in own if not _is_identity(step)], columns))
    return Coding(branches, bool(first.sparse_output_))


def _chain(transformer: Any) -> Iterator[Any]:
    if isinstance(transformer, Pipeline):
        for _, step in transformer.steps:
            yield from _chain(step)
    elif transformer is not None and not isinstance(transformer, str):
        yield transformer


def _is_identity(step: Any) -> bool:
    """A fitted ColumnTransformer holds "passthrough" in this form."""
    return type(step) is FunctionTransformer and step.func is None


def _refuse(what: str) -> NoReturn:
    raise ValueError(
        f"A model file cannot hold {what}. Columns may go through a SimpleImputer, then a "
        f"OneHotEncoder, and then any of {', '.join(SCALERS)}."
    )


def _branch(steps: Sequence[Any], columns: list[int]) -> Branch:
    steps = list(steps)

    def take(cls: type) -> Any:
        return steps.pop(0) if steps and type(steps[0]) is cls else None

    indicator = take(MissingIndicator)
    imputer, encoder = (None, None) if indicator else (take(SimpleImputer), take(OneHotEncoder))
    fills: list[tuple[int, Any]] = [] if indicator else [(column, None) for column in columns]
    marker = getattr(imputer or indicator, "missing_values", None)
    marker = math.nan if is_null(marker) else _plain(marker)
    if imputer:
        indicator = imputer.indicator_
        # The imputer drops a column in which it saw no value.
        fills = list(zip(columns, map(_plain, imputer.statistics_), strict=True))
        fills = [(column, fill) for column, fill in fills if not is_null(fill)]
    flagged = [] if indicator is None else [columns[i] for i in indicator.features_]

    parts: list[Part]
    if encoder:
        if flagged:
            _refuse("an imputer with add_indicator=True in front of a OneHotEncoder")
        parts = [_one_hot(encoder, i, *pair, marker) for i, pair in enumerate(fills)]
    else:
        if isinstance(marker, str) or any(isinstance(fill, str) for _, fill in fills):
            _refuse("an imputer of text without a OneHotEncoder after it")
        parts = [Number(c, None if fill is None else float(fill), marker) for c, fill in fills]
        parts += [Indicator(column, marker) for column in flagged]
    return Branch([part for part in parts if part.width], [_scaling(step) for step in steps])


def _scaling(scaler: Any) -> Scaling:
    kind = type(scaler).__name__
    if kind not in SCALERS or type(scaler) is not getattr(preprocessing, kind):
        _refuse(f"{kind} at this place among the steps that code columns")
    return Scaling.of(Step(kind, scaler.n_features_in_, None, scaler.get_params(), vars(scaler)))


def _one_hot(encoder: Any, i: int, column: int, fill: Any, marker: Any) -> OneHot:
    """The encoder's column `i`, in which an imputer may have put `fill` in place of `marker`."""
    if encoder.categories_[i].dtype.kind in "mM":
        _refuse("dates as categories")
    categories = [_plain(category) for category in encoder.categories_[i]]
    infrequent = getattr(encoder, "infrequent_categories_", {i: None})[i]
    rare = set() if infrequent is None else set(map(repr, map(_plain, infrequent)))  # NaN != NaN
    is_rare = np.array([repr(category) in rare for category in categories])
    # Frequent categories come in order, and then one feature for all the rare ones.
    features = np.where(is_rare, np.count_nonzero(~is_rare), np.cumsum(~is_rare) - 1)
    if encoder.drop_idx_ is not None and encoder.drop_idx_[i] is not None:
        dropped = features[encoder.drop_idx_[i]]
        features = np.where(features == dropped, NO_FEATURE, features - (features > dropped))

    unseen = None if encoder.handle_unknown == "error" else NO_FEATURE
    if rare and encoder.handle_unknown not in ("error", "ignore"):
        unseen = int(features[is_rare][0])
    known, blank = {}, None
    for category, feature in zip(categories, features.tolist(), strict=True):
        blank = feature if is_null(category) else blank  # NaN is sorted after None
        if category is None or not is_null(category):
            known[category] = feature
    part = OneHot(column, [*known], [*known.values()], int(features.max()) + 1, blank, unseen)
    filled = known.get(fill, unseen)
    if fill is None or filled is None:
        return part
    if is_null(marker):
        return replace(part, blank=filled)
    return replace(part, categories=[*known, marker], features=[*known.values(), filled])


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
