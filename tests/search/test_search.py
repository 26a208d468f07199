"""PathSearchCV gives GridSearchCV's results, from less work."""

import pickle
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from datasets import csr, sample, some_weights
from helpers import each_model, variant
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from oracle import assert_optimal, outputs
from sklearn import model_selection as selection
from sklearn.base import is_classifier
from sklearn.datasets import make_circles
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

from widemargin import (
    SVC,
    SVR,
    EigenFeatures,
    KernelLogisticRegression,
    LinearSVC,
    LinearSVR,
    NearestCentroid,
    NuSVC,
    NuSVR,
    NystroemSVC,
    NystroemSVR,
    OneClassSVM,
    PathSearchCV,
)
from widemargin._core import thread_count
from widemargin._search.data import Sample
from widemargin._search.dispatch import Workers
from widemargin._search.grid import default_grid
from widemargin._search.jobs import Runner

GRID = {"C": [4.0, 0.25, 1.0], "gamma": [0.1, 0.5]}
SEARCHES = [
    (SVC(), GRID),
    (SVC(class_weight="balanced"), {"C": [1, 4, np.inf], "gamma": ["scale", "auto"]}),
    (SVC(), [{"kernel": ["linear"], "C": [1, 2]}, {"kernel": ["poly"], "degree": [1, 2]}]),
    (SVC(kernel="sigmoid"), {"C": [1, 4], "gamma": [0.1]}),
    (NuSVC(), {"nu": [0.4, 0.6], "gamma": [0.5]}),
    (SVR(), GRID | {"epsilon": [0.0, 0.2]}),
    (NuSVR(), GRID),
    (LinearSVC(loss="hinge"), {"C": [0.1, 1.0]}),
    (LinearSVC(penalty="l1"), {"C": [0.5, 1.0], "loss": ["logistic", "squared_hinge"]}),
    (LinearSVR(), {"C": [0.1, 1.0]}),
    (KernelLogisticRegression(), GRID),
    (NystroemSVC(n_components=20), GRID),
    (NystroemSVR(n_components=20), GRID),
    (NearestCentroid(), {}),
]


@pytest.fixture
def shared(monkeypatch):
    """Fails a search that falls back on separate fits, which would pass any comparison."""
    monkeypatch.delattr(Runner, "_run_apart")
    run = Runner._run_together

    def strictly(runner, job, sample):  # nor may an error make it fit the folds one by one
        return run(
            replace(runner, scoring=replace(runner.scoring, error_score="raise")), job, sample
        )

    monkeypatch.setattr(Runner, "_run_together", strictly)


def exact(model):
    return variant(model, tol=1e-9, max_iter=-1, n_jobs=1)


def fingerprint(model, X, y=None):
    """A score that any change of the decision function shows in."""
    return float(np.sin(outputs(model, X)).mean())


def compare(model, grid, X, y, params=None, **options):
    ours = PathSearchCV(model, grid, **{"cv": 3} | options).fit(X, y, **params or {})
    theirs = GridSearchCV(model, grid, **{"cv": 3} | options).fit(X, y, **params or {})
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        actual = ours.cv_results_[key]
        if key.endswith("_time"):
            assert actual.shape == expected.shape and (actual >= 0).all()
        elif key.startswith("param_"):
            assert actual.tolist() == expected.tolist()
        elif key == "params":
            assert actual == expected
        else:
            assert_allclose(actual, expected, atol=1e-4, err_msg=key)
    for name in ("best_index_", "best_params_", "n_splits_", "multimetric_", "n_features_in_"):
        assert getattr(ours, name, None) == getattr(theirs, name, None)
    assert getattr(ours, "best_score_", 0) == pytest.approx(
        getattr(theirs, "best_score_", 0), abs=1e-4
    )
    return ours, theirs


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("scoring", [None, fingerprint], ids=["default", "fingerprint"])
@pytest.mark.parametrize(("model", "grid"), SEARCHES, ids=lambda it: type(it).__name__)
def test_results_are_those_of_separate_fits(model, grid, scoring):
    X, y = sample(model, 90, n_classes=3)
    ours, theirs = compare(exact(model), grid, X, y, scoring=scoring, return_train_score=True)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert ours.score(X, y) == theirs.score(X, y)


