"""A decision boundary over two features, or a regressor's epsilon-tube over one."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from widemargin._core import Array
from widemargin._model.regression import as_predictions
from widemargin.plot._marks import INK, colour, draw_legend, draw_rows, line
from widemargin.plot._subject import TOLERANCE, Subject, dense

_STEPS = 400
_LEGEND_ROOM = 0.15  # the fraction by which the y axis is extended for the legend


def decision_boundary(model: Any, X: Any, y: Any = None, ax: Any = None) -> Any:
    """Draw a model's boundary and margins, or a regressor's tube, over the rows of X.

    Support vectors among the rows are ringed, and rows that violate the margin are crossed.
    Of more than 5,000 rows, a sample is drawn.

    Parameters
    ----------
    model : fitted estimator, or a pipeline or search that ends in one
    X : array-like of two features; of one for a regressor
    y : array-like
        The targets. A one-class model needs none.
    ax : matplotlib axes, optional

    Returns
    -------
    ax

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from widemargin import SVC, plot
    >>> X, y = make_moons(100, noise=0.2, random_state=0)
    >>> plot.decision_boundary(SVC().fit(X, y), X, y).figure.savefig("boundary.png")
    """
    subject = Subject(model, X, y)
    needed, found = 1 if subject.regresses else 2, subject.X.shape[1]
    if found != needed:
        raise ValueError(
            f"This picture needs {needed} feature(s), but X has {found}."
            + " feature_space draws any number." * (not subject.regresses)
        )
    subject.X = dense(subject.X)
    subject.decisions(subject.X)  # fail before a figure is made
    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    draw = _quantiles if hasattr(subject.final, "quantiles_") else _tube
    draw_legend(ax, (draw if subject.regresses else _regions)(ax, subject))
    names = subject.names or ["$x_1$", "$x_2$"]
    ax.set(xlabel=names[0], ylabel="$y$" if subject.regresses else names[1])
    return ax


def _axis(values: Array, headroom: float = 0.0) -> Array:
    span = np.ptp(values) or 10.0
    return np.linspace(values.min() - 0.1 * span, values.max() + (0.1 + headroom) * span, _STEPS)


def _regions(ax: Any, subject: Subject) -> list[Any]:
    X = subject.X
    mesh = np.meshgrid(_axis(X[:, 0]), _axis(X[:, 1], _LEGEND_ROOM))
    grid = np.column_stack([part.ravel() for part in mesh])

    def contour(values: Array, level: float, **style: Any) -> None:
        if values.min() < level < values.max():
            ax.contour(*mesh, values.reshape(_STEPS, _STEPS), [level], zorder=4, **style)

    def region(values: Array, code: int) -> None:
        if values.max() > 0:
            shades = {"colors": [colour(code)], "alpha": 0.13}
            ax.contourf(*mesh, values.reshape(_STEPS, _STEPS), [0, values.max()], **shades)
        contour(values, 0, colors=INK, linewidths=1.2)

    lines, support = [line("boundary")], subject.support()
    if not subject.classifies:
        region(subject.decisions(grid)[:, 0], 0)
    else:
        margins = subject.margins(grid)
        predicted = subject.predicted_codes(grid) if margins.shape[1] > 2 else None
        for code, own in enumerate(margins.T):
            region(own if predicted is None else (predicted == code) - 0.5, code)
            if subject.has_margin:
                contour(own, 1, colors=[colour(code)], linestyles="--", linewidths=1.2)
    if subject.has_margin:
        lines.append(line("margins", "--"))
        if hasattr(subject.final, "coef_") and not subject.has_support:
            support = subject.own_margins() < 1 + TOLERANCE  # a linear model stores no vectors
    ax.set(xlim=grid[[0, -1], 0], ylim=grid[[0, -1], 1])
    return draw_rows(ax, subject, X, support, subject.violators()) + lines


def _tube(ax: Any, subject: Subject) -> list[Any]:
    X, y, final = subject.X, subject.y.astype(float), subject.final
    errors = np.abs(y - subject.decisions(X)[:, 0])
    if hasattr(final, "nu"):  # NuSVR chooses the epsilon that leaves a fraction nu outside
        epsilon = float(np.quantile(errors, 1 - final.nu, method="inverted_cdf"))
    else:
        epsilon = final.epsilon
    slack = TOLERANCE * (epsilon or float(y.std()))
    support = subject.support() if subject.has_support else errors > epsilon - slack
    grid = _axis(X[:, 0])
    fit = subject.decisions(grid[:, np.newaxis])[:, 0]
    band = {"color": colour(1), "alpha": 0.25, "linewidth": 0}
    tube = ax.fill_between(
        grid, fit - epsilon, fit + epsilon, label=f"tube, ±{epsilon:.3g}", **band
    )
    curve = ax.plot(grid, fit, color=INK, linewidth=1.2, label="prediction", zorder=4)
    heights = np.concatenate([y, fit - epsilon, fit + epsilon])
    ax.set(xlim=grid[[0, -1]], ylim=_axis(heights, _LEGEND_ROOM)[[0, -1]])
    points = np.column_stack([X, y])
    return [*draw_rows(ax, subject, points, support, errors > epsilon + slack), *curve, tube]


def _quantiles(ax: Any, subject: Subject) -> list[Any]:
    grid, points = _axis(subject.X[:, 0]), np.column_stack([subject.X, subject.y.astype(float)])
    quantiles, curves = subject.final.quantiles_, []
    fits = as_predictions(subject.decisions(grid[:, np.newaxis]), quantiles)
    for code, (quantile, fit) in enumerate(zip(quantiles, fits.T, strict=True), 1):
        curves += ax.plot(grid, fit, color=colour(code), label=f"quantile {quantile:g}", zorder=4)
    ax.set(xlim=grid[[0, -1]], ylim=_axis(np.append(points[:, 1], fits), _LEGEND_ROOM)[[0, -1]])
    unmarked = np.zeros(len(points), bool)
    return [*draw_rows(ax, subject, points, unmarked, unmarked), *curves]
