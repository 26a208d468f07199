"""Names for the arrays that cross into C."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A C-ordered or CSR matrix of float32 or float64. SciPy ships no types to say so.
Rows: TypeAlias = Any
