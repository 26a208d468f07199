"""A CUDA card: its memory, and launching kernels on it. With arrays.py, it is all that uses CuPy.

CuPy only allocates, copies, compiles and launches. All arithmetic is in the kernels of cuda/, so
a first fit compiles nothing else, and the tests' emulator runs all that a card would.
"""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module, resources
from threading import RLock
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np
from numpy.typing import DTypeLike

from widemargin._core import Array

_LEAST_CAPABILITY = 80
_USABLE = 0.9  # of the free memory; the rest is for gaps between buffers, and the kernels' code
OPTIONS = ("-std=c++17",)
_LOCKS: dict[int, RLock] = {}


class Program(NamedTuple):
    """Files of cuda/ that are compiled together, and the macros that they need."""

    files: tuple[str, ...]
    macros: tuple[tuple[str, int | str], ...] = ()

    def source(self) -> str:
        folder = resources.files(__package__) / "cuda"
        texts = [(folder / name).read_text() for name in ("device.h", "common.h", *self.files)]
        return "".join(f"#define {name} {value}\n" for name, value in self.macros) + "".join(texts)


class Buffer:
    """An array on the card. It is freed with its last reference, or when the card is closed."""

    def __init__(self, array: Any) -> None:
        self.array = array

    @property
    def address(self) -> int:
        return self.array.data.ptr

    def download(self) -> Array:
        """Waits for the kernels launched so far."""
        return self.array.get()

    def overwrite(self, values: Array) -> None:
        self.array.set(np.ascontiguousarray(values, self.array.dtype))


class Card:
    """The current card. `open_card` makes one."""

    def __init__(self, cupy: Any, number: int) -> None:
        self._cupy, self._number = cupy, number
        self._buffers: WeakSet[Buffer] = WeakSet()

    def require(self, n_bytes: float, what: str) -> int:
        """The bytes that work may plan to use. Raises MemoryError if fewer than `n_bytes`."""
        self._cupy.get_default_memory_pool().free_all_blocks()
        free = self._cupy.cuda.Device(self._number).mem_info[0]
        if n_bytes > int(_USABLE * free):
            raise MemoryError(
                f"{what} would take {n_bytes / _USABLE / 2**20:,.0f} MiB on cuda:{self._number}, "
                f"which has {free / 2**20:,.0f} MiB free. Use fewer rows or features, float32 "
                'rows, or device="cpu".'
            )
        return int(_USABLE * free)

    def empty(self, length: int, dtype: DTypeLike = np.float64) -> Buffer:
        return self.hold(self._cupy.empty(max(int(length), 1), dtype))

    def zeros(self, length: int, dtype: DTypeLike = np.float64) -> Buffer:
        return self.hold(self._cupy.zeros(max(int(length), 1), dtype))

    def upload(self, values: Array, dtype: DTypeLike = np.float64) -> Buffer:
        buffer = self.empty(values.size, dtype)
        if values.size:
            buffer.overwrite(values.reshape(-1))
        return buffer

    def hold(self, array: Any) -> Buffer:
        buffer = Buffer(array)
        self._buffers.add(buffer)
        return buffer

    def kernel(self, program: Program, name: str, shared_bytes: int = 0) -> "Kernel":
        return _kernel(self._cupy, self._number, program, name, shared_bytes)

    def compile(self, *programs: Program) -> None:
        """Compile these side by side now, rather than one by one as they are needed."""
        _compile(self._cupy, self._number, programs)

    def wait(self) -> None:
        self._cupy.cuda.get_current_stream().synchronize()

    def close(self) -> None:
        """Frees every buffer, even one that a traceback still refers to."""
        for buffer in list(self._buffers):
            buffer.array = None
        self._cupy.get_default_memory_pool().free_all_blocks()


class Kernel:
    def __init__(self, function: Any, shared_bytes: int) -> None:
        self._function, self._shared_bytes = function, shared_bytes
        if shared_bytes:
            function.max_dynamic_shared_size_bytes = shared_bytes

    def __call__(self, grid: tuple[int, int], threads: int, *arguments: Any) -> None:
        """Queue a launch. It takes a Buffer or None for a pointer, and a `struct` for a struct."""
        passed = tuple(map(_argument, arguments))
        self._function(grid, (threads,), passed, shared_mem=self._shared_bytes)


