"""A fitted model and its rows, as the pictures see them."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

from widemargin._core import Array, Rows
from widemargin._estimators.inputs import as_rows
from widemargin._model import KernelModel
from widemargin._model.pairs import class_pairs
from widemargin.io._estimators import flatten

# Solvers stop with free support vectors about this close to the margin.
TOLERANCE = 1e-2


class Subject:
    """`final` is the estimator that ends any pipeline or search, and `codes` each row's class."""

    def __init__(self, model: Any, X: Any, y: Any) -> None:
        *self._front, self.final = (step for _, step in flatten(model))
        if not hasattr(self.final, "_fitted_model") or not hasattr(self.final, "predict"):
            raise ValueError(f"{type(self.final).__name__} is not one of widemargin's predictors.")
        check_is_fitted(self.final)
        self.function = self.final._fitted_model()
        if isinstance(self.function, KernelModel) and self.function.vectors is None:
            raise ValueError("A precomputed kernel has no features to draw.")
        self._frame = X if hasattr(X, "columns") else None
        self.X = check_array(X, accept_sparse="csr", dtype=np.float64)
        self.names = [plain(name) for name in getattr(X, "columns", ())]
        self.classifies, self.regresses = is_classifier(self.final), is_regressor(self.final)
        self.codes = np.zeros(self.X.shape[0], int)
        if self.classifies or self.regresses:
            if y is None or len(y := column_or_1d(y)) != len(self.codes):
                raise ValueError("y must hold a target for each row of X.")
            self.y = y
        if self.classifies:
            places = {label: code for code, label in enumerate(self.final.classes_.tolist())}
            if unknown := set(y.tolist()) - set(places):
                raise ValueError(f"y holds a label that is not in classes_: {unknown.pop()!r}.")
            self.codes = np.array([places[label] for label in y.tolist()])

    @property
    def has_margin(self) -> bool:
        """Whether its loss is a hinge, for which decision values of 1 and -1 are the margins."""
        kind, loss = type(self.final).__name__, getattr(self.final, "loss", None)
        return self.classifies and kind.endswith("SVC") and loss != "logistic"

    @property
    def has_support(self) -> bool:
        return hasattr(self.final, "support_vectors_")

    def group_names(self) -> list[str]:
        return [plain(label) for label in self.final.classes_] if self.classifies else ["rows"]

    def inputs(self, points: Rows) -> Rows:
        """What the final estimator is given for these points."""
        if self._frame is not None:
            columns = dict(zip(self._frame.columns, points.T, strict=True))
            points = type(self._frame)(columns)
        for step in self._front:
            points = step.transform(points)
        return self.final._read(points) if hasattr(self.final, "_read") else as_rows(points, None)

    def decisions(self, points: Rows) -> Array:
        """A column for each binary problem."""
        return self.function.decide(self.inputs(points), self.final.n_jobs)

    def predicted_codes(self, points: Rows) -> Array:
        arguments = self.inputs(points), self.final.n_jobs, getattr(self.final, "break_ties", False)
        return self.final.classes_.searchsorted(self.final._classifier().predict(*arguments))

    def margins(self, points: Rows) -> Array:
        """The functional margin y f(x) that each point would have as a member of each class.

        With more than two classes, it is the least over the binary problems of that class.
        """
        values, n_classes = self.decisions(points), len(self.final.classes_)
        if n_classes == 2:
            return values * [-1, 1]
        if self.final._classifier().one_vs_one:
            positive, negative = class_pairs(n_classes)
            sides = (
                np.hstack([values[:, positive == code], -values[:, negative == code]])
                for code in range(n_classes)
            )
            return np.column_stack([side.min(axis=1) for side in sides])
        rivals = np.column_stack([np.delete(values, c, 1).max(axis=1) for c in range(n_classes)])
        jointly = getattr(self.final, "multi_class", None) == "crammer_singer"
        return values - rivals if jointly else np.minimum(values, -rivals)

    def own_margins(self) -> Array:
        """The functional margin of each row in its own class."""
        return self.margins(self.X)[np.arange(len(self.codes)), self.codes]

    def violators(self) -> Array:
        """Which rows lie inside the margin, or outside a one-class model's region."""
        if not self.classifies:
            return self.decisions(self.X)[:, 0] < 0
        return (self.own_margins() < 1 - TOLERANCE) & self.has_margin

    def support(self) -> Array:
        """Which rows are support vectors. X need not be the training set, nor in its order."""
        if not self.has_support:
            return np.zeros(len(self.codes), bool)
        vectors, rows = dense(self.function.vectors), dense(self.inputs(self.X))
        # Adding 0 turns -0.0 into 0.0, so that equal rows have equal bytes.
        known = {vector.tobytes() for vector in vectors.astype(np.float32) + 0}
        return np.array([row.tobytes() in known for row in rows.astype(np.float32) + 0])


def dense(X: Any) -> Array:
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def plain(text: Any) -> str:
    """Escape dollar signs, between which matplotlib would typeset mathematics."""
    return str(text).replace("$", r"\$")
