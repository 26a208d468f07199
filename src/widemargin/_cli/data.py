"""What a data file holds."""

from dataclasses import dataclass, field

from widemargin._core import Array, Rows
from widemargin._formats.coding import Coding
from widemargin._formats.saved import Layout


@dataclass
class Data:
    """A table's class labels are the text of their cells; other targets are numbers.

    X holds the features. `names` are those of the columns, from which `coding` made the features.
    """

    X: Rows
    y: Array | None
    names: list[str] | None = None
    layout: Layout = field(default_factory=Layout)
    notes: list[str] = field(default_factory=list)
    coding: Coding | None = None
    weights: Array | None = None
    labelled: Array | None = None  # in data to predict, the rows that y is of, unless all
    kept: list[tuple[str, Array]] = field(default_factory=list)  # columns to copy to the output
