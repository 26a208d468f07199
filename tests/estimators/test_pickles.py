"""Pickles open in this release, and those of earlier releases still do.

Run this file as a script, with the oldest dependencies, to store the fixture of a new version.
"""

import copy
import pickle

import joblib
import numpy as np
import pytest
from datasets import DENSE_AND_CSR, csr, sample
from helpers import ALL_MODELS, ESTIMATORS, TESTS, each_model, each_storage, variant
from numpy.testing import assert_allclose, assert_array_equal
from specimens import as_dna

from widemargin import (
    SVC,
    SVR,
    EigenFeatures,
    KernelLogisticRegression,
    LinearSVR,
    NearestCentroid,
    NystroemSVC,
    NystroemSVR,
    SequenceSVC,
)

FIXTURES = TESTS / "fixtures" / "pickles"
STORED = [
    *ALL_MODELS,
    EigenFeatures(),
    KernelLogisticRegression(),
    NearestCentroid(),
    NystroemSVC(),
    NystroemSVR(),
    SVC(kernel="laplacian"),
    SVR(quantile=[0.1, 0.9]),
    LinearSVR(quantile=0.3),
]


def answers(model, X):
    methods = ("predict", "decision_function", "predict_proba", "signed_distance", "transform")
    return {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}


def fitted(model, store, n=30):
    X, y = sample(model, n=n, d=3, n_classes=3, noise=0.2)
    return variant(model, probability=True, keep_duals=True, n_components=5).fit(store(X), y), X


@each_model(ALL_MODELS)
@each_storage(DENSE_AND_CSR)
@pytest.mark.parametrize("n", [30, 1200])
def test_round_trips(model, store, n, tmp_path):
    model, X = fitted(model, store, n)
    expected = answers(model, X)
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    for restored in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), mapped):
        np.testing.assert_equal(answers(restored, X), expected)
        assert_array_equal(restored.duality_gap_, model.duality_gap_)


@each_model(STORED)
def test_a_pickle_names_no_private_module(model):
    assert b"widemargin._" not in pickle.dumps(fitted(model, csr)[0])


@each_model([SVC(), NystroemSVC()])
def test_equal_fits_have_equal_pickles_although_their_times_differ(model):
    first, second = (fitted(model, csr)[0] for _ in range(2))
    assert first._seconds and all(name.endswith("_seconds") for name in first._seconds)
    assert first._work == second._work and any(first._work.values())
    assert pickle.dumps(first) == pickle.dumps(second)


@each_model(ESTIMATORS)
def test_an_unfitted_estimator(model):
    assert pickle.loads(pickle.dumps(model)).get_params() == model.get_params()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.pickle")), ids=lambda path: path.stem)
def test_stored_pickles_still_open(path):
    for model, X, expected in pickle.loads(path.read_bytes()):
        for name, values in expected.items():
            assert_allclose(getattr(model, name)(X), values, atol=1e-5)
        refitted = model.fit(
            *((X, np.arange(len(X)) % 2) if isinstance(X, list) else sample(model, d=3))
        )
        assert all(np.isfinite(values).all() for values in answers(refitted, X).values())


def current_version():
    return SVC().__getstate__()["_pickle_version"]


def test_the_current_version_has_a_fixture():
    assert (FIXTURES / f"version-{current_version()}.pickle").exists()


def test_a_pickle_from_a_later_release_is_refused():
    state = SVC().__getstate__() | {"_pickle_version": current_version() + 1}
    with pytest.raises(ValueError, match=r"newer|later"):
        SVC().__setstate__(state)


if __name__ == "__main__":
    fits = [fitted(model, store) for model in STORED for store in DENSE_AND_CSR.values()]
    X, y = sample(SVC(), n=30, d=3)
    fits.append((SVC(kernel="linear").fit(X + 1e7, y), X + 1e7))  # which keeps its own w
    fits.append((SequenceSVC(word_length=5, informative=3).fit(as_dna(X), y), as_dna(X)))
    FIXTURES.mkdir(parents=True, exist_ok=True)
    with (FIXTURES / f"version-{current_version()}.pickle").open("xb") as file:
        pickle.dump([(model, X, answers(model, X)) for model, X in fits], file, protocol=4)
