"""Trains widemargin's models beside scikit-learn's, on a small table and on a larger one.

The digits are Alpaydin and Kaynak's (UCI), which scikit-learn ships.
"""

import time

import sklearn.svm
from sklearn.datasets import load_digits, make_classification
from sklearn.model_selection import train_test_split

import widemargin


def timed(model, X, y, X_test):
    """The labels, and the best time to fit and predict among the runs that start in 0.3 s."""
    seconds = []
    while sum(seconds) < 0.3:
        start = time.perf_counter()
        labels = model.fit(X, y).predict(X_test)
        seconds.append(time.perf_counter() - start)
    return labels, min(seconds)


def race(title, X, y, *models):
    X, X_test, y, y_test = train_test_split(X, y, random_state=0)
    print(f"\n{title}: {len(X):,} rows to fit and {len(X_test):,} to predict")
    print(
        f"{'':11}{'accuracy':>8}{'(theirs)':>9}{'time':>11}{'(theirs)':>11}{'speed-up':>10}   gap"
    )
    for name, parameters in models:
        model = getattr(widemargin, name)(**parameters)
        ours, our_time = timed(model, X, y, X_test)
        theirs, their_time = timed(getattr(sklearn.svm, name)(**parameters), X, y, X_test)
        print(
            f"{name:11}{(ours == y_test).mean():8.4f}{(theirs == y_test).mean():9.4f}"
            f"{1000 * our_time:8.1f} ms{1000 * their_time:8.1f} ms{their_time / our_time:9.1f}x"
            f"   {model.duality_gap_.max():.0e}",
            flush=True,
        )


print("widemargin beside scikit-learn (theirs), with the same parameters.")
pixels, digits = load_digits(return_X_y=True)
race("Handwritten digits", pixels / 16, digits, ("SVC", {"C": 10}), ("LinearSVC", {}))
race("A generated table", *make_classification(16_000, 30, random_state=0), ("SVC", {"C": 10}))
print("""
The gap proves each fit: no model's objective is better by more than that fraction.
SVC solves scikit-learn's problem, so only a row on the very boundary can get another label.
LinearSVC leaves its intercept free where scikit-learn penalises it, which moves a few rows
either way. With penalize_intercept=True it solves their problem.
docs/performance.md races faster libraries too, so its speed-ups on large fits are lower.""")
