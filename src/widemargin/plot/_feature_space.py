"""Rows in three dimensions of the kernel's feature space."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Patch
from scipy import linalg

from widemargin._core import Array, Matrix, Rows, Source
from widemargin._model import Kernel, LinearModel
from widemargin.plot._marks import INK, draw_legend, draw_rows, line
from widemargin.plot._subject import Subject

_MOST_ROWS = 1500


def feature_space(model: Any, X: Any, y: Any = None, ax: Any = None) -> Any:
    """Draw the rows of X in the kernel's feature space, where the boundary is a plane.

    The height is the true distance from that plane. The other two axes are the directions within
    the plane along which the rows vary most. Of more than 1,500 rows, a sample is drawn.

    Parameters
    ----------
    model : fitted two-class or one-class estimator, or a pipeline or search that ends in one
    X : array-like or sparse matrix, with any number of features
    y : array-like
        The labels. A one-class model needs none.
    ax : matplotlib axes with ``projection="3d"``, optional

    Returns
    -------
    ax

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from widemargin import SVC, plot
    >>> X, y = make_moons(100, noise=0.2, random_state=0)
    >>> plot.feature_space(SVC().fit(X, y), X, y).figure.savefig("space.png")
    """
    subject = Subject(model, X, y)
    if subject.regresses or len(subject.function.intercept) != 1:
        raise ValueError("This picture shows one plane, so it needs a model of two classes or one.")
    if ax is not None and ax.name != "3d":
        raise ValueError('ax must be made with projection="3d".')
    if len(subject.codes) > _MOST_ROWS:
        sample = np.random.default_rng(0).choice(len(subject.codes), _MOST_ROWS, replace=False)
        subject.X, subject.codes = subject.X[sample], subject.codes[sample]
    values, inputs = subject.decisions(subject.X)[:, 0], subject.inputs(subject.X)
    kernel = getattr(subject.function, "kernel", Kernel("linear"))
    squared_norm = _squared_norm(subject.function)
    if not 0 < squared_norm < np.inf:
        raise ValueError("There is no plane to draw: w is zero, or the kernel is indefinite.")
    margin = squared_norm**-0.5
    points = _coordinates(_gram(kernel, inputs), values * margin)

    if ax is None:
        ax = plt.figure(layout="constrained").add_subplot(projection="3d")
    ends = (1.1 * np.abs(axis).max() or margin for axis in points.T[:2])
    u, v = np.meshgrid(*([-end, end] for end in ends))
    ax.plot_surface(u, v, 0 * u, color="0.5", alpha=0.25, shade=False)
    entries: list[Any] = [Patch(color="0.5", alpha=0.25, label="separating plane")]
    if subject.has_margin:
        around = [0, 1, 3, 2, 0]
        for height in (-margin, margin):
            ax.plot(u.flat[around], v.flat[around], height, "--", color=INK, linewidth=0.8)
        entries.append(line("margins", "--"))
    rows = draw_rows(ax, subject, points, subject.support(), subject.violators())
    draw_legend(ax, rows + entries)
    ax.set(xlabel="component 1", ylabel="component 2", zlabel="distance from the plane")
    ax.locator_params(nbins=4)
    ax.set_box_aspect(None, zoom=0.88)  # room for the labels
    ax.view_init(elev=7, azim=-55)
    return ax


def _squared_norm(function: Any) -> float:
    if isinstance(function, LinearModel):
        return float(function.squared_norms()[0])
    if not len(function.support):
        return 0.0
    sums = function.decide(function.vectors, None)[:, 0] - function.intercept
    return float(function.dual_coef[0] @ sums)


def _gram(kernel: Kernel, X: Rows) -> Array:
    if kernel.function is not None:
        return kernel.call(X, X)
    rows = np.arange(X.shape[0])
    return Source(Matrix(X), kernel, "float64", None).block(rows, rows, None)


def _coordinates(gram: Array, heights: Array) -> Array:
    """Two kernel principal components (Schölkopf, Smola and Müller, 1998), and the heights.

    The direction of w is first projected out of the Gram matrix, so they lie within the plane.
    """
    projected = gram - np.outer(centered := heights - heights.mean(), centered)
    projected -= projected.mean(axis=0)
    projected -= projected.mean(axis=1, keepdims=True)
    if len(projected) < 2:
        return np.column_stack([[0.0], [0.0], heights])
    variances, directions = linalg.eigh(
        projected, subset_by_index=[len(projected) - 2, len(projected) - 1]
    )
    variances[variances < 1e-12 * np.abs(gram).max()] = 0  # only rounding error
    return np.column_stack([(directions * np.sqrt(variances))[:, ::-1], heights])
