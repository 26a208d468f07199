"""The problems that the solvers take. csrc/widemargin.h says more of each field."""

from dataclasses import dataclass

from widemargin._core.types import Array


@dataclass(frozen=True)
class KernelFormula:
    name: str
    gamma: float = 0.0
    coef0: float = 0.0
    degree: int = 1


@dataclass(frozen=True)
class SmoSettings:
    tol: float
    shrinking: bool
    max_iter: int
    cache_bytes: float
    stop_at_tol: bool = False  # otherwise a small problem goes on to the optimum itself


@dataclass(frozen=True)
class LinearSettings:
    loss: str
    tol: float
    max_iter: int
    method: int  # a Method
    l1: bool = False
    bias: float = 1.0  # the constant feature behind the intercept; 0 for none
    free_intercept: bool = True
    seed: int = 0
    regression: bool = False
    epsilon: float = 0.0
    quantile: float = 0.5
    target_spread: float = 1.0
    keep_duals: bool = False


@dataclass(eq=False)
class LinearProblem:
    """The solver writes to `coef` and `duals`."""

    labels: Array
    weights: Array
    positive: float  # the label of the positive side
    C: tuple[float, float]  # of other rows, and of positive ones
    coef: Array  # for centred rows, with that of the bias last
    duals: Array | None = None
    warm: bool = False  # `coef` holds a start
    warm_duals: bool = False  # and so does `duals`
    center: Array | None = None  # taken off the rows
    target_center: float = 0.0  # taken off the labels


@dataclass(frozen=True, eq=False)
class Request:
    """What the linear solver asks of every block of rows on a cluster."""

    problem: int
    positive: int  # these two as in LinearProblem
    C: tuple[float, float]
    message: Array
    reply_length: int


@dataclass(frozen=True, eq=False)
class Block:
    """What a block on a cluster needs, beside its rows, to answer a request."""

    labels: Array
    weights: Array
    norms: Array
    center: Array | None  # to take off dense rows as they are read
    columns: Array | None  # of the n_features, those that sparse rows have kept
    n_features: int
