"""One outlier bends a hard margin, leaves a soft margin alone, and barely moves a class mean."""

import matplotlib.pyplot as plt
import numpy as np

from widemargin import SVC, NearestCentroid
from widemargin.plot import decision_boundary

rng = np.random.default_rng(0)


def sample(n: int) -> tuple[np.ndarray, np.ndarray]:
    y = np.arange(n) % 2
    return rng.normal(size=(n, 2)) * [0.5, 0.8] + np.outer(2 * y - 1, [2, 0]), y


(X, y), (X_test, y_test) = sample(60), sample(10_000)
X[0] = [1.2, -2.6]  # a row of class 0, far on the side of class 1

models = {
    "hard margin": SVC(kernel="linear", C=np.inf),
    "soft margin": SVC(kernel="linear", C=0.1),
    "nearest centroid": NearestCentroid(),
}
figure, axes = plt.subplots(1, 3, figsize=(13, 4.5), layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    model.fit(X, y)
    margin = f", margin {model.margin_[0]:.2f}" if hasattr(model, "margin_") else ""
    print(title := f"{name}: test accuracy {model.score(X_test, y_test):.4f}{margin}")
    decision_boundary(model, X, y, ax=ax).set_title(title)
figure.savefig("margins.png")
print("Wrote margins.png")
