"""Class labels with their weights, and the scale of regression targets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin._core import Array

_MANY_CLASSES = 4096
_MANY_ROWS = 2000  # beyond which seeing that all weights are equal is quicker than adding them up
_LARGEST_TARGET = 1e100


@dataclass(frozen=True, eq=False)
class Labels:
    classes: Array
    codes: Array  # each row's place in classes
    counts: Array  # of each class's rows

    def totals(self, weights: Array) -> Array:
        if len(weights) > _MANY_ROWS and weights.min() == weights.max():
            return self.counts * float(weights[0])
        return np.bincount(self.codes, weights, len(self.classes))

    def name(self, code: int) -> str:
        return repr(self.classes[code : code + 1].tolist()[0])

    def check_count(self, n_rows: int, one_vs_one: bool) -> None:
        n_classes = len(self.classes)
        if n_classes < 2:
            raise ValueError(
                f"The number of classes has to be greater than one; got 1 class, {self.name(0)}."
            )
        if n_classes > max(_MANY_CLASSES, 0 if one_vs_one else n_rows / 2):
            limit = f"more than {_MANY_CLASSES} classes need two rows each on average"
            raise ValueError(
                f"y has {n_classes} classes in {n_rows} rows, but "
                f"{f'one-vs-one takes at most {_MANY_CLASSES}' if one_vs_one else limit}. "
                "If y is a quantity, use a regressor."
            )

    def class_weights(self, choice: Mapping[Any, float] | str | None, totals: Array) -> Array:
        """The factor of each class. Raises ValueError if no class keeps any weight."""
        factors = np.ones(len(totals))
        if isinstance(choice, str):
            mean_total = totals.sum() / np.count_nonzero(totals)
            np.divide(mean_total, totals, out=factors, where=totals > 0)
        elif choice:
            factors = self._look_up(choice)
        if not (totals * factors).any():
            raise ValueError("Every class has a weight of zero, by class_weight or sample_weight.")
        return factors

    def _look_up(self, choice: Mapping[Any, float]) -> Array:
        classes = [_as_key(label, choice) for label in self.classes.tolist()]
        missing = [label for label in classes if label not in choice]
        # An unlisted class is fine, and so is a listed one that this fold lacks. Both is a typo.
        if missing and len(classes) - len(missing) != len(choice):
            raise ValueError(f"The classes, {missing}, are not in class_weight.")
        factors = np.array([choice.get(label, 1.0) for label in classes], np.float64)
        if not (np.isfinite(factors).all() and factors.min() >= 0):
            raise ValueError(f"class_weight must be finite and not negative; got {choice}.")
        return factors


def _as_key(label: Any, keys: Mapping[Any, float]) -> Any:
    """As in scikit-learn, the key 7 also names the class "7"."""
    spelled = isinstance(label, str) and label not in keys and label.removeprefix("-").isdecimal()
    return int(label) if spelled else label


def by_output(y: Array, quantiles: Array | tuple[float, ...]) -> tuple[Array, Array]:
    """A row of targets and a quantile for each output: each column of y, or each quantile."""
    targets = y.T if y.ndim == 2 else y[np.newaxis]
    if len(quantiles) > 1:
        return targets.repeat(len(quantiles), axis=0), np.asarray(quantiles)
    return targets, np.full(len(targets), quantiles[0])


def center_and_spread(targets: Array) -> tuple[float, float]:
    """The median, and the 68% quantile of the distances from it: a robust standard deviation."""
    largest = np.abs(targets).max()
    if largest > _LARGEST_TARGET:
        raise ValueError(f"Input y has too large a value, of magnitude {largest:.3g}.")
    center = _quantile(targets, 0.5)
    deviations = np.abs(targets - center)
    # Targets that equal the median, or nearly so, say nothing of the scale.
    deviations = deviations[deviations > 1e-9 * _quantile(deviations, 0.9)]
    return center, _quantile(deviations, 0.68) if len(deviations) else abs(center) or 1.0


def _quantile(values: Array, fraction: float) -> float:
    rank = int(fraction * (len(values) - 1))
    return float(np.partition(values, rank)[rank])
