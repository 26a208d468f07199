"""Prediction from a saved model, without scikit-learn."""

from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import Array, Rows
from widemargin._formats.coding import Coding
from widemargin._formats.frames import are_records, column_names, read_columns
from widemargin._formats.saved import DETECTORS, SCALERS, SEQUENCE_MODELS, TRANSFORMERS, SavedModel
from widemargin._formats.scaling import Scaling
from widemargin._model import Classifier
from widemargin._model.regression import as_predictions
from widemargin._model.rows import FLOATS, checked_csr, is_plain_array
from widemargin._model.sequence.methods import SequenceMethods
from widemargin._model.sequence.model import SequenceModel


class Predictor:
    """The prediction methods of a saved estimator: those that the estimator itself has.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : array of str
        If the model was fitted on named columns.
    classes_ : array
        If it is a classifier.
    n_jobs : int or None
        Threads, as for the estimator. It may be assigned.
    """

    def __init__(self, saved: SavedModel) -> None:
        self.n_features_in_ = saved.n_features
        self.n_jobs: int | None = saved.final.parameters.get("n_jobs")
        self._names = saved.feature_names
        self._parameters = saved.final.parameters
        self._estimator = saved.final.estimator
        self._model: Any = saved.final.model
        self._front: list[Any] = [
            Scaling.of(step) if step.estimator in SCALERS else step.model
            for step in saved.steps[:-1]
            if step.coding is None
        ]
        self._coding, self._medians = saved.coding, saved.layout.medians
        if self._names is not None:
            self.feature_names_in_ = np.array(self._names, object)
        if isinstance(self._model, Classifier):
            self.classes_ = self._model.classes

    def __repr__(self) -> str:
        return f"<predictor of {self._estimator} with {self.n_features_in_} features>"

    def _read(self, X: Any) -> Rows:
        if self._coding is not None:
            X = self._coded(self._coding, X)
        else:
            if not is_plain_array(X):
                X = self._as_rows(X)
            if X.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {X.shape[1]} features, but the model expects {self.n_features_in_}."
                )
        for step in self._front:
            X = step.apply(X) if isinstance(step, Scaling) else self._features(step, X)
        return X

    def _coded(self, coding: Coding, X: Any) -> Rows:
        columns = read_columns(X, self._names, self.n_features_in_, coding.columns)
        return coding.apply(columns, self._names)

    def _check_names(self, X: Any) -> None:
        given = column_names(X)
        names = self._names
        if names is None or given == names or not any(isinstance(name, str) for name in given):
            return
        missing, unknown = sorted({*names} - {*given}), sorted({*given} - {*names}, key=str)
        raise ValueError(
            "The feature names should match those of the fit"
            + (f"; missing: {missing[:5]}" if missing else "")
            + (f"; unknown: {unknown[:5]}" if unknown else "")
            + ("." if missing or unknown else ", in the same order.")
        )

    def _as_rows(self, X: Any) -> Rows:
        if are_records(X):
            return self._coded(Coding.of_numbers(self.n_features_in_, self._medians), X)
        self._check_names(X)
        if column_names(X):
            rows = np.asarray(X)
            # Read column by column, blanks are filled if they can be, and errors name the column.
            if rows.dtype.kind not in "biuf" or not np.isfinite(rows).all():
                return self._coded(Coding.of_numbers(self.n_features_in_, self._medians), X)
            X = rows
        X = X if sparse.issparse(X) else np.asarray(X)
        if X.ndim != 2 or X.shape[0] == 0:
            raise ValueError(f"X must be a matrix with at least one row, not of shape {X.shape}.")
        if sparse.issparse(X):
            return checked_csr(X, self.n_jobs)
        if X.dtype.kind not in "biufO":
            raise ValueError(f"X must hold real numbers, not {X.dtype}.")
        try:
            return np.require(X, X.dtype if X.dtype in FLOATS else np.float64, ("C", "A"))
        except TypeError as error:  # such as pandas.NA
            raise ValueError(f"X must hold real numbers, and none missing: {error}.") from None

    def _features(self, model: Any, X: Rows) -> Array:
        return model.decide(X, self.n_jobs, lambda values: values.astype(X.dtype, copy=False))

    def _value(self, X: Any) -> Array:
        return self._model.decide(self._read(X), self.n_jobs)[:, 0]


class TransformerPredictor(Predictor):
    def transform(self, X: Any) -> Array:
        return self._features(self._model, self._read(X))


class RegressorPredictor(Predictor):
    def __init__(self, saved: SavedModel) -> None:
        super().__init__(saved)
        self._quantiles = saved.final.attributes.get("quantiles_")

    def predict(self, X: Any) -> Array:
        return as_predictions(self._model.decide(self._read(X), self.n_jobs), self._quantiles)


class DetectorPredictor(Predictor):
    def predict(self, X: Any) -> Array:
        return np.where(self._value(X) >= 0, 1, -1)

    def decision_function(self, X: Any) -> Array:
        return self._value(X)

    def score_samples(self, X: Any) -> Array:
        return self._value(X) - self._model.intercept


class ClassifierPredictor(Predictor):
    def predict(self, X: Any) -> Array:
        break_ties = self._parameters.get("break_ties", False)
        return self._model.predict(self._read(X), self.n_jobs, break_ties)

    def decision_function(self, X: Any) -> Array:
        by_class = self._parameters.get("decision_function_shape") != "ovo"
        return self._model.decision_function(self._read(X), self.n_jobs, by_class)


class ProbabilityPredictor(ClassifierPredictor):
    def predict_proba(self, X: Any) -> Array:
        return self._model.predict_proba(self._read(X), self.n_jobs)

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class SequencePredictor(SequenceMethods, Predictor):
    def _fitted_model(self) -> SequenceModel:
        return getattr(self._model, "function", self._model)

    def _read(self, X: Any) -> Any:
        return self._fitted_model().read(X)


class SequenceRegressorPredictor(SequencePredictor, RegressorPredictor): ...


class SequenceClassifierPredictor(SequencePredictor, ClassifierPredictor): ...


class SequenceProbabilityPredictor(SequencePredictor, ProbabilityPredictor): ...


def predictor_of(saved: SavedModel) -> Any:
    step = saved.final
    calibrated = getattr(step.model, "sigmoids", None) is not None
    if step.estimator in SEQUENCE_MODELS:
        if not isinstance(step.model, Classifier):
            return SequenceRegressorPredictor(saved)
        return (SequenceProbabilityPredictor if calibrated else SequenceClassifierPredictor)(saved)
    if isinstance(step.model, Classifier):
        return (ProbabilityPredictor if calibrated else ClassifierPredictor)(saved)
    if step.estimator in TRANSFORMERS:
        return TransformerPredictor(saved)
    return (DetectorPredictor if step.estimator in DETECTORS else RegressorPredictor)(saved)
