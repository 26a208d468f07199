"""A whole saved model as an ONNX file. docs/onnx.md lists its inputs and outputs."""

import json
from typing import IO, Any

import numpy as np
import onnx
from onnx import helper

import widemargin
from widemargin._core import Array
from widemargin._formats.onnx.classes import choose, class_scores, labels_of, probabilities
from widemargin._formats.onnx.columns import code, scale, text_columns
from widemargin._formats.onnx.decisions import decide
from widemargin._formats.onnx.graph import OPSET, Graph, Tensor, describe
from widemargin._formats.saved import DETECTORS, SCALERS, TRANSFORMERS, SavedModel, Step
from widemargin._formats.scaling import Scaling
from widemargin._model import Classifier

_ROWS = "rows"
_IR_VERSION = 8  # that of the opset; onnx's default is newer than most runtimes read

# For each output's name: its tensor, its type, and its shape in one row.
Outputs = dict[str, tuple[Tensor, Any, list[int]]]


def write_onnx(stream: IO[bytes], saved: SavedModel) -> None:
    graph = Graph("widemargin/")
    inputs, X = _read(saved, graph)
    for step in saved.steps[:-1]:
        if step.estimator in SCALERS:
            X = scale(Scaling.of(step), X)
        elif step.function is not None:
            X = decide(step.function, X)

    outputs, taken = [], {entry.name for entry in inputs}
    for name, (tensor, dtype, shape) in _predict(saved.final, X).items():
        while name in taken:  # by a column
            name += "_"
        graph.nodes.append(helper.make_node("Identity", [tensor.name], [name], f"output {name}"))
        outputs.append(describe(name, dtype, [_ROWS, *shape]))

    opsets = [helper.make_opsetid("", OPSET)]
    if any(node.domain for node in graph.nodes):
        opsets.append(helper.make_opsetid("ai.onnx.ml", 2))
    model = helper.make_model(
        helper.make_graph(graph.nodes, saved.final.estimator, inputs, outputs, graph.constants),
        opset_imports=opsets,
        ir_version=_IR_VERSION,
        producer_name="widemargin",
        producer_version=widemargin.__version__,
    )
    final, notes = saved.final.model, {"feature_names": saved.feature_names}
    notes["classes"] = final.classes.tolist() if isinstance(final, Classifier) else None
    helper.set_model_props(model, {key: json.dumps(x) for key, x in notes.items() if x is not None})
    stream.write(model.SerializeToString())


def _read(saved: SavedModel, graph: Graph) -> tuple[list[onnx.ValueInfoProto], Tensor]:
    """The inputs, and the features that they give."""
    X, coding = Tensor(graph, "X"), saved.coding
    matrix = [describe(X.name, np.float64, [_ROWS, saved.n_features])]
    if coding is None:
        return matrix, X
    names, text = saved.feature_names or [], text_columns(coding)
    if len(set(names) - {""}) < saved.n_features:
        names = [f"x{j}" for j in range(saved.n_features)]
    if not text and len(coding.columns) == saved.n_features:
        return matrix, code(coding, {j: X.take([j]) for j in coding.columns}, names)
    types = {j: object if j in text else np.float64 for j in coding.columns}
    inputs = [describe(names[j], types[j], [_ROWS, 1]) for j in coding.columns]
    return inputs, code(coding, {j: Tensor(graph, names[j]) for j in coding.columns}, names)


def _predict(step: Step, X: Tensor) -> Outputs:
    assert step.function is not None
    values, width = decide(step.function, X), len(step.function.intercept)
    if step.estimator in TRANSFORMERS:
        return {"features": (values, np.float64, [width])}
    plain = (values, np.float64, [width]) if width > 1 else (values.reshape(-1), np.float64, [])
    if step.estimator in DETECTORS:
        return {"label": (inlier_labels(plain[0]), np.int64, []), "decision_values": plain}
    classifier = step.model
    if not isinstance(classifier, Classifier):
        if (quantiles := step.attributes.get("quantiles_")) is None:
            return {"value": plain}
        return {"value": (uncrossed(values, quantiles), np.float64, [width])}

    labels = labels_of(classifier)
    chosen = choose(classifier, values, step.parameters.get("break_ties", False))
    outputs: Outputs = {"label": (X.graph.apply("Gather", labels, chosen), labels.dtype, [])}
    outputs["decision_values"] = plain
    if width > 1 and step.parameters.get("decision_function_shape") != "ovo":
        outputs["decision_values"] = class_scores(classifier, values), np.float64, [len(labels)]
    if classifier.sigmoids is not None:
        outputs["probabilities"] = probabilities(classifier, values), np.float64, [len(labels)]
    return outputs


def uncrossed(values: Tensor, quantiles: Array) -> Tensor:
    return values.sorted(len(quantiles)).take(quantiles.argsort().argsort())


def inlier_labels(values: Tensor) -> Tensor:
    return 1 - (values < 0.0).astype(np.int64) * 2
