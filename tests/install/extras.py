"""Uses the feature of each extra that is named. With --absent, each must say how to install it."""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from sklearn.datasets import make_moons

import widemargin
from widemargin import SVC, io

X, y = make_moons(200, noise=0.1, random_state=0)


def plot():
    from widemargin import plot

    plot.decision_boundary(SVC().fit(X, y), X, y).figure.savefig("boundary.png")


def bio():
    Path("dna.fa").write_text(">a\nACGTTGCATGACTCAGCAAT\n>b\nTTGACCGATAAGGCTTACGG\n")
    _, sequences = io.load_fasta("dna.fa")
    model = widemargin.SequenceSVC().fit(sequences, [1, 0])
    assert model.predict(sequences).tolist() == [1, 0]

    from widemargin import plot

    plot.sequence(model, sequences[0]).figure.savefig("logo.png")


def onnx():
    model = SVC().fit(X, y)
    io.save_model(model, "model.onnx", format="onnx")

    import skl2onnx
    from onnx import checker

    import widemargin.onnx  # noqa: F401

    checker.check_model("model.onnx")
    checker.check_model(skl2onnx.to_onnx(model, X[:1]))


def dask():
    import dask.array as da
    from distributed import Client

    from widemargin.dask import LinearSVC

    with Client(processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None):
        model = LinearSVC().fit(da.from_array(X, (50, 2)), da.from_array(y, 50))
    assert np.allclose(model.coef_, widemargin.LinearSVC().fit(X, y).coef_, atol=0.02)


def cuda():
    try:
        assert SVC(device="cuda").fit(X, y).score(X, y) > 0.95
    except RuntimeError as error:
        assert "found no" in str(error)
        print(f"CuPy loads, but: {error}")


USES = {"plot": plot, "bio": bio, "onnx": onnx, "dask": dask, "cuda12": cuda, "cuda13": cuda}

assert "site-packages" in Path(widemargin.__file__).parts
with tempfile.TemporaryDirectory() as folder, chdir(folder):
    if sys.argv[1:] == ["--absent"]:
        del USES["dask"]  # nothing asks for Dask but its own collections
        for name, use in USES.items():
            try:
                use()
            except ImportError as error:
                assert f"widemargin[{name}]" in str(error), error
            else:
                sys.exit(f"{name} worked without its extra")
    else:
        for name in sys.argv[1:]:
            USES[name]()
