"""The checks on a model that is saved or loaded. The C core trusts its shapes and indices."""

import math
import re
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import KERNEL_NAMES, UNKNOWN_BASE
from widemargin._formats.coding import NO_FEATURE, Coding, Indicator, Number, OneHot
from widemargin._formats.density import N_MARKS
from widemargin._formats.saved import (
    CLASSIFIERS,
    CODER,
    DETECTORS,
    ESTIMATORS,
    LINEAR,
    ONE_VS_ONE,
    SCALERS,
    SEQUENCE_MODELS,
    SEVERAL_OUTPUTS,
    TRANSFORMERS,
    Layout,
    SavedModel,
    Step,
)
from widemargin._formats.scaling import Scaling
from widemargin._model import Classifier, KernelModel, LinearModel
from widemargin._model.monomials import count_monomials
from widemargin._model.sequence.model import SequenceModel

# The attributes that a file may set on an estimator.
FITTED_NAME = re.compile(r"[a-z][a-z0-9_]*[a-z0-9]_|sparse_fit")


def check_model(saved: SavedModel) -> None:
    ends = saved.steps and saved.final.estimator not in (CODER, *SCALERS)
    _require(ends, "it must end in an estimator")
    width, names = saved.n_features, saved.feature_names
    for step in saved.steps:
        kind = str(step.estimator)
        known = kind in (CODER, *SCALERS, *ESTIMATORS)
        _require(known, f"this release has no estimator {kind[:40]!r}")
        may_lead = kind in (CODER, *SCALERS, *TRANSFORMERS)
        _require(step is saved.final or may_lead, f"{kind} must be last")
        _require(_is_count(step.n_features, 1), "n_features must be a positive integer")
        _require(step.n_features == width, "a step is not as wide as the one before it")
        alone = len(saved.steps) == width == 1
        _require(alone or kind not in SEQUENCE_MODELS, f"{kind} must be the only step")
        _check_settings(step)
        _require((step.coding is None) == (kind != CODER), f"a coding belongs to a {CODER}")
        _require((step.model is None) == (kind not in ESTIMATORS), "a model needs an estimator")
        if step.coding is not None:
            _require(step is saved.steps[0], f"{CODER} must be first")
            width = _check_coding(step.coding, width)
        elif kind in SCALERS:
            _check_scaling(Scaling.of(step), width, kind)
        else:
            width = _check_estimator(step)
    step_names = {step.name for step in saved.steps if isinstance(step.name, str)}
    _require(len(saved.steps) in (1, len(step_names)), "steps need distinct names")
    _require(names is None or _are_names(names, saved.n_features), "each feature needs a name")
    if saved.density is not None:
        length = N_MARKS if saved.final.estimator in DETECTORS else 1
        _check_array(saved.density, "density", (length,), "float64")
    _check_layout(saved.layout, saved.n_features)


def _require(holds: Any, rule: str) -> None:
    if not holds:
        raise ValueError(rule)


def _is_count(value: Any, least: int = 0, below: int = 2**63) -> bool:
    return type(value) is int and least <= value < below


