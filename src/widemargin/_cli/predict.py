"""widemargin predict."""

import csv
import io
import sys
from argparse import Namespace
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from widemargin._cli.data import Data
from widemargin._cli.files import prediction_data, require_writable
from widemargin._cli.labels import class_numbers, warn_of_unknown_labels
from widemargin._cli.messages import percentage, printable, tell
from widemargin._core import Array, Rows
from widemargin._formats.models import read_model
from widemargin._formats.predictor import predictor_of
from widemargin._formats.saved import REGRESSORS, TRANSFORMERS, SavedModel
from widemargin._formats.spelling import as_number, spelled
from widemargin._formats.streams import extension, writing

_CHUNK_ROWS = 1 << 14
_BAR_DELAY = 1.0  # seconds
_SPREADSHEETS = {".csv": ",", ".tsv": "\t"}

Column = tuple[str, Array]


def run(options: Namespace) -> None:
    say = (lambda line: None) if options.quiet else tell
    output = "" if options.output in (None, "-") else options.output
    if output:
        require_writable(output, options.model, options.data, options.negatives or options.data)
    if extension(output) in (".parquet", ".xls", ".xlsx"):
        raise ValueError(f"{output}: predictions are written as text. Name it .csv or .tsv.")
    saved = read_predicting_model(options.model)
    if options.probability and not hasattr(predictor_of(saved), "predict_proba"):
        raise ValueError(
            f"{options.model} has no probabilities. Train a classifier with --probability."
        )
    if options.scores and saved.final.estimator in REGRESSORS:
        raise ValueError("--scores does not apply: a regressor's decision value is its prediction.")
    data, predictor = data_and_predictor(options, saved)

    predictions = in_chunks(predictor.predict, data.X, options.quiet)
    title = "prediction"
    if saved.final.estimator == "SequenceSVC":
        title, options.scores = "label", True
    columns = [*data.kept, *_named(title, predictions)]
    classes = [spelled(label) for label in getattr(predictor, "classes_", np.empty(0)).tolist()]
    if options.probability:
        probabilities = in_chunks(predictor.predict_proba, data.X, options.quiet)
        columns += zip(classes, probabilities.T, strict=True)
    if options.scores:
        if saved.final.parameters.get("decision_function_shape") == "ovo":
            classes = [f"{first} vs {second}" for first, second in combinations(classes, 2)]
        scores = in_chunks(predictor.decision_function, data.X, options.quiet)
        columns += _named("score", scores, classes)
    _write(columns, output, header=bool(data.kept or options.probability or options.scores))

    scored = predictions if data.labelled is None else predictions[data.labelled]
    if hasattr(predictor, "classes_"):
        if data.y is not None:
            truth = class_numbers(data.y, predictor.classes_)
            say(f"Accuracy: {percentage(class_numbers(scored, predictor.classes_) == truth)}")
            warn_of_unknown_labels(data.y, truth)
    elif saved.final.estimator not in REGRESSORS:
        say(f"Outliers: {percentage(predictions < 0)}")
    elif data.y is not None and data.y.shape == scored.shape:
        say(_errors(scored, data.y))


def read_predicting_model(path: str) -> SavedModel:
    saved = read_model(path)
    if saved.final.estimator in TRANSFORMERS:
        raise ValueError(f"{path} holds a transformer, which predicts nothing.")
    return saved


def data_and_predictor(options: Namespace, saved: SavedModel) -> tuple[Data, Any]:
    data, saved = prediction_data(options, saved.on(options.device) if options.device else saved)
    for note in [] if options.quiet else data.notes:
        tell(note)
    predictor = predictor_of(saved)
    predictor.n_jobs = options.jobs
    return data, predictor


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


def _named(title: str, values: Array, names: list[str] | None = None) -> list[Column]:
    """One column, or one for each of several values in a row."""
    if values.ndim == 1:
        return [(title, values)]
    return [(f"{title} {names[i] if names else i + 1}", own) for i, own in enumerate(values.T)]


def _write(columns: list[Column], output: str, header: bool) -> None:
    # A spreadsheet would run a label such as =1+1, and a terminal would obey an escape sequence.
    delimiter = _SPREADSHEETS.get(extension(output))
    shown = printable if not output and sys.stdout.isatty() else str
    escape = shown if delimiter is None else _without_formula

    def cells(values: Array) -> Any:
        texts = map(spelled, values.tolist())
        return texts if values.dtype.kind in "biuf" else map(escape, texts)

    with writing(output or sys.stdout.buffer) as stream:
        for first in range(0, len(columns[0][1]), _CHUNK_ROWS):
            writer = csv.writer(
                text := io.StringIO(), delimiter=delimiter or ",", lineterminator="\n"
            )
            if header and first == 0:
                writer.writerow(escape(name) for name, _ in columns)
            parts = (cells(values[first : first + _CHUNK_ROWS]) for _, values in columns)
            writer.writerows(zip(*parts, strict=True))
            stream.write(text.getvalue().encode())
    sys.stdout.flush()


def _without_formula(text: str) -> str:
    is_formula = len(text) > 1 and text[0] in "=+-@\t\r" and as_number(text) is None
    return f"'{text}" if is_formula else text


def _errors(predictions: Array, y: Array) -> str:
    with np.errstate(all="ignore"):
        errors = predictions - y
        squared = np.mean(errors**2)
        return (
            f"Root mean squared error: {np.sqrt(squared):.6g}, mean absolute error: "
            f"{np.mean(np.abs(errors)):.6g}, R^2: {1 - squared / y.var(axis=0).mean():.6g}"
        )
