"""Many threads predict from the same models, bit for bit, while others fit."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
from datasets import csr, sample
from helpers import ESTIMATORS, variant
from numpy.testing import assert_array_equal
from oracle import outputs

FITTERS = 3


def run(predictors, rounds=20):
    cases = []
    for model in ESTIMATORS:
        X, y = sample(model, n=1100, d=10, n_classes=3, noise=0.2)
        batches = [X, X[:1], csr(X[:40]), X[:300].astype(np.float32)]
        reference = variant(model).fit(X, y)
        # The shared model has not predicted yet, so threads also race to prepare it.
        shared = variant(model).fit(X, y)
        cases.append((shared, X, y, [(rows, outputs(reference, rows)) for rows in batches]))
    start = Barrier(predictors + FITTERS)

    def work(number):
        start.wait()
        for shared, X, y, batches in cases * rounds:
            model = variant(shared).fit(X, y) if number < FITTERS else shared
            for rows, expected in batches:
                assert_array_equal(outputs(model, rows), expected)

    with ThreadPoolExecutor(start.parties) as pool:
        list(pool.map(work, range(start.parties)))
    turns = rounds * len(cases)
    return (
        f"{predictors} threads made {4 * turns * predictors} identical predictions "
        f"during {turns * FITTERS} fits in {FITTERS} others"
    )
