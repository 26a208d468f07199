"""Sample weights and class weights, where other libraries go wrong."""

import numpy as np
import pytest
from datasets import DENSE_AND_CSR, column, noisy, sample
from helpers import (
    ALL_CLASSIFIERS,
    ALL_MODELS,
    CLASSIFIERS,
    ESTIMATORS,
    KERNEL_CLASSIFIERS,
    KERNEL_MODELS,
    assert_same_outputs,
    each_model,
    each_storage,
    tight,
    variant,
)
from numpy.testing import assert_allclose, assert_array_equal
from oracle import outputs
from sklearn.ensemble import BaggingClassifier

from widemargin import SVC, KernelLogisticRegression, LinearSVC, NearestCentroid, NystroemSVC


@each_model(ALL_CLASSIFIERS)
@each_storage(DENSE_AND_CSR)
@pytest.mark.filterwarnings("ignore:.*too few:UserWarning")
def test_a_class_of_zero_weight_keeps_its_column(model, store):
    X, y = store(column(0, 1, 10, 11, 20, 21)), [0, 0, 1, 1, 2, 2]
    model = variant(model, probability=True).fit(X, y, sample_weight=[0, 0, 1, 1, 1, 1])
    assert_array_equal(model.classes_, [0, 1, 2])
    assert_array_equal(model.predict(X), [1, 1, 1, 1, 2, 2])
    assert model.decision_function(X).shape == (6, 3)
    assert 0 not in model.predict(column(-1e6, 1e6))
    assert_array_equal(model.predict_proba(X)[:, 0], 0)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@each_model([SVC(), SVC(C=100)])
def test_support_numbers_are_the_callers_rows(model):
    X, y, weights = column(-9, 9, -2, -1, 1, 2), [0, 1, 0, 0, 1, 1], [0, 0, 1, 1, 1, 1]
    for kernel, data in [("linear", X), ("precomputed", X @ X.T), (lambda A, B: A @ B.T, X)]:
        fitted = variant(model, kernel=kernel).fit(data, y, sample_weight=weights)
        assert_array_equal(fitted.support_, [3, 4])
        assert_allclose(fitted.decision_function(data), X[:, 0], atol=1e-6)
    linear = LinearSVC(loss="hinge", keep_duals=True, tol=1e-9).fit(X, y, sample_weight=weights)
    assert_array_equal(linear.support_, [3, 4])


@each_model(KERNEL_MODELS)
def test_rows_of_zero_weight_are_as_good_as_absent(model):
    X, y = noisy(model, 60)
    kept = np.flatnonzero(np.arange(60) % 3)
    weighted = tight(model).fit(X, y, sample_weight=np.arange(60) % 3 > 0)
    alone = tight(model).fit(X[kept], y[kept])
    assert_array_equal(weighted.support_, kept[alone.support_])
    assert_array_equal(weighted.support_vectors_, X[weighted.support_])
    gram = np.exp(-alone.gamma_ * ((X[:, None] - X) ** 2).sum(axis=2))
    ready = tight(model, kernel="precomputed").fit(gram, y, sample_weight=np.arange(60) % 3 > 0)
    assert_allclose(outputs(ready, gram), outputs(alone, X), atol=1e-6)


@each_model(ALL_MODELS + [variant(model, class_weight="balanced") for model in CLASSIFIERS])
@each_storage(DENSE_AND_CSR)
def test_weights_equal_repeated_rows(model, store):
    X, y = noisy(model, 60)
    counts = np.arange(60) % 4
    weighted = tight(model).fit(store(X), y, sample_weight=counts)
    repeated = tight(model).fit(store(X.repeat(counts, axis=0)), y.repeat(counts))
    assert_same_outputs(weighted, repeated, X)


@each_model(ESTIMATORS)
@pytest.mark.parametrize("bad", [-1, np.nan, np.inf, 1e200])
def test_impossible_weights(model, bad):
    X, y = sample(model)
    with pytest.raises(ValueError, match="sample_weight"):
        variant(model).fit(X, y, sample_weight=np.r_[bad, np.ones(79)])


