"""What users meet with device="cuda": shared features, arrays on the card, limits and errors."""

import pickle
import sys

import numpy as np
import oracle
import pytest
from datasets import sample
from emulated_cupy import ON_CARD
from helpers import KERNEL_MODELS, assert_same_outputs, each_model, run_python, variant
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from widemargin import SVC, SVR, NuSVC, PathSearchCV, io
from widemargin._cli import main
from widemargin._core import Control
from widemargin._gpu import tuning

X, y = sample(SVC(), n=60, n_classes=3)


def used_bytes(cupy):
    return cupy.get_default_memory_pool().used_bytes()


def test_probabilities_are_the_cpus():
    model = SVC(probability=True, tol=1e-6)
    found = variant(model, device="cuda").fit(X, y > 0).predict_proba(X)
    assert_allclose(found, model.fit(X, y > 0).predict_proba(X), atol=1e-4)


@each_model(KERNEL_MODELS)
def test_a_warm_start_from_the_cpus_optimum_has_nothing_to_do(model):
    X, y = sample(model)
    model = variant(model, warm_start=True, tol=1e-5).fit(X, y)
    model.set_params(device="cuda", tol=1e-3).fit(X, y)
    assert model.n_iter_ == 0
    oracle.assert_optimal(model.set_params(warm_start=True).fit(X[9:], y[9:]), X[9:], y[9:])


