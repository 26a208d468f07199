"""LIBSVM's and LIBLINEAR's model files, in both directions, against their official packages."""

import io
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from specimens import rows, saved, words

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
)
from widemargin._formats import libsvm as libsvm_format
from widemargin.io import load_model, load_predictor, save_model

libsvm = pytest.importorskip("libsvm.svmutil")
liblinear = pytest.importorskip("liblinear.liblinearutil")

PEERS = {
    "libsvm": (libsvm.svm_train, libsvm.svm_save_model, libsvm.svm_load_model, libsvm.svm_predict),
    "liblinear": (liblinear.train, liblinear.save_model, liblinear.load_model, liblinear.predict),
}
# Both programs list labels as they first appear, except that +1 comes before -1.
LABELS = [(0, 1), (1, 0), (-1, 1), (5, -3, 2), (2, 9, -1, 4)]
each_labelling = pytest.mark.parametrize("labels", LABELS, ids=str)
X, SIGNAL, _ = rows(90)
NEW = np.vstack([2 * rows(200, seed=1)[0], np.zeros(4)])


def classes(labels):
    angles = np.arctan2(SIGNAL, X[:, 1])
    codes = np.argsort(np.argsort(angles)) * len(labels) // len(angles)
    first_seen = np.argsort(np.argsort(np.unique(codes, return_index=True)[1]))
    return np.array(labels)[first_seen[codes]]


def listed(X):
    return [{i + 1: value for i, value in enumerate(row) if value} for row in X.tolist()]


def train_peer(format, options, y, path, rows=None):
    train, save, *_ = PEERS[format]
    save(str(path), train(y.tolist(), rows or listed(X), f"-q {options}"))
    return path


def ask_peer(format, path, options="", rows=None):
    """Predictions; decision values or probabilities; and the file's labels."""
    *_, load, predict = PEERS[format]
    model = load(str(path))
    predictions, _, values = predict([], rows or listed(NEW), model, f"-q {options}")
    labelled = b"\nlabel " in path.read_bytes()
    return np.array(predictions), np.array(values), model.get_labels() if labelled else None


def assert_agree(model, format, path, tolerance=1e-9):
    predictions, values, labels = ask_peer(format, path)
    assert_allclose(model.predict(NEW), predictions, atol=tolerance)
    if values.shape[1] == 1 and hasattr(model, "decision_function"):
        sign = -1 if labels and labels[0] < labels[1] else 1
        sign *= 2 if b"MCSVM_CS" in path.read_bytes() else 1  # the difference of two opposites
        assert_allclose(model.decision_function(NEW), sign * values[:, 0], atol=tolerance)
    if hasattr(model, "predict_proba"):
        shares = ask_peer(format, path, "-b 1")[1][:, np.argsort(labels)]
        # LIBSVM couples pairs by an iteration, which it stops early.
        coupled = format == "libsvm" and len(labels) > 2
        assert_allclose(model.predict_proba(NEW), shares, atol=5e-3 if coupled else 1e-5)


def check_their_file(format, path):
    """Both loaders agree with the peer, and the peer cannot tell our copy from its own file."""
    for load in (load_predictor, load_model):
        assert_agree(model := load(path), format, path)
    save_model(model, copy := path.with_name("copy"), format)
    for ours, theirs in zip(ask_peer(format, copy), ask_peer(format, path), strict=True):
        assert ours is theirs or np.allclose(ours, theirs, rtol=0, atol=1e-9)
    assert_agree(model, format, copy)
    assert_agree(load_predictor(io.BytesIO(saved(model))), format, path)


@each_labelling
@pytest.mark.parametrize("options", ["-b 1", "-t 0", "-t 1 -d 2 -r 1", "-t 3 -b 1"])
def test_libsvms_classifiers(options, labels, tmp_path):
    check_their_file("libsvm", train_peer("libsvm", options, classes(labels), tmp_path / "model"))


def test_libsvms_nu_classifier(tmp_path):
    # Two classes only: for more, svm_predict of libsvm-official 3.37 overruns its own buffer.
    check_their_file("libsvm", train_peer("libsvm", "-s 1", classes(LABELS[1]), tmp_path / "model"))


@pytest.mark.parametrize("options", ["-s 2 -n 0.2", "-s 3", "-s 3 -b 1", "-s 4 -t 0"])
def test_libsvms_other_models(options, tmp_path):
    check_their_file("libsvm", train_peer("libsvm", options, SIGNAL, tmp_path / "model"))


@each_labelling
@pytest.mark.parametrize("options", [*(f"-s {s} -B 2" for s in range(8)), "-s 0", "-s 2", "-s 4"])
def test_liblinears_classifiers(options, labels, tmp_path):
    path = train_peer("liblinear", options, classes(labels), tmp_path / "model")
    check_their_file("liblinear", path)


