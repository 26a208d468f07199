"""Stopping, progress, threads and processes."""

import _thread
import os
import re
import runpy
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import oracle
import pytest
from datasets import sample
from helpers import ALL_MODELS, ESTIMATORS, each_model, run_python, variant
from numpy.testing import assert_array_equal
from oracle import is_linear, outputs
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from widemargin import SVC, LinearSVC, show_config
from widemargin._core import native, threads


def endless(model, n_classes=2, n=60_000, **settings):
    """An estimator and data that would keep it busy for many seconds."""
    if is_linear(model):
        X, y = sample(model, n=n // 3, d=50, n_classes=n_classes, noise=2)
        slow = {"dual": True, "C": 1e4, "tol": 1e-14, "max_iter": 10**9}
        return variant(model, **slow | settings), X * np.geomspace(1, 1000, 50), y
    X, y = sample(model, n=n, d=100, n_classes=n_classes, noise=2)
    return variant(model, C=1000, **settings), X, y


def cpu_seconds_to_interrupt(action):
    """The CPU time that this thread spends after Ctrl-C, which a busy machine does not inflate."""
    pressed, caller = [], threading.get_ident()

    def clock():
        if hasattr(time, "pthread_getcpuclockid"):
            return time.clock_gettime(time.pthread_getcpuclockid(caller))
        return time.process_time() / os.cpu_count()

    def press():
        pressed.append(clock())
        _thread.interrupt_main()

    timer = threading.Timer(0.4, press)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            action()
    finally:
        timer.cancel()
    return clock() - pressed[0]


@each_model(ESTIMATORS)
@pytest.mark.parametrize(("n_jobs", "n_classes"), [(1, 2), (2, 2), (2, 3)])
def test_ctrl_c_ends_a_fit(model, n_jobs, n_classes):
    slow, X, y = endless(model, n_classes, n_jobs=n_jobs)
    assert cpu_seconds_to_interrupt(lambda: slow.fit(X, y)) < 0.3
    X, y = sample(model)
    slow.set_params(**variant(model, keep_duals=True).get_params())
    oracle.assert_optimal(slow.fit(X, y), X, y)


@each_model([LinearSVC(loss="hinge"), LinearSVC(penalty="l1"), LinearSVC(loss="logistic")])
def test_ctrl_c_ends_a_primal_fit(model):
    X, y = sample(model, n=10_000, d=900, n_classes=20)
    model = variant(model, dual=False, tol=1e-12)
    assert cpu_seconds_to_interrupt(lambda: model.fit(X, y)) < 0.3


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_a_prediction(n_jobs):
    X, y = sample(SVC(), n=4000, d=20, noise=9)
    model = SVC(n_jobs=n_jobs, precision="float64").fit(X, y)
    expected, many = model.decision_function(X[:9]), np.tile(X.astype(np.float32), (400, 1))
    assert cpu_seconds_to_interrupt(lambda: model.predict(many)) < 0.3
    assert_array_equal(model.decision_function(X[:9]), expected)


@each_model(ESTIMATORS)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_max_time_gives_the_best_model_so_far(model, n_classes):
    model, X, y = endless(model, n_classes, n=12_000, max_time=0.01)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model.fit(X, y)
    assert not model.converged_.any()
    assert np.isfinite(outputs(model, X[:50])).all()
    assert (model.duality_gap_ > 1e-6).all()


@each_model(ESTIMATORS)
def test_time_to_spare_changes_nothing(model):
    X, y = sample(model)
    limited = variant(model, max_time=600).fit(X, y)
    assert_array_equal(outputs(limited, X), outputs(variant(model).fit(X, y), X))


@each_model([SVC(), LinearSVC(loss="hinge")])
def test_progress_goes_to_stderr_in_plain_lines(model, capfd):
    model, X, y = endless(model, n=10_000, max_time=0.2)
    with pytest.warns(ConvergenceWarning):
        model.fit(X, y)
    assert capfd.readouterr() == ("", "")
    with pytest.warns(ConvergenceWarning):
        model.set_params(verbose=True).fit(X, y)
    out, err = capfd.readouterr()
    assert not out
    assert "% of the way" in err
    assert err.endswith("\n")
    assert "\r" not in err


def test_other_python_threads_run_during_a_fit():
    model, X, y = endless(SVC(), max_time=0.5, n_jobs=1)
    ticks = 0
    with pytest.warns(ConvergenceWarning), ThreadPoolExecutor(1) as pool:
        fit = pool.submit(model.fit, X, y)
        while not fit.done():
            time.sleep(0.001)
            ticks += 1
    # A fit that held the lock would let go of it only to poll, about ten times.
    assert ticks > 40


@each_model([*ALL_MODELS, SVC(probability=True)])
def test_concurrent_fits_give_one_result(model):
    X, y = sample(model, n=1100, d=10)
    model = variant(model, random_state=0)
    with ThreadPoolExecutor(2) as pool:
        fits = list(pool.map(lambda _: variant(model).fit(X, y), range(8)))
    results = [getattr(fit, "predict_proba", None) or fit.predict for fit in fits]
    assert len({result(X).tobytes() for result in results}) == 1
    assert len({outputs(fit, X).tobytes() for fit in fits}) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_forked_child_can_fit():
    run_python("""
        import os, signal
        from datasets import sample
        from helpers import ESTIMATORS, variant

        def fit_all():
            for model in ESTIMATORS:
                X, y = sample(model, n=2000, d=50)
                variant(model, n_jobs=2).fit(X, y).predict(X)

        fit_all()
        if os.fork() == 0:
            signal.alarm(120)
            fit_all()
            os._exit(0)
        assert os.wait()[1] == 0
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="libgomp is Linux's")
def test_a_child_can_fit_if_only_another_library_used_openmp_before_the_fork():
    mapped = run_python("import widemargin._core; print(open('/proc/self/maps').read())").stdout
    [libgomp] = set(re.findall(r"/\S*libgomp\S*", mapped))
    run_python(f"""
        import ctypes, os, signal
        nothing = ctypes.CDLL(None).getpid
        ctypes.CDLL({libgomp!r}).GOMP_parallel(nothing, None, 2, 0)
        if os.fork() == 0:
            signal.alarm(60)
            from datasets import sample
            from widemargin import SVC, LinearSVC
            for model in (SVC(n_jobs=2), LinearSVC(n_jobs=2)):
                assert model.fit(*sample(model, n=3000, d=50)).converged_.all()
            os._exit(0)
        assert os.wait()[1] == 0
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="only there does OpenMP pin threads")
@pytest.mark.parametrize(
    ("first", "second"), [("sklearn", "widemargin._core"), ("widemargin._core", "sklearn")]
)
def test_binding_threads_to_cpus_loses_none(first, second):
    """scikit-learn brings another copy of OpenMP. The core's places must span all CPUs too."""
    code = f"""
        import {first}, {second}, threadpoolctl
        libraries = threadpoolctl.ThreadpoolController().select(user_api="openmp").lib_controllers
        print(widemargin._core.thread_count(None), min(each.num_threads for each in libraries))
    """
    printed = run_python(code, OMP_PROC_BIND="true", OMP_NUM_THREADS="").stdout
    assert printed.split() == [str(joblib.cpu_count()), str(len(os.sched_getaffinity(0)))]


def test_the_default_is_joblibs_count_of_cpus():
    code = "import widemargin; widemargin.show_config()"
    assert "threads: 1\n" in run_python(code, LOKY_MAX_CPU_COUNT="1", OMP_NUM_THREADS="4").stdout


def test_a_build_without_openmp_says_so(monkeypatch):
    monkeypatch.setattr(native, "openmp_threads", lambda: 0)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with pytest.warns(RuntimeWarning, match="built without OpenMP"):
        assert runpy.run_path(threads.__file__)["thread_count"](8) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="threadpoolctl may not find a bundled OpenMP")
def test_threadpoolctl_limits_the_threads(capsys):
    with threadpool_limits(1):
        show_config()
    assert "threads: 1\n" in capsys.readouterr().out


def test_the_environment_chooses_instruction_set_and_threads():
    for name in native.available_isas():
        code = "import widemargin; widemargin.show_config()"
        printed = run_python(code, WIDEMARGIN_ISA=name, OMP_NUM_THREADS="1").stdout
        assert f"instruction set: {name}\n" in printed
        assert "threads: 1\n" in printed
    with pytest.raises(AssertionError, match="WIDEMARGIN_ISA=mmx"):
        run_python(code, WIDEMARGIN_ISA="mmx")