def test_a_search_scores_as_on_the_cpu(cupy):
    X, y = sample(SVR(), n=40)
    model, grid = SVR(gamma=0.2, tol=1e-5), {"C": [0.3, 3]}
    found = PathSearchCV(variant(model, device="cuda"), grid, cv=2).fit(cupy.asarray(X), y)
    expected = PathSearchCV(model, grid, cv=2).fit(X, y).cv_results_["mean_test_score"]
    assert_allclose(found.cv_results_["mean_test_score"], expected, atol=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid", "linear"])
def test_predictions_are_the_cpus(kernel, cupy, monkeypatch):
    monkeypatch.setattr(tuning, "MOST_PROBLEMS", 2)
    model = SVC(kernel=kernel, decision_function_shape="ovo").fit(X + 2, y)
    rows = np.vstack([X, 3 * X]) + 2
    expected, labels = model.decision_function(rows), model.predict(rows)
    model.set_params(device="cuda")
    for given in (rows, sparse.csr_array(rows), cupy.asarray(rows)):
        assert_allclose(model.decision_function(given), expected, atol=1e-9)
    assert_array_equal(model.predict(cupy.asarray(rows)), labels)


def test_a_model_without_support_vectors_predicts():
    model = SVR(epsilon=9, device="cuda").fit(X, y)
    assert_array_equal(model.predict(X), np.ones(60))


def test_arrays_on_the_card_give_the_same_model(cupy):
    rows, weights = X.astype(np.float32), np.arange(60) % 4
    expected = SVC(device="cuda", tol=1e-7).fit(rows, y, weights)
    model = SVC(device="cuda:0", tol=1e-7).fit(*map(cupy.asarray, (rows, y, weights)))
    assert_same_outputs(model, expected, X)
    assert type(model.support_vectors_) is np.ndarray
    assert_array_equal(model.support_vectors_, rows[model.support_])
    assert (model.n_features_in_, model.shape_fit_) == (4, (60, 4))
    with pytest.raises(ValueError, match="X has 3 features"):
        model.predict(cupy.asarray(X[:, :3]))


def test_rows_on_the_card_do_not_come_to_the_host(emulator):
    X, y = sample(SVC(), n=3000, d=16)
    model = SVC(device="cuda", max_iter=1, shrinking=False)
    with pytest.warns(ConvergenceWarning):
        model.fit(emulator.asarray(X), y).predict(emulator.asarray(X))
    assert max(emulator.downloads) < X.nbytes / 2


@pytest.mark.skipif(not ON_CARD, reason="needs a card")
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int64"])
def test_torch_tensors(dtype):
    torch = pytest.importorskip("torch")
    rows = torch.tensor(10 * X.T.copy(), device="cuda").to(getattr(torch, dtype)).T
    model = SVC(device="cuda").fit(rows, torch.tensor(y, device="cuda"))
    oracle.assert_optimal(model, rows.cpu().numpy(), y)
    assert_array_equal(model.predict(rows), model.predict(rows.cpu().numpy()))


def test_bad_rows_are_named(cupy):
    model, bad = SVC(device="cuda").fit(X, y), X.copy()
    bad[17, 1] = np.nan
    for given in (bad, cupy.asarray(bad)):
        with pytest.raises(ValueError, match="NaN in row 17"):
            model.fit(given, y)
        with pytest.raises(ValueError, match="NaN in row 17"):
            model.predict(given)
    with pytest.raises(ValueError, match="2D array"):
        model.fit(cupy.asarray(X[:, 0]), y)


def test_a_model_travels_to_a_machine_without_a_gpu(tmp_path, monkeypatch):
    model = SVC(device="cuda").fit(X, y)
    expected, pickled = model.decision_function(X), pickle.dumps(model)
    io.save_model(model, tmp_path / "model")
    monkeypatch.setitem(sys.modules, "cupy", None)
    for copy in (pickle.loads(pickled), io.load_model(tmp_path / "model")):
        assert_allclose(copy.decision_function(X), expected, atol=1e-9)
        with pytest.raises(ImportError, match=r"pip install .*cuda13"):
            copy.fit(X, y)


def test_the_cpu_never_imports_cupy(tmp_path):
    (tmp_path / "cupy.py").write_text("raise SystemExit('CuPy was imported')")
    run_python(
        "import widemargin as w; w.SVC().fit([[0], [1]], [0, 1]).predict([[2]])", cwd=tmp_path
    )


@pytest.mark.parametrize(
    ("settings", "card", "error", "message"),
    [
        ({}, {"capabilities": []}, RuntimeError, "no usable GPU.*nvidia-smi"),
        ({}, {"capabilities": ["75"]}, RuntimeError, r"capability 7\.5.*8\.0"),
        ({"device": "cuda:1"}, {}, RuntimeError, "CUDA sees 1"),
        ({"device": "gpu"}, {}, ValueError, "'cpu' or 'cuda'"),
        ({"kernel": np.inner}, {}, ValueError, 'callable kernel needs device="cpu"'),
        ({"kernel": "precomputed"}, {}, ValueError, 'precomputed. needs device="cpu"'),
        ({}, {"total_bytes": 50_000}, MemoryError, "60 rows of 4 features would take"),
        ({}, {"total_bytes": 150_000}, MemoryError, "60 rows of 4 features would take"),
    ],
)
def test_a_refusal_changes_nothing(settings, card, error, message, emulator):
    model = SVC().fit(X[:30, :2], y[:30]).set_params(**{"device": "cuda"} | settings)
    before = dict(vars(model))
    vars(emulator).update(card)
    with pytest.raises(error, match=message):
        model.fit(X, y)
    assert vars(model).keys() == before.keys()
    assert all(value is before[name] for name, value in vars(model).items())
    assert (emulator.launches, emulator.used_bytes) == ([], 0)


def test_sparse_rows_that_are_too_wide_are_refused():
    wide = sparse.csr_array((np.ones(2000), np.arange(2000), np.arange(2001)), (2000, 10**9))
    with pytest.raises(MemoryError, match="made dense"):
        SVC(device="cuda").fit(wide, np.arange(2000) % 2)


def test_memory_that_runs_out_midway_is_all_returned(emulator, monkeypatch):
    monkeypatch.setattr(Control, "report", lambda *_: setattr(emulator, "total_bytes", 0))
    with pytest.raises(MemoryError, match="ran out of memory") as kept:
        SVC(device="cuda").fit(X, y)
    assert kept.tb and emulator.launches and emulator.used_bytes == 0


def test_a_small_card_works_in_parts(emulator):
    whole, rows = SVC(device="cuda").fit(X, y), np.tile(X, (40, 1))
    expected = whole.decision_function(rows)
    emulator.total_bytes, emulator.launches = 300_000, []
    parts = SVC(device="cuda").fit(X, y)
    assert emulator.launches.count("certify") == 3
    assert_allclose(parts.dual_coef_, whole.dual_coef_, atol=1e-9)
    emulator.launches = []
    assert_allclose(whole.decision_function(rows), expected, atol=1e-12)
    assert emulator.launches.count("measure") > 2


def test_another_card(emulator):
    emulator.capabilities = ["70", "120"]
    model = SVC(device="cuda:1").fit(X, y)
    assert emulator.current == 0
    with pytest.raises(ValueError, match="X is on cuda:0"):
        model.predict(emulator.asarray(X))


def test_ctrl_c_frees_the_card_and_keeps_the_estimator(cupy, monkeypatch):
    def press(control, fraction):
        if fraction > 0:
            raise KeyboardInterrupt

    model, before = NuSVC(device="cuda", tol=1e-12), used_bytes(cupy)
    monkeypatch.setattr(Control, "report", press)
    with pytest.raises(KeyboardInterrupt) as kept:
        model.fit(X, y)
    assert kept.tb and used_bytes(cupy) == before
    assert not hasattr(model, "n_features_in_")


@each_model(KERNEL_MODELS)
def test_max_time_leaves_a_feasible_model_and_a_true_gap(model, monkeypatch):
    # The time ends at a fixed point of the work, however fast the machine is.
    looks = iter(range(12, 0, -1))
    monkeypatch.setattr(Control, "seconds_left", lambda _: 1e3 * next(looks, 0))
    monkeypatch.setattr(tuning, "REDUCTION", 0.9)
    X, y = sample(model, n=150)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = variant(model, device="cuda", max_time=1e9).fit(X, y)
    assert model.n_iter_ > 0
    oracle.assert_report_is_true(model, X, y)


@each_model(KERNEL_MODELS)
def test_a_check_that_max_time_cannot_pay_for_is_abandoned(model, monkeypatch):
    X, y = sample(model, n=300)
    finished = variant(model).fit(X, y)
    model = variant(model, warm_start=True).fit(X, y).set_params(device="cuda", max_time=1e-9)
    for name, value in {"GRACE": 0, "LAUNCH_WORK": 1, "ESTIMATE_ROWS": 150}.items():
        monkeypatch.setattr(tuning, name, value)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model.fit(X, y)
    assert model.duality_gap_ == np.inf and not model.converged_
    assert_same_outputs(model, finished, X[:20], tolerance=0.1)


def test_progress_rises_to_the_end(monkeypatch):
    seen = []
    monkeypatch.setattr(Control, "report", lambda _, fraction: seen.append(fraction))
    monkeypatch.setattr(tuning, "ROUNDS_BETWEEN_REVIEWS", 2)
    SVC(device="cuda").fit(X, y)
    assert seen == sorted(seen) and seen[-1] == 1 and len(set(seen)) > 2


def test_the_command_line(tmp_path, monkeypatch, emulator, capsys):
    monkeypatch.chdir(tmp_path)
    io.dump_svmlight(X, y, "data.txt")
    assert main(["train", "data.txt", "model", "--device", "cuda"]) == 0
    assert "improve" in emulator.launches
    emulator.launches = []
    assert main(["predict", "model", "data.txt"]) == 0
    expected = capsys.readouterr().out
    assert not emulator.launches
    assert main(["predict", "model", "data.txt", "--device", "cuda"]) == 0
    assert emulator.launches and capsys.readouterr().out == expected
    emulator.capabilities = []
    for command in (["train", "missing.txt", "model"], ["predict", "model", "data.txt"]):
        with pytest.raises(SystemExit):
            main([*command, "--device", "cuda"])
        assert "no usable GPU" in capsys.readouterr().err
