"""No line separates two concentric circles, but a plane does once they are lifted.

The map (x1, x2, x1^2 + x2^2) lifts them by hand. A kernel does it without computing the map.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_circles
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from widemargin import SVC, LinearSVC
from widemargin.plot import decision_boundary, feature_space

X, y = make_circles(200, noise=0.08, factor=0.4, random_state=0)


def lift(X: np.ndarray) -> np.ndarray:
    return np.column_stack([X, (X**2).sum(axis=1)])


print(f"a line: accuracy {LinearSVC().fit(X, y).score(X, y):.2f}")
models = {
    "explicit map": make_pipeline(FunctionTransformer(lift), SVC(kernel="linear", C=np.inf)),
    "polynomial kernel": SVC(kernel="poly", degree=2, coef0=1, C=np.inf),
    "RBF kernel": SVC(C=np.inf),
}
figure = plt.figure(figsize=(13, 9), layout="constrained")
for column, (name, model) in enumerate(models.items(), 1):
    print(f"{name}: accuracy {model.fit(X, y).score(X, y):.2f}")
    decision_boundary(model, X, y, ax=figure.add_subplot(2, 3, column)).set(title=name, aspect=1)
    feature_space(model, X, y, ax=figure.add_subplot(2, 3, 3 + column, projection="3d"))
figure.savefig("circles.png", bbox_inches="tight", pad_inches=0.3)
print("Wrote circles.png")
