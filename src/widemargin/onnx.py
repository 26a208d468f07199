"""Importing this module lets skl2onnx convert pipelines that hold widemargin's estimators.

The outputs have skl2onnx's usual names, and classifiers take its usual options.

Examples
--------
>>> import numpy as np
>>> import skl2onnx
>>> import widemargin.onnx
>>> X = np.array([[0.0], [1.0]])
>>> exported = skl2onnx.to_onnx(widemargin.SVC().fit(X, ["no", "yes"]), X)
>>> [output.name for output in exported.graph.output]
['label', 'probabilities']
"""

import warnings
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_outlier_detector, is_regressor
from sklearn.ensemble import StackingClassifier
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

try:
    from onnx import helper
    from skl2onnx import update_registered_converter
    from skl2onnx._parse import _parse_sklearn, _parse_sklearn_classifier
    from skl2onnx.common import data_types
except ModuleNotFoundError as error:
    raise ImportError(
        f"widemargin.onnx needs {error.name}: pip install 'widemargin[onnx]'"
    ) from error

import widemargin
import widemargin.dask
from widemargin._formats.onnx.classes import choose, class_scores, labels_of, probabilities
from widemargin._formats.onnx.decisions import HARMLESS_ERROR, decide, rounding_error
from widemargin._formats.onnx.graph import LEAST_OPSET, Graph, Tensor, side_by_side
from widemargin._formats.onnx.write import inlier_labels, uncrossed
from widemargin._model import LinearModel

__all__: list[str] = []

_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [False, True],
    "raw_scores": [True, False],
}
_FLOAT32_STEP = float(np.finfo(np.float32).eps)


