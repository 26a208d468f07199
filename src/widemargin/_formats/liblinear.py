"""LIBLINEAR's model files.

With two classes, a positive decision value there means the first label of the file. In our models
the labels are sorted, and it means the second.
"""

from typing import IO, Any

import numpy as np
from scipy import sparse

from widemargin._core import Array
from widemargin._formats.saved import DETECTORS, Layout, SavedModel, Step
from widemargin._formats.text_model import INT_MAX, LIBLINEAR, Header, convert_one_class_rho
from widemargin._model import Classifier, Kernel, KernelModel, LinearModel

# The estimator and parameters of each solver_type. A model is written as the first that it matches.
SOLVERS: dict[str, tuple[str, dict[str, Any]]] = {
    "MCSVM_CS": ("LinearSVC", {"multi_class": "crammer_singer"}),
    "L1R_LR": ("LinearSVC", {"loss": "logistic", "penalty": "l1"}),
    "L2R_LR": ("LinearSVC", {"loss": "logistic"}),
    "L2R_LR_DUAL": ("LinearSVC", {"loss": "logistic"}),
    "L1R_L2LOSS_SVC": ("LinearSVC", {"penalty": "l1"}),
    "L2R_L1LOSS_SVC_DUAL": ("LinearSVC", {"loss": "hinge"}),
    "L2R_L2LOSS_SVC": ("LinearSVC", {}),
    "L2R_L2LOSS_SVC_DUAL": ("LinearSVC", {}),
    "L2R_L2LOSS_SVR": ("LinearSVR", {"loss": "squared_epsilon_insensitive"}),
    "L2R_L2LOSS_SVR_DUAL": ("LinearSVR", {"loss": "squared_epsilon_insensitive"}),
    "L2R_L1LOSS_SVR_DUAL": ("LinearSVR", {}),
    "ONECLASS_SVM": ("OneClassSVM", {"kernel": "linear"}),
}
_KEYS = ("solver_type", "nr_class", "label", "nr_feature", "bias", "rho")


def read_liblinear(stream: IO[bytes], name: str) -> SavedModel:
    header = Header(stream, name, _KEYS, LIBLINEAR.end_of_header)
    solver = header.choice("solver_type", SOLVERS)
    estimator, parameters = SOLVERS[solver]
    n_classes = header.n_classes(estimator == "LinearSVC")
    n_features, bias = header.integers("nr_feature", least=1).item(), header.reals("bias").item()
    n_columns = 1 if n_classes == 2 and solver != "MCSVM_CS" else n_classes
    weights = header.body(n_features + (bias >= 0), n_columns, 1, 0).labels
    coef = weights[:n_features].T.copy()
    intercept = weights[n_features] * bias if bias >= 0 else np.zeros(n_columns)

    model: Any
    if estimator == "OneClassSVM":  # w serves as the only support vector
        one = np.ones(1, np.int64)
        intercept += convert_one_class_rho(header.reals("rho"))
        model = KernelModel(Kernel("linear"), coef, one - 1, one, np.ones((1, 1)), intercept)
    else:
        scaling = {"intercept_scaling": bias} if bias > 0 else {"fit_intercept": False}
        parameters = {**parameters, "penalize_intercept": True, **scaling}
        model = LinearModel(coef, intercept)
    if estimator == "LinearSVC":
        model = _classifier(model, header.labels(n_classes), "_LR" in solver)
    step = Step(estimator, n_features, model, dict(parameters))
    return SavedModel((step,), layout=Layout(zero_based=False), format="liblinear")


def write_liblinear(
    stream: IO[bytes], saved: SavedModel, solver: str | None = None, bias: float | None = None
) -> None:
    """`solver` and `bias` are the file's solver_type and bias, which are otherwise chosen."""
    step = LIBLINEAR.only_step(saved, INT_MAX - 1)  # the bias takes one more index
    function, classifier = _as_linear(step), step.model
    if saved.layout.zero_based:
        LIBLINEAR.refuse("indices that start at 0")
    weights = (function.coef.toarray() if sparse.issparse(function.coef) else function.coef).T
    solver, detects = solver or _solver(step), step.estimator in DETECTORS
    if bias is None:
        bias = 1 if function.intercept.any() and not detects else -1
    weights = np.vstack([weights, function.intercept / (bias or 1)]) if bias >= 0 else weights
    entries: dict[str, Any] = {"solver_type": solver, "nr_class": 2}
    if isinstance(classifier, Classifier):
        weights, labels = _in_file_order(classifier, weights, solver)
        entries |= {"nr_class": len(labels), "label": labels}
    entries |= {"nr_feature": step.n_features, "bias": bias}
    if detects:
        entries["rho"] = convert_one_class_rho(function.intercept)
    LIBLINEAR.write(stream, entries, weights, np.empty((len(weights), 0)), 1)


def _as_linear(step: Step) -> LinearModel:
    function: Any = step.function
    if isinstance(function, LinearModel):
        return function
    if function.kernel.name != "linear":
        LIBLINEAR.refuse(f"the {function.kernel.name} kernel")
    if len(function.n_support) > 2:
        LIBLINEAR.refuse("votes among pairs of classes")
    return LinearModel(function.weights(), function.intercept)


def _solver(step: Step) -> str:
    if step.estimator in DETECTORS:
        return "ONECLASS_SVM"
    family = "LinearSVC" if isinstance(step.model, Classifier) else "LinearSVR"
    loss = "logistic" if step.estimator == "KernelLogisticRegression" else "hinge"
    own = {"loss": loss} | step.parameters
    return next(
        solver
        for solver, (estimator, parameters) in SOLVERS.items()
        if estimator == family and parameters.items() <= own.items()
    )


def _classifier(function: LinearModel, labels: Array, logistic: bool) -> Classifier:
    ascending = np.argsort(labels)
    coef, intercept = function.coef, function.intercept
    if len(labels) != 2:
        function = LinearModel(coef[ascending], intercept[ascending])
    else:
        # MCSVM_CS stores a column for each class, w and -w. Their difference is 2w.
        factor = len(coef) * (1 if labels[0] > labels[1] else -1)
        function = LinearModel(coef[:1] * factor, intercept[:1] * factor)
    sigmoids = _plain_sigmoids(len(function.intercept)) if logistic else None
    return Classifier(function, labels[ascending], False, None, sigmoids, np.argsort(ascending))


def _in_file_order(classifier: Classifier, weights: Array, solver: str) -> tuple[Array, Array]:
    labels, sigmoids = LIBLINEAR.integer_labels(classifier.classes), classifier.sigmoids
    plain = _plain_sigmoids(weights.shape[1])
    if sigmoids is not None and not ("_LR" in solver and np.array_equal(sigmoids, plain)):
        LIBLINEAR.refuse("the calibration of probability=True")
    order = classifier.order
    if len(labels) != 2:
        order = np.arange(len(labels)) if order is None else order
        return weights[:, order], labels[order]
    if order is None:  # LIBLINEAR gives a decision value of 0 to its second label
        order = np.array([0, 1] if classifier.one_vs_one else [1, 0])
    columns = [0.5, -0.5] if solver == "MCSVM_CS" else [1.0]
    return weights * columns * (1 if order[0] == 1 else -1), labels[order]


def _plain_sigmoids(count: int) -> Array:
    """Slope 1 and offset 0: in logistic regression the decision value is the log-odds."""
    return np.array([np.ones(count), np.zeros(count)])
