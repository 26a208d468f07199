"""Regressors with several outputs: one for each target, or for each quantile of one target."""

from typing import Any

import numpy as np
from sklearn.metrics import d2_pinball_score
from sklearn.utils import Tags

from widemargin._core import Array
from widemargin._estimators.base import Regressor
from widemargin._estimators.inputs import read_target_columns
from widemargin._estimators.parameters import NONE, Parameter, Values, number, parameter_group
from widemargin._model.regression import as_predictions
from widemargin._training.fit import Fit

_FRACTION = number("a float in (0, 1)", lambda value: 0 < value < 1)


def _are_fractions(value: Any) -> bool:
    listed = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    return listed and len(value) > 0 and all(map(_FRACTION.accepts, value))


QUANTILE_PARAMETER = {
    "quantile": Parameter(
        _FRACTION | Values("a list of them", _are_fractions) | NONE,
        "Predict this quantile q of y, by weighing errors above the prediction by 2q and those "
        "below it by 2(1 - q). A list gives a column for each, and they never cross.",
    )
}
QUANTILE_ATTRIBUTE = {"quantiles_": "If ``quantile`` is a list: that of each output."}


@parameter_group
class SeveralOutputs(Regressor):
    quantile: Any = None

    def predict(self, X: Any) -> Array:
        """The value at each row: a column for each of several targets, or of listed quantiles."""
        values = self._fitted_model().decide(self._read(X), self.n_jobs)
        return as_predictions(values, self.__dict__.get("quantiles_"))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R^2, averaged over the targets; or for a list of quantiles, their mean pinball D^2."""
        if not hasattr(self, "quantiles_"):
            return super().score(X, y, sample_weight)
        scores = [
            d2_pinball_score(y, column, sample_weight=sample_weight, alpha=quantile)
            for column, quantile in zip(self.predict(X).T, self.quantiles_, strict=True)
        ]
        return float(np.mean(scores))

    def _read_y(self, y: Any, n_rows: int) -> Array:
        targets = read_target_columns(y, n_rows)
        if targets.ndim == 2 and np.ndim(self.quantile):
            raise ValueError(
                f"y has {targets.shape[1]} columns, and a list of quantiles takes one target. "
                "Fit a model for each target, or for each quantile."
            )
        return targets

    def _quantiles(self) -> Array:
        return np.array(0.5 if self.quantile is None else self.quantile, np.float64, ndmin=1)

    def _publish(self, fit: Fit[Any]) -> None:
        super()._publish(fit)
        self._forget("quantiles_")
        if np.ndim(self.quantile):
            self.quantiles_ = self._quantiles()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = not isinstance(self.quantile, list | tuple | np.ndarray)
        return tags
