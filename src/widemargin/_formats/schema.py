"""The document in a model file.

docs/files.md is the specification. Keys are spelled out here, not taken from the classes, since
they must never change.
"""

from typing import Any

import widemargin
from widemargin._formats.coding import Branch, Coding, Indicator, Number, OneHot
from widemargin._formats.saved import Layout, SavedModel, Step
from widemargin._formats.scaling import Scaling
from widemargin._model import Classifier, Kernel, KernelModel, LinearModel
from widemargin._model.sequence.dna import Sequences
from widemargin._model.sequence.kernel import SequenceKernel
from widemargin._model.sequence.model import SequenceModel

_KEYS: dict[type, tuple[str, ...]] = {
    Layout: ("zero_based", "width", "features", "target", "target_name", "medians"),
    Step: ("name", "estimator", "n_features", "parameters", "attributes", "model", "coding"),
    Classifier: ("function", "classes", "one_vs_one", "present", "sigmoids", "order"),
    LinearModel: ("coef", "intercept"),
    KernelModel: (
        *("kernel", "vectors", "support", "n_support"),
        *("dual_coef", "intercept", "center", "float64", "coef"),
    ),
    Kernel: ("name", "gamma", "coef0", "degree"),
    SequenceModel: ("kernel", "vectors", "support", "n_support", "dual_coef", "intercept"),
    SequenceKernel: (
        *("name", "degree", "word_length", "informative", "max_mismatches"),
        *("reverse_complement", "peak", "half_life"),
    ),
    Sequences: ("bases", "offsets"),
    Coding: ("branches", "sparse", "loose", "markers"),
    Branch: ("parts", "scalings"),
    Number: ("column", "fill", "missing"),
    Indicator: ("column", "missing"),
    OneHot: ("column", "categories", "features", "width", "blank", "unseen"),
    Scaling: ("center", "divisor", "factor", "offset", "limits", "rounds"),
}
# Keys that a file of version 1 lacks. They then take their class's default.
_ADDED = {(Layout, "medians"), (Step, "coding"), (KernelModel, "coef")}
# Keys that hold an object, or a list of objects: of this class, or else of the one for their kind.
_NESTED: dict[str, type | None] = {
    **dict.fromkeys(("model", "function", "parts")),
    "kernel": Kernel,
    "coding": Coding,
    "branches": Branch,
    "scalings": Scaling,
}
_NESTED_FOR_SEQUENCES = _NESTED | {"kernel": SequenceKernel, "vectors": Sequences}
_KINDS: dict[type, str] = {
    Classifier: "classifier",
    LinearModel: "linear",
    KernelModel: "kernel",
    SequenceModel: "sequence",
    Number: "number",
    Indicator: "indicator",
    OneHot: "one_hot",
}
_CLASSES = {kind: cls for cls, kind in _KINDS.items()}


def to_document(saved: SavedModel) -> dict[str, Any]:
    return {
        "written_by": widemargin.__version__,
        "feature_names": saved.feature_names,
        "layout": _to_node(saved.layout),
        "density": saved.density,
        "steps": [_to_node(step) for step in saved.steps],
    }


def from_document(document: dict[str, Any]) -> SavedModel:
    return SavedModel(
        tuple(_from_node(node, Step) for node in document["steps"]),
        document["feature_names"],
        _from_node(document["layout"], Layout),
        density=document["density"],
    )


def _to_node(part: Any) -> Any:
    if part is None or isinstance(part, list):
        return part and [_to_node(item) for item in part]
    node = {key: getattr(part, key) for key in _KEYS[type(part)]}
    node |= {key: _to_node(node[key]) for key in _nested(type(part)) if key in node}
    return {"kind": _KINDS[type(part)], **node} if type(part) in _KINDS else node


def _from_node(node: Any, cls: type | None) -> Any:
    if node is None or isinstance(node, list):
        return node and [_from_node(item, cls) for item in node]
    cls = cls or _CLASSES[node["kind"]]
    values = {key: node[key] for key in _KEYS[cls] if key in node or (cls, key) not in _ADDED}
    values |= {
        key: _from_node(values[key], own) for key, own in _nested(cls).items() if key in values
    }
    return cls(**values)


def _nested(cls: type) -> dict[str, type | None]:
    return _NESTED_FOR_SEQUENCES if cls is SequenceModel else _NESTED
