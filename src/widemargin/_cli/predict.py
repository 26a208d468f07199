"""widemargin predict."""

import csv
import io
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from widemargin._cli.files import prediction_data, require_writable
from widemargin._cli.labels import class_numbers
from widemargin._cli.messages import listed, tell
from widemargin._core import Array, Rows
from widemargin._formats.models import read_model
from widemargin._formats.predictor import predictor_of
from widemargin._formats.saved import REGRESSORS, TRANSFORMERS, SavedModel
from widemargin._formats.spelling import as_number, spelled
from widemargin._formats.streams import excerpt, extension, writing

_CHUNK_ROWS = 1 << 14
_BAR_DELAY = 1.0  # seconds
_SPREADSHEETS = {".csv": ",", ".tsv": "\t"}


def run(options: Namespace) -> None:
    say = (lambda line: None) if options.quiet else tell
    output = "" if options.output in (None, "-") else options.output
    if output:
        require_writable(output, options.model, options.data)
    if extension(output) in (".parquet", ".xls", ".xlsx"):
        raise ValueError(f"{output}: predictions are written as text. Name it .csv or .tsv.")
    saved = read_predicting_model(options.model)
    if options.probability and not hasattr(predictor_of(saved), "predict_proba"):
        raise ValueError(
            f"{options.model} has no probabilities. Train a classifier with --probability."
        )
    data, saved = prediction_data(options, saved)
    for note in data.notes:
        say(note)

    predictor = predictor_of(saved)
    predictor.n_jobs = options.jobs
    predictions = in_chunks(predictor.predict, data.X, options.quiet)
    # A spreadsheet would run a label such as =1+1, so files with its extensions get it escaped.
    delimiter = _SPREADSHEETS.get(extension(output))
    cell = spelled if delimiter is None else _without_formula
    rows: Iterable[list[Any]] = ([cell(value)] for value in predictions.tolist())
    if options.probability:
        probabilities = in_chunks(predictor.predict_proba, data.X, options.quiet).tolist()
        rows = [row + rest for row, rest in zip(rows, probabilities, strict=True)]
        rows = [["prediction", *map(cell, predictor.classes_.tolist())], *rows]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter or ",", lineterminator="\n").writerows(rows)
    with writing(output or sys.stdout.buffer) as stream:
        stream.write(text.getvalue().encode())
    sys.stdout.flush()

    if hasattr(predictor, "classes_"):
        if data.y is not None:
            say(_accuracy(predictions, data.y, predictor.classes_))
    elif saved.final.estimator not in REGRESSORS:
        say(f"Outliers: {_percentage(predictions < 0)}")
    elif data.y is not None:
        say(_errors(predictions, data.y))


def read_predicting_model(path: str) -> SavedModel:
    saved = read_model(path)
    if saved.final.estimator in TRANSFORMERS:
        raise ValueError(f"{path} holds a transformer, which predicts nothing.")
    return saved


def in_chunks(method: Callable[[Rows], Array], X: Rows, quiet: bool) -> Array:
    """method(X), with a progress bar if it takes more than a second."""
    if X.shape[0] <= _CHUNK_ROWS:
        return _chunk(method, X, 0)
    from tqdm import tqdm  # short runs are spared the time of importing it

    parts = []
    with tqdm(total=X.shape[0], unit=" rows", delay=_BAR_DELAY, disable=quiet) as bar:
        for first in range(0, X.shape[0], _CHUNK_ROWS):
            parts.append(_chunk(method, X, first))
            bar.update(len(parts[-1]))
    return np.concatenate(parts)


def _chunk(method: Callable[[Rows], Array], X: Rows, first: int) -> Array:
    try:
        return method(X[first : first + _CHUNK_ROWS])
    except ValueError as error:
        raise ValueError(f"{error} Row 0 is row {first + 1} of the data.") from None


def _without_formula(value: Any) -> str:
    text = spelled(value)
    is_formula = len(text) > 1 and text[0] in "=+-@\t\r" and as_number(text) is None
    return f"'{text}" if is_formula else text


def _percentage(chosen: Array) -> str:
    return f"{100 * chosen.mean():.6g}% ({chosen.sum():,} of {len(chosen):,})"


def _accuracy(predictions: Array, y: Array, classes: Array) -> str:
    truth = class_numbers(y, classes)
    line = f"Accuracy: {_percentage(classes.searchsorted(predictions) == truth)}"
    unknown = [excerpt(spelled(label)) for label in np.unique(y[truth < 0]).tolist()]
    return f"{line}. The model has no class {listed(unknown, 5)}" if unknown else line


def _errors(predictions: Array, y: Array) -> str:
    with np.errstate(all="ignore"):
        errors = predictions - y
        squared = np.mean(errors**2)
        return (
            f"Root mean squared error: {np.sqrt(squared):.6g}, mean absolute error: "
            f"{np.mean(np.abs(errors)):.6g}, R^2: {1 - squared / y.var():.6g}"
        )
