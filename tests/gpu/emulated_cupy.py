"""As much of CuPy as widemargin uses, with emulator.cpp for a card. Tests put it in CuPy's place.

It is stricter than a card: fresh memory holds garbage, writes just outside an array are noticed,
and each launch's arguments are compared with the kernel's parameters.
"""

import ctypes
import hashlib
import os
import re
import subprocess
import tempfile
import threading
import weakref
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from widemargin._gpu import tuning

ON_CARD = os.environ.get("WIDEMARGIN_TEST_GPU") == "1"
HERE = Path(__file__).parent
_COMPILER = threading.Lock()
GUARD = 256  # bytes on each side of an array
C_TYPES = {"double": "f8", "float": "f4", "int": "i4", "long long int": "i8"}
C_TYPES["short unsigned int"] = "u2"


def lower_thresholds(assign=setattr):
    """Lets a few hundred rows reach every branch, in small blocks that are quick to emulate."""
    sizes = {"SET_SIZE": 128, "SMALL_SET_SIZE": 128, "SLOTS": 4, "THREADS": 64, "PROBE_ROWS": 64}
    costs = {"CHEAP_ROUND": 0, "CHEAP_SETS": 3, "ENOUGH_BLOCKS": 4, "MOST_BLOCKS": 64}
    for name, value in (sizes | costs).items():
        assign(tuning, name, value)


class CUDARuntimeError(RuntimeError):
    pass


class OutOfMemoryError(MemoryError):
    pass


