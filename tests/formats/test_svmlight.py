import decimal
import io
import locale
import os
import stat

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from widemargin._formats import svmlight
from widemargin.io import dump_svmlight, load_svmlight

CLEAN = b"1 1:0.5 3:-2\n-1 2:1e-3\n2\n"
DENSE = [[0.5, 0, -2], [0, 1e-3, 0], [0, 0, 0]]


def load(text, **options):
    return load_svmlight(io.BytesIO(text), **options)


def dump(X, y, **options):
    dump_svmlight(X, y, stream := io.BytesIO(), **options)
    return stream.getvalue()


def random_rows(seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(50, 7)) * (rng.random((50, 7)) < 0.5), rng.normal(size=50)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b" ", b"\t"),
        CLEAN.replace(b" ", b" \t ").replace(b"\n", b" \n\n \n  "),
        CLEAN.replace(b"\n", b"# caf\xe9 9:9\n"),
        b"\xef\xbb\xbf" + CLEAN,
        b"\xef\xbb\xbf# a title\n" + CLEAN,
        b"+1.0 qid:4 01:.5 3:-2.\n-1e0 qid:-4 +2:+1E-03\n2 qid:5\n",
    ],
)
@pytest.mark.parametrize("chunk", [1, 7, 1 << 18])
def test_spellings_read_alike(text, chunk, monkeypatch):
    monkeypatch.setattr(svmlight, "_CHUNK_BYTES", chunk)
    X, y = load(text)
    assert_array_equal(X.toarray(), DENSE)
    assert_array_equal(y, [1, -1, 2])
    assert X.indices.dtype == np.int32
    assert X.data.flags.writeable


@pytest.mark.parametrize(
    ("line", "options", "cause"),
    [
        (b"cat 1:1", {}, "label 'cat' is not"),
        (b"nan 1:1", {}, "label 'nan' is not"),
        (b"1:1 2:1", {}, "expected 1 label"),
        (b"1,2 1:1", {}, "multilabel=True"),
        (b"1 2 3", {}, "expected index:value, and found '2'"),
        (b"1 1.5:1", {}, "expected index:value"),
        (b"1 0:1", {}, "zero_based=True"),
        (b"1 -1:1", {"zero_based": True}, "below the first, 0"),
        (b"1 4:1", {"n_features": 3}, "n_features is 3"),
        (b"1 18446744073709551617:1", {}, "past the last"),
        (b"1 2:1 1:1", {}, "must increase"),
        (b"1 2:1 2:1", {}, "must increase"),
        (b"1 1:", {}, "value in '1:'"),
        (b"1 1:0,5", {}, "value in '1:0,5'"),
        (b"1 1:1e", {}, "not a finite number"),
        (b"1 1:nan", {}, "not a finite number"),
        (b"1 1:1e309", {}, "too large for float64"),
        (b"1 1:1e39", {"dtype": np.float32}, "too large for float32"),
        (b"1 qid:x 1:1", {}, "query id"),
        (b"1 1:1", {"query_id": True}, "expected qid:"),
        ("1 1:1".encode("utf-16"), {}, "UTF-16"),
    ],
)
@pytest.mark.parametrize("chunk", [3, 1 << 18])
def test_errors_give_file_line_and_cause(line, options, cause, chunk, tmp_path, monkeypatch):
    monkeypatch.setattr(svmlight, "_CHUNK_BYTES", chunk)
    path = tmp_path / "rows.txt"
    path.write_bytes(b"# title\r\n1 qid:1 1:1\r\n\r\n" + line + b"\r\n")
    with pytest.raises(ValueError, match=rf"rows\.txt, line 4: .*{cause}"):
        load_svmlight(path, **options)


def test_columns_never_shift():
    assert_array_equal(load(b"1 1:5\n", zero_based=True)[0].toarray(), [[0, 5]])
    assert_array_equal(load(b"1 1:5\n", n_features=2)[0].toarray(), [[5, 0]])
    with pytest.raises(ValueError, match="guess"):
        load(CLEAN, zero_based="auto")


