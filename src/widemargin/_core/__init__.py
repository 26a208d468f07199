"""The C core: buffers in, GIL released, statuses out as exceptions."""

from widemargin._core import _openmp  # noqa: F401 (must come first)
from widemargin._core.config import select_isa_from_environment, show_config
from widemargin._core.control import Control
from widemargin._core.native import (
    LINEAR_REPORT,
    SMO_REPORT,
    Matrix,
    Method,
    Outcome,
    Predictor,
    Source,
    answer_linear,
    count_votes,
    first_nonfinite_row,
    score_classes,
    solve_linear,
    solve_linear_on,
)
from widemargin._core.threads import thread_count
from widemargin._core.types import Array, Rows

__all__ = [
    "LINEAR_REPORT",
    "SMO_REPORT",
    "Array",
    "Control",
    "Matrix",
    "Method",
    "Outcome",
    "Predictor",
    "Rows",
    "Source",
    "answer_linear",
    "count_votes",
    "first_nonfinite_row",
    "score_classes",
    "show_config",
    "solve_linear",
    "solve_linear_on",
    "thread_count",
]

select_isa_from_environment()
