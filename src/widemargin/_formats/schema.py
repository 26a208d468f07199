"""The document in a model file.

docs/files.md is the specification. Keys are spelled out here, not taken from the classes, since
they must never change.
"""

from typing import Any

import widemargin
from widemargin._formats.saved import Layout, SavedModel, Step
from widemargin._model import Classifier, Kernel, KernelModel, LinearModel

_KEYS: dict[type, tuple[str, ...]] = {
    Layout: ("zero_based", "width", "features", "target", "target_name"),
    Step: ("name", "estimator", "n_features", "parameters", "attributes", "model"),
    Classifier: ("function", "classes", "one_vs_one", "present", "sigmoids", "order"),
    LinearModel: ("coef", "intercept"),
    KernelModel: (
        *("kernel", "vectors", "support", "n_support"),
        *("dual_coef", "intercept", "center", "float64"),
    ),
    Kernel: ("name", "gamma", "coef0", "degree"),
}
_NESTED = ("model", "function", "kernel")
_KINDS: dict[type, str] = {Classifier: "classifier", LinearModel: "linear", KernelModel: "kernel"}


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
    if part is None:
        return None
    node = {key: getattr(part, key) for key in _KEYS[type(part)]}
    node |= {key: _to_node(node[key]) for key in _NESTED if key in node}
    return {"kind": _KINDS[type(part)], **node} if type(part) in _KINDS else node


def _from_node(node: Any, cls: type | None = None) -> Any:
    if cls is None:
        if node is None:
            return None
        cls = {kind: known for known, kind in _KINDS.items()}[node["kind"]]
    values = {key: node[key] for key in _KEYS[cls]}
    for key in _NESTED:
        if key in values:
            values[key] = _from_node(values[key], Kernel if key == "kernel" else None)
    return cls(**values)
