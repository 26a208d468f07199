"""Models as ONNX graphs.

The graphs use ONNX's ordinary operators in float64. Its own SVM operators hold only float32, have
no origin but zero, and settle ties and couple probabilities in other ways than our models do.
"""

from importlib.util import find_spec

if find_spec("onnx") is None:
    raise ImportError("Writing ONNX needs the onnx package: pip install 'widemargin[onnx]'")
