"""Finds splice sites: does an intron start, end, or neither, in the middle of 60 bases?

    python examples/splice_sites.py [TRAIN TEST]

TRAIN and TEST are Statlog's DNA data (Towell, Noordewier and Shavlik; UCI) in LIBSVM's format,
with three indicators for each base. Without them, the sequences are simulated.
"""

import sys

import numpy as np

from widemargin import SVC, LinearSVC
from widemargin.io import load_svmlight

BASES = np.array([*"ACGT"])
SITES = {1: "start", 2: "end"}  # of an intron; label 3 is neither


def read(path: str) -> tuple[list[str], np.ndarray]:
    X, y = load_svmlight(path, n_features=180)
    marks = X.toarray().reshape(-1, 60, 3)
    return [*map("".join, BASES[np.where(marks.any(axis=2), marks.argmax(axis=2), 3)])], y


def simulate(n: int, seed: int) -> tuple[list[str], np.ndarray]:
    rng = np.random.default_rng(seed)
    letters, y = rng.choice(BASES, (n, 60)), rng.integers(1, 4, n)
    for label, start, motif in (1, 28, "AGGTAAGT"), (2, 21, "TTTTTTCAGG"):
        for place, base in enumerate(motif, start):
            letters[(y == label) & (rng.random(n) < 0.7), place] = base
    return [*map("".join, letters)], y


def one_hot(sequences: list[str], length: int = 1) -> np.ndarray:
    """Which word of this length starts at each place."""
    codes = BASES.searchsorted([[*sequence] for sequence in sequences])
    words = np.lib.stride_tricks.sliding_window_view(codes, length, axis=1) @ 4 ** np.arange(length)
    return np.eye(4**length, dtype=np.float32)[words].reshape(len(codes), -1)


def shared_words(left: list[str], right: list[str]) -> np.ndarray:
    """A kernel on strings: the words of up to three bases that two have in the same place."""
    return sum(one_hot(left, length) @ one_hot(right, length).T for length in (1, 2, 3)) / 60


paths = sys.argv[1:]
(train, y), (test, y_test) = map(read, paths) if paths else (simulate(600, 0), simulate(600, 1))

linear = LinearSVC(C=0.01).fit(one_hot(train), y)
print(f"linear: accuracy {linear.score(one_hot(test), y_test):.3f}")
print(f"RBF kernel: accuracy {SVC(C=4).fit(one_hot(train), y).score(one_hot(test), y_test):.3f}")
print(f"string kernel: accuracy {SVC(kernel=shared_words).fit(train, y).score(test, y_test):.3f}")

for label, site in SITES.items():  # what the linear model looks for, around the middle
    weights = linear.coef_[label - 1].reshape(60, 4)
    strong = weights.max(axis=1) > weights.max() / 3
    motif = "".join(np.where(strong, BASES[weights.argmax(axis=1)], "."))
    print(f"{site:>5} of an intron: {motif[18:30]}|{motif[30:38]}")
