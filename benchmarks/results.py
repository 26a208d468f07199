"""What a section of the race measures, and the tables that it makes of its measurements."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from statistics import geometric_mean
from typing import Any

Row = dict[str, Any]  # one case's measurements, all from one run, as JSON can hold them
Rows = dict[str, Row]  # by case name


@dataclass(frozen=True)
class Target:
    work: str
    goal: str
    measured: str
    met: bool


@dataclass(frozen=True)
class Table:
    title: str
    text: str
    header: list[str]
    rows: list[list[str]]
    targets: list[Target]
    speedups: dict[str, float] = field(default_factory=dict)  # a panel of the chart


@dataclass(frozen=True)
class Section:
    cases: dict[str, Callable[[], Row]]
    report: Callable[[Rows], list[Table]]


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 10 else 1}f}x"


def speedup(ratio: float) -> str:
    return times(ratio) if ratio >= 1 else f"**{times(ratio)}, slower**"


def speed_target(
    work: str, ratios: Iterable[float], *, mean: float = 0, least: float = 0, sound: bool = True
) -> Target:
    """Speed-ups against goals for their geometric mean and their least; `sound` if fits were."""
    ratios = list(ratios)
    goal = "; ".join([f"{mean}x"] * bool(mean) + [f"none under {least}x"] * bool(least))
    if not ratios:
        return Target(work, goal, "nothing to compare", False)
    measured = times(geometric_mean(ratios))
    if len(ratios) > 1:
        measured += f"; least {times(min(ratios))}"
    met = sound and geometric_mean(ratios) >= mean and min(ratios) >= least
    return Target(work, goal, measured + ("" if sound else "; a fit was not accurate"), met)
