from typing import Any

from widemargin._core.types import Array

class Reader:
    """`style` has the fields of wm_text_style, and `queries`: whether to read them."""

    def __init__(self, style: Any) -> None: ...
    def read(self, text: bytes) -> tuple[tuple[int, int, int], tuple[Array, ...]]:
        """The fields of wm_text_report, and the arrays of wm_text_rows until the next call."""

def write(
    style: Any,
    label_ends: Array,
    row_ends: Array,
    queries: Array | None,
    labels: Array,
    columns: Array,
    values: Array,
) -> bytes:
    """The lines of wm_text_rows, whose arrays are contiguous int64 and float64."""
