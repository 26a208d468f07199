"""FASTA, LS-GKM's model files and our own, and logos."""

import gzip
import io
import lzma
import sys

import numpy as np
import pytest
from dna import GAPPED, SHORT_WORDS, gram, planted
from helpers import run_python
from numpy.testing import assert_allclose, assert_array_equal
from specimens import assert_same, fitted, outputs, pack, saved, unpack

from widemargin import SVC, PathSearchCV, SequenceSVC, SequenceSVR
from widemargin.io import load_fasta, load_model, load_predictor, save_model

FASTA = b">chr1:5-17 first\nACGTAC\ngtnnRY\n>second\nTTGA\n"
RECORDS = (["chr1:5-17 first", "second"], ["ACGTACgtnnRY", "TTGA"])
LSGKM = b"""svm_type c_svc
kernel_type gkm_esttrunc
L 6
k 4
d 2
nr_class 2
total_sv 3
rho 0.25
label 1 -1
nr_sv 1 2
SV
1 ccGATAAGct
-0.75 CCTCTCAGGA
-0.25 TGCANACCGT
"""


@pytest.mark.parametrize(
    "content",
    [
        FASTA,
        FASTA.rstrip(),
        FASTA.replace(b"\n", b"\r\n"),
        FASTA.replace(b"\n", b"\r"),
        FASTA.replace(b"\n", b" \t\n\n"),
        FASTA.replace(b">", b"> "),
        FASTA.replace(b"ACGTAC", b"ACG TAC"),
        b"\xef\xbb\xbf" + FASTA,
        b"\nPeaks of 2 May\n" + FASTA.replace(b"\ngt", b"\n; a comment\ngt"),
    ],
)
def test_fasta_as_people_save_it(content):
    assert load_fasta(io.BytesIO(content)) == RECORDS


@pytest.mark.parametrize(("name", "compress"), [("a.gz", gzip.compress), ("a.xz", lzma.compress)])
def test_compressed_fasta(name, compress, tmp_path):
    (path := tmp_path / name).write_bytes(compress(FASTA))
    assert load_fasta(path) == RECORDS
    path.write_bytes(compress(FASTA)[:-9])
    with pytest.raises(ValueError, match=name):
        load_fasta(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no sequence"),
        (b"name,sequence\na,ACGT\n", "no sequence"),
        (b"ACGT\n" + FASTA, "line 1 has bases"),
        (FASTA + b">P53_HUMAN\nMEEPQSDPSV\n", "Sequence 'P53_HUMAN' is not DNA: it has 'E'"),
        (FASTA + b">aligned\nAC--GT\n", "Sequence 'aligned' is not DNA: it has '-'"),
        (FASTA.rstrip() + FASTA, "Sequence 'second' is not DNA: it has '>'"),
    ],
)
def test_what_is_not_fasta_of_dna(content, cause):
    with pytest.raises(ValueError, match=cause):
        load_fasta(io.BytesIO(content))


@pytest.mark.parametrize("load", [load_model, load_predictor])
def test_an_lsgkm_file_means_what_it_does_there(load):
    model, X = load(io.BytesIO(LSGKM)), planted(8)[0]
    vectors = ["CCGATAAGCT", "CCTCTCAGGA", "TGCAAACCGT"]  # LS-GKM was fitted with A for N
    scores = gram(SequenceSVC(**SHORT_WORDS), X, vectors) @ [1, -0.75, -0.25] - 0.25
    assert_allclose(model.decision_function(X), scores, atol=1e-12)
    assert_array_equal(model.predict(X), np.sign(scores))


@pytest.mark.parametrize("both_strands", [True, False])
@pytest.mark.parametrize("Model", [SequenceSVC, SequenceSVR])
@pytest.mark.parametrize("kernel", GAPPED)
def test_lsgkm_files_hold_the_model(kernel, Model, both_strands):
    model = Model(kernel, reverse_complement=both_strands, **SHORT_WORDS)
    if Model is SequenceSVC:
        model.probability = both_strands
    model, X = model.fit(*planted(30, ragged=True)), planted(9, 1)[0]
    loaded = load_model(io.BytesIO(content := saved(model, "lsgkm")))
    assert loaded.get_params() == model.get_params()
    assert_same(outputs(loaded, X), outputs(model, X), 1e-12)
    assert_same(outputs(load_model(io.BytesIO(saved(loaded))), X), outputs(loaded, X))
    assert saved(loaded, "lsgkm") == content
    assert Model is SequenceSVR or b"label 1 0\n" in content


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"gkm_esttrunc", b"gkmrbf", "kernel_type"),
        (b"L 6\n", b"", "L"),
        (b"L 6", b"L 40", "word_length must be from 2 to 32"),
        (b"nr_sv 1 2", b"nr_sv 1 1", "does not add up"),
        (b"-0.25 TGCANACCGT\n", b"", "truncated: 2 sequences instead of 3"),
        (b"CCGT\n", b"CCGT\n1 ACGTACGT\n", "past its end"),
        (b"-0.75", b"nan", "line 13 is not a coefficient and a sequence"),
        (b"CCTCTCAGGA", b"CCT", "'line 13' has 3 bases"),
        (b"CCTCTCAGGA", b"1:0.5", "'line 13' is not DNA"),
    ],
)
def test_a_damaged_lsgkm_file(old, new, cause):
    with pytest.raises(ValueError, match=cause):
        load_model(io.BytesIO(LSGKM.replace(old, new)))


