"""Finds splice acceptor sites: does an intron end in the middle of these bases?

    python examples/splice_sites.py [TRAIN TEST]

TRAIN and TEST are Statlog's DNA data (Towell, Noordewier and Shavlik; UCI) in LIBSVM's format,
with three indicators for each of 60 bases. Without them, the sequences are simulated.
"""

import sys

import numpy as np

from widemargin import SequenceSVC, plot
from widemargin.io import load_svmlight

BASES = np.array([*"ACGT"])


def read(path: str) -> tuple[list[str], np.ndarray]:
    X, y = load_svmlight(path, n_features=180)
    marks = X.toarray().reshape(-1, 60, 3)
    letters = BASES[np.where(marks.any(axis=2), marks.argmax(axis=2), 3)]
    return [*map("".join, letters)], y == 2


def simulate(n: int, seed: int) -> tuple[list[str], np.ndarray]:
    """An intron ends with a run that is rich in C and T, and then always with AG."""
    rng = np.random.default_rng(seed)
    letters, y = rng.choice(BASES, (n, 60)), rng.random(n) < 0.3
    letters[y, 16:26] = rng.choice(BASES, (y.sum(), 10), p=[0.1, 0.35, 0.1, 0.45])
    letters[y, 28:30] = [*"AG"]
    return [*map("".join, letters)], y


paths = sys.argv[1:]
(train, y), (test, y_test) = map(read, paths) if paths else (simulate(600, 0), simulate(600, 1))

# A splice site has its signal at a fixed place, which is what this kernel compares.
model = SequenceSVC("weighted-degree", degree=5).fit(train, y)
print(f"accuracy {model.score(test, y_test):.3f}")

site = test[model.decision_function(test).argmax()]
losses = -model.mutation_effects(site).sum(axis=1)
first, second = sorted(losses.argsort()[-2:])
print(f"the bases that matter most: {site[first]}{site[second]} at {first} and {second}")
plot.sequence(model, site).figure.savefig("splice_sites.png", dpi=100)
