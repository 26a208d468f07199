"""Public data sets: read from a folder or fetched from their homes, parsed once, then cached.

WIDEMARGIN_DATA names a folder of files to use in place of downloads: each is named after its set,
as in `a9a.xz` or `cal_housing.csv`. WIDEMARGIN_CACHE moves the cache from ~/.cache/widemargin.
"""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import minmax_scale
from sklearn.utils import resample

from .modes import TRIAL, is_on, scaled

Matrix = Any  # a NumPy array or a SciPy CSR matrix
Data = tuple[Matrix, np.ndarray]

CACHE = Path(os.environ.get("WIDEMARGIN_CACHE", "~/.cache/widemargin")).expanduser()
LIBSVM = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/"
IJCNN1_TEST = LIBSVM + "binary/ijcnn1.t.bz2"
SPAMBASE = "https://archive.ics.uci.edu/ml/machine-learning-databases/spambase/spambase.data"
COVTYPE = "https://archive.ics.uci.edu/ml/machine-learning-databases/covtype/covtype.data.gz"
HOUSING = "https://ndownloader.figshare.com/files/5976036"
FASHION = "https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion/"
WORDNET = "https://wordnetcode.princeton.edu/3.0/WNdb-3.0.tar.gz"
DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")
DEBIAN_WORDNET = Path("/usr/share/wordnet")
DECOMPRESS: dict[str, Callable[[bytes], bytes]] = {
    ".xz": lzma.decompress,
    ".bz2": bz2.decompress,
    ".gz": gzip.decompress,
}


@dataclass(frozen=True)
class Source:
    credit: str
    home: str
    features: int
    sparse: bool = False


SOURCES = {
    "a9a": Source(
        "Becker and Kohavi (UCI Adult); encoding by Platt", LIBSVM + "binary/a9a", 123, True
    ),
    "w8a": Source("Platt", LIBSVM + "binary/w8a", 300, True),
    "ijcnn1": Source("Prokhorov; prepared by Chang and Lin", LIBSVM + "binary/ijcnn1.bz2", 22),
    "cod-rna": Source("Uzilov, Keegan and Mathews", LIBSVM + "binary/cod-rna", 8),
    "letter": Source("Slate (UCI, Statlog)", LIBSVM + "multiclass/letter.scale", 16),
    "shuttle": Source("Catlett (UCI, Statlog)", LIBSVM + "multiclass/shuttle.scale", 9),
    "spam": Source("Hopkins, Reeber, Forman and Suermondt (UCI)", SPAMBASE, 57),
    "sector": Source(
        "McCallum and Nigam", LIBSVM + "multiclass/sector/sector.scale.bz2", 55_197, True
    ),
    "svmguide1": Source("Conrad; Hsu, Chang and Lin", LIBSVM + "binary/svmguide1", 4),
    "cal_housing": Source("Pace and Barry", HOUSING, 8),
    "covtype-part": Source("Blackard, Dean and Anderson (UCI)", COVTYPE, 54),
    "fashion": Source("Xiao, Rasul and Vollgraf", FASHION, 784),
    "wordnet": Source("Princeton University", WORDNET, 565_346, True),
}


def load(name: str) -> Data:
    """The training part of a set in SOURCES, or the test parts `fashion.t` and `ijcnn1.t`."""
    cached = CACHE / "parsed" / f"{name}.joblib"
    if not cached.exists():
        cached.parent.mkdir(parents=True, exist_ok=True)
        partial = cached.with_suffix(f".{os.getpid()}")
        joblib.dump(_parse(name), partial)
        partial.replace(cached)
    X, y = joblib.load(cached)
    if is_on(TRIAL):
        sample = np.random.default_rng(0).permutation(len(y))[: scaled(len(y))]
        return X[sample], y[sample]
    return X, y


def svmlight_text(name: str) -> bytes:
    """The uncompressed file of a set that is published in LIBSVM's format."""
    return _local(name) or _download(IJCNN1_TEST if name == "ijcnn1.t" else SOURCES[name].home)


def supplied(name: str) -> bytes:
    """A file that is never downloaded, such as `dna/nanog.pos.train.fa`."""
    if (content := _local(name)) is None:
        raise FileNotFoundError(f"This case needs {name}, plain or compressed, in --data FOLDER.")
    return content


def _parse(name: str) -> Data:
    if name.startswith("fashion"):
        return _fashion("t10k" if name.endswith(".t") else "train")
    if name == "wordnet":
        return _wordnet()
    if name == "cal_housing":
        text = _local(name + ".csv") or _member(_download(HOUSING), "cal_housing.data")
        return _table(text)
    if name == "covtype-part":
        return _covtype()
    source = SOURCES[name.removesuffix(".t")]
    if name == "spam" and not _local(name):
        return _table(_download(SPAMBASE))
    X, y = load_svmlight_file(
        io.BytesIO(svmlight_text(name)), n_features=source.features, zero_based=False
    )
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # for the peers
    return (X if source.sparse else X.toarray()), y


def _table(text: bytes) -> Data:
    table = np.loadtxt(io.BytesIO(text), delimiter=",")
    return table[:, :-1].copy(), table[:, -1].copy()


def _covtype() -> Data:
    """92,962 of the rows, with columns scaled to [0, 1]. A local file has a header."""
    if text := _local("covtype-part.csv"):
        X, y = _table(text.partition(b"\n")[2])
    else:
        X, y = resample(
            *_table(_download(COVTYPE)), replace=False, n_samples=92_962, random_state=0
        )
    return minmax_scale(X), y


def _fashion(part: str) -> Data:
    def read(name: str, header: int) -> np.ndarray:
        content = _local(name, DEBIAN_FASHION) or _download(f"{FASHION}{name}.gz")
        return np.frombuffer(content, np.uint8, offset=header)

    images = read(f"{part}-images-idx3-ubyte", 16).reshape(-1, SOURCES["fashion"].features)
    return images, read(f"{part}-labels-idx1-ubyte", 8).astype(float)


def _wordnet() -> Data:
    """Glosses as tf-idf of words and word pairs, labelled with their lexicographer file."""
    lines = []
    for name in ("data.noun", "data.verb", "data.adj", "data.adv"):
        content = _local(name, DEBIAN_WORDNET) or _member(_download(WORDNET), name)
        lines += [line for line in content.decode().splitlines() if not line.startswith(" ")]
    lines = [lines[i] for i in np.random.default_rng(0).permutation(len(lines))]
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    X = vectorizer.fit_transform(line.partition("|")[2] for line in lines)[:100_000]
    X.sort_indices()
    return X, np.array([float(line.split()[1]) for line in lines[:100_000]])


def _local(name: str, *more_folders: Path) -> bytes | None:
    folders = [Path(folder)] if (folder := os.environ.get("WIDEMARGIN_DATA")) else []
    paths = (f / (name + end) for f in (*folders, *more_folders) for end in ("", *DECOMPRESS))
    return next((_read(path) for path in paths if path.exists()), None)


def _download(url: str) -> bytes:
    path = CACHE / "downloads" / url.rpartition("/")[2]
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        Path(urllib.request.urlretrieve(url, f"{path}.partial")[0]).replace(path)
    return _read(path)


def _read(path: Path) -> bytes:
    return DECOMPRESS.get(path.suffix, bytes)(path.read_bytes())


def _member(archive: bytes, name: str) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        file = files.extractfile(next(m for m in files if Path(m.name).name == name))
        assert file is not None
        return file.read()
