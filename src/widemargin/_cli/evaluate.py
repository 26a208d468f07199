"""widemargin evaluate."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from widemargin._cli.labels import class_numbers, warn_of_unknown_labels
from widemargin._cli.messages import percentage, printable
from widemargin._cli.predict import data_and_predictor, in_chunks, read_predicting_model
from widemargin._core import Array, Rows
from widemargin._formats.saved import DETECTORS, REGRESSORS, SEQUENCE_MODELS
from widemargin._formats.spelling import spelled

_MOST_IN_MATRIX = 30  # classes; of more, the commonest mistakes are listed instead
_UNKNOWN = "(other)"

Cells = list[list[str]]


def run(options: Namespace) -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    saved = read_predicting_model(options.model)
    saved.final.parameters.pop("decision_function_shape", None)  # AUC needs a score for each class
    data, predictor = data_and_predictor(options, saved)
    if data.y is None:
        dna = saved.final.estimator in SEQUENCE_MODELS
        fix = "Give the other class in --negatives" if dna else "Name them in --target"
        raise ValueError(f"{options.data} has no targets to score with. {fix}.")
    X = data.X if data.labelled is None else data.X[data.labelled]
    if saved.final.estimator in REGRESSORS:
        tables = _regression(in_chunks(predictor.predict, X, options.quiet), data.y)
    else:
        if saved.final.estimator in DETECTORS and not np.isin(data.y, [-1, 1]).all():
            raise ValueError("A one-class model's targets must be 1, or -1 for an outlier.")
        tables = _classification(predictor, X, data.y, options.quiet)
    print("\n\n".join(map(_aligned, tables)))


def _regression(predictions: Array, y: Array) -> Iterator[Cells]:
    """The constant is the best one for each score: the mean, or the median."""
    columns = np.broadcast_arrays(predictions.reshape(len(y), -1).T, y.reshape(len(y), -1).T)
    for number, (found, truth) in enumerate(zip(*columns, strict=True), 1):
        sizes, about_median = np.abs(found - truth), np.abs(truth - np.median(truth))
        squared, variance = np.mean(sizes**2), truth.var()
        scores = {
            "Root mean squared error": (np.sqrt(squared), np.sqrt(variance)),
            "Mean absolute error": (sizes.mean(), about_median.mean()),
            "Largest error": (sizes.max(), np.ptp(truth) / 2),
            "R^2": (1 - squared / variance if variance else np.nan, 0),
        }
        title = f"{len(y):,} rows" + f", output {number}" * (len(columns[0]) > 1)
        lines = [[name, *(f"{own:.6g}" for own in pair)] for name, pair in scores.items()]
        yield [[title, "Model", "Constant"], *lines]


def _classification(predictor: Any, X: Rows, y: Array, quiet: bool) -> Iterator[Cells]:
    """The constant is the commonest class of these rows, or their shares as probabilities."""
    classes = getattr(predictor, "classes_", np.array([-1, 1]))
    truth, n_classes = class_numbers(y, classes), len(classes)
    warn_of_unknown_labels(y, truth)
    found = class_numbers(in_chunks(predictor.predict, X, quiet), classes)
    # The last row counts the labels that the model never saw.
    matrix = np.zeros((n_classes + 1, n_classes), np.int64)
    np.add.at(matrix, (truth, found), 1)
    actual, predicted, right = matrix.sum(axis=1), matrix.sum(axis=0), matrix.diagonal()
    probabilities = None
    if hasattr(predictor, "predict_proba"):
        probabilities = in_chunks(predictor.predict_proba, X, quiet)
    # Among more than two classes, probabilities rank the rows more finely than votes do.
    scores = probabilities
    if scores is None or n_classes == 2:
        scores = in_chunks(predictor.decision_function, X, quiet)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    areas = np.full(n_classes, np.nan)
    for own in np.flatnonzero((actual[:-1] > 0) & (actual[:-1] < len(y))):
        areas[own] = roc_auc_score(truth == own, scores[:, own])
    with np.errstate(invalid="ignore"):
        precision, recall = right / predicted, right / actual[:-1]
        f1 = 2 * right / (predicted + actual[:-1])

    n_present, commonest = np.count_nonzero(actual), actual[:-1].argmax()
    summary = [
        [f"{len(y):,} rows", "Model", "Constant"],
        ["Accuracy", percentage(found == truth), percentage(truth == commonest)],
        ["Balanced accuracy", *(f"{100 * s / n_present:.6g}%" for s in (np.nansum(recall), 1))],
    ]
    if not np.isnan(areas).all():
        summary.append(["AUC", _rounded(np.nanmean(areas)), _rounded(0.5)])
    if probabilities is not None and (known := truth >= 0).any():
        given = probabilities[known, truth[known]], actual[truth[known]] / known.sum()
        losses = (-np.log(np.maximum(own, 1e-15)).mean() for own in given)
        summary.append(["Log loss", *map(_rounded, losses)])
    yield summary

    names = [spelled(label) for label in classes.tolist()]
    by_class = zip(names, actual, precision, recall, f1, areas, strict=False)
    lines = [[name, f"{count:,}", *map(_rounded, rest)] for name, count, *rest in by_class]
    yield [["Class", "Rows", "Precision", "Recall", "F1", "AUC"], *lines]
    yield _confusion(matrix if actual[-1] else matrix[:-1], names)


def _confusion(matrix: Array, names: list[str]) -> Cells:
    rows = [*names, _UNKNOWN]
    if len(names) <= _MOST_IN_MATRIX:
        lines = [[rows[i], *(f"{count:,}" for count in counts)] for i, counts in enumerate(matrix)]
        return [["True \\ predicted", *names], *lines]
    np.fill_diagonal(mistakes := matrix.copy(), 0)
    worst = np.argsort(-mistakes, axis=None, kind="stable")[:_MOST_IN_MATRIX]
    pairs = zip(*np.unravel_index(worst, mistakes.shape), strict=True)
    lines = [[rows[i], names[j], f"{mistakes[i, j]:,}"] for i, j in pairs if mistakes[i, j]]
    return [["True", "Mistaken for", "Rows"], *lines]


def _rounded(score: float) -> str:
    return "-" if np.isnan(score) else f"{score:.4f}"


def _aligned(cells: Cells) -> str:
    cells = [[printable(cell) for cell in row] for row in cells]
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = ([row[0].ljust(first), *map(str.rjust, row[1:], others)] for row in cells)
    return "\n".join("  ".join(line) for line in lines)