@pytest.mark.parametrize("options", ["-s 11 -B 1", "-s 12", "-s 13 -B 0.5", "-s 21"])
def test_liblinears_other_models(options, tmp_path):
    check_their_file("liblinear", train_peer("liblinear", options, SIGNAL, tmp_path / "model"))


@pytest.mark.parametrize("labels", [LABELS[0], LABELS[-1]], ids=str)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("model", "format"),
    [
        (SVC(probability=True), "libsvm"),
        (SVC(kernel="linear"), "libsvm"),
        (SVC(kernel="poly", coef0=1.0), "libsvm"),
        (NuSVC(nu=0.3), "libsvm"),
        (SVR(), "libsvm"),
        (SVR(epsilon=50), "libsvm"),
        (NuSVR(kernel="sigmoid", gamma=0.1), "libsvm"),
        (OneClassSVM(), "libsvm"),
        (LinearSVC(), "liblinear"),
        (LinearSVC(loss="hinge", fit_intercept=False), "liblinear"),
        (LinearSVC(loss="logistic", penalty="l1"), "liblinear"),
        (LinearSVC(multi_class="crammer_singer"), "liblinear"),
        (LinearSVR(), "liblinear"),
        (NearestCentroid(), "liblinear"),
        (KernelLogisticRegression(kernel="linear"), "liblinear"),
        (KernelLogisticRegression(), "libsvm"),
        (NystroemSVC(n_components=9, probability=True), "libsvm"),
        (NystroemSVR(n_components=9), "libsvm"),
        (NuSVC(kernel="linear"), "liblinear"),
        (SVR(kernel="linear"), "liblinear"),
    ],
    ids=lambda value: "".join(str(value).split()),
)
def test_the_peers_read_our_models(model, format, store, labels, tmp_path):
    if isinstance(model, NuSVC | NystroemSVC | KernelLogisticRegression):
        labels = labels[:2]
    model = clone(model).fit(store(X), classes(labels) if is_classifier(model) else SIGNAL)
    save_model(model, path := tmp_path / "model", format)
    rounds = isinstance(model, NystroemSVC | NystroemSVR)  # they may predict in float32
    assert_agree(model, format, path, 1e-5 if rounds else 1e-9)
    assert_agree(load_model(path, n_features=4), format, path)


def test_precomputed_kernels(tmp_path):
    def numbered(gram):
        return [dict(enumerate([number, *row])) for number, row in enumerate(gram.tolist(), 1)]

    y, gram, new = classes(LABELS[3]), X @ X.T, NEW @ X.T
    theirs, ours = tmp_path / "theirs", tmp_path / "ours"
    train_peer("libsvm", "-t 4", y, theirs, numbered(gram))
    save_model(model := SVC(kernel="precomputed").fit(gram, y), ours, "libsvm")
    for path, own in [(theirs, load_model(theirs, n_features=len(X))), (ours, model)]:
        assert_array_equal(own.predict(new), ask_peer("libsvm", path, rows=numbered(new))[0])


@pytest.mark.parametrize("labels", ["1 2", "2 1", "3 1 2", "2 3 1"])
@pytest.mark.parametrize("rho", ["0 0 0", "1 -1 1", "-1 1 -1", "0 1 0"])
def test_ties_go_where_libsvm_sends_them(labels, rho, tmp_path):
    n = len(labels.split())
    (path := tmp_path / "model").write_text(
        f"svm_type c_svc\nkernel_type linear\nnr_class {n}\ntotal_sv {n}\n"
        f"rho {rho if n == 3 else rho.split()[0]}\nlabel {labels}\nnr_sv{' 1' * n}\nSV\n"
        + f"{'0 ' * (n - 1)}4:1\n"
        * n
    )
    check_their_file("libsvm", path)


def test_a_new_fit_forgets_the_files_order(tmp_path):
    model = load_model(train_peer("libsvm", "", classes(LABELS[-1]), tmp_path / "model"))
    y = classes(LABELS[0])
    assert saved(model.fit(X, y), "libsvm") == saved(clone(model).fit(X, y), "libsvm")


def test_unused_last_features_keep_their_place(tmp_path):
    y, wide = classes(LABELS[0]), np.pad(X, [(0, 0), (0, 2)])
    assert load_model(io.BytesIO(saved(SVC().fit(wide, y), "libsvm"))).n_features_in_ == 6
    path, new = train_peer("libsvm", "", y, tmp_path / "model"), np.hstack([NEW, NEW[:, :2]])
    expected = ask_peer("libsvm", path, rows=listed(new))[1][:, 0]
    assert_allclose(load_model(path, n_features=6).decision_function(new), -expected, atol=1e-9)
    with pytest.raises(ValueError, match="4 features, not 3"):
        load_model(path, n_features=3)


