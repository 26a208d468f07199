"""widemargin svm-predict, whose output scripts read as they read LIBSVM's."""

from argparse import Namespace

import numpy as np

from widemargin._cli.data import require_writable, svmlight_prediction_data
from widemargin._cli.predict import in_chunks
from widemargin._core import Array
from widemargin._formats.header import integer_labels
from widemargin._formats.models import read_model
from widemargin._formats.predictor import predictor_of
from widemargin._formats.saved import REGRESSORS, TRANSFORMERS
from widemargin._formats.streams import reading, writing
from widemargin._formats.svmlight import Hints
from widemargin._model import Classifier

LAPLACE = (
    "Prob. model for test data: target value = predicted value + z,\n"
    "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma="
)


def run(options: Namespace) -> None:
    say = (lambda line: None) if options.quiet else print
    require_writable(options.output, options.data, options.model)
    saved = read_model(options.model)
    model, regresses = saved.final.model, saved.final.estimator in REGRESSORS
    calibrated = saved.laplace_scale is not None and regresses
    if isinstance(model, Classifier):
        if model.classes.dtype.kind not in "biuf":
            raise ValueError(f"{options.model} has text labels: use widemargin predict.")
        labels, calibrated = integer_labels(model.classes, "LIBSVM"), model.sigmoids is not None
    if saved.final.estimator in TRANSFORMERS:
        raise ValueError(f"{options.model} holds a transformer, which predicts nothing.")
    if options.probability and not calibrated:
        raise ValueError(f"{options.model} does not support probability estimates.")
    if calibrated and not options.probability:
        say("Model supports probability estimates, but disabled in prediction.")
    with reading(options.data) as stream:
        zero_based, hints = bool(saved.layout.zero_based), Hints(low_index=", as in the model")
        data, saved = svmlight_prediction_data(stream, options.data, saved, zero_based, hints)

    predictor = predictor_of(saved)
    if options.probability and isinstance(model, Classifier):
        order = np.arange(len(labels)) if model.order is None else model.order
        shares = in_chunks(predictor.predict_proba, data.X, options.quiet)[:, order]
        predictions = labels[order][shares.argmax(axis=1)]
        lines = [f"labels {' '.join(map(str, labels[order]))}"]
        for label, row in zip(predictions, shares.tolist(), strict=True):
            lines.append(f"{label} {' '.join(f'{share:g}' for share in row)}")
    else:
        predictions = in_chunks(predictor.predict, data.X, options.quiet)
        lines = [f"{value:.17g}" for value in predictions.tolist()]
        if options.probability:
            say(f"{LAPLACE}{saved.laplace_scale:g}")
    with writing(options.output) as stream:
        stream.write("".join(f"{line}\n" for line in lines).encode())

    if data.y is not None and regresses:
        for line in regression_scores(predictions, data.y):
            say(f"{line} (regression)")
    elif data.y is not None:
        right, total = np.count_nonzero(predictions == data.y), len(predictions)
        say(f"Accuracy = {right / total * 100:g}% ({right}/{total}) (classification)")


def regression_scores(predictions: Array, y: Array) -> tuple[str, str]:
    with np.errstate(all="ignore"):
        ours, theirs = predictions - predictions.mean(), y - y.mean()
        correlation = (ours @ theirs) ** 2 / (ours @ ours) / (theirs @ theirs)
        error = np.mean((predictions - y) ** 2)
    return f"Mean squared error = {error:g}", f"Squared correlation coefficient = {correlation:g}"