class ndarray:
    """Like CuPy's, it refuses to become a NumPy array unasked."""

    def __init__(self, shape, dtype, cupy):
        self._cupy, self.dtype = cupy, np.dtype(dtype)
        n_bytes = int(np.prod(shape)) * self.dtype.itemsize
        if cupy.used_bytes + n_bytes > cupy.total_bytes:
            raise OutOfMemoryError(f"Out of memory allocating {n_bytes:,} bytes")
        self._memory = np.full(n_bytes + 2 * GUARD, 0x7F, np.uint8)
        self._values = self._memory[GUARD:-GUARD].view(dtype).reshape(shape)
        self.shape, self.ndim, self.size = self._values.shape, self._values.ndim, self._values.size
        self.data = SimpleNamespace(ptr=self._values.ctypes.data)
        self.device = Device(cupy, cupy.current)
        cupy.used_bytes += n_bytes
        weakref.finalize(self, cupy.free, self._memory)

    __cuda_array_interface__ = property()

    def __array__(self, *arguments, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __dlpack_device__(self):
        return 2, self.device.id

    def __getitem__(self, rows):
        assert self._cupy.current == self.device.id
        return self._cupy.asarray(self._values[rows])

    def get(self):
        self._cupy.downloads.append(self._values.nbytes)
        return self._values.copy()

    def set(self, values):
        assert type(values) is np.ndarray and values.flags.c_contiguous
        assert (values.dtype, values.shape) == (self.dtype, self.shape)
        self._values[...] = values


class Function:
    def __init__(self, cupy, library, name):
        def exported(prefix, kind):
            function = getattr(library, f"{prefix}_{name}")
            function.restype = kind
            return function

        self._cupy, self._name, self._run = cupy, name, exported("run", ctypes.c_bool)
        self._most_threads = exported("threads", ctypes.c_int)()
        signature = exported("signature", ctypes.c_char_p)().decode()
        self._types = re.search(r"\{(.*)\}", signature)[1].replace("const ", "").split(", ")
        self._sizes = exported("sizes", ctypes.POINTER(ctypes.c_int))()[: len(self._types)]
        self.max_dynamic_shared_size_bytes = 0

    def __call__(self, grid, block, args, *, shared_mem=0):
        assert all(type(n) is int for n in (*grid, *block))
        assert 0 < grid[0] < 2**31 and 0 < grid[1] < 2**16 and block[0] <= self._most_threads
        assert shared_mem <= self.max_dynamic_shared_size_bytes
        values = [self._pass(*each) for each in zip(args, self._types, self._sizes, strict=True)]
        pointers = np.array([value.ctypes.data for value in values], np.uint64)
        shape = np.array([*grid, *block, shared_mem, self._cupy.backwards], np.int32)
        self._cupy.launches.append(self._name)
        if not self._run(shape.ctypes, pointers.ctypes):
            raise AssertionError(f"The threads of {self._name} parted ways at a collective.")

    def _pass(self, argument, kind, size):
        if isinstance(argument, ndarray):
            assert kind.endswith("*") and argument.dtype == C_TYPES.get(kind[:-1], argument.dtype)
            return np.array(argument.data.ptr, np.uint64)
        if argument is None:
            assert kind.endswith("*")
            return np.array(0, np.uint64)
        assert isinstance(argument, np.generic) or argument.shape == (1,)
        assert argument.itemsize == size and argument.dtype == C_TYPES.get(kind, argument.dtype)
        return np.array(argument)


class EmulatedCuPy:
    """One of these stands for the module. `edit` may change the kernels' source, to plant a bug."""

    ndarray = ndarray

    def __init__(self):
        self.backwards, self.edit = False, lambda source: source
        self.capabilities, self._thread = ["90"], threading.local()
        self.total_bytes, self.used_bytes = 2**31, 0
        self.downloads, self.overruns, self.launches = [], 0, []
        runtime = SimpleNamespace(
            CUDARuntimeError=CUDARuntimeError,
            getDeviceCount=self._count_devices,
            getDevice=lambda: self.current,
        )
        self.cuda = SimpleNamespace(
            runtime=runtime,
            Device=lambda number: Device(self, number),
            memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
            get_current_stream=lambda: SimpleNamespace(synchronize=lambda: None),
        )

    @property
    def current(self):
        return getattr(self._thread, "device", 0)

    @current.setter
    def current(self, number):
        self._thread.device = number

    def free(self, memory):
        self.used_bytes -= len(memory) - 2 * GUARD
        self.overruns += bool((memory[:GUARD] != 0x7F).any() or (memory[-GUARD:] != 0x7F).any())
        memory[:] = 0x7F

    def empty(self, shape, dtype):
        return ndarray(shape, dtype, self)

    def zeros(self, shape, dtype):
        array = self.empty(shape, dtype)
        array._values[...] = 0
        return array

    def asarray(self, values):
        array = self.empty(values.shape, values.dtype)
        array._values[...] = values
        return array

    def ascontiguousarray(self, array, dtype):
        return array if array.dtype == dtype else self.asarray(array._values.astype(dtype))

    def from_dlpack(self, array):
        assert isinstance(array, ndarray) and array.device.id == self.current
        return array

    def get_default_memory_pool(self):
        return SimpleNamespace(free_all_blocks=lambda: None, used_bytes=lambda: self.used_bytes)

    def RawModule(self, *, code, options):
        with _COMPILER:
            library = build(self.edit(code), options)
        return SimpleNamespace(
            compile=lambda: None, get_function=lambda name: Function(self, library, name)
        )

    def _count_devices(self):
        if not self.capabilities:
            raise CUDARuntimeError("cudaErrorNoDevice: no CUDA-capable device is detected")
        return len(self.capabilities)


class Device:
    def __init__(self, cupy, number):
        self._cupy, self.id, self._before = cupy, number, []
        self.compute_capability = cupy.capabilities[number]
        self.mem_info = (cupy.total_bytes - cupy.used_bytes, cupy.total_bytes)

    def __enter__(self):
        self._before.append(self._cupy.current)
        self._cupy.current = self.id

    def __exit__(self, *error):
        self._cupy.current = self._before.pop()


@cache
def build(code, options):
    """The kernels, with emulator.h in the place of device.h."""
    primitives = (HERE.parents[1] / "src/widemargin/_gpu/cuda/device.h").read_text()
    assert primitives in code
    kernels = re.findall(r"^KERNEL\((\w+), \d+\)\s+(\w+)", code, re.MULTILINE)
    exports = "".join(f"EXPORT({name}, {threads})\n" for threads, name in kernels)
    _runtime()
    return _compile(code.replace(primitives, '#include "emulator.h"\n') + exports, *options, "-O1")


@cache
def _runtime():
    return _compile((HERE / "emulator.cpp").read_text(), "-O3", mode=ctypes.RTLD_GLOBAL)


def _compile(text, *options, mode=ctypes.RTLD_LOCAL):
    """Libraries are kept in build/, for the other processes of a test run and for later runs."""
    key = hashlib.sha256(f"{text}{options}{(HERE / 'emulator.h').read_text()}".encode())
    path = HERE.parents[1] / "build" / "emulator" / f"{key.hexdigest()[:20]}.so"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        flags = ["-fno-strict-aliasing", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", f"-I{HERE}"]
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            command = ["g++", "-std=c++17", *options, *flags, "-xc++", "-", "-o", f"{folder}/so"]
            subprocess.run(command, input=text.encode(), check=True)
            os.replace(f"{folder}/so", path)
    return ctypes.CDLL(str(path), mode)
