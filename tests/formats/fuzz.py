"""Feeds mutated files to the readers. Each must give a ValueError, or a result that can be used.

    PYTHONPATH=tests python tests/formats/fuzz.py [SECONDS [SEED]]

`make fuzz` runs this under the address and undefined-behaviour sanitizers.
"""

import contextlib
import gzip
import io
import lzma
import math
import random
import re
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from specimens import as_dna, as_mixed, outputs, pack, rows, saved, unpack

from widemargin._cli import evaluate, svm_scale
from widemargin._cli.arguments import parse
from widemargin._cli.files import training_data
from widemargin._cli.info import description
from widemargin._formats.models import read_model
from widemargin.io import dump_svmlight, load_fasta, load_model, load_predictor, load_svmlight

FIXTURES = Path(__file__).parents[1] / "fixtures" / "models"
MODELS = [path.read_bytes() for path in sorted(FIXTURES.rglob("*.model"))]
ROWS = [b"1 1:0.5 3:-2e-3\n-1 2:7 # note\r\n2\n", b"0,2 qid:7 0:1 9:.25\n qid:3 2:1\n", b"1\n" * 9]
TABLES = [b'a,b,kind\n1.5,2,x\n-3,4e1,"y, z"\n', b"Title\n\na;b\n1.234,5;x\n0,5;y\n", b"1\t2\n3\t4"]
TABLES += [
    b"n,c,y\n1,red,0\nNA,,1\n2,blue,\n?,red,1\n",
    b' 1.5  x  1\n-2.5  "y z"  0\n 3    x  1\n',
]
TABLES += [b"@relation r\n@attribute n real\n@attribute c {0,1}\n@data\n1,0\n?,1\n% end\n"]
RANGES = [b"x\n-1 1\n1 0 2.5\n3 -4 4\n", b"y\n0 1\n-1 2\nx\n0 1\n2 1e-3 7\n"]
FASTA = [b">one two\nACGTNacgt\nGGCC\n\n>three\r\nTTGA\r\n", b"; note\n>1\nAC GT\n"]
INTEGERS = [0, 1, 2, 3, -1, 64, 2**31 - 1, 2**31, -(2**31), 2**32, 2**62, 2**63 - 1, 2**64]
NUMBERS = [*INTEGERS, 0.5, -0.0, 1e308, -1e308, 5e-324, 1e39]
WORDS = [*(str(number).encode() for number in NUMBERS), b"nan", b"inf", b"1e", b"9" * 800, b""]
WORDS += [b"qid:", b"\xef\xbb\xbf", b"precomputed", b"one_class", b"nu_svr", b"MCSVM_CS", b"linear"]
WORDS += [bytes([mark]) for mark in b' \t\n\r\0:,;.#-+e"\xff']
VALUES = [*NUMBERS, None, True, False, "", "int64", "float32", "bool", "precomputed", "poly", "SVR"]
VALUES += [[], {}, [0], {"$": "float", "value": "nan"}]


def text_models():
    for content in MODELS:
        for format in ("libsvm", "liblinear", "lsgkm"):
            with contextlib.suppress(ValueError):
                yield saved(load_model(io.BytesIO(content)), format)


def raw_rows():
    X, _, y = rows(6)
    return [as_mixed(X).assign(label=y).to_csv(index=False, sep=sep).encode() for sep in ",;"]


def binary_files():
    X, _, y = rows(6)
    parquet = as_mixed(X).assign(label=y).to_parquet(compression=None)
    return [parquet, gzip.compress(ROWS[0], mtime=0), lzma.compress(TABLES[0])]


def mutate_bytes(rng, content):
    place = rng.randrange(len(content))
    return content[:place] + rng.randbytes(1) + content[place + rng.choice([1, 1, 1, 0, 10**6]) :]


def mutate_text(rng, content):
    pieces = re.split(rb"([ \t\n:,;])", content)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        place = rng.randrange(min(len(pieces), rng.choice([60, 10**6])))  # favours a header
        word = rng.choice([*WORDS, *rng.choices(pieces, k=len(WORDS)), rng.randbytes(2)])
        pieces[place] = rng.choice([word, word, pieces[place] + word])
    return b"".join(pieces)


