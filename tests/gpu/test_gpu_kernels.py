"""NVRTC compiles the kernels, and the emulator notices bugs that are planted in them."""

import ctypes
import re
from importlib.metadata import PackageNotFoundError, files

import oracle
import pytest
from datasets import noisy

from widemargin import SVC
from widemargin._core import KernelFormula
from widemargin._gpu.card import OPTIONS
from widemargin._gpu.rounds import smo_program
from widemargin._gpu.rows import ROWS_PROGRAM
from widemargin._gpu.values import values_program
from widemargin._gpu.variables import CERTIFYING, PASSES, block_program

# Made at import, before a fixture lowers the sizes. The first number is a compute capability.
PROGRAMS = {
    "rbf": (90, values_program(KernelFormula("rbf"), 2048)),
    "poly": (80, values_program(KernelFormula("poly", degree=3), 1024)),
    "sigmoid": (120, values_program(KernelFormula("sigmoid"), 2048)),
    "smo": (80, smo_program(2048, False)),
    "smo in float64": (120, smo_program(1024, True)),
    "variables": (80, block_program(PASSES)),
    "certificate": (90, block_program(CERTIFYING)),
    "rows": (86, ROWS_PROGRAM),
}


@pytest.fixture(scope="module")
def nvrtc():
    try:
        paths = {path.name: path.locate() for path in files("nvidia-cuda-nvrtc")}
        return ctypes.CDLL(str(paths["libnvrtc.so.13"]))
    except (PackageNotFoundError, KeyError):
        pytest.skip("needs the nvidia-cuda-nvrtc wheel for Linux")


@pytest.mark.parametrize(("capability", "program"), PROGRAMS.values(), ids=PROGRAMS)
def test_nvrtc_compiles_kernels_that_fit_a_card(nvrtc, capability, program):
    added_by_cupy = ("-ftz=true", "--device-as-default-execution-space", f"-arch=sm_{capability}")
    options = [option.encode() for option in (*OPTIONS, *added_by_cupy, "--ptxas-options=-v")]
    handle, size, source = ctypes.c_void_p(), ctypes.c_size_t(), program.source()
    assert not nvrtc.nvrtcCreateProgram(ctypes.byref(handle), source.encode(), b"", 0, None, None)
    listed = (ctypes.c_char_p * len(options))(*options)
    failed = nvrtc.nvrtcCompileProgram(handle, len(options), listed)
    nvrtc.nvrtcGetProgramLogSize(handle, ctypes.byref(size))
    nvrtc.nvrtcGetProgramLog(handle, log := ctypes.create_string_buffer(size.value))
    nvrtc.nvrtcDestroyProgram(ctypes.byref(handle))
    text = log.value.decode()
    assert not failed and "warning" not in text, text
    compiled = re.findall(r"entry function '(\w+)'", text)
    assert sorted(compiled) == sorted(re.findall(r"^KERNEL\(.*?\)\s+(\w+)", source, re.MULTILINE))
    # A long stack frame means that an array which belongs in registers has moved to memory.
    frames = map(int, re.findall(r"(\d+) bytes stack frame", text))
    assert max(frames) <= 256 or "certify" in compiled, text  # that runs once for a fit


BUGS = {
    "a missing barrier": (
        "__syncthreads();\n            const int steps",
        "const int steps",
    ),
    "a copy read too soon": ("await_copies<STAGES - 2>", "await_copies<STAGES - 1>"),
    "swapped fragments": ("u.x, v.x, u.y, v.y, b.x, b.y", "u.x, u.y, v.x, v.y, b.x, b.y"),
    "a write past the end": ("if (row >= n_rows) return;", "if (row > n_rows) return;"),
    "a lane that skips a shuffle": ("if (variable < 0 ||", "if (lane == 5 || variable < 0 ||"),
    "a flattering gap": (
        "total(gap) + rest, total(worst)",
        "total(gap) / 2 + rest, total(worst) / 2",
    ),
}


@pytest.mark.parametrize(("old", "new"), [("", ""), *BUGS.values()], ids=["none", *BUGS])
def test_a_planted_bug_is_noticed(old, new, emulator):
    def check():
        X, y = noisy(SVC(), 100)
        model = SVC(device="cuda", max_iter=1000).fit(X, y)
        oracle.assert_optimal(model, X, y)
        # The checks in float64 make up for wrong split values, by taking over the rounds.
        assert "exact_tiles" not in emulator.launches
        assert emulator.overruns == 0

    emulator.edit = lambda source: source.replace(old, new)
    if not old:
        return check()
    with pytest.raises((AssertionError, Warning)):
        check()
    emulator.overruns = 0
