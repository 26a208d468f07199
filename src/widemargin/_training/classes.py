"""The weighted classes that a classifier is trained on, and the classifier made of their fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from widemargin._core import Array
from widemargin._model import Classifier
from widemargin._model.pairs import class_pairs
from widemargin._training.calibration import Calibration
from widemargin._training.certificate import FitWarning
from widemargin._training.fit import Fit, Function
from widemargin._training.targets import Labels

_CERTAIN = 1000.0  # log-odds whose probabilities round to exactly 1 and 0


@dataclass(frozen=True, eq=False)
class Classes:
    labels: Labels
    weights: Array  # of the rows, before the factors
    factors: Array  # class_weight, for each class
    present: Array  # whether each class has any weight
    calibration: Calibration | None  # the folds, if probabilities are wanted

    @property
    def lone(self) -> bool:
        """Whether one class has all the weight, as in a bootstrap sample that misses the others."""
        return bool(np.count_nonzero(self.present) == 1)

    def problem_name(self, problem: int, one_vs_one: bool) -> str:
        name, n_classes = self.labels.name, len(self.present)
        if n_classes > 2 and not one_vs_one:
            return f"class {name(problem)} against the rest"
        first, second = sorted(side[problem] for side in class_pairs(n_classes))
        return f"classes {name(first)} and {name(second)}"

    def classifier(
        self, fit: Fit[Function], one_vs_one: bool, sigmoids: Array | None
    ) -> Fit[Function]:
        """Turn the fit of a decision function into a classifier's, adding its warnings."""
        warnings = fit.warnings
        if self.lone:
            own = int(self.present.argmax())
            text = (
                f"Only one class, {self.labels.name(own)}, has any weight after sample_weight and "
                "class_weight, so the model is a constant that always predicts it."
            )
            warnings = (FitWarning("one class", text),)
            if sigmoids is not None and len(self.present) == 2:
                sigmoids = np.array([[0.0], [_CERTAIN if own else -_CERTAIN]])
        if len(flat := fit.records["flat"].nonzero()[0]):
            others = f" (and {len(flat) - 1} more)" if len(flat) > 1 else ""
            text = (
                f"The optimum for {self.problem_name(int(flat[0]), one_vs_one)}{others} is w = 0: "
                "no boundary does better than a constant, so margin_ is infinite. Try another "
                "kernel, other features, class weights or, in NuSVC, a larger nu."
            )
            warnings += (FitWarning("constant", text),)
        model = Classifier(fit.function, self.labels.classes, one_vs_one, self.present, sigmoids)
        return replace(fit, model=model, warnings=warnings, class_weights=self.factors)


def weigh_classes(
    labels: Labels,
    weights: Array,
    class_weight: Mapping[Any, float] | str | None = None,
    seed: int | None = None,
) -> Classes:
    """`seed` shuffles the calibration folds. None means that no probabilities are wanted."""
    totals = labels.totals(weights)
    factors = labels.class_weights(class_weight, totals)
    present = totals * factors > 0
    folds = None if seed is None else Calibration(labels, weights * present[labels.codes], seed)
    return Classes(labels, weights, factors, present, folds)