@pytest.mark.parametrize(
    ("kernel", "data", "format", "cause"),
    [
        ("weighted-degree", {}, "lsgkm", "any kernel but a gapped"),
        ("gkm", {"n_classes": 3}, "lsgkm", "more than two classes"),
        ("gkm", {"unknown": 0.03}, "lsgkm", "unknown base"),
        ("gkm", {"length": 2048}, "lsgkm", "over 2047 bases"),
        ("gkm", {}, "libsvm", "sequences"),
        ("gkm", {}, "liblinear", "sequences"),
        ("gkm", {}, "onnx", "gkm"),
    ],
)
def test_what_a_format_cannot_hold(kernel, data, format, cause, tmp_path):
    model = SequenceSVC(kernel, **SHORT_WORDS).fit(*planted(9, **data))
    with pytest.raises(ValueError, match=cause):
        save_model(model, tmp_path / "model", format)
    assert not [*tmp_path.iterdir()]


def test_a_predictor_has_the_methods_and_needs_no_other_library(tmp_path):
    model, X = fitted("sequence-svc")
    save_model(model, path := tmp_path / "model")
    for method, given in ("scan", "".join(X)), ("mutation_effects", X[0]):
        assert_array_equal(*(getattr(m, method)(given) for m in (model, load_predictor(path))))
    assert_array_equal(load_predictor(path).word_scores(["GATAA"]), model.word_scores(["GATAA"]))
    program = f"""
import sys, widemargin.io
widemargin.io.load_predictor({str(path)!r}).predict({X!r})
print(sorted({{"sklearn", "Bio", "logomaker"}} & sys.modules.keys()))"""
    assert run_python(program).stdout == "[]\n"


def test_no_forged_byte_reaches_the_core():
    model, X = fitted("sequence-svr")
    document, data = unpack(saved(model))
    refused = 0
    for place in range(0, len(data), 7):
        forged = data[:place] + b"\x09" + data[place + 1 :]
        try:
            assert load_predictor(io.BytesIO(pack(document, forged, 2))).predict(X).shape == (25,)
        except ValueError as error:
            assert "cannot be loaded" in str(error)
            refused += 1
    assert refused >= sum(map(len, model.support_vectors_)) // 7


@pytest.fixture
def plot():
    pytest.importorskip("matplotlib").use("agg")
    yield pytest.importorskip("widemargin.plot")
    pytest.importorskip("matplotlib.pyplot").close("all")


def letter_heights(ax, length):
    heights = np.zeros(length)
    for box in (patch.get_path().get_extents() for patch in ax.patches):
        heights[round((box.x0 + box.x1) / 2)] += box.y0 + box.y1  # one of them is 0
    return heights


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_logo_shows_the_motif(n_classes, plot):
    X, y = planted(200, n_classes=n_classes)
    model, sequence = SequenceSVC(**SHORT_WORDS).fit(X, y), "ACTCTACGTCGATAAGCTCTANGTCACTCA"
    heights = letter_heights(plot.sequence(model, sequence), 30)
    effects = model.mutation_effects(sequence)
    expected = -(effects if n_classes == 2 else effects[..., 1]).sum(axis=1) / 3
    assert_allclose(heights, np.where(np.arange(30) == 21, 0, expected), atol=1e-6)
    assert set(heights.argsort()[-4:]) <= set(range(10, 17))


def test_a_logo_takes_a_search_a_predictor_and_axes(plot):
    X, y = planted()
    search = PathSearchCV(SequenceSVR("weighted-degree"), {"C": [1, 2]}, cv=2).fit(X, y)
    first = plot.sequence(search, X[1])
    ax = first.figure.add_subplot()
    assert plot.sequence(load_predictor(io.BytesIO(saved(search))), X[1], ax) is ax
    assert_allclose(letter_heights(ax, 30), letter_heights(first, 30))
    with pytest.raises(ValueError, match="needs a SequenceSVC or SequenceSVR; got SVC"):
        plot.sequence(SVC().fit([[0], [1]], [0, 1]), X[1])


def test_a_missing_extra_gives_the_install_command(plot, monkeypatch):
    for module in ("Bio.SeqIO.FastaIO", "logomaker"):
        monkeypatch.setitem(sys.modules, module, None)
    for call in (lambda: load_fasta(io.BytesIO(FASTA)), lambda: plot.sequence(None, "A")):
        with pytest.raises(ImportError, match=r"pip install 'widemargin\[bio\]'"):
            call()
