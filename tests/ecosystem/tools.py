"""Other projects' tools, by the routes of docs/other-tools.md. `make ecosystem` runs this file.

Nothing here uses the network: MLflow writes to a folder, and the brain images are made up.
"""

import pytest
from helpers import ROOT, run_python
from manual.test_docs import program
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from specimens import SPECIMENS, assert_same, fitted, outputs, rows

import widemargin
from widemargin import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

pytestmark = pytest.mark.filterwarnings("default")  # the tools' warnings are not ours to mend
X, SIGNAL, Y = rows()
TRUSTED = [f"widemargin.{name}" for name in widemargin.__all__]
TRUSTED += ["numpy.dtype", "scipy.sparse._csr.csr_array", "scipy.sparse._csr.csr_matrix"]


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("DO_NOT_TRACK", "true")


def fit(model, y=Y > 3):
    return clone(model).fit(X, y if is_classifier(model) else SIGNAL)


def values(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)


def test_the_manual(tmp_path):
    run_python(program(ROOT / "docs" / "other-tools.md"), cwd=tmp_path)


@pytest.mark.parametrize(
    "model", [LinearSVC(), LinearSVR(), SVC(kernel="linear"), SVR(kernel="linear")], ids=repr
)
def test_eli5(model):
    import eli5

    model = fit(model)
    [target] = eli5.explain_weights(model.as_sklearn()).targets
    shown = {w.feature: w.weight for w in target.feature_weights.pos + target.feature_weights.neg}
    assert_allclose([shown[f"x{j}"] for j in range(4)], model.coef_.ravel())
    [target] = eli5.explain_prediction(model.as_sklearn(), X[0]).targets
    assert target.score == pytest.approx(values(model, X[:1])[0])


@pytest.mark.parametrize(
    ("model", "y"),
    [
        *((model, Y > 3) for model in (SVC(), NuSVC(kernel="poly"), LinearSVC())),
        *((model, Y) for model in (SVC(decision_function_shape="ovo"), LinearSVC())),
        *((model, None) for model in (SVR(), NuSVR(), LinearSVR(), OneClassSVM())),
    ],
)
def test_m2cgen(model, y):
    import m2cgen

    model, generated = fit(model, y), {}
    exec(m2cgen.export_to_python(model.as_sklearn()), generated)
    assert_allclose([generated["score"](row) for row in X], values(model, X), atol=1e-9)


@pytest.mark.parametrize("name", SPECIMENS)
def test_skops(name):
    import skops.io

    model, rows = fitted(name)
    loaded = skops.io.loads(skops.io.dumps(model), trusted=TRUSTED)
    assert_same(outputs(loaded, rows), outputs(model, rows))
    assert_array_equal(getattr(loaded, "duality_gap_", 0), getattr(model, "duality_gap_", 0))


@pytest.mark.parametrize("converted", [False, True])
def test_mlflow(converted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    import mlflow.sklearn

    model = fit(SVC(), Y)
    if converted:
        mlflow.sklearn.save_model(model.as_sklearn(), "model", pip_requirements=["scikit-learn"])
    else:
        options = {"skops_trusted_types": ["widemargin.SVC"], "pip_requirements": ["widemargin"]}
        mlflow.sklearn.save_model(model, "model", **options)
    assert_array_equal(mlflow.pyfunc.load_model("model").predict(X), model.predict(X))
    assert_allclose(values(mlflow.sklearn.load_model("model"), X), values(model, X))


def test_nilearn():
    run_python(
        """
        import widemargin
        widemargin.patch_sklearn()

        import numpy as np
        from nibabel import Nifti1Image
        from nilearn.decoding import Decoder, DecoderRegressor

        rng = np.random.RandomState(0)
        y = np.arange(120) % 2
        voxels = rng.randn(4, 4, 4, 120)
        voxels[:2, :2, :2] += 2 * y
        train, test = (Nifti1Image(part, np.eye(4)) for part in np.split(voxels, 2, axis=3))
        mask = Nifti1Image(np.ones((4, 4, 4), np.int8), np.eye(4))
        for cls, name in (Decoder, "svc"), (Decoder, "svc_l1"), (DecoderRegressor, "svr"):
            decoder = cls(estimator=name, mask=mask, cv=3, screening_percentile=100)
            decoder.fit(train, y[:60])
            assert type(decoder.estimator_).__module__ == "widemargin"
            assert all(len(chosen["C"]) == 3 for chosen in decoder.cv_params_.values())
            assert np.mean(np.round(decoder.predict(test)) == y[60:]) > 0.85
        """
    )


@pytest.mark.parametrize("layout", ["coo", "gcxs", "dok"])
@pytest.mark.parametrize("name", ["LinearSVC", "NystroemSVC"])
def test_dask_blocks_of_the_package_sparse(name, layout):
    import dask.array as da
    import sparse

    import widemargin.dask

    blocks = da.from_array(X, (len(X) // 3, 2)).map_blocks(sparse.COO)
    blocks = blocks.map_blocks(lambda block: block.asformat(layout))
    model = getattr(widemargin.dask, name)().fit(blocks, Y > 3)
    assert_allclose(model.objective_, fit(getattr(widemargin, name)()).objective_, rtol=2e-4)
    assert_array_equal(model.predict(blocks).compute(), model.predict(X))
    assert model.score(blocks, Y > 3) == pytest.approx(model.score(X, Y > 3))


def test_a_search_over_an_imbalanced_learn_pipeline():
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.pipeline import make_pipeline
    from sklearn.model_selection import GridSearchCV
    from sklearn.preprocessing import StandardScaler

    model = make_pipeline(StandardScaler(), RandomOverSampler(random_state=0), SVC())
    ours = widemargin.PathSearchCV(model, cv=2).fit(X, Y > 3)
    theirs = GridSearchCV(model, ours.param_grid_, cv=2).fit(X, Y > 3)
    assert list(ours.param_grid_) == ["svc__C", "svc__gamma"]
    assert_array_equal(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
