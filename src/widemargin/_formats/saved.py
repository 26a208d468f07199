"""A model apart from scikit-learn: what every format is read into and written from."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import Array
from widemargin._formats.coding import Coding
from widemargin._formats.svmlight import with_width
from widemargin._gpu import GPU_KERNELS
from widemargin._model import Classifier, DecisionFunction, KernelModel, LinearModel
from widemargin._model.monomials import widened_weights

CODER = "ColumnTransformer"  # the step that holds a Coding, which can only be the first
SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")
TRANSFORMERS = ("EigenFeatures",)
ONE_VS_ONE = ("SVC", "NuSVC", "SequenceSVC")
ONE_VS_REST = ("LinearSVC", "NystroemSVC", "KernelLogisticRegression", "NearestCentroid")
CLASSIFIERS = (*ONE_VS_ONE, *ONE_VS_REST)
REGRESSORS = ("SVR", "NuSVR", "LinearSVR", "NystroemSVR", "SequenceSVR")
DETECTORS = ("OneClassSVM",)
ESTIMATORS = (*TRANSFORMERS, *CLASSIFIERS, *REGRESSORS, *DETECTORS)
SEQUENCE_MODELS = ("SequenceSVC", "SequenceSVR")  # their one feature is the sequence
SEVERAL_OUTPUTS = ("SVR", "LinearSVR")
LINEAR = ("LinearSVC", "LinearSVR", "NearestCentroid")


@dataclass(frozen=True)
class Step:
    """One estimator, scaler or coding. `attributes` holds what was fitted besides `model`."""

    estimator: str
    n_features: int
    model: Classifier | DecisionFunction | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    name: str | None = None  # in its pipeline
    coding: Coding | None = None

    @property
    def function(self) -> DecisionFunction | None:
        return self.model.function if isinstance(self.model, Classifier) else self.model

    def with_function(self, function: DecisionFunction) -> "Step":
        if isinstance(self.model, Classifier):
            return replace(self, model=replace(self.model, function=function))
        return replace(self, model=function)


@dataclass(frozen=True)
class Layout:
    """Where the command line found the features and the target. Positions count from 0."""

    zero_based: bool | None = None  # for an svmlight file; the other fields are for a table
    width: int | None = None  # the number of columns, ignored ones included
    features: list[int] | None = None
    target: int | None = None
    target_name: str | None = None
    medians: Array | None = None  # for blanks in later tables, if the model has no coding


@dataclass(frozen=True)
class SavedModel:
    steps: tuple[Step, ...]
    feature_names: list[str] | None = None
    layout: Layout = Layout()
    format: str = "widemargin"
    density: Array | None = None  # LIBSVM's Laplace scale or marks: see density.py

    @property
    def n_features(self) -> int:
        return self.steps[0].n_features

    @property
    def coding(self) -> Coding | None:
        """How the input columns become features. If None, they are the features."""
        return self.steps[0].coding

    @property
    def final(self) -> Step:
        return self.steps[-1]

    def widened(self, n_features: int) -> "SavedModel":
        """This model of one step with more features, which were zero in every training row."""
        (step,) = self.steps
        function: Any = step.function
        if isinstance(function, LinearModel):
            function = replace(function, coef=_padded(function.coef, n_features))
        elif isinstance(function, KernelModel) and function.kernel.reads_features:
            vectors, center = function.vectors, function.center
            center = None if center is None else _padded(center[np.newaxis], n_features)[0]
            coef = function.coef
            if coef is not None:
                coef = widened_weights(function.kernel, coef, step.n_features, n_features)
            vectors = _padded(vectors, n_features)
            function = replace(function, vectors=vectors, center=center, coef=coef)
        step = replace(step.with_function(function), n_features=n_features)
        return replace(self, steps=(step,), feature_names=None)

    def on(self, device: str) -> "SavedModel":
        """This model, predicting on a GPU."""
        function = self.final.function
        if not (isinstance(function, KernelModel) and function.kernel.name in GPU_KERNELS):
            raise ValueError(f"A GPU predicts only with the kernels {', '.join(GPU_KERNELS)}.")
        final = self.final.with_function(replace(function, device=device))
        return replace(self, steps=(*self.steps[:-1], final))


def _padded(rows: Any, width: int) -> Any:
    if sparse.issparse(rows):
        return with_width(rows, width)
    return np.pad(rows, [(0, 0), (0, width - rows.shape[1])])
