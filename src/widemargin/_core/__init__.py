"""The C core: buffers in, GIL released, statuses out as exceptions."""

# ruff: noqa: F401
from widemargin._core import _openmp  # must come first
from widemargin._core.config import select_isa_from_environment, show_config
from widemargin._core.control import Control
from widemargin._core.native import (
    KERNEL_NAMES,
    LINEAR_REPORT,
    SMO_REPORT,
    WORK_NAMES,
    Matrix,
    Method,
    Outcome,
    Predictor,
    Source,
    answer_linear,
    count_votes,
    first_nonfinite_row,
    fit_sigmoids,
    kernel_traits,
    score_classes,
    solve_linear,
    solve_linear_on,
)
from widemargin._core.problems import (
    Block,
    KernelFormula,
    LinearProblem,
    LinearSettings,
    Request,
    SmoSettings,
)
from widemargin._core.threads import thread_count
from widemargin._core.types import Array, Rows

select_isa_from_environment()
