# Arrays are C-contiguous float64 or int64. A control of None means one thread and no time limit.

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from widemargin._core.control import Control
from widemargin._core.problems import (
    Block,
    KernelFormula,
    LinearProblem,
    LinearSettings,
    Request,
    SmoSettings,
)
from widemargin._core.types import Array, Rows

KERNEL_NAMES: tuple[str, ...]  # of the kernels that the core computes from features
WORK_NAMES: tuple[str, ...]  # the fields of wm_work, in the order of a report's "work"
SMO_REPORT: np.dtype[Any]
LINEAR_REPORT: np.dtype[Any]

class Outcome:
    CONVERGED: int
    OUT_OF_ITERATIONS: int
    OUT_OF_TIME: int
    STALLED: int
    ROUNDING_LIMIT: int
    COLLAPSED: int

class Method(IntEnum):
    DESCENT = ...
    NEWTON = ...
    EITHER = ...

def select_isa(name: str | None) -> bool: ...
def isa_name() -> str: ...
def available_isas() -> list[str]: ...
def openmp_threads() -> int: ...

class Matrix:
    """A view of rows. `center` is taken off dense rows as they are read."""

    def __init__(self, X: Rows, center: Array | None = None) -> None: ...
    def check_csr(self, control: Control | None) -> bool:
        """Raise ValueError for corrupt indices, or say whether a row holds a column twice."""

    def row_norms(self, control: Control | None) -> Array:
        """The squared norm of each row."""

    def multiply(self, vectors: Array, offsets: Array, control: Control | None) -> Array:
        """X @ vectors.T + offsets."""

    def combine_rows(self, weights: Array, control: Control | None) -> Array:
        """weights @ X."""
    def typical_row(self, rows: Array) -> Array:
        """The mean of these dense rows, or their median where outliers drag the mean away."""

def first_nonfinite_row(values: Array) -> int | None: ...

class Traits(Protocol):
    """A kernel's line of csrc/kernels.h. All is false for a precomputed or callable kernel."""

    diagonal: float
    definite: bool
    translation_invariant: bool
    bounded: bool
    uses_gamma: bool
    l1: bool
    non_negative: bool

def kernel_traits(kernel: KernelFormula, norm2: float = 0) -> Traits:
    """`diagonal` is that of a row with this squared norm."""

class Source:
    """Kernel values between the rows of a matrix, or from `callback(left_rows, right_rows)`."""

    def __init__(
        self,
        matrix: Matrix,
        kernel: KernelFormula,
        precision: str,
        control: Control | None,
        callback: Callable[[Array, Array], Array] | None = None,
    ) -> None: ...
    def tabulate(self, control: Control | None) -> None:
        """Compute all kernel values now, for later calls to look up."""

    def starts_float64(self) -> bool: ...
    def block(
        self, left: Array, right: Array, control: Control | None, dtype: DTypeLike = ...
    ) -> Array: ...
    def solve(
        self,
        batch: Any,
        dual: Any,
        chosen: Array,
        limits: SmoSettings,
        control: Control | None,
    ) -> Array:
        """Run SMO on the chosen tasks, in `dual.solution`. Returns an SMO_REPORT for each."""

class Multiplier:
    """Products with the Gram matrix of some rows of a source, through a cache."""

    source: Source
    rows: Array
    n_values: float  # computed so far
    def __init__(self, source: Source, rows: Array, cache_bytes: float) -> None: ...
    def add_products(
        self,
        chosen: Array,
        factors: Array,
        float64: bool,
        sums: Array,
        errors: Array,
        control: Control | None,
    ) -> None:
        """As wm_add_products. `chosen` holds ascending places in `rows`."""

class Predictor:
    """Sums of kernel values over support vectors, as wm_expansion lays them out."""

    def __init__(
        self,
        vectors: Matrix,
        kernel: KernelFormula,
        coef: Array,
        intercepts: Array,
        class_ends: Array,
        float64: bool,
    ) -> None: ...
    def predict(self, X: Rows, control: Control | None) -> Array: ...
    def find_winners(self, X: Rows, control: Control | None) -> Array:
        """The class that wins all its pairs where that is cheap to show, and elsewhere -1."""

def count_votes(decisions: Array, n_classes: int) -> Array:
    """Each class's votes, from one-vs-one decisions."""

def score_classes(decisions: Array, n_classes: int) -> Array:
    """Each class's votes, plus a fraction for its confidence."""

def fit_sigmoids(
    values: Array, weights: Array, class_ends: Array, control: Control | None
) -> Array:
    """Slopes and offsets, from decision values laid out as wm_fit_sigmoids says."""

def solve_linear(
    matrix: Matrix,
    norms: Array,
    settings: LinearSettings,
    given: Sequence[LinearProblem],
    control: Control | None,
) -> Array:
    """Solve each problem in its `coef` and `duals`. Returns a LINEAR_REPORT for each."""

def solve_linear_on(
    exchange: Callable[[Array, int], Array],
    sparse: bool,
    settings: LinearSettings,
    task: LinearProblem,
    warm: bool,
    control: Control | None,
) -> tuple[Any, ...]:
    """Solve in its `coef`, for rows that are elsewhere. Returns the fields of a LINEAR_REPORT.

    `exchange` takes a request and the length of a reply, and returns the blocks' summed replies.
    """

def answer_linear(
    X: Rows,
    block: Block,
    settings: LinearSettings,
    request: Request,
    state: Array,
    reply: Array,
    control: Control | None,
) -> Array:
    """Add one block's part to `reply`. Returns its next state, and leaves the last as it was."""

# DNA. A `kernel` here is a SequenceKernel, and `sequences` are Sequences, both of _model.sequence.

UNKNOWN_BASE: int
LONGEST_WORD: int
LONGEST_DEGREE_WINDOW: int

def count_words(
    kernel: Any, sequences: Any, rows: Array, coef: Array, table: Array, control: Control | None
) -> None:
    """Set the table to the rows' weighted counts of each word, times their coefficients."""

def convolve_words(kernel: Any, table: Array, control: Control | None) -> None:
    """Turn a table of counts into one of scores."""

def gapped_norms(kernel: Any, sequences: Any, rows: Array, control: Control | None) -> Array: ...

class WordModel:
    """The scores of words: from a table, or else by comparison with the vectors."""

    def __init__(
        self, kernel: Any, table: Array | None, vectors: Any = None, coef: Array | None = None
    ) -> None: ...
    def sums(self, sequences: Any, rows: Array, control: Control | None) -> Array: ...
    def scan(self, bases: Array, length: int, step: int, control: Control | None) -> Array: ...
    def mutations(self, bases: Array, control: Control | None) -> Array:
        """How the sum and the norm change with each substitution: shape (2, length, 4)."""

class GappedSource(Source):
    def __init__(self, kernel: Any, sequences: Any, scales: Array) -> None: ...

class DegreeSource(Source):
    def __init__(self, degree: int, bases: Array, length: int, control: Control | None) -> None: ...

def degree_sums(
    degree: int,
    vector_bases: Array,
    coef: Array,
    bases: Array,
    length: int,
    step: int,
    control: Control | None,
) -> Array:
    """The weighted-degree sum of each window of `bases`."""
