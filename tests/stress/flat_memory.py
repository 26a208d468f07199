"""Memory stays flat over many fits, a quarter of which are interrupted or fail."""

import _thread
import ctypes
import gc
import sys
import threading
from contextlib import suppress

import numpy as np
from datasets import STORAGE, sample
from helpers import ALL_MODELS, variant
from oracle import is_linear
from oracle.kernel import gram

from widemargin import SVC, LinearSVC

ALLOWED_GROWTH = 256 << 10


class HeapInfo(ctypes.Structure):
    _fields_ = [("counters", ctypes.c_size_t * 10)]


def bytes_in_use():
    """By glibc's own count, which unlike the resident size shows a leak of a few bytes a fit."""
    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = HeapInfo
    counters = mallinfo2().counters
    return counters[4] + counters[7]  # in mapped blocks, and in the heaps


def interrupt(model, X, y):
    timer = threading.Timer(0.01, _thread.interrupt_main)
    try:
        timer.start()
        model.fit(X, y)
    except KeyboardInterrupt:
        timer.join()
    else:
        raise AssertionError("the fit ended by itself")


def fail_midway(X, y):
    calls_left = [None, None]

    def kernel(A, B):
        calls_left.pop()
        return gram(A, B)

    with suppress(IndexError):
        SVC(kernel=kernel).fit(X, y)
        raise AssertionError("the fit ended by itself")


def fit_many(count, hard):
    slow = [SVC(C=1e4), LinearSVC(loss="hinge", dual=True, C=1e4, tol=1e-14, max_iter=10**9)]
    stores = list(STORAGE.values())
    for turn in range(count):
        if turn % 8 == 0:
            interrupt(slow[turn // 8 % 2], *hard)
        elif turn % 8 == 1:
            fail_midway(hard[0][:300], hard[1][:300])
        else:
            model = ALL_MODELS[turn % len(ALL_MODELS)]
            X, y = sample(model, n=1100 if turn % 5 == 0 else 90, n_classes=3, noise=0.2)
            model = variant(model, probability=turn % 7 == 0 and not is_linear(model))
            model.fit(stores[turn // 8 % len(stores)](X), y).predict(X)


def run(fits):
    X, y = sample(SVC(), n=20_000, d=10, noise=3)
    hard = X * np.geomspace(1, 100, 10), y
    fit_many(min(fits, 400), hard)  # fills the caches of imports and libraries
    before, objects = bytes_in_use(), sys.getallocatedblocks()
    fit_many(fits, hard)
    growth, objects = bytes_in_use() - before, sys.getallocatedblocks() - objects
    figures = f"{fits} fits grew the heap by {growth} bytes and {objects} Python blocks"
    assert growth < ALLOWED_GROWTH and objects < 1000, figures
    return figures
