"""What each parameter means and may hold: one table serves the checks and the docstrings."""

import copy
import inspect
import math
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import MISSING, Field, field, make_dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, dataclass_transform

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
    "n_jobs": Parameter(
        _JOBS | NONE,
        "Threads, at most four for each CPU. None and -1 mean all usable ones, within the limits "
        "of threadpoolctl and joblib. A forked child uses one.",
    ),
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


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def parameter_group(cls: Class) -> Class:
    """Declare the class's annotated attributes as parameters, written as in a dataclass.

    They are keyword-only unless they say otherwise. The class does not become a dataclass, because
    Dask and others copy and hash a dataclass by its fields, and would drop the fitted model.
    """
    cls._declared = {}  # type: ignore[attr-defined]
    for name, annotation in inspect.get_annotations(cls).items():
        if not name.startswith("_"):
            given = vars(cls)[name]
            spec = given if isinstance(given, Field) else field(default=given, kw_only=True)
            cls._declared[name] = annotation, spec  # type: ignore[attr-defined]
            if spec.default is MISSING:
                delattr(cls, name)
            else:  # a pickle from before the parameter existed finds its default on the class
                setattr(cls, name, spec.default)
    return cls


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def public(cls: Class) -> Class:
    """Generate an estimator's `__init__`, and the Parameters and Attributes of its docstring.

    The class also gets "widemargin" as its module, so that pickles name no private module. A base's
    parameter that the class's `_parameters` leaves out stays at its default.
    """
    specs: dict[str, Any] = {}
    for base in parameter_group(cls).__mro__:
        for name, (annotation, spec) in vars(base).get("_declared", {}).items():
            if name in cls._parameters:  # type: ignore[attr-defined]
                specs.setdefault(name, (name, annotation, copy.copy(spec)))
    generated: Any = make_dataclass(cls.__name__, specs.values(), eq=False, repr=False)
    cls.__init__ = generated.__init__  # type: ignore[misc]
    table, attributes = cls._parameters, cls._attributes  # type: ignore[attr-defined]
    summary, *examples = inspect.cleandoc(cls.__doc__ or "").partition("\n\nExamples\n")
    lines = [summary, "", "Parameters", "----------"]
    for declared in sorted(inspect.signature(cls).parameters.values(), key=_place_in_docstring):
        name, (values, meaning) = declared.name, table[declared.name]
        default = "" if declared.default is declared.empty else f", default={declared.default!r}"
        lines += [f"{name} : {values.description}{default}", _indent(meaning)]
    lines += ["", "Attributes", "----------"]
    for name, meaning in attributes.items():
        lines += [name, _indent(meaning)]
    cls.__doc__ = "\n".join(lines) + "".join(examples)
    cls.__module__ = "widemargin"
    return cls


def _place_in_docstring(declared: inspect.Parameter) -> int:
    """Positional parameters come first, then those that define the model, then the rest."""
    leading = ("C", "nu", "epsilon", "quantile", "loss", "kernel", "gamma", "degree", "coef0")
    if declared.kind != declared.KEYWORD_ONLY:
        return -1
    return leading.index(declared.name) if declared.name in leading else len(leading)


def _indent(text: str) -> str:
    return textwrap.fill(text, 88, initial_indent="    ", subsequent_indent="    ")