@pytest.mark.usefixtures("shared")
def test_one_class_needs_no_targets():
    X, _ = sample(SVR())
    grid = {"nu": [0.2, 0.5], "gamma": [0.1, "scale"]}
    compare(exact(OneClassSVM()), grid, X, None, scoring=fingerprint)


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("scoring", ["roc_auc", fingerprint], ids=["named", "fingerprint"])
@pytest.mark.parametrize("form", ["csr", "frame", "list", "precomputed", "callable"])
def test_any_form_of_data(form, scoring):
    X, y = sample(SVC(), density=0.7)
    X, kernel = {
        "csr": (csr(X), "rbf"),
        "frame": (pd.DataFrame(X, columns=list("abcd"), index=np.arange(80)[::-1]), "rbf"),
        "list": (X.tolist(), "rbf"),
        "precomputed": (rbf_kernel(X), "precomputed"),
        "callable": (X, rbf_kernel),
    }[form]
    y = pd.Series(np.array(["no", "yes"])[y]) if form == "frame" else y.tolist()
    compare(exact(SVC(kernel=kernel, gamma=0.3)), {"C": [1, 3]}, X, y, scoring=scoring)


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize(
    "cv",
    [
        selection.GroupKFold(3),
        selection.ShuffleSplit(3, random_state=0),
        selection.TimeSeriesSplit(3),
        [(np.arange(60) // 2, np.arange(40, 80)), (np.arange(80) % 3 > 0, np.arange(80) % 3 == 0)],
    ],
    ids=["groups", "shuffled", "time", "repeats-and-masks"],
)
@each_model([SVC(), SVR()])
def test_any_splitter_with_weights(model, cv):
    X, y = sample(model)
    params = {"sample_weight": some_weights(80) * (np.arange(80) % 7 > 0)}
    if isinstance(cv, selection.GroupKFold):
        params["groups"] = np.arange(80) // 8

    def scoring(model, X, y, sample_weight=None):
        return fingerprint(model, X)

    compare(exact(model), GRID, X, y, params, cv=cv, scoring=scoring)


@pytest.mark.usefixtures("shared")
def test_weights_reach_a_scorer_that_takes_them():
    X, y = sample(SVC())
    weights, (train, test) = some_weights(80), np.split(np.arange(80), 2)
    search = PathSearchCV(exact(SVC()), {"C": [1, 2]}, cv=[(train, test)])
    alone = exact(SVC()).fit(X[train], y[train], weights[train])
    scores = search.fit(X, y, sample_weight=weights).cv_results_["mean_test_score"]
    assert scores[0] == pytest.approx(alone.score(X[test], y[test], weights[test]))
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        search.set_params(scoring=fingerprint).fit(X, y, sample_weight=weights)


@pytest.mark.parametrize("piped", [False, True])
def test_metadata_routing(piped):
    X, y = sample(SVC())
    params = {"groups": np.arange(80) // 8, "sample_weight": some_weights(80)}
    with sklearn.config_context(enable_metadata_routing=True):
        model, grid = exact(SVC()).set_fit_request(sample_weight=True), GRID
        if piped:
            model = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), model)
            grid = {"svc__C": [1, 2]}
        scorer = get_scorer("roc_auc").set_score_request(sample_weight=True)
        compare(model, grid, X, y, params, cv=selection.GroupKFold(3), scoring=scorer, n_jobs=1)


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("scoring", [None, fingerprint], ids=["default", "fingerprint"])
def test_pipelines_are_fitted_on_each_fold(scoring):
    X, y = sample(SVC())
    X[:10] *= 20
    model = make_pipeline(StandardScaler(), exact(SVC(gamma=0.5)))
    grid = {"standardscaler": [StandardScaler(), "passthrough"], "svc__C": [1, 8]}
    compare(model, grid, X, y, {"svc__sample_weight": some_weights(80)}, scoring=scoring)


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize(
    ("scoring", "refit"),
    [
        (["accuracy", "neg_log_loss"], "neg_log_loss"),
        ({"print": fingerprint, "f1": "f1_macro"}, False),
        (lambda model, X, y: {"count": model.support_.sum(), "rows": model.shape_fit_[0]}, "count"),
        ("neg_log_loss", lambda results: 2),
    ],
    ids=["list", "dict", "callable", "chosen"],
)
def test_metrics_probabilities_and_refit(scoring, refit):
    X, y = sample(SVC(), n_classes=3)
    compare(exact(SVC(probability=True)), GRID, X, y, scoring=scoring, refit=refit)


@pytest.mark.usefixtures("shared")
def test_a_class_that_one_fold_never_sees():
    X, y = sample(SVC())
    y[:3] = 2
    compare(exact(SVC()), GRID, X, y, cv=selection.KFold(3), scoring=fingerprint)


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("piped", [False, True])
@each_model(
    [SVC(gamma=0.5), SVR(gamma=0.5), LinearSVC(), NystroemSVC(), KernelLogisticRegression()]
)
def test_held_out_labels_do_not_leak(model, piped):
    """With so loose a tolerance, a start that had seen the labels would show."""
    X, y = sample(model, 90)
    model, key = variant(model, tol=0.1), "C"
    if piped:
        model, key = make_pipeline(StandardScaler(), model), f"{type(model).__name__.lower()}__C"
    search = PathSearchCV(model, {key: [1, 10]}, cv=selection.KFold(3), scoring=fingerprint)
    before = search.fit(X, y).cv_results_
    y[60:] = 1 - y[60:] if is_classifier(model) else 100 * y[60:]
    after = search.fit(X, y).cv_results_
    assert_allclose(after["split2_test_score"], before["split2_test_score"], atol=1e-9)
    assert np.abs(after["split0_test_score"] - before["split0_test_score"]).max() > 1e-4


@pytest.mark.usefixtures("shared")
def test_a_supervised_step_sees_no_held_out_labels():
    rows, y = np.arange(200)[:, None], np.random.default_rng(0).integers(2, size=200)
    search = PathSearchCV(make_pipeline(TargetEncoder(), LinearSVR()), {"linearsvr__C": [1, 9]})
    assert search.fit(rows, y).best_score_ < 0.1


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize(("n_features", "tol"), [(4, 1e-3), (300, 1e-3), (300, 1e-7)])
def test_each_fit_of_a_large_path_is_optimal(n_features, tol):
    X, y = sample(SVC(), 1100, n_features)
    folds = list(selection.KFold(2).split(X))

    def scoring(model, held_out, _):
        [train] = [train for train, test in folds if np.array_equal(X[test], held_out)]
        assert_optimal(model, X[train], y[train])
        return 1.0

    grid = {"C": [0.1, 1, 3, 10]}
    model = SVC(gamma="auto", tol=tol)
    PathSearchCV(model, grid, cv=folds, scoring=scoring, error_score="raise").fit(X, y)


def test_kernel_values_are_shared():
    X, y = sample(SVC(), 200)
    counts = []

    def kernel(A, B):
        counts.append(len(A) * len(B))
        return rbf_kernel(A, B)

    def cost(search):
        counts.clear()
        search(SVC(kernel=kernel), {"C": 2.0 ** np.arange(6)}, refit=False).fit(X, y)
        return sum(counts)

    assert cost(PathSearchCV) < 2.5 * 200**2  # once to train, and about once to score
    assert cost(GridSearchCV) > 10 * 200**2


def test_jobs_divide_the_cache():
    X, y = sample(SVC())
    search = PathSearchCV(
        SVC(cache_size=100), GRID, scoring=lambda it, X, y: it.cache_size, n_jobs=2
    )
    assert search.fit(X, y).best_score_ <= 50
    assert search.best_estimator_.cache_size == 100


def test_processes_give_the_same_results():
    X, y = sample(SVC())
    search = PathSearchCV(SVC(), GRID, scoring="roc_auc", n_jobs=2)
    expected = search.fit(X, y).cv_results_["mean_test_score"]
    with parallel_config("loky"):
        assert_array_equal(search.fit(X, y).cv_results_["mean_test_score"], expected)
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_other_estimators_and_cut_short_fits_share_nothing():
    X, y = sample(SVR())
    compare(Ridge(), {"alpha": [1, 10]}, X, y)
    with pytest.warns(ConvergenceWarning):
        compare(SVR(max_iter=5), GRID, X, y)


@pytest.mark.parametrize("last", [Ridge(), SVR(tol=1e-9)], ids=["apart", "together"])
def test_a_step_that_works_in_place_spoils_no_other_fit(last):
    X, y = sample(SVR())
    model = Pipeline([("scale", StandardScaler(copy=False)), ("last", last)])
    grid = {"last__C" if isinstance(last, SVR) else "last__alpha": [1, 2, 3]}
    compare(model, grid, 5 + X, y, scoring=fingerprint, refit=False)


def test_failed_fits_get_the_error_score():
    X, y = sample(SVC())
    y[:30] = 0
    search = PathSearchCV(NuSVC(gamma=0.5), {"nu": [0.4, 0.99]}, error_score=-1)
    with pytest.warns(FitFailedWarning, match=r"(?s)5 fits failed.*infeasible"):
        search.fit(X, y)
    assert search.cv_results_["mean_test_score"][1] == -1
    assert search.best_params_ == {"nu": 0.4}
    with pytest.raises(ValueError, match="infeasible"):
        search.set_params(error_score="raise").fit(X, y)
    assert search.best_params_ == {"nu": 0.4}


def test_a_fold_that_fails_spares_the_others_in_its_batch():
    X, y = sample(SVC(), 90, 70)
    rows = np.argsort(y, kind="stable")
    lopsided = np.concatenate([rows[:4], rows[-30:]])
    cv = [(rows[::2], rows[1::2]), (lopsided, rows[4:-30]), (rows[1::2], rows[::2])]
    with pytest.warns(FitFailedWarning, match="1 fits failed"):
        compare(exact(NuSVC(gamma=0.01)), {}, X, y, cv=cv, error_score=-1, n_jobs=1)


@pytest.mark.filterwarnings("ignore:Scoring failed", "ignore:One or more of the test scores")
def test_a_step_that_refuses_held_out_rows_fails_only_their_score():
    X, y = np.arange(60)[:, None] % 5, np.arange(60) % 5 < 2
    X[0] = 9
    model = make_pipeline(OneHotEncoder(), exact(SVC()))
    with pytest.warns(UserWarning, match="In 2 of 6 fits.*Scoring failed.*unknown categories"):
        compare(model, {"svc__C": [1, 2]}, X, y, error_score=0, return_train_score=True)


def test_a_scorer_that_returns_no_number_ends_the_search():
    with pytest.raises(ValueError, match="must return a number"):
        PathSearchCV(SVC(), GRID, scoring=lambda *_: "good").fit(*sample(SVC()))


def test_unconverged_fits_give_one_warning():
    X, y = sample(SVC())
    with pytest.warns(ConvergenceWarning, match="In 10 of 10 fits") as caught:
        PathSearchCV(LinearSVC(max_iter=1, tol=1e-12), {"C": [1, 9]}, refit=False).fit(X, y)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"param_grid": {"c": [1]}}, "Invalid parameter 'c'"),
        ({"param_grid": {"C": [-1]}}, "'C' parameter of SVC"),
        ({"param_grid": {"C": []}}, "non-empty"),
        ({"cv": []}, "No fits"),
        ({"scoring": "acuracy"}, "scoring"),
        ({"scoring": ["accuracy", "f1"]}, "refit"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"estimator": Ridge(), "param_grid": None}, "no default grid for Ridge"),
    ],
)
def test_bad_parameters(change, message):
    with pytest.raises(ValueError, match=message):
        PathSearchCV(**{"estimator": SVC(), "param_grid": GRID} | change).fit(*sample(SVC()))


