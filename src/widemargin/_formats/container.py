"""The bytes of a model file: a JSON document, and the arrays that it points to.

docs/files.md is the specification.
"""

import json
import math
import struct
import zlib
from typing import IO, Any

import numpy as np
from scipy import sparse

from widemargin._core import Array
from widemargin._model.rows import FLOATS

MAGIC = b"\x89widemargin\r\n\x1a\n\0"
VERSION = 2
_PREFIX = struct.Struct("<16sIIQQ")  # magic, version, checksum, bytes of JSON, bytes of arrays
_ALIGNMENT = 8
_BLOCK_BYTES = 1 << 20
_DTYPES = {np.dtype(code).name for code in "?bBhHiIqQefd"}
_SCALARS = (str, bool, int, float)
_MAX_CHARACTERS = 1 << 26  # NumPy pads every string of an array to the longest


def write_document(stream: IO[bytes], document: Any) -> None:
    encoder = _Encoder()
    text = json.dumps(encoder.encode(document), allow_nan=False).encode()
    text += b" " * (-len(text) % _ALIGNMENT)
    checksum = 0
    for part in (text, *encoder.parts):
        checksum = zlib.crc32(part, checksum)
    stream.write(_PREFIX.pack(MAGIC, VERSION, checksum, len(text), encoder.size))
    for part in (text, *encoder.parts):
        stream.write(part)


def read_document(stream: IO[bytes]) -> Any:
    """A damaged file raises ValueError. Valid JSON of the wrong shape may raise other errors."""
    content = bytearray(stream.read(_PREFIX.size))
    if len(content) < _PREFIX.size:
        raise ValueError("the file is truncated")
    _, version, checksum, text_size, data_size = _PREFIX.unpack_from(content)
    if not 1 <= version <= VERSION:
        raise ValueError(
            f"it has format version {version}, and this release reads up to {VERSION}"
            + "; upgrade widemargin" * (version > VERSION)
        )
    size = _PREFIX.size + text_size + data_size
    # Neither length is trusted: the declared one may be huge, and so may a decompressed file's.
    while block := stream.read(min(size + 1 - len(content), _BLOCK_BYTES)):
        content += block
    if len(content) > size:
        raise ValueError(f"the file goes on past its end, at {size} bytes")
    if len(content) < size:
        raise ValueError(f"the file is truncated: it has {len(content)} bytes instead of {size}")
    body = memoryview(content)[_PREFIX.size :]
    if zlib.crc32(body) != checksum:
        raise ValueError("the file is damaged: its checksum does not match")
    return json.loads(
        bytes(body[:text_size]).decode(), object_hook=_Decoder(body[text_size:]).decode
    )


class _Encoder:
    def __init__(self) -> None:
        self.parts: list[Any] = []
        self.size = 0

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"$": "float", "value": repr(value)}
        if value is None or isinstance(value, _SCALARS):
            return value
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if isinstance(value, tuple):
            return {"$": "tuple", "items": self.encode(list(value))}
        if isinstance(value, dict):
            if all(isinstance(key, str) and key != "$" for key in value):
                return {key: self.encode(item) for key, item in value.items()}
            return {"$": "map", "items": self.encode([list(pair) for pair in value.items()])}
        if sparse.issparse(value):
            value = sparse.csr_array(value, copy=True)
            value.sum_duplicates()
            parts = {key: self._array(getattr(value, key)) for key in ("data", "indices", "indptr")}
            return {"$": "csr", "shape": [int(size) for size in value.shape], **parts}
        if isinstance(value, np.ndarray):
            return self._array(value)
        raise ValueError(f"A model file cannot hold a value of type {type(value).__name__}.")

    def _array(self, array: Array) -> dict[str, Any]:
        if array.ndim == 1 and array.dtype.kind in "UOT":
            kind = "strings" if array.dtype.kind == "U" else "objects"
            items = self.encode(array.tolist())
            _check_items(kind, items)
            return {"$": kind, "items": items}
        if array.dtype.name not in _DTYPES:
            raise ValueError(f"A model file cannot hold an array of {array.dtype}.")
        node = {"$": "array", "dtype": array.dtype.name, "shape": array.shape, "offset": self.size}
        data = array.astype(array.dtype.newbyteorder("<"), copy=False).ravel().view("B").data
        self.parts += [data, padding := bytes(-array.nbytes % _ALIGNMENT)]
        self.size += array.nbytes + len(padding)
        return node


class _Decoder:
    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._used = 0

    def decode(self, node: dict[str, Any]) -> Any:
        match node.get("$"):
            case None:
                return node
            case "float":
                return float(node["value"])
            case "tuple":
                return tuple(node["items"])
            case "map":
                return dict(node["items"])
            case "strings" | "objects" as kind:
                _check_items(kind, node["items"])
                return np.array(node["items"], str if kind == "strings" else object)
            case "array":
                return self._array(node["dtype"], node["shape"], node["offset"])
            case "csr":
                return _csr(node["shape"], node["data"], node["indices"], node["indptr"])
        raise ValueError("it holds a value of an unknown kind")

    def _array(self, name: str, shape: list[int], offset: int) -> Array:
        if name not in _DTYPES or len(shape) > 3 or not _are_sizes([*shape, offset]):
            raise ValueError("an array has a wrong type, shape or offset")
        dtype, count = np.dtype(name), math.prod(shape)
        if not self._used <= offset <= len(self._data) - count * dtype.itemsize:
            raise ValueError("an array overlaps another, or lies outside the file")
        self._used = offset + count * dtype.itemsize
        stored = "B" if name == "bool" else dtype.newbyteorder("<")
        return np.frombuffer(self._data, stored, count, offset).astype(dtype).reshape(shape)


def _are_sizes(values: list[Any]) -> bool:
    return all(type(value) is int and 0 <= value < 2**63 for value in values)


def _check_items(kind: str, items: list[Any]) -> None:
    allowed = str if kind == "strings" else _SCALARS
    if not isinstance(items, list) or not all(isinstance(item, allowed) for item in items):
        raise ValueError("labels and names must be text or finite numbers")
    if kind == "strings" and len(items) * max(map(len, items), default=0) > _MAX_CHARACTERS:
        raise ValueError("the labels are past the limit of 2**26 characters")


def _csr(shape: list[int], data: Array, indices: Array, indptr: Array) -> Any:
    """The arrays are checked with NumPy, since SciPy's C code would follow a bad index."""
    n_rows, n_columns = shape
    sound = (
        _are_sizes(shape)
        and data.dtype in FLOATS
        and indices.dtype.kind == indptr.dtype.kind == "i"
        and data.shape == indices.shape == (data.size,)
        and indptr.shape == (n_rows + 1,)
        and (indptr[0], indptr[-1]) == (0, data.size)
        and (indptr[:-1] <= indptr[1:]).all()
        and ((indices >= 0) & (indices < n_columns)).all()
        and np.isin(np.flatnonzero(indices[1:] <= indices[:-1]) + 1, indptr).all()
    )
    if not sound:
        raise ValueError("a sparse matrix has indices out of range or out of order")
    return sparse.csr_array((data, indices, indptr), shape=(n_rows, n_columns))
