"""Trains SVC and LinearSVC on handwritten digits, beside scikit-learn's own.

The data is Alpaydin and Kaynak's (UCI), which scikit-learn ships.
"""

from timeit import repeat

import sklearn.svm
from sklearn.base import BaseEstimator
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import widemargin

pixels, digits = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(pixels / 16, digits, random_state=0)


def report(library: str, model: BaseEstimator) -> None:
    seconds = min(repeat(lambda: model.fit(X, y), number=1, repeat=5))
    accuracy = model.score(X_test, y_test)
    gap = f"{model.duality_gap_.max():.1e}" if hasattr(model, "duality_gap_") else "unknown"
    name = type(model).__name__
    print(f"{name:11}{library:14}{accuracy:8.4f}{gap:>13}{1000 * seconds:8.1f} ms")


print(f"Handwritten digits: {len(X)} rows to train and {len(X_test)} to test. Best of 5 fits.\n")
print(f"{'model':11}{'library':14}{'accuracy':>8}{'duality gap':>13}{'fit time':>11}")
report("widemargin", widemargin.SVC(C=10))
report("scikit-learn", sklearn.svm.SVC(C=10))
report("widemargin", widemargin.LinearSVC())
report("scikit-learn", sklearn.svm.LinearSVC())