@pytest.mark.parametrize("index", [2**31 - 1, 2**31, 2**31 + 1, 2**62])
def test_wide_indices(index, monkeypatch):
    monkeypatch.setattr(svmlight, "_CHUNK_BYTES", 4)
    text = b"1 2:1\n1 %d:2\n" % index
    X, y = load(text)
    assert X.shape == (2, index)
    assert X.indices.tolist() == [1, index - 1]
    assert dump(X, y) == text


def test_empty_file():
    X, y = load(b"# nothing\n", n_features=3)
    assert (X.shape, y.shape) == ((0, 3), (0,))
    assert dump(X, y) == b""


def test_multilabel_and_queries():
    text = b"0,2 qid:7 1:1\n qid:9007199254740993 2:1\n1 qid:-1\n"
    X, y, queries = load(text, multilabel=True, query_id=True)
    assert y == [(0, 2), (), (1,)]
    assert queries.tolist() == [7, 2**53 + 1, -1]
    marks = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0]])
    for labels in (y, marks, sparse.csr_array(marks)):
        assert dump(X, labels, multilabel=True, query_id=queries) == text


def test_a_row_without_labels_or_values_is_kept():
    X, y = load(dump([[0.0], [1.0]], [(), (3,)], multilabel=True), multilabel=True)
    assert (X.toarray().tolist(), y) == ([[0], [1]], [(), (3,)])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_round_trip_keeps_every_bit(dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    with np.errstate(all="ignore"):
        powers = np.r_[10.0 ** np.arange(-323, 309), 2.0 ** np.arange(-1074, 1024)].astype(dtype)
        values = np.concatenate(
            [
                np.frombuffer(rng.bytes(200_000), dtype),
                (rng.normal(size=50_000) * 10.0 ** rng.integers(-9, 25, 50_000)).astype(dtype),
                *(np.nextafter(powers, dtype(towards)) for towards in (0, np.inf)),
                powers,
                np.array([-0.0, info.max, info.smallest_subnormal, 7.038531e-26], dtype),
            ]
        )
    values = values[np.isfinite(values)]
    X = sparse.csr_array((values, np.zeros(len(values), int), np.arange(len(values) + 1)))
    text = dump(X, values)
    back, y = load(text, dtype=dtype)
    assert back.data.tobytes() == values.tobytes()
    assert y.tobytes() == values.astype(float).tobytes()
    assert_array_equal([float(line.split()[0]) for line in text.splitlines()], values)


def test_numbers_are_written_short():
    row = [0.1, 25.0, -1.5e-7, 1e22, 1234.5, 0.00025]
    expected = b"3 1:0.1 2:25 3:-1.5e-7 4:1e22 5:1234.5 6:0.00025\n"
    assert dump([row], [3]) == dump(np.float32([row]), [3]) == expected


def test_decimals_round_as_python_does():
    rng = np.random.default_rng(1)
    words = ["0e999999999999999999999", "1e-999999999999999999999", "0." + "0" * 400 + "1e400"]
    words += [f"{2**53 + odd}{tail}" for odd in (1, 3) for tail in ("", ".0", ".1", "0e-1")]
    for _ in range(20_000):
        digits = "".join(map(str, rng.integers(0, 10, rng.integers(1, 24))))
        point = rng.integers(len(digits) + 1)
        words.append(f"{digits[:point]}.{digits[point:]}e{rng.integers(-30, 30)}")
    with decimal.localcontext(prec=1200):
        for low in np.r_[rng.random(300) * 1e3, 10.0 ** rng.uniform(-323, 300, 100)]:
            half = (decimal.Decimal(low) + decimal.Decimal(np.nextafter(low, np.inf))) / 2
            words += [str(half), str(half.next_plus()), str(half.next_minus()), f"{half:.17e}"]
    assert_array_equal(load("\n".join(words).encode())[1], [float(word) for word in words])


def test_a_decimal_comma_locale_changes_nothing():
    X, y = random_rows()
    X[0, 0] = 1.2345678901234567e-200
    expected, before = dump(X, y), locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
    except locale.Error:
        pytest.skip("the German locale is not installed")
    try:
        assert dump(X, y) == expected
        assert_array_equal(load(expected)[0].toarray(), X)
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)


