"""The GPU solver, judged by the oracle."""

import sys

import numpy as np
import oracle
import pytest
from datasets import STORAGE, column, noisy, sample, separable, some_weights
from emulated_cupy import ON_CARD
from helpers import KERNEL_MODELS, each_model, each_storage, variant
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from stress.problems import HAZARDS, hazardous_problem
from stress.random_problems import judge

from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from widemargin._core import KernelFormula
from widemargin._gpu import rows, tuning
from widemargin._gpu.card import open_card
from widemargin._gpu.values import KernelValues, Lists

KERNELS = [
    KernelFormula("rbf", 0.05),
    KernelFormula("poly", 0.05, 1.0, 3),
    KernelFormula("sigmoid", 0.02, -0.5),
    KernelFormula("linear"),
]


def on_gpu(model, **settings):
    return variant(model, device="cuda", **settings)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("offset", [0, 300])
def test_float64_sums_are_within_their_bound_and_split_sums_near(kernel, offset):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(150, 53)), rng.normal(size=140)
    X[:20, 0] += offset
    precise = X.astype(np.longdouble)
    products, norms = precise @ precise[10:].T, (precise**2).sum(axis=1)
    inner = kernel.gamma * products + kernel.coef0
    distances = norms[:, None] + norms[10:] - 2 * products
    K = {"rbf": np.exp(-kernel.gamma * distances), "poly": inner**3, "sigmoid": np.tanh(inner)}
    expected = K.get(kernel.name, products) @ weights
    with open_card("cuda") as card:
        own = rows.CardRows(card, X, None)
        values = KernelValues(kernel, own, own, tuning.SET_SIZE)
        left, right = (
            Lists.at(card, card.upload(np.arange(i, 150), np.int32), np.r_[0], np.r_[150 - i])
            for i in (0, 10)
        )
        magnitudes = values.left.magnitudes.download()
        sizes = magnitudes * (magnitudes[10:] @ np.abs(weights))
        for float64 in (True, False)[: 1 + (offset == 0)]:
            totals = card.zeros(150)
            bound = values.subtract(left, right, card.upload(weights), totals, float64)
            assert bound < 1e-13
            assert (abs(totals.download() + expected) <= (bound if float64 else 2e-7) * sizes).all()


@each_model(KERNEL_MODELS)
@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear", "sigmoid"])
def test_every_formulation_and_kernel_is_optimal(model, kernel):
    X, y = sample(model, n=70, d=20)
    weights = some_weights(70) * (np.arange(70) % 9 > 0)
    model = on_gpu(model, kernel=kernel, gamma=0.01 if kernel == "sigmoid" else "scale", C=0.5)
    model.fit(X + 0.3, y, weights)
    assert model.converged_.all()
    assert not oracle.find_faults(model, X + 0.3, oracle.certify(model, X + 0.3, y, weights))
    if kernel != "sigmoid":
        twin = variant(model, device="cpu").fit(X + 0.3, y, weights)
        assert model.gamma_ == twin.gamma_
        assert_allclose(model.objective_, twin.objective_, rtol=3e-3)
        assert model.duality_gap_.max() < 3e-3


@each_storage({name: STORAGE[name] for name in ("dense32", "csr64", "csr32-wide-index")})
def test_rows_in_any_storage(store, monkeypatch):
    monkeypatch.setattr("widemargin._training.data.FEW_ROWS", 0)  # so that they stay sparse
    monkeypatch.setattr(rows, "_STORED_AT_A_TIME", 100)
    X, y = sample(SVC(), n=60, d=40, density=0.2)
    X[5] = 0
    oracle.assert_optimal(on_gpu(SVC()).fit(store(X), y), store(X), y)


@each_model([SVC(), NuSVC(nu=0.6), SVR(C=0.1), NuSVR(C=0.1), OneClassSVM()])
def test_samples_leaps_and_shrinking(model):
    X, y = noisy(model, 500)
    model = on_gpu(model, gamma=0.2).fit(X, y)
    oracle.assert_optimal(model, X, y)
    assert model._work["shrinks"] >= 2


def test_no_shrinking():
    X, y = noisy(SVC(), 400)
    model = on_gpu(SVC(shrinking=False)).fit(X, y)
    oracle.assert_optimal(model, X, y)
    assert model._work["shrinks"] == 0


