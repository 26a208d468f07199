"""widemargin svm-train, with LIBSVM's defaults, model files and result lines."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_regressor

import widemargin
from widemargin._cli.libsvm_training import (
    class_weight,
    cross_validate,
    held_out,
    integer_labels,
    label_order,
    model_path,
)
from widemargin._cli.messages import tell
from widemargin._cli.svm_report import LAPLACE, training_lines
from widemargin._cli.svmlight_data import svmlight_training_data
from widemargin._cli.train import LONG_WORK
from widemargin._core import Array, Rows
from widemargin._formats.agreement import warn_if_rounding_changes
from widemargin._formats.density import density_marks, laplace_scale
from widemargin._formats.libsvm import KERNEL_PARAMETERS, KERNELS, TYPES
from widemargin._formats.models import write_model
from widemargin._formats.saved import Layout
from widemargin._formats.streams import reading
from widemargin._formats.svmlight import take_columns
from widemargin._formats.text_model import INT_MAX, single_class_model
from widemargin.io._estimators import to_saved


def run(options: Namespace) -> None:
    say = (lambda line: None) if options.quiet else print
    kind, kernel = [*TYPES.values()][options.type], [*KERNELS.values()][options.kernel]
    path = model_path(options, writes=options.folds is None)
    with reading(options.data) as stream:
        data = svmlight_training_data(
            stream, options.data, None, "SVC", may_be_empty=True, most=INT_MAX
        )
    X, y, layout = data.X, np.asarray(data.y), data.layout
    last_index = X.shape[1] - bool(layout.zero_based)
    if kernel == "precomputed":
        X, serials = _gram_matrix(X, bool(layout.zero_based), options.data)
    elif (
        (width := X.shape[1]) > X.nnz > 0
    ):  # indices may be hashes, and empty columns change no kernel
        X = take_columns(X, used := np.unique(X.indices))

    cls = getattr(widemargin, kind)
    settings = vars(options) | {"kernel": kernel, "gamma": options.gamma or 1 / max(last_index, 1)}
    settings |= {key: bool(settings[key]) for key in ("shrinking", "probability")}
    unused = {"degree", "gamma", "coef0"} - {*KERNEL_PARAMETERS.get(kernel, ())}
    known = (settings.keys() - unused) & cls().get_params().keys()
    estimator = cls(**{key: settings[key] for key in known})
    if is_classifier(estimator):
        y = integer_labels(y, options.data, "-s 3")
        if kind == "SVC":
            estimator.class_weight = class_weight(options.weights, y)
    if options.folds is not None:
        cross_validate(estimator, X, y, options.folds)
        return

    if is_classifier(estimator) and (y == y[0]).all():
        tell("warning: training data in only one class.")
        write_model(
            single_class_model(y[:1], 1, bool(options.probability), "libsvm"), path, "libsvm"
        )
        say("Total nSV = 0")
        return

    density = None
    if options.probability and is_regressor(estimator):
        density = laplace_scale(y - held_out(estimator, X, y, 5))
        say(f"{LAPLACE} {density[0]:g}")
    estimator.verbose = not options.quiet and X.size > LONG_WORK
    saved = to_saved(estimator.fit(X, y))
    if options.probability and kind == "OneClassSVM":
        density = density_marks(estimator.decision_function(X))
        if density is None:
            tell("warning: the model has no probabilities, which need 5 inliers and 5 outliers.")
    step = saved.final
    model: Any = step.model
    function: Any = step.function
    if kernel == "precomputed":
        function = replace(function, support=serials[function.support])
        step, layout = replace(step, n_features=int(serials.max()) + 1), Layout()
    elif X.shape[1] < width:
        warn_if_rounding_changes(step)  # before the model loses what the file has no place for
        own = sparse.csr_array(function.vectors)
        vectors = sparse.csr_array((own.data, used[own.indices], own.indptr), (own.shape[0], width))
        function, step = (
            replace(function, vectors=vectors, center=None, coef=None),
            replace(step, n_features=width),
        )
    order = label_order(y) if is_classifier(estimator) else None
    model = function if order is None else replace(model, function=function, order=order)
    saved = replace(saved, steps=(replace(step, model=model),), layout=layout, density=density)
    write_model(saved, path, "libsvm")
    for line in training_lines(estimator, X, y, order):
        say(line)


def _gram_matrix(X: Rows, has_serials: bool, name: str) -> tuple[Array, Array]:
    """A row holds its serial number, and then its kernel value with each serial number."""
    serials, last = X[:, [0]].toarray().ravel(), X.shape[1] - has_serials
    if not has_serials or (serials % 1).any() or serials.min() < 1 or serials.max() > last:
        raise ValueError(f"{name}: with -t 4, each row needs 0:<its number, from 1 to {last}>.")
    serials = serials.astype(np.int64)
    return X[:, serials].toarray(), serials - 1