@pytest.mark.parametrize("zero_based", [False, True])
def test_agrees_with_scikit_learn(zero_based):
    X, y = random_rows()
    theirs = load_svmlight_file(
        io.BytesIO(dump(X, y, zero_based=zero_based)), zero_based=zero_based
    )
    assert_array_equal(theirs[0].toarray(), X)
    dump_svmlight_file(X, y, stream := io.BytesIO(), zero_based=zero_based, comment="title")
    theirs = load_svmlight_file(io.BytesIO(stream.getvalue()), zero_based=zero_based)
    ours = load(stream.getvalue(), zero_based=zero_based)
    assert_array_equal(ours[0].toarray(), theirs[0].toarray())
    assert_array_equal(ours[1], theirs[1])


@pytest.mark.parametrize(("suffix", "magic"), [("gz", b"\x1f"), ("BZ2", b"BZh"), ("xz", b"\xfd7z")])
def test_compression(suffix, magic, tmp_path):
    X, y = random_rows()
    dump_svmlight(X, y, path := tmp_path / f"rows.{suffix}")
    assert path.read_bytes().startswith(magic)
    assert_array_equal(load_svmlight(str(path))[0].toarray(), X)
    for broken in (path.read_bytes()[:-9], CLEAN):
        path.write_bytes(broken)
        with pytest.raises(ValueError, match="cannot be decompressed"):
            load_svmlight(path)


def test_text_file_objects_work_and_stay_open():
    dump_svmlight(DENSE, [1, -1, 2], stream := io.StringIO())
    stream.seek(0)
    assert_array_equal(load_svmlight(stream)[0].toarray(), DENSE)
    assert not stream.closed


def test_untidy_csr_is_written_tidy_and_left_alone():
    X = sparse.csr_array(([1.0, 2.0, 3.0, 4.0, 5.0], [2, 0, 2, 1, 0], [0, 3, 5]), shape=(2, 3))
    assert dump(X, [0, 1]) == b"0 1:2 3:4\n1 1:5 2:4\n"
    assert X.indices.tolist() == [2, 0, 2, 1, 0]


@pytest.mark.parametrize(
    ("X", "y", "options", "cause"),
    [
        ([[np.nan]], [1], {}, "X contains NaN"),
        ([[1]], ["007"], {}, "only real numbers"),
        ([[1]], [2**53 + 1], {}, "exactly"),
        ([[1]], [1, 2], {}, "1 rows"),
        ([1], [1], {}, "two dimensions"),
        ([[1]], [[1, 2]], {}, "multilabel=True"),
        ([[1]], [1], {"multilabel": True}, "tuple"),
        ([[1]], np.array([[1, 2]]), {"multilabel": True}, "only 0 and 1"),
        ([[1]], [1], {"query_id": [0.5]}, "integers"),
    ],
)
def test_bad_input_leaves_the_file(X, y, options, cause, tmp_path):
    (path := tmp_path / "rows").write_bytes(CLEAN)
    with pytest.raises(ValueError, match=cause):
        dump_svmlight(X, y, path, **options)
    assert path.read_bytes() == CLEAN


def test_an_interrupted_write_leaves_the_file(tmp_path, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    (path := tmp_path / "rows").write_bytes(CLEAN)
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        dump_svmlight([[1]], [1], path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (CLEAN, [path])


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_replacing_keeps_links_and_permissions(tmp_path):
    (path := tmp_path / "rows").touch(0o600)
    (link := tmp_path / "link").symlink_to(path)
    dump_svmlight([[1]], [1], link)
    assert link.is_symlink()
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"1 1:1\n", 0o600)