@pytest.mark.parametrize(
    ("model", "y", "format", "cause"),
    [
        (make_pipeline(StandardScaler(), SVC()), None, "libsvm", "StandardScaler"),
        (SVC(), words(rows(90)[2]), "libsvm", "the label '007'"),
        (SVC(), classes((0, 2**31)), "libsvm", "32-bit"),
        (NystroemSVC(), None, "libsvm", "one-vs-rest"),
        (EigenFeatures(), None, "libsvm", "transformer"),
        (SVC(break_ties=True), None, "libsvm", "break_ties"),
        (LinearSVC(), None, "libsvm", "liblinear format"),
        (SVC(), None, "liblinear", "rbf kernel"),
        (SVC(kernel="linear"), None, "liblinear", "votes among pairs"),
        (LinearSVC(probability=True), None, "liblinear", "probability=True"),
    ],
)
def test_what_they_cannot_express_is_refused(model, y, format, cause):
    with pytest.raises(ValueError, match=cause):
        saved(model.fit(X, classes(LABELS[3]) if y is None else y), format)


@pytest.mark.parametrize("format", PEERS)
def test_resaved_text_reads_alike_and_cut_text_does_not(format, tmp_path):
    path = train_peer(format, "", classes(LABELS[3]), tmp_path / "model")
    content = path.read_bytes().replace(b"\r", b"")
    windows = b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n").replace(b" ", b"\t")
    assert_agree(load_predictor(io.BytesIO(windows + b"\r\n")), format, path)
    for place in range(12, len(content), 7):
        with pytest.raises(ValueError, match="truncated"):
            load_predictor(io.BytesIO(content[:place]))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"c_svc", b"svdd", "line 1: svm_type 'svdd' is none of"),
        (b"gamma ", b"gamma -", "line 3: gamma must not be negative"),
        (b"nr_class 3", b"nr_class 2000000000", "rho has 3 values"),
        (b"total_sv ", b"total_sv 1", "does not add up"),
        (b"label -3", b"label 2", "names a class twice"),
        (b"rho", b"rho nan\nrho", "repeated"),
        (b"\nSV\n", b"\nSV\n1 ", "line 10: .* past the 2 label"),
    ],
)
def test_an_inconsistent_text_model_is_refused(old, new, cause):
    content = saved(SVC().fit(X, classes(LABELS[3])), "libsvm")
    with pytest.raises(ValueError, match=cause):
        load_model(io.BytesIO(content.replace(old, new)))


@each_labelling
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_libsvm_model_has_its_margins(kernel, labels, tmp_path):
    model = SVC(kernel=kernel).fit(X, classes(labels))
    save_model(model, tmp_path / "model", "libsvm")
    loaded = load_model(tmp_path / "model")
    assert_allclose(loaded.signed_distance(NEW), model.signed_distance(NEW), atol=1e-8)


def test_a_kernel_that_libsvm_lacks_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(libsvm_format, "KERNELS", {"rbf": "rbf"})
    with pytest.raises(ValueError, match="cannot hold the sigmoid kernel"):
        saved(SVC(kernel="sigmoid").fit(X, classes(LABELS[3])), "libsvm")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("offset", [0, 1e3, 1e5, 1e8])
@pytest.mark.parametrize(
    "model", [SVC(kernel="linear", C=100), SVR(kernel="linear"), SVC(gamma=0.2)]
)
def test_far_from_zero_a_file_agrees_with_its_model_or_the_save_warns(model, offset, form):
    Z, signal, y = rows(200)
    shifted = form(Z + offset)
    with warnings.catch_warnings(action="ignore"):
        model = clone(model).fit(shifted, y > 3 if is_classifier(model) else signal)
    method = "decision_function" if is_classifier(model) else "predict"
    for format in ["widemargin", "libsvm"] + ["liblinear"] * (model.kernel == "linear"):
        with warnings.catch_warnings(record=True, action="always") as seen:
            loaded = load_predictor(io.BytesIO(saved(model, format)))
        error = np.abs(getattr(loaded, method)(shifted) - getattr(model, method)(shifted)).max()
        assert seen or error <= model.tol
        assert not seen or ((format, model.kernel) == ("libsvm", "linear") and offset > 0)


@pytest.mark.parametrize("format", ["widemargin", "libsvm", "liblinear"])
@pytest.mark.parametrize("cut", [False, True])
@pytest.mark.parametrize("filler", [b"\0", b"1 1:1\n"])
def test_reading_stops_soon_after_the_end_that_a_model_declares(format, cut, filler):
    content = saved(SVC(kernel="linear").fit(np.eye(4), [0, 1, 0, 1]), format)
    content = content[: content.index(b" ") + 1] if cut and format != "widemargin" else content
    stream = io.BytesIO(content + filler * 2**23)
    with pytest.raises(ValueError):
        load_predictor(stream)
    assert stream.tell() < 2**21
