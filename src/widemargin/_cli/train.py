"""widemargin train."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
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
from widemargin._cli.labels import as_classes, map_labels
from widemargin._cli.messages import tell
from widemargin._cli.tune import check_scoring, tune
from widemargin._core import Array, Rows
from widemargin._formats.models import write_model
from widemargin._formats.saved import CLASSIFIERS, DETECTORS, LINEAR, REGRESSORS
from widemargin._formats.spelling import as_number, look_alikes, spelled
from widemargin._formats.streams import excerpt, extension
from widemargin._formats.text_model import LIBLINEAR, LIBSVM
from widemargin._model.sequence.kernel import GAPPED_KERNELS, SEQUENCE_KERNELS
from widemargin.io._coding import ColumnCoder
from widemargin.io._estimators import to_saved

_PARAMETERS = ["kernel", "C", "gamma", "degree", "coef0", "nu", "epsilon", "loss", "penalty", "tol"]
_PARAMETERS += ["n_components", "class_weight", "probability", "max_iter", "max_time", "cache_size"]
_PARAMETERS += ["device", "word_length", "informative", "max_mismatches", "reverse_complement"]
_TEXT_FORMATS = {"libsvm": LIBSVM, "liblinear": LIBLINEAR}
_DNA_FORMATS = ("widemargin", "lsgkm")
# With fewer non-zero values than this, a fit is too short to need a progress bar.
LONG_WORK = 20_000


def run(options: Namespace) -> None:
    say = (lambda line: None) if options.quiet else tell
    kind = "SequenceSVC" if options.negatives else TYPES[options.type]
    estimator = _estimator(options, kind)
    _check_options(options, kind)
    if options.scoring:
        check_scoring(estimator, options.scoring)
    data = training_data(options, kind)
    for note in data.notes:
        say(note)
    X, y, format = data.X, data.y, _TEXT_FORMATS.get(options.model_format)
    if options.negatives:
        n_positives = np.count_nonzero(y == 1)
        say(f"Read {n_positives:,} positives and {len(X) - n_positives:,} negatives.")
        estimator._read_training(X)  # now, while an error can give the sequence's name
    else:
        say(f"Read {X.shape[0]:,} rows of {X.shape[1]:,} features.")
    if format and data.coding is not None:
        format.refuse("the coding of text columns and blanks")
    if y is not None and kind in CLASSIFIERS:
        y = _classes(y, data)
        if format:  # it keeps no spelling: 1.0 will do
            y = format.integer_labels(map_labels(_number_or_word, y))

    started, steps = monotonic(), []
    if data.coding is not None:  # it has scaled the numbers itself, and left the categories
        steps.append(ColumnCoder(data.coding, len(data.layout.features or ()), data.names))
    elif options.scale:
        steps.append(scaler := _scaler(X))
        X = scaler.fit_transform(X)
        if sparse.issparse(X) and getattr(estimator, "gamma", None) == "scale":
            # What "scale" would give if the columns were centred.
            estimator.gamma = 1 / (float(mean_variance_axis(X, axis=0)[1].sum()) or 1.0)
    weighting = {} if data.weights is None else {"sample_weight": data.weights}
    if options.tune:
        tune(estimator, X, y, weighting, options)
    else:
        for line in _advice(X, y, kind, options):
            say(line)
    estimator.verbose = not options.quiet and X.size > LONG_WORK
    estimator.fit(X, y, **weighting).set_params(verbose=False, n_jobs=None)
    if options.device:
        estimator.device = "cpu"

    saved = to_saved(make_pipeline(*steps, estimator))
    saved = replace(saved, feature_names=data.names, layout=data.layout)
    write_model(saved, options.model, options.model_format)
    for line in description(saved):
        say(line)
    say(f"Saved {options.model} after {monotonic() - started:.1f} s.")


def _estimator(options: Namespace, kind: str) -> Any:
    if options.kernel in SEQUENCE_KERNELS and not options.negatives:
        raise ValueError(f"--kernel {options.kernel} is for FASTA files, and needs --negatives.")
    cls = getattr(widemargin, kind)
    known = cls().get_params()
    given = {key: value for key in _PARAMETERS if (value := getattr(options, key)) is not None}
    if kind == "KernelLogisticRegression":
        given.pop("probability", None)  # it always has them
    for key in given:
        if key not in known:
            flag = "-C" if key == "C" else f"--{key.replace('_', '-')}"
            subject = "sequences" if options.negatives else f"--type {options.type}"
            raise ValueError(f"{flag} does not apply to {subject}.")
    if "random_state" in known:
        given["random_state"] = options.seed
    estimator = cls(**given, n_jobs=options.jobs)
    estimator._check_parameters()
    return estimator


def _check_options(options: Namespace, kind: str) -> None:
    require_writable(options.model, options.data, options.negatives or options.data)
    if options.negatives and (options.type != "svc" or options.model_format not in _DNA_FORMATS):
        raise ValueError("--negatives takes --type svc, and --model-format widemargin or lsgkm.")
    gapped = options.negatives and options.kernel in (None, *GAPPED_KERNELS)
    if options.model_format == "lsgkm" and not gapped:
        raise ValueError("--model-format lsgkm needs --negatives and a gapped k-mer kernel.")
    if extension(options.model) in TABLE_FORMATS:
        raise ValueError(f"{options.model} is the name of a table, but MODEL is the file to write.")
    if options.model == "-":
        raise ValueError("MODEL must be a file, not standard output.")
    if options.tune and kind in DETECTORS:
        raise ValueError("--tune needs targets to score with, and --type one-class has none.")
    if options.scoring and not options.tune:
        raise ValueError("--scoring is for --tune. To score a model, use widemargin evaluate.")
    if options.max_categories < 2:
        raise ValueError("--max-categories must be at least 2.")
    if options.folds < 2:
        raise ValueError("--folds must be at least 2.")
    if options.model_format == "onnx":
        import_module("widemargin._formats.onnx")  # so that a missing extra costs no fit
    elif extension(options.model) == ".onnx":
        tell(f"warning: {options.model} will not be an ONNX file without --model-format onnx.")
    format = _TEXT_FORMATS.get(options.model_format)
    if format and options.scale:
        format.refuse("the scaling of --scale")
    linear = kind in LINEAR or options.kernel == "linear"
    if (format is LIBSVM and kind in LINEAR) or (format is LIBLINEAR and not linear):
        format.refuse(f"this model of --type {options.type}")


def _classes(y: Array, data: Data) -> Array:
    y = as_classes(y)
    words = sorted(map(spelled, set(y.tolist())))
    numbers = [as_number(word) for word in words]
    fractions = None not in numbers and any(number % 1 for number in numbers if number)
    if len(words) > 20 and (fractions or 2 * len(words) > len(y)):
        name = "" if data.layout.target_name is None else f" {excerpt(data.layout.target_name)}"
        raise ValueError(
            f"The target{name} has {len(words):,} different values in {len(y):,} rows, which do "
            "not look like classes. Choose another --target, or --type svr for regression."
        )
    if len(words) == 1:
        raise ValueError(
            f"Every row has the label {excerpt(words[0])}, and classes need two. Choose another "
            "--target, or --type one-class to find outliers."
        )
    for first, second in look_alikes(words):
        tell(f"warning: {excerpt(first)} and {excerpt(second)} are separate classes.")
    return y


def _number_or_word(word: str) -> float | str:
    return word if (number := as_number(word)) is None else number


def _scaler(X: Rows) -> Any:
    if not sparse.issparse(X):
        return StandardScaler()
    # Centring would make the rows dense, and dividing a rare feature by its small standard
    # deviation would make it dominate the others.
    mostly_filled = 2 * X.nnz >= X.shape[0] * X.shape[1]
    return StandardScaler(with_mean=False) if mostly_filled else MaxAbsScaler()


def _advice(X: Rows, y: Any, kind: str, options: Namespace) -> Iterator[str]:
    """Notes on the usual causes of a useless model: odd scales, and a rare class."""
    sizes: Any = np.empty(0) if options.negatives else abs(X).max(axis=0)
    sizes = sizes.data if sparse.issparse(sizes) else sizes[sizes > 0]
    if not options.scale and len(sizes) and sizes.max() > 100 * np.quantile(sizes, 0.25):
        yield "Note: some features are far larger than others. Try --scale."
    if kind in REGRESSORS and options.C is None and not 0.1 < (y.std() or 1) < 20:
        yield "Note: the default -C and --epsilon suit a target of spread 1. Try --tune."
    if kind in CLASSIFIERS and options.class_weight is None:
        counts = sorted(Counter(y.tolist()).values())
        if len(counts) > 1 and counts[-1] > 0.9 * len(y):
            share = f"{counts[-1] / len(y):.1%} of the rows are of one class"
            yield f"Note: {share}. If the others matter as much, try --class-weight balanced."
