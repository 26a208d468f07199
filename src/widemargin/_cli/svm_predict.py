"""widemargin svm-predict, whose output scripts read as they read LIBSVM's."""

from argparse import Namespace
from typing import Any

import numpy as np

from widemargin._cli.files import require_writable
from widemargin._cli.predict import in_chunks, read_predicting_model
from widemargin._cli.svm_report import LAPLACE, regression_scores
from widemargin._cli.svmlight_data import svmlight_prediction_data
from widemargin._core import Array, Rows
from widemargin._formats.density import inlier_probabilities
from widemargin._formats.predictor import predictor_of
from widemargin._formats.saved import REGRESSORS, SavedModel
from widemargin._formats.streams import reading, writing
from widemargin._formats.svmlight import Hints
from widemargin._model import Classifier


def run(options: Namespace) -> None:
    predict_file(options, as_liblinear=False)


def predict_file(options: Namespace, as_liblinear: bool) -> None:
    say = (lambda line: None) if options.quiet else print
    require_writable(options.output, options.data, options.model)
    saved = read_predicting_model(options.model)
    model, regresses = saved.final.model, saved.final.estimator in REGRESSORS
    if isinstance(model, Classifier) and model.classes.dtype.kind not in "biuf":
        raise ValueError(f"{options.model} has text labels: use widemargin predict.")
    calibration: Any = model.sigmoids if isinstance(model, Classifier) else saved.density
    if options.probability and calibration is None:
        raise ValueError(f"{options.model} does not support probability estimates.")
    if calibration is not None and not options.probability and not as_liblinear:
        say("Model supports probability estimates, but disabled in prediction.")
    with reading(options.data) as stream:
        zero_based, hints = bool(saved.layout.zero_based), Hints(low_index=", as in the model")
        data, saved = svmlight_prediction_data(stream, options.data, saved, zero_based, hints)

    if options.probability and not regresses:
        heading, probabilities, predictions = _probabilities(saved, data.X, options.quiet)
        lines = [heading]
        for label, row in zip(predictions.tolist(), probabilities.tolist(), strict=True):
            lines.append(f"{label:.17g} {' '.join(f'{value:g}' for value in row)}")
    else:
        predictions = in_chunks(predictor_of(saved).predict, data.X, options.quiet)
        lines = [f"{value:.17g}" for value in predictions.tolist()]
        if options.probability:
            say(f"{LAPLACE}{calibration[0]:g}")
    with writing(options.output) as stream:
        stream.write("".join(f"{line}\n" for line in lines).encode())

    if data.y is not None and regresses:
        for line in regression_scores(predictions, data.y):
            say(f"{line} (regression)")
    elif data.y is not None:
        right, total = np.count_nonzero(predictions == data.y), len(predictions)
        kind = "" if as_liblinear else " (classification)"
        say(f"Accuracy = {right / total * 100:g}% ({right}/{total}){kind}")


def _probabilities(saved: SavedModel, X: Rows, quiet: bool) -> tuple[str, Array, Array]:
    """The heading, the probabilities in its order, and the labels that LIBSVM then predicts."""
    model, predictor = saved.final.model, predictor_of(saved)
    if isinstance(model, Classifier):
        order = slice(None) if model.order is None else model.order
        labels = model.classes[order]
        probabilities = in_chunks(predictor.predict_proba, X, quiet)[:, order]
        heading = f"labels {' '.join(f'{label:.17g}' for label in labels.tolist())}"
        return heading, probabilities, labels[probabilities.argmax(axis=1)]
    assert saved.density is not None
    decisions = in_chunks(predictor.decision_function, X, quiet)
    inside = inlier_probabilities(decisions, saved.density)
    probabilities = np.column_stack([inside, 1 - inside])
    return "label normal outlier", probabilities, np.where(decisions < 0, -1, 1)
