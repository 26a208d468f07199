"""What each parameter means and may hold: one table serves the checks and the docstrings."""

import inspect
import math
import textwrap
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar

import numpy as np

Class = TypeVar("Class", bound=type)


class InvalidParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value. Like scikit-learn's, it is both kinds of error."""


class Values(NamedTuple):
    description: str
    accepts: Callable[[Any], Any]

    def __or__(self, other: "Values") -> "Values":
        return Values(
            f"{self.description} or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


class Parameter(NamedTuple):
    values: Values
    meaning: str


def number(description: str, holds: Callable[[Any], Any]) -> Values:
    return Values(description, lambda value: isinstance(value, (float, int, Real)) and holds(value))


def integer(least: int, most: int = 2**63 - 1) -> Values:
    return Values(
        f"an int >= {least}",
        lambda value: isinstance(value, (int, Integral)) and least <= int(value) <= most,
    )


def one_of(*options: str) -> Values:
    return Values(
        " or ".join(map(repr, options)), lambda value: isinstance(value, str) and value in options
    )


NONE = Values("None", lambda value: value is None)
BOOLEAN = Values("a bool", lambda value: isinstance(value, (bool, np.bool_)))
FINITE = number("a finite float", math.isfinite)
POSITIVE = number("a finite float > 0", lambda value: 0 < value < math.inf)
POSITIVE_OR_INFINITE = number("a float > 0", lambda value: value > 0)
NOT_NEGATIVE = number("a finite float >= 0", lambda value: 0 <= value < math.inf)
_JOBS = Values("a non-zero int", lambda value: isinstance(value, Integral) and value != 0)
_GENERATOR = Values("a RandomState", lambda value: isinstance(value, np.random.RandomState))

SHARED = {
    "C": Parameter(
        POSITIVE_OR_INFINITE,
        "The weight of the loss against norm(w)^2 / 2. ``np.inf`` allows no loss at all.",
    ),
    "epsilon": Parameter(NOT_NEGATIVE, "Errors up to this size cost nothing."),
    "class_weight": Parameter(
        Values("a dict", lambda value: isinstance(value, Mapping)) | one_of("balanced") | NONE,
        'A factor on the weight of each class. "balanced" evens out their total sample weights.',
    ),
    "probability": Parameter(
        # "deprecated" is scikit-learn's default, which arrives with parameters copied from there.
        Values("a bool", (BOOLEAN | one_of("deprecated")).accepts),
        "Also fit ``predict_proba``, by Platt scaling on five stratified folds.",
    ),
    "random_state": Parameter(
        integer(0, 2**32 - 1) | _GENERATOR | NONE,
        "Seeds the folds and the linear solver's order of rows. None is a fixed seed.",
    ),
    "verbose": Parameter(BOOLEAN | integer(0), "Show progress on stderr."),
    "n_jobs": Parameter(_JOBS | NONE, "Threads. None and -1 mean all usable ones."),
    "max_time": Parameter(
        POSITIVE_OR_INFINITE | NONE,
        "Seconds for the whole fit, after which it keeps the best model so far, and warns.",
    ),
    "warm_start": Parameter(BOOLEAN, "Start from the last fit. The data may have changed."),
}


def check_parameters(owner: str, table: Mapping[str, Parameter], given: Mapping[str, Any]) -> None:
    for name, (values, _) in table.items():
        if name in given and not values.accepts(given[name]):
            raise InvalidParameterError(
                f"The {name!r} parameter of {owner} must be {values.description}. "
                f"Got {given[name]!r} instead."
            )


def public(cls: Class) -> Class:
    """Complete an estimator's docstring, and name it as users import it, so that pickles do too."""
    table, attributes = cls._parameters, cls._attributes  # type: ignore[attr-defined]
    lines = [inspect.cleandoc(cls.__doc__ or ""), "", "Parameters", "----------"]
    for name, declared in inspect.signature(cls).parameters.items():
        values, meaning = table[name]
        default = "" if declared.default is declared.empty else f", default={declared.default!r}"
        lines += [f"{name} : {values.description}{default}", _indent(meaning)]
    lines += ["", "Attributes", "----------"]
    for name, meaning in attributes.items():
        lines += [name, _indent(meaning)]
    cls.__doc__ = "\n".join(lines)
    cls.__module__ = "widemargin"
    return cls


def _indent(text: str) -> str:
    return textwrap.fill(text, 88, initial_indent="    ", subsequent_indent="    ")
