import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_circles
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm

pytest.importorskip("matplotlib").use("agg")
plt = pytest.importorskip("matplotlib.pyplot")
plot = pytest.importorskip("widemargin.plot")

X, Y = make_circles(60, noise=0.15, factor=0.5, random_state=0)
BLOBS, THREE = make_blobs(60, centers=3, random_state=0)
LINE = np.linspace(0, 6, 40)[:, None]
WAVE = np.sin(LINE[:, 0]) + np.random.default_rng(0).normal(0, 0.2, 40)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def each_model(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: type(model).__name__)


def dot(left, right):
    return left @ right.T


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def points(ax, label):
    (marks,) = (own for own in ax.collections if own.get_label() == label)
    return np.column_stack(marks._offsets3d) if ax.name == "3d" else marks.get_offsets().data


def contours(ax, level):
    lines = [own for own in ax.collections if getattr(own, "filled", True) is False]
    return np.vstack([own.get_paths()[0].vertices for own in lines if own.levels[0] == level])


def test_the_marks_are_the_models_geometry():
    model = wm.SVC(C=3, tol=1e-6).fit(X, Y)
    ax = plot.decision_boundary(model, X, Y)
    assert_array_equal(points(ax, "1"), X[Y == 1])
    assert_array_equal(points(ax, "support vectors"), X[np.sort(model.support_)])
    assert_array_equal(points(ax, "margin violators"), X[model.slack(X, Y) > 0.01])
    for level in (0, 1):
        assert_allclose(np.abs(model.decision_function(contours(ax, level))), level, atol=1e-3)


@pytest.mark.parametrize("n_rows", [3000, 40_000])
def test_many_rows_make_no_dark_blot(n_rows):
    rows, y = make_circles(n_rows, noise=0.3, factor=0.5, random_state=0)
    rows[:3], y[:3] = rows[:3] / 10 + 1.6, 2
    ax = plot.decision_boundary(wm.NystroemSVC(n_components=9).fit(rows, y), rows, y)
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[150:350, 230:430, :3]
    assert (pixels.max(axis=2) < 100).mean() < 0.05
    assert len(points(ax, "2")) == 3


@each_model(
    [
        wm.SVC(decision_function_shape="ovo"),
        wm.NuSVC(kernel=dot),
        wm.LinearSVC(),
        wm.LinearSVC(multi_class="crammer_singer"),
        wm.NearestCentroid(),
        wm.KernelLogisticRegression(),
        wm.NystroemSVC(n_components=9),
    ]
)
def test_boundaries_lie_between_predicted_classes(model):
    model, given = clone(model).fit(BLOBS, THREE), plt.subplots()[1]
    assert plot.decision_boundary(model, sparse.csr_array(BLOBS), THREE, given) is given
    steps = 0.05 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    around = np.array([model.predict(contours(given, 0) + step) for step in steps])
    assert (np.ptp(around, axis=0) > 0).all()
    assert ("margins" in legend(given)) == type(model).__name__.endswith("SVC")


def test_outliers_are_crossed():
    model = wm.OneClassSVM(nu=0.3).fit(X)
    ax = plot.decision_boundary(model, X)
    assert_array_equal(points(ax, "outliers"), X[model.predict(X) < 0])
    heights = points(plot.feature_space(model, X), "rows")[:, 2]
    assert_array_equal(heights < 0, model.predict(X) < 0)


@each_model([wm.SVR(epsilon=0.25), wm.NuSVR(nu=0.3), wm.LinearSVR(epsilon=0.5), wm.NystroemSVR()])
def test_the_tube_leaves_out_the_crossed_rows(model):
    model = clone(model).fit(LINE, WAVE)
    ax = plot.decision_boundary(model, LINE, WAVE)
    grid, curve = ax.lines[0].get_data()
    assert_allclose(curve, model.predict(grid[:, None]))
    (tube,) = ax.collections[0].get_paths()
    assert not tube.contains_points(outside := points(ax, "outside the tube")).any()
    assert 0 <= np.sum(~tube.contains_points(np.c_[LINE, WAVE])) - len(outside) <= 8


def test_each_listed_quantile_has_a_curve():
    model = wm.SVR(quantile=[0.9, 0.1], epsilon=0).fit(LINE, WAVE)
    lines = plot.decision_boundary(model, LINE, WAVE).lines
    assert [line.get_label() for line in lines] == ["quantile 0.9", "quantile 0.1"]
    expected = model.predict(lines[0].get_xdata()[:, None])
    assert_allclose(np.column_stack([line.get_ydata() for line in lines]), expected)