def _is_finite(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _are_names(names: Any, count: int) -> bool:
    return isinstance(names, list) and len(names) == count and set(map(type, names)) <= {str}


def _check_array(
    array: Any, name: str, shape: tuple[int, ...], *dtypes: str, sparse_too: bool = False
) -> None:
    values = array.data if sparse_too and sparse.issparse(array) else array
    _require(isinstance(values, np.ndarray), f"{name} must be an array")
    _require(array.shape == shape, f"{name} has shape {array.shape} instead of {shape}")
    _require(array.dtype.name in dtypes, f"{name} must be {' or '.join(dtypes)}")
    _require(np.isfinite(values).all(), f"{name} holds NaN or infinity")


def _check_settings(step: Step) -> None:
    parameters, attributes = step.parameters, step.attributes
    _require(all(map(str.isidentifier, parameters.keys())), "a parameter has a wrong name")
    _require(all(map(FITTED_NAME.fullmatch, attributes.keys())), "an attribute has a wrong name")
    _require(isinstance(parameters.get("n_jobs"), int | None), "n_jobs must be an integer")
    _require(isinstance(parameters.get("break_ties", False), bool), "break_ties must be a bool")
    shape = parameters.get("decision_function_shape", "ovr")
    _require(str(shape) in ("ovr", "ovo"), "decision_function_shape must be ovr or ovo")


def _check_scaling(scaling: Scaling, width: int, name: str) -> None:
    for array in scaling[:4]:
        if array is not None:
            _check_array(array, f"an array of {name}", (width,), "float64", "float32", "float16")
    _require(scaling.divisor is None or scaling.divisor.all(), f"{name} divides by zero")
    low, high = (0, 1) if scaling.limits is None else scaling.limits
    _require(_is_finite(low) and _is_finite(high) and low < high, "the range is empty")
    _require(isinstance(scaling.rounds, bool), "rounds must be a bool")


def _check_coding(coding: Coding, n_columns: int) -> int:
    """Returns the number of features."""
    _require({type(coding.sparse), type(coding.loose)} == {bool}, "sparse and loose must be bools")
    _require(coding.branches and all(b.parts for b in coding.branches), "a coding has no features")
    _require(_are_names(coding.markers, len(coding.markers)), "markers must be text")
    for part in coding.parts:
        _require(_is_count(part.column, 0, n_columns), "a coding reads a column that is not there")
        if isinstance(part, OneHot):
            _check_categories(part)
        else:
            _require(isinstance(part, Number | Indicator), "a part is of the wrong kind")
            fill = getattr(part, "fill", None)
            _require(fill is None or _is_finite(fill), "a fill must be a finite number")
            _require(math.isnan(part.missing) or _is_finite(part.missing), "missing is infinite")
    for branch in coding.branches:
        for scaling in branch.scalings:
            _check_scaling(scaling, branch.width, "a scaling")
    return coding.width


def _check_categories(part: OneHot) -> None:
    plain = all(isinstance(category, str | int | float | None) for category in part.categories)
    _require(plain, "categories must be text, numbers or bools")
    _require(len(part.categories) == len(part.features), "each category needs a feature")
    _require(_is_count(part.width, 1, len(part.features) + 2), "a one-hot width is wrong")
    features = [*part.features, *(own for own in (part.blank, part.unseen) if own is not None)]
    within = all(_is_count(feature, NO_FEATURE, part.width) for feature in features)
    _require(within, "a category sets a feature that is not there")


def _check_estimator(step: Step) -> int:
    """Returns the number of decision values."""
    model: Any = step.model
    function: Any = step.function
    _require(
        isinstance(model, Classifier) == (step.estimator in CLASSIFIERS)
        and isinstance(function, SequenceModel) == (step.estimator in SEQUENCE_MODELS)
        and isinstance(function, LinearModel if step.estimator in LINEAR else KernelModel),
        f"the model is of the wrong kind for {step.estimator}",
    )
    n_sums, n_groups = 1, 1
    if isinstance(model, Classifier):
        _require(model.one_vs_one is (step.estimator in ONE_VS_ONE), "one_vs_one is wrong")
        n_sums = _check_classes(model)
        n_groups = len(model.classes) if model.one_vs_one else 1
    elif step.estimator in (*TRANSFORMERS, *SEVERAL_OUTPUTS):
        n_sums = max(1, len(function.intercept))
    if "quantiles_" in step.attributes:
        _check_array(step.attributes["quantiles_"], "quantiles_", (n_sums,), "float64")
    _check_array(function.intercept, "intercept", (n_sums,), "float64")
    if isinstance(function, LinearModel):
        _check_array(function.coef, "coef", (n_sums, step.n_features), "float64", sparse_too=True)
    else:
        _check_expansion(function, step.n_features, n_groups, n_sums)
    return n_sums


def _check_classes(model: Classifier) -> int:
    classes = model.classes
    _require(isinstance(classes, np.ndarray) and classes.ndim == 1, "classes must be an array")
    count = len(classes)
    _require(count and all(classes[:-1] < classes[1:]), "classes must be distinct and sorted")
    _require(count > 1 or not model.one_vs_one, "pairs need two classes")
    n_sums = count * (count - 1) // 2 if model.one_vs_one or count == 2 else count
    if model.present is not None:
        _check_array(model.present, "present", (count,), "bool")
        _require(model.present.any(), "no class is present")
    if model.sigmoids is not None:
        _check_array(model.sigmoids, "sigmoids", (2, n_sums), "float64")
    if model.order is not None:
        _check_array(model.order, "order", (count,), "int64")
        _require(sorted(model.order) == list(range(count)), "order must list each class once")
    return n_sums


def _check_expansion(model: KernelModel, n_features: int, n_groups: int, n_sums: int) -> None:
    kernel, n_vectors = model.kernel, len(model.support)
    known = isinstance(model, SequenceModel) or kernel.name in (*KERNEL_NAMES, "precomputed")
    _require(known, "the kernel is unknown")
    _require(_is_finite(kernel.gamma) and kernel.gamma >= 0, "gamma must be finite and at least 0")
    _require(_is_finite(kernel.coef0), "coef0 must be finite")
    _require(_is_count(kernel.degree, 0, 2**31), "degree must be an integer from 0 to 2**31 - 1")
    _require(isinstance(model.float64, bool), "float64 must be a bool")
    _check_array(model.support, "support", (n_vectors,), "int64", "int32")
    _require((model.support >= 0).all(), "support must not be negative")
    _check_array(model.n_support, "n_support", (n_groups,), "int64", "int32")
    counts = model.n_support.tolist()
    _require(min(counts) >= 0 and sum(counts) == n_vectors, "n_support does not count the vectors")
    n_rows = n_groups - 1 if n_groups > 2 else n_sums
    _check_array(model.dual_coef, "dual_coef", (n_rows, n_vectors), "float64")
    if isinstance(model, SequenceModel):
        _check_sequences(model)
    elif kernel.reads_features:
        shape = (n_vectors, n_features)
        _check_array(model.vectors, "vectors", shape, "float64", "float32", sparse_too=True)
    else:
        _require(model.vectors is None, "a precomputed kernel has no vectors")
        _require((model.support < n_features).all(), "support points past the training rows")
    if model.coef is not None:
        expands = kernel.name == "poly" and 1 <= kernel.degree <= 100 and kernel.coef0 >= 0
        _require(expands or kernel.name == "linear", "this kernel cannot have coef")
        width = count_monomials(kernel, n_features) if expands else n_features
        _check_array(model.coef, "coef", (n_sums, width), "float64")
    if model.center is not None:
        # The linear kernel's centre cancels, since the coefficients of each sum add up to zero.
        may_center = kernel.traits.translation_invariant or kernel.name == "linear"
        _require(may_center, "a centre would change this kernel")
        _check_array(model.center, "center", (n_features,), "float64")


def _check_sequences(model: SequenceModel) -> None:
    """The kernel has checked its own parameters."""
    bases, offsets = model.vectors.bases, model.vectors.offsets
    _check_array(offsets, "offsets", (len(model.support) + 1,), "int64")
    _require(offsets[0] == 0 and (offsets[:-1] < offsets[1:]).all(), "offsets must rise from 0")
    _check_array(bases, "bases", (offsets[-1],), "uint8")
    _require(bases.max(initial=0) <= UNKNOWN_BASE, f"bases must be from 0 to {UNKNOWN_BASE}")
    if len(model.support):
        model.kernel.check(model.vectors)


def _check_layout(layout: Layout, n_features: int) -> None:
    sound = isinstance(layout.zero_based, bool | None)
    sound &= isinstance(layout.target_name, str | None)
    if layout.features is not None or layout.width is not None or layout.target is not None:
        width, features = layout.width or 0, layout.features or []
        used = [*features, *([] if layout.target is None else [layout.target])]
        sound &= _is_count(width) and len(features) == n_features and len(set(used)) == len(used)
        sound &= all(_is_count(position, 0, width) for position in used)
    _require(sound, "the layout does not match the model")
    if layout.medians is not None:
        _check_array(layout.medians, "medians", (n_features,), "float64")
