"""The heat map of a search."""

from numbers import Real
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Rectangle

from widemargin.plot._subject import plain

_MOST_WRITTEN = 150  # cells


def search(search: Any, ax: Any = None) -> Any:
    """Draw a search's mean test scores over the two parameters that take the most values.

    A cell shows the best score over any other parameters. The best cell is framed, and cells
    without a score are blank.

    Parameters
    ----------
    search : fitted ``PathSearchCV`` or ``GridSearchCV``
    ax : matplotlib axes, optional

    Returns
    -------
    ax

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from widemargin import SVC, PathSearchCV, plot
    >>> X, y = make_moons(100, noise=0.2, random_state=0)
    >>> plot.search(PathSearchCV(SVC()).fit(X, y)).figure.savefig("search.png")
    """
    if not hasattr(search, "cv_results_"):
        raise ValueError(f"This {type(search).__name__} is not a fitted search.")
    results = search.cv_results_
    metrics = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
    metric = search.refit if search.refit in metrics else metrics[0]
    settings, scores = results["params"], results[f"mean_test_{metric}"]
    if not np.isfinite(scores).any():
        raise ValueError("The search has no finite score.")
    names = sorted({key for own in settings for key in own})
    names = sorted(sorted(names, key=lambda name: -len(_values(settings, name)))[:2])
    down, across = [None, None, *names][-2:]
    rows, columns = (_values(settings, name) for name in (down, across))

    table = np.full((len(rows), len(columns)), np.nan)
    for own, score in zip(settings, scores, strict=True):
        cell = rows.index(_key(own, down)), columns.index(_key(own, across))
        table[cell] = np.fmax(table[cell], score if np.isfinite(score) else np.nan)

    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    # The colour scale starts at the lower quartile, or else the good settings would all look alike.
    floor = np.nanquantile(table, 0.25)
    floor = floor if floor < np.nanmax(table) else np.nanmin(table)
    image = ax.imshow(table, origin="lower", aspect="auto", cmap="viridis", vmin=floor)
    extend = "min" if floor > np.nanmin(table) else "neither"
    ax.figure.colorbar(image, ax=ax, extend=extend, label=plain(f"mean test {metric}"))
    if table.size <= _MOST_WRITTEN:
        size = "small" if len(columns) <= 8 else "xx-small"
        for row, column in np.argwhere(np.isfinite(table)):
            ink = "black" if image.norm(table[row, column]) > 0.6 else "white"
            text = f"{table[row, column]:#.3g}"
            ax.text(column, row, text, ha="center", va="center", color=ink, fontsize=size)
    best = settings[getattr(search, "best_index_", np.nanargmax(scores))]
    row, column = rows.index(_key(best, down)), columns.index(_key(best, across))
    corner = (column - 0.5, row - 0.5)
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, ec="crimson", lw=2.5, clip_on=False, zorder=3))
    crowded = len(columns) * max(len(_label(value)) for value in columns) > 35
    ax.set_xticks(range(len(columns)), map(_label, columns), rotation=45 * crowded)
    ax.set_yticks(*((range(len(rows)), map(_label, rows)) if down else ([],)))
    ax.set(xlabel=plain(across or ""), ylabel=plain(down or ""))
    return ax


def _key(setting: dict[str, Any], name: str | None) -> float | str:
    value = setting.get(name or "", "default")
    return float(value) if isinstance(value, Real) and not isinstance(value, bool) else str(value)


def _values(settings: list[dict[str, Any]], name: str | None) -> list[float | str]:
    keys = {_key(own, name) for own in settings}
    return sorted(keys, key=lambda key: (isinstance(key, str), key))


def _label(value: float | str) -> str:
    return plain(value) if isinstance(value, str) else f"{value:.{3 if abs(value) < 1 else 6}g}"
