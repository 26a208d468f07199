"""Builds an ONNX graph from formulas that are written as in NumPy."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSET = 16  # the first in which ScatterElements can add, as sparse rows need
LEAST_OPSET = 12
_MOST_BYTES = 2**31 - 2**24  # Protocol Buffers' limit, less room for the nodes

Shape = Sequence[int | str | None]


def refuse(what: str) -> NoReturn:
    raise ValueError(f"An ONNX file cannot hold {what}. Use the widemargin format.")


def require_room(n_bytes: int) -> None:
    if n_bytes > _MOST_BYTES:
        refuse(f"more than 2 GB, and this model needs at least {n_bytes / 2**30:.1f} GB")


def element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def describe(name: str, dtype: Any, shape: Shape | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type(dtype), shape)


class Graph:
    """Nodes and constants, whose names all start with `prefix`."""

    def __init__(self, prefix: str, opset: int = OPSET) -> None:
        self.opset = opset
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._names: Iterator[str] = (f"{prefix}{number}" for number in itertools.count())
        self._bytes = 0

    def fresh(self) -> "Tensor":
        return Tensor(self, next(self._names))

    def constant(self, value: Any) -> "Tensor":
        """Python's floats become float64, and its ints int64."""
        array, tensor = np.asarray(value), self.fresh()
        self._bytes += array.nbytes
        require_room(self._bytes)
        self.constants.append(numpy_helper.from_array(array, tensor.name))
        return tensor

    def apply(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> "Tensor":
        """Add a node. Those of its inputs that are not tensors become constants."""
        names = [(x if isinstance(x, Tensor) else self.constant(x)).name for x in inputs]
        result = self.fresh()
        name = f"{result.name} {name}".rstrip()
        self.nodes.append(helper.make_node(operator, names, [result.name], name, **attributes))
        return result

    def scan(
        self,
        step: Callable[..., "Tensor"],
        shape: Shape,
        items: "Tensor",
        state: "Tensor | None" = None,
    ) -> "Tensor":
        """Stack step(item) for each row of `items`, or repeat state = step(state, item).

        `step` gives a tensor of `shape`. It works in a graph of its own, so it may use no other
        tensors than its arguments.
        """
        outer = [items] if state is None else [state, items]
        body = Graph(f"{next(self._names)}_", self.opset)
        body._bytes = self._bytes
        inner = [body.fresh() for _ in outer]
        inputs = [describe(x.name, np.float64, None) for x in inner]
        output = describe(step(*inner).name, np.float64, shape)
        self._bytes = body._bytes
        proto = helper.make_graph(body.nodes, "step", inputs, [output], body.constants)
        return self.apply("Scan", *outer, body=proto, num_scan_inputs=1)


def _binary(operator: str, reflected: bool = False) -> Callable[["Tensor", Any], "Tensor"]:
    def method(self: "Tensor", other: Any) -> "Tensor":
        return self.graph.apply(operator, *((other, self) if reflected else (self, other)))

    return method


class Tensor:
    """A value in a graph. ONNX converts no types: write 2.0 beside floats, and 2 beside ints."""

    __array_ufunc__ = None  # makes NumPy leave `array - tensor` to the methods below

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    __add__, __radd__ = _binary("Add"), _binary("Add", reflected=True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", reflected=True)
    __mul__, __truediv__, __matmul__ = _binary("Mul"), _binary("Div"), _binary("MatMul")
    __gt__, __lt__, equals = _binary("Greater"), _binary("Less"), _binary("Equal")
    minimum, maximum = _binary("Min"), _binary("Max")

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.apply(operator, self, *others, **attributes)

    def astype(self, dtype: Any) -> "Tensor":
        return self.apply("Cast", to=element_type(dtype))

    def take(self, indices: Any, axis: int = 1) -> "Tensor":
        return self.apply("Gather", indices, axis=axis)

    def reshape(self, *shape: int) -> "Tensor":
        """A length of 0 keeps that of the same axis."""
        return self.apply("Reshape", np.array(shape, np.int64))

    def sum(self, axis: int, keepdims: bool = False) -> "Tensor":
        if self.graph.opset < 13:
            return self.apply("ReduceSum", axes=[axis], keepdims=int(keepdims))
        return self.apply("ReduceSum", np.array([axis], np.int64), keepdims=int(keepdims))

    def sorted(self, width: int) -> "Tensor":
        """Each row of `width` entries in ascending order."""
        result = self.apply("TopK", np.array([width], np.int64), axis=1, largest=0)
        self.graph.nodes[-1].output.append(self.graph.fresh().name)  # the indices are required
        return result

    def argmax(self) -> "Tensor":
        """The first of each row's largest entries."""
        return self.apply("ArgMax", axis=1, keepdims=0)

    def failing_unless(self, holds: "Tensor", cause: str) -> "Tensor":
        """This float64 tensor, if the scalar `holds` is true. Otherwise the run fails.

        ONNX has no assertion, but an index out of range is an error, which names its node.
        """
        index = holds.apply("Not").astype(np.int64)
        return self + self.graph.apply("Gather", [0.0], index, name=f"({cause})")

    def total(self) -> "Tensor":
        return self.apply("ReduceSum", keepdims=0)

    def finite(self, cause: str = "a row holds NaN or infinity") -> "Tensor":
        total = self.total()
        return self.failing_unless((total - total).equals(0.0), cause)


def side_by_side(blocks: Sequence[Tensor], axis: int = 1) -> Tensor:
    return blocks[0].apply("Concat", *blocks[1:], axis=axis)
