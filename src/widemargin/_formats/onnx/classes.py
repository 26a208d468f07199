"""`_model.classifier` and `_model.probability`, as graphs from decision values."""

import numpy as np

from widemargin._core import Array
from widemargin._formats.onnx.graph import Tensor, refuse, side_by_side
from widemargin._model import Classifier
from widemargin._model.pairs import class_pairs, pair_index
from widemargin._model.probability import LEAST_PAIRWISE


def labels_of(classifier: Classifier) -> Array:
    """The classes as text, booleans, int64 or float64."""
    labels = classifier.classes.tolist()
    if all(isinstance(label, str) for label in labels):
        return np.array(labels, object)
    table = np.array(labels)
    if table.dtype.kind not in "bif" or table.tolist() != labels:
        refuse(f"the label {labels[-1]!r}, only text, booleans and 64-bit numbers")
    return table


def choose(classifier: Classifier, values: Tensor, break_ties: bool) -> Tensor:
    """The number of each row's class, with ties settled as `Classifier.predict` settles them."""
    n_classes, paired = len(classifier.classes), classifier.one_vs_one
    in_order = classifier.order is not None and not break_ties
    order = np.asarray(classifier.order if in_order else range(n_classes), np.int64)
    positive, negative = np.argsort(order)[np.array(class_pairs(n_classes if paired else 2))]
    if n_classes == 2:
        takes_tie = (positive > negative).item() if in_order else paired
        return _wins(values, takes_tie).astype(np.int64).reshape(-1)
    if paired and break_ties:
        return class_scores(classifier, values).argmax()
    if paired:
        values = _votes(_wins(values, positive > negative), n_classes)
    return values.graph.apply("Gather", order, values.take(order).argmax())


def class_scores(classifier: Classifier, values: Tensor) -> Tensor:
    """A column for each of more than two classes: votes and a share of the lead, if in pairs."""
    if not classifier.one_vs_one:
        return values
    n_classes = len(classifier.classes)
    pairs, first = _pairs_by_class(n_classes)
    lead = (values.take(pairs) * np.where(first, 1.0, -1.0)).sum(2)
    return _votes(_wins(values, True), n_classes) + lead / ((lead.apply("Abs") + 1.0) * 3.0)


def probabilities(classifier: Classifier, values: Tensor) -> Tensor:
    assert classifier.sigmoids is not None
    slopes, offsets = classifier.sigmoids
    log_odds, n_classes = values * slopes + offsets, len(classifier.classes)
    if n_classes == 2:
        return _log_sigmoid(log_odds * [-1.0, 1.0]).apply("Exp")
    present = np.ones(n_classes, bool) if classifier.present is None else classifier.present
    if classifier.one_vs_one:
        shares = _couple_pairs(log_odds, present)
    else:
        shares = _log_sigmoid(log_odds.take(np.flatnonzero(present))).apply("Softmax", axis=1)
    return shares.take(np.maximum(np.cumsum(present) - 1, 0)) * present.astype(np.float64)


def _wins(values: Tensor, takes_tie: Array | bool) -> Tensor:
    """1.0 where a pair's positive class wins, and otherwise 0.0."""
    tied = values.equals(0.0).apply("And", takes_tie)
    return (values > 0.0).apply("Or", tied).astype(np.float64)


def _pairs_by_class(n_classes: int) -> tuple[Array, Array]:
    """A row for each class: its pairs, and whether it is the positive class of each."""
    own, slot = np.arange(n_classes)[:, np.newaxis], np.arange(n_classes - 1)
    return pair_index(own, slot, n_classes), own <= slot


def _votes(wins: Tensor, n_classes: int) -> Tensor:
    pairs, first = _pairs_by_class(n_classes)
    return (wins.take(pairs) * np.where(first, 1.0, -1.0)).sum(2) + (~first).sum(1, np.float64)


def _log_sigmoid(z: Tensor) -> Tensor:
    return z.minimum(0.0) - (z.apply("Abs").apply("Neg").apply("Exp") + 1.0).apply("Log")


def _couple_pairs(log_odds: Tensor, present: Array) -> Tensor:
    """`couple_pairs`, with a column for each class that is present."""
    wins = _log_sigmoid(log_odds).apply("Exp").maximum(LEAST_PAIRWISE).minimum(1 - LEAST_PAIRWISE)
    positive, negative = class_pairs(len(present))
    pairs, among = np.zeros((len(present),) * 2, np.int64), np.ix_(present, present)
    pairs[positive, negative] = pairs[negative, positive] = np.arange(len(positive))
    n = int(present.sum())
    above = np.triu(np.ones((n, n)), 1)
    r = wins.take(pairs[among]) * (above - above.T) + above.T
    squares = (r * r).sum(1, keepdims=True) * np.eye(n)
    matrix = squares - r * r.apply("Transpose", perm=[0, 2, 1]) + 1.0

    def eliminate(system: Tensor, unit: Tensor) -> Tensor:
        """One step of Gauss-Jordan elimination. A positive definite matrix needs no pivoting."""
        index = unit.reshape(1, n).argmax()
        row, column = system.take(index, 1), system.take(index, 2)
        return system - (column - unit.reshape(n, 1)) * (row / row.take(index, 2))

    # ONNX has no linear solver.
    system = side_by_side([matrix, matrix.take([0], 2) * 0.0 + 1.0], axis=2)
    graph = system.graph
    solved = graph.scan(eliminate, [None, n, n + 1], graph.constant(np.eye(n)), system)
    shares = solved.take(n, 2).maximum(0.0)
    return shares / shares.sum(1, keepdims=True)
