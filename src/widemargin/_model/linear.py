"""The linear decision function."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, Matrix, Rows
from widemargin._model.decision import DecisionFunction
from widemargin._model.rows import nonfinite_rows


@dataclass(eq=False)
class LinearModel(DecisionFunction):
    """X @ coef.T + intercept, for float64 coefficients that may be sparse."""

    coef: Rows
    intercept: Array

    def squared_norms(self) -> Array:
        if sparse.issparse(self.coef):
            return np.asarray(self.coef.multiply(self.coef).sum(axis=1)).ravel()
        return np.einsum("ij,ij->i", self.coef, self.coef)

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.squared_norms() + self.intercept).all())

    def _evaluate(self, X: Rows, control: Control | None) -> Array:
        if X.shape[1] != self.coef.shape[1]:
            raise ValueError(f"X has {X.shape[1]} features; the model has {self.coef.shape[1]}.")
        if isinstance(self.coef, np.ndarray):
            return Matrix(X).multiply(self.coef, self.intercept, control)
        products = X @ self.coef.T
        values = products.toarray() if sparse.issparse(products) else products
        values[nonfinite_rows(X, control)] = np.nan  # the product skips columns without a weight
        return np.ascontiguousarray(values + self.intercept)

    def _describe_row(self, X: Rows, row: int) -> str:
        if not self.is_finite():
            return "The model's coefficients overflow"
        return super()._describe_row(X, row)


def linear_model(coef: Any, intercept: Any) -> LinearModel:
    """The model of coefficients and intercepts in any form that a user may assign."""
    if type(coef) is np.ndarray or not sparse.issparse(coef):
        coef = np.asarray(coef, np.float64)
        if coef.ndim != 2:
            coef = coef.reshape(1, -1)
    intercept = np.ascontiguousarray(intercept, np.float64)
    if intercept.shape != coef.shape[:1]:
        intercept = np.full(coef.shape[0], intercept.ravel())
    return LinearModel(coef, intercept)
