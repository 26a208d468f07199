"""The colours, points and legend that the pictures share."""

from typing import Any

from matplotlib import colormaps
from matplotlib.lines import Line2D

from widemargin._core import Array
from widemargin.plot._subject import Subject

INK = "0.15"
_MARKERS = "o^sDv"
_MOST_NAMED = 12


def colour(code: int) -> Any:
    palette = colormaps["tab20"]  # a dark and a light shade of each hue
    return palette((2 * code + code // 10) % 20)


def draw_rows(
    ax: Any, subject: Subject, points: Array, support: Array, violators: Array
) -> list[Any]:
    """Returns entries for the legend."""
    size = min(28.0, max(5.0, 6000 / len(points)))
    flat = {"depthshade": False} if points.shape[1] == 3 else {"zorder": 3}
    entries = []

    def draw(chosen: Array, label: str, **style: Any) -> None:
        if chosen.any():
            entries.append(ax.scatter(*points[chosen].T, label=label, **style, **flat))

    names = subject.group_names()
    for code, name in enumerate(names):
        marker = _MARKERS[code % len(_MARKERS)]
        draw(subject.codes == code, name, s=size, color=colour(code), marker=marker, linewidths=0)
    if len(names) > _MOST_NAMED:
        entries.clear()
    draw(
        support, "support vectors", s=3.5 * size, facecolors="none", edgecolors=INK, linewidths=0.7
    )
    outside = "outside the tube" if subject.regresses else "outliers"
    label = "margin violators" if subject.classifies else outside
    draw(violators, label, s=0.8 * size, color=INK, marker="x", linewidths=0.8)
    return entries


def line(label: str, style: Any = "-") -> Line2D:
    return Line2D([], [], color=INK, linestyle=style, linewidth=1.2, label=label)


def draw_legend(ax: Any, entries: list[Any]) -> None:
    style = {"loc": "upper center", "ncols": 3, "fontsize": "small", "columnspacing": 1}
    # Older matplotlib drops a label that starts with an underscore, unless it is set afterwards.
    legend = ax.legend(entries, [" "] * len(entries), **style)
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        text.set_text(entry.get_label())
