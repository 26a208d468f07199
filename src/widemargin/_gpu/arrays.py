"""Users' arrays that are on a card already: CuPy's, torch's, and others that speak DLPack."""

from typing import Any, Self

import numpy as np

from widemargin._core import Array
from widemargin._gpu.card import find_card

_CUDA_MEMORY = (2, 13)  # DLPack's kDLCUDA and kDLCUDAManaged


def is_on_card(array: Any) -> bool:
    # The first test keeps Arrow's arrays from the last, which raises for most of them.
    return (
        hasattr(type(array), "__cuda_array_interface__")
        and hasattr(array, "__dlpack_device__")
        and array.__dlpack_device__()[0] in _CUDA_MEMORY
    )


def to_host(array: Any) -> Any:
    """A NumPy copy of an array on a card. Anything else is returned as it is."""
    if isinstance(array, GpuArray):
        return array.array.get()
    if not is_on_card(array):
        return array
    cupy, number = find_card(f"cuda:{array.__dlpack_device__()[1]}")
    with cupy.cuda.Device(number):
        return cupy.from_dlpack(array).get()


class GpuArray:
    """A C-ordered float32 or float64 matrix on a card. `array` is CuPy's view of it."""

    def __init__(self, array: Any) -> None:
        self.array, self.device = array, f"cuda:{array.device.id}"
        self.shape, self.dtype, self.size = array.shape, array.dtype, array.size

    @classmethod
    def of(cls, X: Any, device: str) -> Self:
        """X in place if it is such a matrix, and otherwise a copy of it on the same card."""
        cupy, number = find_card(device)
        if (own := X.__dlpack_device__()[1]) != number:
            raise ValueError(
                f'X is on cuda:{own}, but device="{device}" is cuda:{number}. Move X, or use '
                f'device="cuda:{own}".'
            )
        with cupy.cuda.Device(number):
            array = cupy.from_dlpack(X)
            if array.ndim != 2 or array.size == 0:
                raise ValueError(f"Expected a 2D array that is not empty; got shape {array.shape}.")
            if array.dtype.kind == "c":
                raise ValueError("Complex data not supported.")
            narrow = array.dtype.kind == "f" and array.dtype.itemsize <= 4
            return cls(cupy.ascontiguousarray(array, np.float32 if narrow else np.float64))

    def __getitem__(self, rows: Array | slice | int) -> Any:
        """Several rows stay on the card. A single one comes to the host."""
        with self.array.device:
            taken = self.array[rows]
            return GpuArray(taken) if taken.ndim == 2 else taken.get()

    def take(self, rows: Array, axis: int) -> Array:
        """A sample of the rows, on the host."""
        return to_host(self[rows])
