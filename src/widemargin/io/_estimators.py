"""Fitted estimators and pipelines, to and from saved models."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import preprocessing
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

import widemargin
from widemargin._estimators.inputs import as_public_sparse
from widemargin._estimators.kernel import KernelEstimator
from widemargin._formats.checks import FITTED_NAME
from widemargin._formats.saved import (
    CODER,
    ESTIMATORS,
    SCALERS,
    SEQUENCE_MODELS,
    Layout,
    SavedModel,
    Step,
)
from widemargin._model import KernelModel, LinearModel
from widemargin.io._coding import ColumnCoder, count_coding_steps, to_coding

# Fitted attributes that are not saved, because loading derives them from the model.
_DERIVED = {"n_features_in_", "feature_names_in_", "classes_", "coef_", "intercept_", "offset_"}
_DERIVED_FOR_KERNELS = {"support_", "support_vectors_", "n_support_", "dual_coef_", "gamma_"}


def to_saved(estimator: Any) -> SavedModel:
    parts = list(flatten(estimator))
    coders = [part for _, part in parts[: count_coding_steps([part for _, part in parts])]]
    steps = tuple(_to_step(name, part) for name, part in parts[len(coders) :])
    if not steps or steps[-1].estimator in SCALERS:
        raise ValueError("A saved model must end in one of widemargin's estimators.")
    if coders:
        coding = to_coding(coders)
        steps = (Step(CODER, coders[0].n_features_in_, name=parts[0][0], coding=coding), *steps)
    first, final = parts[0][1], parts[-1][1]
    names = getattr(first, "feature_names_in_", None)
    origin = getattr(final, "_origin", {})
    layout = Layout(**origin.get("layout", {}))
    names = None if names is None else list(map(str, names))
    return SavedModel(steps, names, layout, density=origin.get("density"))


def from_saved(saved: SavedModel) -> Any:
    parts = [
        _from_step(step)
        if step.coding is None
        else ColumnCoder(step.coding, step.n_features, saved.feature_names)
        for step in saved.steps
    ]
    if saved.feature_names is not None:
        parts[0].feature_names_in_ = np.array(saved.feature_names, object)
    # Kept so that saving it again, perhaps in another format, loses nothing.
    parts[-1]._origin = {"layout": vars(saved.layout), "density": saved.density}
    if len(parts) == 1:
        return parts[0]
    return Pipeline([(step.name, part) for step, part in zip(saved.steps, parts, strict=True)])


def flatten(estimator: Any, name: str | None = None) -> Iterator[tuple[str | None, Any]]:
    """The named steps that a prediction goes through, inside any pipelines and searches."""
    if isinstance(estimator, Pipeline):
        for own, step in estimator.steps:
            if step is not None and not isinstance(step, str):  # "passthrough"
                yield from flatten(step, own if name is None else f"{name}.{own}")
    elif hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        if not hasattr(estimator, "best_estimator_"):
            raise ValueError(f"This {type(estimator).__name__} must be fitted, with refit=True.")
        yield from flatten(estimator.best_estimator_, name)
    else:
        yield name, estimator


def _class_named(name: str) -> Any:
    return getattr(preprocessing if name in SCALERS else widemargin, name)


def _to_step(name: str | None, estimator: Any) -> Step:
    kind = type(estimator).__name__
    on_dask = type(estimator).__module__ == "widemargin.dask"  # it loads as the local class
    known = kind in (*SCALERS, *ESTIMATORS) and (on_dask or type(estimator) is _class_named(kind))
    if not known:
        where = "" if name is None else f" (the step {name!r})"
        raise ValueError(
            f"{type(estimator).__module__}.{kind}{where} cannot be saved. A model file holds "
            f"widemargin's estimators and scikit-learn's {', '.join(SCALERS)}; and at the start, a "
            "ColumnTransformer, SimpleImputer or OneHotEncoder."
        )
    check_is_fitted(estimator)
    model: Any = None
    function: Any = None
    if kind not in SCALERS:
        estimator._check_parameters()  # as loading will
        model = function = estimator._fitted_model()
        if hasattr(estimator, "classes_"):
            model = estimator._classifier()
            model = replace(model, classes=np.asarray(model.classes))
        if isinstance(function, KernelModel) and (kernel := function.kernel.function):
            raise ValueError(
                f"The callable kernel {getattr(kernel, '__name__', kernel)!r} cannot be saved: "
                'a model file holds no code. Use kernel="precomputed", or pickle the estimator.'
            )
    attributes = _own_attributes(vars(estimator), estimator)
    if getattr(estimator, "_sparse", False):
        attributes["sparse_fit"] = True
    parameters = {key: _plain(value) for key, value in estimator.get_params().items()}
    linear = isinstance(function, LinearModel)  # its coef_ may be assigned, without any fit
    n_features = function.coef.shape[1] if linear else getattr(estimator, "n_features_in_", 1)
    return Step(kind, int(n_features), model, parameters, attributes, name)


def _own_attributes(state: dict[str, Any], estimator: Any) -> dict[str, Any]:
    derived = (
        _DERIVED | _DERIVED_FOR_KERNELS if isinstance(estimator, KernelEstimator) else _DERIVED
    )
    return {key: state[key] for key in state if FITTED_NAME.fullmatch(key) and key not in derived}


def _plain(parameter: Any) -> Any:
    if isinstance(parameter, np.random.RandomState):
        return None  # its state at the fit is gone, and prediction needs none
    if isinstance(parameter, Mapping):
        return dict(parameter)
    return parameter.item() if isinstance(parameter, np.generic) else parameter


def _from_step(step: Step) -> Any:
    cls = _class_named(step.estimator)
    known = inspect.signature(cls).parameters
    for key, value in step.parameters.items():
        # Newer releases of scikit-learn add switches to scalers, and turn them off by default.
        if key not in known and not (step.estimator in SCALERS and value is False):
            raise ValueError(f"the installed {step.estimator} has no parameter {key!r}")
    estimator = cls(**{key: value for key, value in step.parameters.items() if key in known})
    attributes = _own_attributes(step.attributes, estimator)
    sparse_fit = attributes.pop("sparse_fit", None) is True
    if step.model is not None:
        estimator._check_parameters()
        estimator._sparse = sparse_fit or sparse.issparse(getattr(step.function, "vectors", None))
        estimator._publish_model(step.model)
    for key, value in attributes.items():
        vars(estimator)[key] = as_public_sparse(value) if sparse.issparse(value) else value
    if step.estimator not in SEQUENCE_MODELS:
        estimator.n_features_in_ = step.n_features
    return estimator
