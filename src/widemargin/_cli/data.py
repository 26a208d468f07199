"""What a data file holds."""

from dataclasses import dataclass, field

from widemargin._core import Array, Rows
from widemargin._formats.saved import Layout


@dataclass
class Data:
    """A table's class labels are the text of their cells; other targets are numbers."""

    X: Rows
    y: Array | None
    names: list[str] | None = None
    layout: Layout = field(default_factory=Layout)
    notes: list[str] = field(default_factory=list)
