"""The parameters that several estimators take, with their defaults.

`parameters.public` gives an estimator an `__init__` that takes its own and those of its bases.
"""

from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Any

from widemargin._estimators.parameters import parameter_group

KernelChoice = str | Callable[[Any, Any], Any]


@parameter_group
class RunParameters:
    n_jobs: int | None = None
    max_time: float | None = None
    warm_start: bool = False


@parameter_group
class KernelParameters:
    kernel: KernelChoice = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0


@parameter_group
class ExactKernelParameters(KernelParameters, RunParameters):
    tol: float = 1e-3
    cache_size: float = 200
    precision: str = "auto"
    max_iter: int = -1
    verbose: int = False


@parameter_group
class SmoParameters(ExactKernelParameters):
    shrinking: bool = True


@parameter_group
class OneVsOneParameters(SmoParameters):
    class_weight: Mapping[Any, float] | str | None = None
    probability: bool = False
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    random_state: Any = None


@parameter_group
class LandmarkParameters(KernelParameters):
    kernel: KernelChoice = field(default="rbf", kw_only=False)
    n_components: int = 100
    n_landmarks: int | None = None
    random_state: Any = None


@parameter_group
class LinearParameters(RunParameters):
    C: float = 1.0
    dual: bool | str = "auto"
    tol: float = 1e-4
    max_iter: int = 1000
    fit_intercept: bool = True
    intercept_scaling: float = 1.0
    penalize_intercept: bool = False
    keep_duals: bool = False
    verbose: int = 0
    random_state: Any = None


@parameter_group
class LinearClassifierParameters(LinearParameters):
    penalty: str = "l2"
    loss: str = "hinge"
    multi_class: str = "ovr"
    class_weight: Mapping[Any, float] | str | None = None
    probability: bool = False
