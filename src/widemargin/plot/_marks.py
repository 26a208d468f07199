"""The colours, points and legend that the pictures share."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PathCollection
from matplotlib.lines import Line2D

from widemargin._core import Array
from widemargin.plot._subject import Subject

INK = "0.15"
_MARKERS = "o^sDv"
_MOST_NAMED = 12
_MOST_DRAWN = 5000
_MOST_MARKED = 100
_LEGEND_SIZE = 20


def colour(code: int) -> Any:
    palette = colormaps["tab20"]  # a dark and a light shade of each hue
    return palette((2 * code + code // 10) % 20)


def draw_rows(
    ax: Any, subject: Subject, points: Array, support: Array, violators: Array
) -> list[Any]:
    """Returns entries for the legend."""
    # More points would only hide each other. A small class keeps more than its share of them.
    shares = np.maximum(_MOST_DRAWN / len(points), 50 / np.bincount(subject.codes)[subject.codes])
    drawn = np.random.default_rng(0).random(len(points)) < shares
    support, violators = support & drawn, violators & drawn
    size = min(28.0, max(3.0, 6000 / len(points)))
    flat = {"depthshade": False} if points.shape[1] == 3 else {"zorder": 3}
    entries = []

    def draw(chosen: Array, label: str, **style: Any) -> None:
        if chosen.any():
            entries.append(ax.scatter(*points[chosen].T, label=label, **style, **flat))

    names = subject.group_names()
    for code, name in enumerate(names):
        marker = _MARKERS[code % len(_MARKERS)]
        draw(
            drawn & (subject.codes == code),
            name,
            s=size,
            color=colour(code),
            marker=marker,
            linewidths=0,
        )
    if len(names) > _MOST_NAMED:
        entries.clear()
    # Many rings and crosses would merge into a blot that hides the classes, so they get thinner
    # and fainter, and their ink stays about that of _MOST_MARKED at full strength.
    strength = min(1.0, _MOST_MARKED / max(int(np.count_nonzero(support | violators)), 1))
    faint = {"alpha": max(strength**0.5, 0.02), "linewidths": 0.3 + 0.45 * strength}
    draw(support, "support vectors", s=3.5 * size, facecolors="none", edgecolors=INK, **faint)
    outside = "outside the tube" if subject.regresses else "outliers"
    label = "margin violators" if subject.classifies else outside
    draw(violators, label, s=0.8 * size, color=INK, marker="x", **faint)
    return entries


def line(label: str, style: Any = "-") -> Line2D:
    return Line2D([], [], color=INK, linestyle=style, linewidth=1.2, label=label)


def draw_legend(ax: Any, entries: list[Any]) -> None:
    style = {"loc": "upper center", "ncols": 3, "fontsize": "small", "columnspacing": 1}
    # Older matplotlib drops a label that starts with an underscore, unless it is set afterwards.
    legend = ax.legend(entries, [" "] * len(entries), **style)
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        text.set_text(entry.get_label())
    for handle in legend.legend_handles:
        if isinstance(handle, PathCollection):  # however small and faint the points are
            handle.set(alpha=1, sizes=np.maximum(handle.get_sizes(), _LEGEND_SIZE))