def _argument(value: Any) -> Any:
    if isinstance(value, Buffer):
        return value.array
    if value is None or isinstance(value, np.ndarray):
        return value
    return np.float64(value) if isinstance(value, float) else np.int32(value)


def struct(*fields: Buffer | Array | float | None) -> Array:
    """A struct of pointers, long longs, doubles and other such structs, to pass by value.

    It holds only addresses, so its maker must keep the buffers.
    """
    words: list[int] = []
    for field in fields:
        if isinstance(field, np.ndarray):
            words += field["words"][0].tolist()
        elif isinstance(field, float):
            words.append(int(np.float64(field).view(np.uint64)))
        else:
            words.append(field.address if isinstance(field, Buffer) else field or 0)
    return np.array(words, np.uint64).view([("words", np.uint64, (len(words),))])


@cache
def _module(cupy: Any, number: int, program: Program) -> Any:
    """CuPy keeps what it compiles on disk, so each program is compiled once for a machine."""
    return cupy.RawModule(code=program.source(), options=OPTIONS)


@cache
def _compile(cupy: Any, number: int, programs: tuple[Program, ...]) -> None:
    def compile_one(program: Program) -> None:
        with cupy.cuda.Device(number):
            _module(cupy, number, program).compile()

    with ThreadPoolExecutor(len(programs)) as pool:
        list(pool.map(compile_one, programs))


@cache
def _kernel(cupy: Any, number: int, program: Program, name: str, shared_bytes: int) -> Kernel:
    return Kernel(_module(cupy, number, program).get_function(name), shared_bytes)


def is_card_name(device: object) -> bool:
    return isinstance(device, str) and bool(re.fullmatch(r"cuda(:[0-9]{1,4})?", device))


def find_card(device: str) -> tuple[Any, int]:
    """CuPy and the card's number. Raises ImportError or RuntimeError if the card cannot be used."""
    try:
        cupy = import_module("cupy")
    except ImportError as error:
        raise ImportError(
            f'device="{device}" needs CuPy. Install it with: pip install "widemargin[cuda13]", '
            'or "widemargin[cuda12]" if nvidia-smi shows CUDA 12.'
        ) from error
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise RuntimeError(
            f'device="{device}" found no usable GPU ({error}). Check that nvidia-smi shows a card, '
            'and a CUDA version no older than CuPy\'s; or use device="cpu".'
        ) from error
    number = int(device[5:]) if ":" in device else cupy.cuda.runtime.getDevice()
    if number >= count:
        raise RuntimeError(
            f'device="{device}" names no GPU: CUDA sees {count}, and numbers them from 0.'
        )
    capability = int(cupy.cuda.Device(number).compute_capability)
    if capability < _LEAST_CAPABILITY:
        raise RuntimeError(
            f"cuda:{number} has compute capability {capability / 10}, and widemargin needs "
            f'{_LEAST_CAPABILITY / 10} (Ampere) or later. Use another card, or device="cpu".'
        )
    return cupy, number


def has_card(device: str) -> bool:
    try:
        find_card(device)
    except (ImportError, RuntimeError):
        return False
    return True


@contextmanager
def open_card(device: str) -> Iterator[Card]:
    """However the block ends, it leaves nothing of its own in the card's memory.

    Threads take turns, because each plans its work by the memory that it finds free.
    """
    cupy, number = find_card(device)
    with _LOCKS.setdefault(number, RLock()), cupy.cuda.Device(number):
        card = Card(cupy, number)
        try:
            yield card
        except cupy.cuda.memory.OutOfMemoryError as error:
            raise MemoryError(
                f"cuda:{number} ran out of memory ({error}). Stop other work on the card, or use "
                'fewer rows or features, or device="cpu".'
            ) from None
        finally:
            card.close()