def _parse_classifier(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    if hasattr(model, "predict_proba"):
        return _parse_sklearn_classifier(scope, model, inputs, custom_parsers)
    scope.add_options(id(model), {"zipmap": False})  # decision values come as a plain tensor
    outputs = _parse_sklearn_classifier(scope, model, inputs, custom_parsers)
    # Two classes have one decision value, but most ensembles, which ask for raw scores or skip
    # this function, read a column for each class.
    if len(model.classes_) == 2 and not scope.get_options(model).get("raw_scores"):
        outputs[1].type.shape = [None, 1]
    return outputs


def _parse_search(scope: Any, search: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    if not hasattr(search, "best_estimator_"):
        raise ValueError(f"This {type(search).__name__} must be fitted, with refit=True.")
    if is_classifier(search):
        scope.add_options(id(search.best_estimator_), scope.get_options(search))
    return _parse_sklearn(scope, search.best_estimator_, inputs, custom_parsers)


def _is_double(operator: Any) -> bool:
    return any(isinstance(x.type, data_types.DoubleTensorType) for x in operator.inputs)


def _is_stacked(operator: Any) -> bool:
    """Whether a StackingClassifier reads this model's decision values as features."""
    model = operator.raw_operator
    others = (other.raw_operator for other in operator.scope_inst.operators.values())
    return not hasattr(model, "predict_proba") and any(
        isinstance(other, StackingClassifier) and model in other.estimators_ for other in others
    )


def _set_shapes(operator: Any) -> None:
    model, n_rows = operator.raw_operator, operator.inputs[0].get_first_dimension()
    width = len(model._fitted_model().intercept)
    real = data_types.DoubleTensorType if _is_double(operator) else data_types.FloatTensorType
    if is_classifier(model):
        label, scores = operator.outputs
        label.type = type(label.type)([n_rows])
        single = scores.type.shape[1:] == [1] or (width == 1 and _is_stacked(operator))
        width = 1 if single else len(model.classes_)
    elif is_outlier_detector(model):
        operator.outputs[0].type = data_types.Int64TensorType([n_rows, 1])
    operator.outputs[-1].type = real([n_rows, width])


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model, opset = operator.raw_operator, container.target_opset_onnx
    if opset < LEAST_OPSET:
        raise ValueError(f"widemargin's models need a target_opset of at least {LEAST_OPSET}.")
    graph = Graph(scope.get_unique_operator_name("widemargin") + "/", opset)
    X = side_by_side([Tensor(graph, x.full_name).astype(np.float64) for x in operator.inputs])
    values = decide(model._fitted_model(), X)
    results = [values]
    if is_classifier(model):
        options = container.get_options(model, {"raw_scores": False, "nocl": False})
        results = _classify(model, values, options, *operator.outputs)
    elif is_outlier_detector(model):
        results = [inlier_labels(values), values]
    elif hasattr(model, "quantiles_"):
        results = [uncrossed(values, model.quantiles_)]
    if not _is_double(operator):
        results[-1] = results[-1].astype(np.float32)
        _warn_of_float32(model, scope)

    for constant in graph.constants:
        content = list(constant.string_data) or constant  # it damages a ready tensor of text
        container.add_initializer(constant.name, constant.data_type, constant.dims, content)
    for node in graph.nodes:
        given = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
        inputs, outputs = list(node.input), list(node.output)
        container.add_node(node.op_type, inputs, outputs, "", opset, node.name, **given)
    for result, output in zip(results, operator.outputs, strict=True):
        container.add_node("Identity", result.name, output.full_name, name=f"{result.name} output")


def _classify(
    model: Any, values: Tensor, options: dict[str, Any], label: Any, second: Any
) -> list[Tensor]:
    """The tensors for skl2onnx's two outputs: labels, and probabilities or else scores."""
    classifier = model._classifier()
    labels = np.arange(len(classifier.classes)) if options["nocl"] else labels_of(classifier)
    if labels.dtype != object:
        labels = labels.astype(np.int64)  # skl2onnx has no other kind of number
    kind = data_types.StringTensorType if labels.dtype == object else data_types.Int64TensorType
    label.type = kind(label.type.shape)
    chosen = choose(classifier, values, getattr(model, "break_ties", False))
    if hasattr(model, "predict_proba") and not options["raw_scores"]:
        if classifier.sigmoids is None:
            raise ValueError("This model was fitted with probability=False.")
        values = probabilities(classifier, values)
    elif len(labels) > 2:
        values = class_scores(classifier, values)
    elif second.type.shape[1:] != [1]:
        values = values * [-1.0, 1.0]
    return [values.graph.apply("Gather", labels, chosen), values]


def _warn_of_float32(model: Any, scope: Any) -> None:
    steps = [operator.raw_operator for operator in scope.operators.values()]
    if max(_float32_error(model), *map(_float32_error_of_scaler, steps)) > HARMLESS_ERROR:
        warnings.warn(
            f"The ONNX model may not match this {type(model).__name__}: its features are too far "
            "from the origin for float32. Give to_onnx float64 rows, or use io.save_model.",
            stacklevel=2,
        )


def _float32_error(model: Any) -> float:
    """About how far rounding the features moves decision values, relative to their size."""
    function = model._fitted_model()
    if isinstance(function, LinearModel):
        # No rows are kept, but a large intercept means large terms that cancel it.
        scale = np.sqrt(function.squared_norms()) if is_regressor(model) else 1.0
        return _FLOAT32_STEP * np.max(np.abs(function.intercept) / np.where(scale, scale, np.inf))
    return rounding_error(function, np.float32)


def _float32_error_of_scaler(step: Any) -> float:
    """The same for the output of a scaler that takes an offset away."""
    if isinstance(step, MinMaxScaler):
        return _FLOAT32_STEP * np.abs(step.min_).max()
    if not isinstance(step, StandardScaler | RobustScaler):
        return 0.0
    center = step.mean_ if isinstance(step, StandardScaler) else step.center_
    if center is None or step.scale_ is None:
        return 0.0
    return _FLOAT32_STEP * np.abs(center / step.scale_).max()


def _register() -> None:
    for module in (widemargin, widemargin.dask):
        for cls in (getattr(module, name) for name in module.__all__):
            if hasattr(cls, "_fitted_model"):
                classifies = hasattr(cls, "_classifier")
                update_registered_converter(
                    cls,
                    f"{module.__name__}.{cls.__name__}",
                    _set_shapes,
                    _convert,
                    parser=_parse_classifier if classifies else None,
                    options=_CLASSIFIER_OPTIONS if classifies else None,
                )
    search = widemargin.PathSearchCV  # it stands for its best estimator, and needs only options
    update_registered_converter(
        search,
        "widemargin.PathSearchCV",
        _set_shapes,
        _convert,
        parser=_parse_search,
        options=_CLASSIFIER_OPTIONS,
    )


_register()
