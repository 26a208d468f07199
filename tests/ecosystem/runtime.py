"""Runs ONNX models in onnxruntime, as a user would."""

import numpy as np
import onnx
import onnxruntime
from scipy import sparse

TYPES = {"tensor(double)": np.float64, "tensor(float)": np.float32, "tensor(int64)": np.int64}


def session(content):
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def run(content, X):
    """The outputs by name, for a matrix or for a frame whose columns the inputs name."""
    model, feed = session(content), {}
    for entry in model.get_inputs():
        cells = X[[entry.name]] if entry.name in getattr(X, "columns", ()) else X
        if entry.type == "tensor(string)":
            cells = cells.fillna("") if hasattr(cells, "fillna") else cells
            feed[entry.name] = np.asarray(cells, str).astype(object)
        else:
            cells = cells.toarray() if sparse.issparse(cells) else cells
            feed[entry.name] = np.asarray(cells, TYPES[entry.type])
    names = [entry.name for entry in model.get_outputs()]
    return dict(zip(names, model.run(None, feed), strict=True))