def test_the_order_in_which_threads_run_changes_no_bit(emulator):
    X, y = sample(NuSVC(), n=640, d=18, n_classes=3, noise=2)
    first = on_gpu(NuSVC(tol=0.05)).fit(X, y)
    emulator.backwards = True
    assert_array_equal(on_gpu(NuSVC(tol=0.05)).fit(X, y).dual_coef_, first.dual_coef_)
    assert {"partition", "fill", "put_back", "split_sums"} <= set(emulator.launches)


def test_the_shipped_block_sizes(monkeypatch, cupy):
    monkeypatch.undo()
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr(tuning, "MANY_PROBLEMS", 1)
    X, y = sample(SVC(), n=300)
    oracle.assert_optimal(on_gpu(SVC(tol=0.1)).fit(X, y), X, y)


@pytest.mark.skipif(not ON_CARD, reason="too large to emulate")
@each_model(KERNEL_MODELS)
def test_many_rows_repeat_their_bits_and_match_the_cpu(model, monkeypatch):
    monkeypatch.undo()
    X, y = sample(model, n=40_000, d=150, n_classes=3)
    first, second = (on_gpu(model).fit(X, y) for _ in range(2))
    assert_array_equal(first.dual_coef_, second.dual_coef_)
    twin = variant(model).fit(X, y)
    assert_allclose(first.objective_, twin.objective_, rtol=1e-3)
    assert_allclose(oracle.outputs(first, X[:500]), oracle.outputs(twin, X[:500]), atol=0.05)


def test_hard_margins_and_tubes():
    X, y = separable()
    oracle.assert_optimal(on_gpu(SVC(C=np.inf)).fit(X, y), X, y)
    oracle.assert_optimal(on_gpu(SVR(C=np.inf)).fit(X, X[:, 0]), X, X[:, 0], gap=1)
    with pytest.raises(ValueError, match="not separable"):
        on_gpu(SVC(C=np.inf, kernel="linear")).fit(column(0, 1, 2, 3), [0, 1, 0, 1])


def test_a_tolerance_past_float32_is_met():
    X, y = sample(SVC())
    oracle.assert_optimal(on_gpu(SVC(tol=1e-10)).fit(X, y), X, y)


def test_a_tolerance_past_float64_ends_in_a_warning():
    X, y = sample(SVC(), n=30)
    with pytest.warns(ConvergenceWarning, match="rounding"):
        model = on_gpu(SVC(tol=1e-17)).fit(X, y)
    oracle.assert_report_is_true(model, X, y)
    assert model.duality_gap_ < 1e-9


def test_one_outlier_does_not_send_the_rounds_to_float64(emulator):
    X, y = sample(SVC(), n=120)
    X[7] *= 1e6
    oracle.assert_optimal(on_gpu(SVC(gamma=0.3)).fit(X, y), X, y)
    assert "exact_tiles" not in emulator.launches


@pytest.mark.parametrize("hazard", HAZARDS, ids=lambda hazard: hazard.__name__)
def test_hazards_give_no_wrong_model(hazard):
    problems = (hazardous_problem(seed, hazard.__name__) for seed in range(200))
    model, X, y, weights = next(
        (model, X, *rest)
        for model, X, *rest in problems
        if getattr(model, "kernel", None) == "rbf" and X.shape[0] < 100
    )
    verdict = judge(on_gpu(model, max_iter=3000), X, y, weights)
    assert verdict.outcome != "wrong", verdict


@each_model([*KERNEL_MODELS, SVC(C=1e4, kernel="linear"), SVR(C=100, kernel="linear")])
def test_max_iter_leaves_a_feasible_model_and_a_true_gap(model):
    X, y = sample(model)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = on_gpu(model, max_iter=5).fit(X, y)
    assert model.n_iter_ == 5
    oracle.assert_report_is_true(model, X, y)


@pytest.mark.parametrize("quantile", [0.2, [0.9, 0.3]])
def test_several_outputs_on_the_card(quantile):
    X, y = sample(SVR())
    y = y if np.ndim(quantile) else np.column_stack([y, 3 * y * y])
    assert len(oracle.assert_optimal(on_gpu(SVR(), quantile=quantile).fit(X, y), X, y)) == 2
