"""Lists of estimators, and small tools that many tests use."""

import os
import subprocess
import sys
import textwrap
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import is_linear, outputs
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import widemargin
from widemargin import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent

KERNEL_CLASSIFIERS = [SVC(), NuSVC()]
KERNEL_REGRESSORS = [SVR(), NuSVR()]
KERNEL_MODELS = [*KERNEL_CLASSIFIERS, *KERNEL_REGRESSORS, OneClassSVM()]
ESTIMATORS = [*KERNEL_MODELS, LinearSVC(), LinearSVR()]
CLASSIFIERS = [*KERNEL_CLASSIFIERS, LinearSVC()]
REGRESSORS = [*KERNEL_REGRESSORS, LinearSVR()]
LINEAR_CLASSIFIERS = [
    LinearSVC(),
    LinearSVC(loss="hinge"),
    LinearSVC(loss="logistic"),
    LinearSVC(penalty="l1"),
    LinearSVC(penalty="l1", loss="logistic"),
    LinearSVC(multi_class="crammer_singer"),
]
LINEAR_REGRESSORS = [LinearSVR(), LinearSVR(loss="squared_epsilon_insensitive")]
LINEAR_MODELS = [*LINEAR_CLASSIFIERS, *LINEAR_REGRESSORS]
ALL_CLASSIFIERS = [*KERNEL_CLASSIFIERS, *LINEAR_CLASSIFIERS]
ALL_MODELS = [*KERNEL_MODELS, *LINEAR_MODELS]


def each_model(models):
    """Runs a test for each of these. Tests make their own copies, with `variant`."""
    return pytest.mark.parametrize("model", models, ids=lambda model: "".join(repr(model).split()))


def each_storage(storages):
    return pytest.mark.parametrize("store", storages.values(), ids=storages)


def variant(model, **settings):
    """An unfitted copy, with those of the settings that it has."""
    known = model.get_params()
    return clone(model).set_params(**{name: settings[name] for name in settings if name in known})


def tight(model, **settings):
    """A copy that solves so exactly that two fits can be compared."""
    exacting = {"tol": 1e-12, "max_iter": 100_000} if is_linear(model) else {"tol": 1e-9}
    return variant(model, **exacting | settings)


def assert_same_outputs(first, second, X, tolerance=1e-5):
    expected = outputs(second, X)
    assert_allclose(outputs(first, X), expected, rtol=0, atol=tolerance * np.abs(expected).max())


@contextmanager
def convergence_warnings():
    """Collects convergence warnings in a list. Other warnings remain errors."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        yield caught


def run_python(code, *, timeout=300, cwd=None, **environment):
    """Runs code in a new interpreter that can import the tests' modules. It must succeed."""
    path = os.pathsep.join([str(Path(widemargin.__file__).parents[1]), str(TESTS)])
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | {"PYTHONPATH": path} | environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done