def slots(node):
    """Each container in a JSON value, with each of its keys."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])


def mutate_model(rng, content):
    """The checksum is made right again, so that the change gets past it."""
    document, data = unpack(content)
    places, originals = list(slots(document)), list(slots(unpack(content)[0]))
    arrays = [node for node, key in originals if key == "dtype" and math.prod(node["shape"])]
    donors = [node[key] for node, key in originals]
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        if rng.random() < 0.4:
            node = rng.choice(arrays)
            array = np.frombuffer(data, node["dtype"], math.prod(node["shape"]), node["offset"])
            value = rng.choice(INTEGERS[:-1] if array.dtype.kind != "f" else [*NUMBERS, math.nan])
            array[rng.randrange(len(array))] = np.array(value).astype(array.dtype)
        else:
            node, key = rng.choice(places)
            node[key] = rng.choice(rng.choice([VALUES, donors]))
    return pack(document, data)


def use_rows(rng, content):
    style = {"zero_based": rng.random() < 0.5, "multilabel": rng.random() < 0.7}
    dtype = rng.choice([np.float64, np.float32])
    X, y, *_ = load_svmlight(io.BytesIO(content), dtype=dtype, query_id=rng.random() < 0.1, **style)
    try:
        X.check_format()
        dump_svmlight(X, y, copy := io.BytesIO(), **style)
        again, labels = load_svmlight(io.BytesIO(copy.getvalue()), dtype=dtype, **style)
    except ValueError as error:
        raise AssertionError("What was read cannot be written, or read again.") from error
    assert list(labels) == list(y)
    assert again.data[again.data != 0].tobytes() == X.data[X.data != 0].tobytes()


@contextlib.contextmanager
def on_disk(content, name="file"):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(content)
        yield str(path)


def printed_by(command, *arguments):
    out = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()):
        command.run(parse(arguments))
    return out.buffer.getvalue()


def use_table(rng, content, names=("table.csv", "table")):
    with on_disk(content, rng.choice(names)) as path:
        data = training_data(parse(["train", path, "model"]), rng.choice(["SVC", "SVR"]))
    assert np.isfinite(sparse.csr_array(data.X).data).all() and data.X.shape[0] == len(data.y) > 0


def use_binary(rng, content):
    use_table(rng, content, [{b"\x1f": "rows.gz", b"\xfd": "table.xz"}.get(content[:1], "table")])


def use_raw_rows(rng, content):
    with on_disk(content, "rows.csv") as path:
        model = str(FIXTURES / "version-2" / "columns.model")
        assert b"Accuracy" in printed_by(evaluate, "evaluate", model, path, "--target", "label")


def use_ranges(rng, content):
    with on_disk(content) as ranges, on_disk(ROWS[0]) as data:
        scaled = printed_by(svm_scale, "svm-scale", "-r", ranges, data)
    assert scaled.count(b"\n") == 3 and not re.search(b"nan|inf", scaled)


def use_fasta(rng, content):
    names, sequences = load_fasta(io.BytesIO(content))
    assert len(names) == len(sequences) > 0 and all(text.isascii() for text in sequences)


def use_model(rng, content):
    list(description(stored := read_model(io.BytesIO(content))))
    predictor = load_predictor(io.BytesIO(content))
    if stored.final.estimator.startswith("Sequence"):
        X = as_dna(rows(9)[0])
    elif (width := predictor.n_features_in_) > 10**6:
        return  # its rows would take gigabytes
    else:
        X = np.ones((rng.choice([1, 9]), width), rng.choice([np.float64, np.float32]))
        if rng.random() < 0.5:
            outputs(predictor, sparse.csr_array(X))
    outputs(predictor, X)
    model = load_model(io.BytesIO(content))
    outputs(model, X)
    saved(model, rng.choice(["widemargin", "libsvm", "liblinear", "lsgkm"]))


# What makes the seeds, what changes one, and what reads the result.
TARGETS = {
    "svmlight": (lambda: ROWS, mutate_text, use_rows),
    "tables": (lambda: TABLES, mutate_text, use_table),
    "tables to predict": (raw_rows, mutate_text, use_raw_rows),
    "Parquet and compressed": (binary_files, mutate_bytes, use_binary),
    "ranges": (lambda: RANGES, mutate_text, use_ranges),
    "FASTA": (lambda: FASTA, mutate_text, use_fasta),
    "text models": (text_models, mutate_text, use_model),
    "models": (lambda: MODELS, mutate_model, use_model),
}


def trials(target, seed):
    """Whether each file was accepted."""
    make_seeds, mutate, use = TARGETS[target]
    rng, seeds = random.Random(seed), list(make_seeds())
    while True:
        with warnings.catch_warnings(action="ignore"):
            content = mutate(rng, rng.choice(seeds))
            try:
                use(rng, content)
                accepted = True
            except ValueError:
                accepted = False
            except Exception as error:
                error.add_note(f"The file: {content!r}")
                raise
        yield accepted


if __name__ == "__main__":
    seconds, seed = map(int, [*sys.argv[1:], *["60", "0"][len(sys.argv) - 1 :]])
    for target in TARGETS:
        end, results = time.process_time() + seconds / len(TARGETS), []
        for accepted in trials(target, seed):
            results.append(accepted)
            if time.process_time() > end:
                break
        print(f"{target}: {sum(results)} files used, {results.count(False)} refused", flush=True)