@each_model(CLASSIFIERS)
@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_impossible_class_weights(model, bad):
    with pytest.raises(ValueError, match="class_weight"):
        variant(model, class_weight={0: bad}).fit(*sample(model))


@each_model(ESTIMATORS)
def test_no_weight_at_all(model):
    with pytest.raises(ValueError, match="weight"):
        variant(model).fit(*sample(model), sample_weight=np.zeros(80))


OTHER_CLASSIFIERS = [
    SVC(kernel="linear"),
    SVC(C=np.inf),
    LinearSVC(keep_duals=True, penalize_intercept=True),
    KernelLogisticRegression(),
    NystroemSVC(),
    NearestCentroid(),
]


@each_model(ALL_CLASSIFIERS + OTHER_CLASSIFIERS)
@pytest.mark.parametrize(("n_classes", "own"), [(2, 0), (2, 1), (3, 1)])
def test_weight_on_one_class_gives_a_constant(model, n_classes, own):
    X, y = sample(model, n_classes=n_classes)
    model = variant(model, probability=True)
    with pytest.warns(UserWarning, match=f"Only one class, {own}, has any weight"):
        model.fit(X, y, sample_weight=y == own)
    assert_array_equal(model.classes_, np.arange(n_classes))
    assert_array_equal(model.predict(np.vstack([X, 1e6 * X])), own)
    if hasattr(model, "predict_proba"):
        assert_array_equal(model.predict_proba(X)[:, own], 1)


@each_model(CLASSIFIERS)
def test_class_weights_that_leave_one_class_or_none(model):
    X, y = sample(model)
    with pytest.warns(UserWarning, match="Only one class"):
        assert_array_equal(variant(model, class_weight={0: 0, 1: 1}).fit(X, y).predict(X), 1)
    with pytest.raises(ValueError, match="Every class has a weight of zero"):
        variant(model, class_weight={0: 0, 1: 0}).fit(X, y)


@each_model([LinearSVC(), SVC()])
def test_a_bootstrap_that_misses_a_class_does_not_end_the_ensemble(model):
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) < 2
    with pytest.warns(UserWarning) as caught:
        ensemble = BaggingClassifier(model, 30, random_state=0).fit(X, y)
    assert any("Only one class" in str(warning.message) for warning in caught)
    assert ensemble.score(X, y) >= 0.99


@each_model(ESTIMATORS)
def test_a_strided_weight_column(model):
    X, y = sample(model)
    table = np.random.default_rng(0).uniform(0.5, 2, (80, 3))
    strided = variant(model).fit(X, y, sample_weight=table[:, 1])
    assert_same_outputs(strided, variant(model).fit(X, y, sample_weight=list(table[:, 1])), X, 0)


@each_model([*KERNEL_CLASSIFIERS, LinearSVC(), LinearSVC(multi_class="crammer_singer")])
def test_class_weights_equal_sample_weights(model):
    X, y = noisy(model, 200)
    model = tight(model, nu=0.3, gamma=0.5)
    by_class = variant(model, class_weight={0: 1, 1: 5}).fit(X, y)
    assert_same_outputs(by_class, variant(model).fit(X, y, sample_weight=1 + 4 * y), X)
    assert by_class.predict(X).sum() > variant(model).fit(X, y).predict(X).sum()


@pytest.mark.parametrize("key", [1, "1"])
def test_classes_that_are_numbers_in_text(key):
    X, y = sample(SVC())
    assert_array_equal(SVC(class_weight={key: 3}).fit(X, y.astype(str)).class_weight_, [1, 3])


def test_one_vs_rest_weighs_a_class_only_where_it_is_positive():
    X, y = sample(LinearSVC(), n_classes=3)
    plain, heavy = (tight(LinearSVC(class_weight=w)).fit(X, y) for w in (None, {2: 9}))
    assert_allclose(heavy.coef_[:2], plain.coef_[:2], atol=1e-5)
    assert np.abs(heavy.intercept_[2] - plain.intercept_[2]) > 0.1
