"""widemargin train."""

import inspect
import warnings
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.utils.sparsefuncs import mean_variance_axis

import widemargin
from widemargin._cli.arguments import TYPES
from widemargin._cli.data import Data
from widemargin._cli.files import TABLE_FORMATS, require_writable, training_data
from widemargin._cli.info import description
from widemargin._cli.labels import as_classes, as_number, meaning, spelled
from widemargin._cli.messages import tell
from widemargin._cli.tune import tune
from widemargin._core import Array, Rows
from widemargin._formats.header import inexpressible, integer_labels
from widemargin._formats.models import write_model
from widemargin._formats.saved import CLASSIFIERS, DETECTORS, LINEAR, REGRESSORS
from widemargin._formats.streams import excerpt, extension
from widemargin.io._estimators import to_saved

_PARAMETERS = ["kernel", "C", "gamma", "degree", "coef0", "nu", "epsilon", "loss", "penalty", "tol"]
_PARAMETERS += ["n_components", "class_weight", "probability", "max_iter", "max_time", "cache_size"]
# A fit with fewer stored values is over before progress could be read.
LONG_WORK = 20_000


def run(options: Namespace) -> None:
    say = (lambda line: None) if options.quiet else tell
    kind = TYPES[options.type]
    estimator = _estimator(options, kind)
    _check_options(options, kind)
    data = training_data(options, kind)
    for note in data.notes:
        say(note)
    X, y = data.X, data.y
    say(f"Read {X.shape[0]:,} rows of {X.shape[1]:,} features.")
    if y is not None and kind in CLASSIFIERS:
        y = _classes(y, data)
        if options.model_format != "widemargin":
            y = _as_integers(y, options.model_format.upper())

    started, steps = monotonic(), []
    if options.scale:
        steps.append(scaler := _scaler(X))
        X = scaler.fit_transform(X)
        if sparse.issparse(X) and getattr(estimator, "gamma", None) == "scale":
            # What "scale" would give if the columns were centred.
            estimator.gamma = 1 / (float(mean_variance_axis(X, axis=0)[1].sum()) or 1.0)
    if options.tune:
        tune(estimator, X, y, options)
    else:
        for line in _advice(X, y, kind, options):
            say(line)
    estimator.verbose = not options.quiet and X.size > LONG_WORK
    estimator.fit(X, y).set_params(verbose=False, n_jobs=None)

    saved = to_saved(make_pipeline(*steps, estimator))
    saved = replace(saved, feature_names=data.names, layout=data.layout)
    write_model(saved, options.model, options.model_format)
    for line in description(saved):
        say(line)
    say(f"Saved {options.model} after {monotonic() - started:.1f} s.")


def _estimator(options: Namespace, kind: str) -> Any:
    cls = getattr(widemargin, kind)
    known = inspect.signature(cls).parameters
    given = {key: value for key in _PARAMETERS if (value := getattr(options, key)) is not None}
    if kind == "KernelLogisticRegression":
        given.pop("probability", None)  # it always has them
    for key in given:
        if key not in known:
            flag = "-C" if key == "C" else f"--{key.replace('_', '-')}"
            raise ValueError(f"{flag} does not apply to --type {options.type}.")
    if "random_state" in known:
        given["random_state"] = options.seed
    estimator = cls(**given, n_jobs=options.jobs)
    estimator._check_parameters()
    return estimator


def _check_options(options: Namespace, kind: str) -> None:
    require_writable(options.model, options.data)
    if extension(options.model) in TABLE_FORMATS:
        raise ValueError(f"{options.model} is the name of a table, but MODEL is the file to write.")
    if options.model == "-":
        raise ValueError("MODEL must be a file, not standard output.")
    if options.tune and kind in DETECTORS:
        raise ValueError("--tune needs targets to score with, and --type one-class has none.")
    if options.folds < 2:
        raise ValueError("--folds must be at least 2.")
    format = options.model_format
    if format != "widemargin" and options.scale:
        raise inexpressible(format.upper(), "the scaling of --scale")
    linear = kind in LINEAR or options.kernel == "linear"
    if (format == "libsvm" and kind in LINEAR) or (format == "liblinear" and not linear):
        raise inexpressible(format.upper(), f"this model of --type {options.type}")


def _classes(y: Array, data: Data) -> Array:
    y = as_classes(y)
    words = [spelled(label) for label in np.unique(y).tolist()]
    numbers = [as_number(word) for word in words]
    fractions = None not in numbers and any(number % 1 for number in numbers if number)
    if len(words) > 20 and (fractions or 2 * len(words) > len(y)):
        name = "" if data.layout.target_name is None else f" {excerpt(data.layout.target_name)}"
        raise ValueError(
            f"The target{name} has {len(words):,} different values in {len(y):,} rows, which do "
            "not look like classes. Choose another --target, or --type svr for regression."
        )
    seen: dict[Any, str] = {}
    for word in words:
        twin = seen.setdefault(meaning(word), word)
        if twin != word:
            warnings.warn(
                f"{excerpt(twin)} and {excerpt(word)} are separate classes.", stacklevel=1
            )
    return y


def _as_integers(y: Array, format: str) -> Array:
    """The text formats keep no spelling, so 1.0 and +1 will do."""
    labels, codes = np.unique(y, return_inverse=True)
    values = [word if (n := as_number(word)) is None else n for word in map(str, labels.tolist())]
    return integer_labels(np.array(values, object), format)[codes]


def _scaler(X: Rows) -> Any:
    if not sparse.issparse(X):
        return StandardScaler()
    # Centring would fill the zeros in, and a rare feature's small deviation would blow it up.
    mostly_filled = 2 * X.nnz >= X.shape[0] * X.shape[1]
    return StandardScaler(with_mean=False) if mostly_filled else MaxAbsScaler()


def _advice(X: Rows, y: Any, kind: str, options: Namespace) -> Iterator[str]:
    """The two usual ways to a model that converges and is useless."""
    sizes = abs(X).max(axis=0)
    sizes = sizes.data if sparse.issparse(sizes) else sizes[sizes > 0]
    if not options.scale and len(sizes) and sizes.max() > 100 * np.quantile(sizes, 0.25):
        yield "Note: some features are far larger than others. Try --scale."
    if kind in REGRESSORS and options.C is None and not 0.1 < (y.std() or 1) < 20:
        yield "Note: the default -C and --epsilon suit a target of spread 1. Try --tune."
