"""The C core: buffers in, GIL released, statuses out as exceptions."""

# ruff: noqa: F401
from widemargin._core import _openmp  # must come first
from widemargin._core.config import select_isa_from_environment, show_config
from widemargin._core.control import Control
from widemargin._core.native import (
    KERNEL_NAMES,
    LINEAR_REPORT,
    LONGEST_DEGREE_WINDOW,
    LONGEST_WORD,
    SMO_REPORT,
    UNKNOWN_BASE,
    WORK_NAMES,
    DegreeSource,
    GappedSource,
    Matrix,
    Method,
    Multiplier,
    Outcome,
    Predictor,
    Source,
    WordModel,
    answer_linear,
    convolve_words,
    count_votes,
    count_words,
    degree_sums,
    first_nonfinite_row,
    fit_sigmoids,
    gapped_norms,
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