def test_an_interruption_ends_the_search():
    X, y = sample(SVC())
    calls, lock = [], threading.Lock()

    def scoring(*_):
        with lock:
            calls.append(0)
            if len(calls) == 3:
                raise KeyboardInterrupt
        return 0.0

    search = PathSearchCV(SVC(), {"gamma": np.linspace(1, 2, 200)}, scoring=scoring, n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        search.fit(X, y)
    assert len(calls) < 500 and not hasattr(search, "cv_results_")


@pytest.mark.filterwarnings("ignore:In .* w = 0")
@pytest.mark.parametrize("scale", [1e-3, 1e3])
@each_model([SVC(), NuSVC(), SVR(), NystroemSVC(n_components=30), KernelLogisticRegression()])
def test_the_default_grid_follows_the_scale_of_the_data(model, scale):
    X, y = make_circles(90, noise=0.05, factor=0.4, random_state=0)
    y = y if is_classifier(model) else scale * y
    search = PathSearchCV(model, cv=2).fit(scale * X, y)
    assert search.best_score_ > 0.9
    assert "gamma" in search.param_grid_


def test_the_default_grid_of_a_pipeline(capsys):
    X, y = make_circles(90, noise=0.05, factor=0.4, random_state=0)
    search = PathSearchCV(make_pipeline(EigenFeatures(), LinearSVC()), cv=2, verbose=1).fit(X, y)
    assert list(search.param_grid_) == ["linearsvc__C"] and search.best_score_ > 0.95
    assert "100% of 16 fits" in capsys.readouterr().err


def test_a_last_step_from_the_grid_is_scored_by_its_own_method():
    X, y = sample(SVC(), 60)
    grid = {"model": [exact(SVR()), Ridge()]}
    compare(Pipeline([("model", SVC())]), grid, X, (y == y[0]).astype(int))


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize(
    "splitter", [selection.KFold(8), selection.ShuffleSplit(8, random_state=0)]
)
def test_probabilities_are_those_of_separate_fits_in_any_order_of_rows(splitter):
    model = exact(SVC(gamma=0.5, probability=True))
    X, y = sample(model, 120)
    compare(model, {"C": [1, 4]}, X, y, scoring="neg_log_loss", cv=splitter, n_jobs=1)


def test_a_function_among_several_metrics_gets_the_weights():
    def weighted(model, X, y, sample_weight):
        return model.score(X, y, sample_weight)

    X, y = sample(SVC(), 60)
    scoring = {"named": "accuracy", "own": weighted}
    search = PathSearchCV(SVC(), GRID, scoring=scoring, refit="own")
    results = search.fit(X, y, sample_weight=1 + np.arange(60) % 4).cv_results_
    assert_allclose(results["mean_test_own"], results["mean_test_named"], equal_nan=False)


def test_all_threads_are_used_unless_joblib_is_given_a_number():
    assert Workers(None, "all").count == thread_count(None)
    with parallel_config(n_jobs=3):
        assert Workers(None, "all").count == 3


@pytest.mark.usefixtures("shared")
@each_model([SVC(gamma=0.5), LinearSVR()])
def test_an_arrow_table(model):
    X, y = sample(model)
    search = PathSearchCV(exact(model), {"C": [1, 3]})
    expected = search.fit(X, y).cv_results_["mean_test_score"]
    search.fit(pa.table(dict(zip("abcd", X.T, strict=True))), pa.chunked_array([y[:9], y[9:]]))
    assert_allclose(search.cv_results_["mean_test_score"], expected)


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("scoring", [None, fingerprint], ids=["default", "fingerprint"])
def test_nested_pipelines(scoring):
    X, y = sample(SVC())
    inner = Pipeline([("no", "passthrough"), ("scale", StandardScaler()), ("svc", exact(SVC()))])
    model = Pipeline([("first", EigenFeatures(n_components=5)), ("inner", inner)])
    weights = {"inner__svc__sample_weight": some_weights(80)}
    compare(model, {"inner__svc__C": [1, 8]}, X, y, weights, scoring=scoring)
    flat = make_pipeline(model[0], StandardScaler(), SVC())
    grids = [default_grid(pipeline, Sample(X, y)) for pipeline in (model, flat)]
    assert grids[0] == {f"inner__{name}": values for name, values in grids[1].items()}


def test_a_subclass_of_pipeline_gets_a_grid_and_its_own_fit():
    class Flipped(Pipeline):
        def fit(self, X, y):
            return super().fit(X, 1 - y)

    X, y = sample(SVC())
    search = PathSearchCV(Flipped([("svc", SVC(kernel="linear", C=9))]), cv=2).fit(X, y)
    assert list(search.param_grid_) == ["svc__C"] and search.best_score_ < 0.5


@pytest.mark.skipif(not hasattr(GridSearchCV, "set_callbacks"), reason="new in scikit-learn 1.9")
def test_callbacks_see_what_they_see_of_a_grid_search():
    class Recorder:
        def __init__(self):
            self.tasks = []

        def setup(self, estimator, context):
            pass

        teardown = on_fit_task_begin = setup

        def on_fit_task_end(self, estimator, context):
            self.tasks.append(context.task_name)

    X, y = sample(SVC())
    ours, theirs = Recorder(), Recorder()
    search = PathSearchCV(LinearSVC(), cv=2).set_callbacks(ours).fit(X, y)
    GridSearchCV(LinearSVC(), search.param_grid_, cv=2).set_callbacks(theirs).fit(X, y)
    assert ours.tasks == theirs.tasks and len(ours.tasks) > 16
    assert search.param_grid is None and search.best_score_ > 0.7


@pytest.mark.parametrize("backend", ["threading", "loky"])
@pytest.mark.parametrize("limit", [{"max_iter": 1}, {"max_time": 1e-9}], ids=str)
def test_fits_cut_short_warn_once_from_any_worker(backend, limit):
    search = PathSearchCV(SVC(C=99, tol=1e-9, **limit), {"C": [9, 99]}, n_jobs=2, refit=False)
    with parallel_config(backend), pytest.warns(ConvergenceWarning, match="In 10 of 10") as caught:
        search.fit(*sample(SVC(), 600))
    assert len(caught) == 1


@pytest.mark.filterwarnings("ignore:The least populated class", "ignore:In .* w = 0")
@pytest.mark.parametrize("n_rare", [1, 2])
@each_model([SVC(), LinearSVC(class_weight="balanced")])
def test_a_class_with_fewer_rows_than_folds(model, n_rare):
    y = np.repeat([0, 1, 2], [30, 30, n_rare])
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + 3 * y[:, None]
    search = PathSearchCV(exact(model)).fit(X, y)
    compare(exact(model), search.param_grid_, X, y, cv=5)
    assert search.best_score_ > 0.9
