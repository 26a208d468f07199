"""These tests run on the emulator, or with WIDEMARGIN_TEST_GPU=1 on a card, as in `make gpu`."""

import gc
import shutil
import sys
from importlib import import_module

import pytest
from emulated_cupy import ON_CARD, EmulatedCuPy, lower_thresholds


@pytest.fixture
def emulator(monkeypatch):
    """An emulated card, even where there is a real one. Tests may change what it reports."""
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("the emulator needs Linux and g++")
    monkeypatch.setitem(sys.modules, "cupy", emulated := EmulatedCuPy())
    yield emulated
    if emulated.used_bytes:
        gc.collect()
    assert emulated.overruns == 0


@pytest.fixture(autouse=True)
def cupy(request, monkeypatch):
    lower_thresholds(monkeypatch.setattr)
    if ON_CARD and "emulator" not in request.fixturenames:
        return import_module("cupy")
    return request.getfixturevalue("emulator")