def test_a_pipeline_is_drawn_in_the_users_units_and_words():
    frame = pd.DataFrame(X * [1, 1000], columns=["$a", "b$^$"])
    labels = np.array(["_low", "$x^$"])[Y]
    model = GridSearchCV(make_pipeline(StandardScaler(), wm.SVC()), {"svc__C": [3]}, cv=2)
    ax = plot.decision_boundary(model.fit(frame, labels), frame, labels)
    ax.figure.canvas.draw()  # fails on broken mathematics
    assert (ax.get_xlabel(), legend(ax)[:2]) == (r"\$a", [r"\$x^\$", "_low"])
    assert len(points(ax, "support vectors")) == model.best_estimator_[-1].n_support_.sum()
    boundary = pd.DataFrame(contours(ax, 0), columns=frame.columns)
    assert_allclose(model.decision_function(boundary), 0, atol=1e-3)
    assert plot.feature_space(model, frame, labels).name == "3d"


@each_model([wm.SVC(C=9), wm.NuSVC(), wm.KernelLogisticRegression(), wm.NystroemSVC()])
def test_the_height_is_the_distance_from_the_plane(model):
    model = clone(model).fit(X, Y)
    heights = points(plot.feature_space(model, X, Y), "1")[:, 2]
    assert_allclose(heights, model.signed_distance(X[Y == 1]), atol=1e-4)


@each_model([wm.SVC(kernel="linear"), wm.LinearSVC(), wm.SVC(kernel=dot)])
def test_a_space_of_three_dimensions_is_only_turned(model):
    lifted = np.column_stack([X, (X**2).sum(axis=1)])
    drawn = points(plot.feature_space(clone(model).fit(lifted, Y), lifted, Y), "0")
    assert_allclose(pdist(drawn), pdist(lifted[Y == 0]), atol=1e-6)


@pytest.mark.parametrize("Search", [wm.PathSearchCV, GridSearchCV])
def test_the_heat_map_holds_the_scores(Search):
    grid = {"C": [10, 0.1, 1], "gamma": ["scale", 0.01, 1, 100], "shrinking": [True]}
    search = Search(wm.SVC(), grid, cv=2).fit(X, Y)
    ax = plot.search(search)
    scores = search.cv_results_["mean_test_score"].reshape(3, 4)
    assert_array_equal(table := ax.images[0].get_array(), scores[[1, 2, 0]][:, [1, 2, 3, 0]])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0.01", "1", "100", "scale"]
    column, row = (round(corner + 0.5) for corner in ax.patches[0].get_xy())
    assert (table[row, column], ax.get_ylabel()) == (search.best_score_, "C")


def test_a_search_of_one_parameter_is_one_row():
    search = wm.PathSearchCV(wm.LinearSVC(), cv=2).fit(BLOBS, THREE)
    assert plot.search(search).images[0].get_array().shape == (1, len(search.param_grid_["C"]))


def test_what_cannot_be_drawn_is_refused_before_a_figure_is_made():
    model, wide = wm.SVC().fit(X, Y), np.hstack([X, X])
    for picture, arguments, cause in [
        (plot.decision_boundary, (wm.SVC().fit(wide, Y), wide, Y), "needs 2 feature"),
        (plot.decision_boundary, (model, X), "a target for each row"),
        (plot.decision_boundary, (model, X, Y + 1), "not in classes_: 2"),
        (plot.decision_boundary, (wm.SVC(), X, Y), "not fitted"),
        (plot.decision_boundary, (StandardScaler().fit(X), X, Y), "not one of widemargin's"),
        (plot.feature_space, (wm.SVC().fit(BLOBS, THREE), BLOBS, THREE), "two classes"),
        (plot.feature_space, (wm.SVC(kernel="precomputed").fit(X @ X.T, Y), X, Y), "precomputed"),
        (plot.search, (wm.PathSearchCV(model),), "not a fitted search"),
    ]:
        with pytest.raises(ValueError, match=cause):
            picture(*arguments)
    assert not plt.get_fignums()


def test_the_frame_is_round_the_candidate_that_refit_chose():
    search = wm.PathSearchCV(
        wm.SVC(), {"C": [1e-3, 1, 10], "gamma": [1e-3]}, cv=2, refit=lambda _: 2
    )
    assert plot.search(search.fit(X, Y)).patches[0].get_xy() == (-0.5, 1.5)
