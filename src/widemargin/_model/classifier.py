"""From decision values to classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin._core import Array, count_votes, score_classes
from widemargin._model.decision import DecisionFunction
from widemargin._model.pairs import class_pairs
from widemargin._model.probability import binary_probabilities, couple_pairs, normalize_rest


@dataclass(eq=False)
class Classifier:
    """A decision function with a value for each pair of classes, or for each class."""

    function: DecisionFunction
    classes: Array
    one_vs_one: bool
    present: Array | None = None  # which classes had any weight; None for all
    sigmoids: Array | None = None  # slopes and offsets that turn decision values into log-odds
    order: Array | None = None  # of the classes in a LIBSVM or LIBLINEAR file, which settles ties

    def predict(self, X: Any, n_jobs: int | None, break_ties: bool = False) -> Array:
        in_order = self.order is not None and not break_ties
        if self.one_vs_one and len(self.classes) > 2:
            by_rule = self._best_score if break_ties else self._most_votes
            choose = self._best_in_order if in_order else by_rule
            return self.classes.take(self.function.predict_classes(X, n_jobs, choose))
        if in_order:
            return self.classes.take(self.function.decide(X, n_jobs, self._best_in_order))
        if len(self.classes) == 2:
            return self.classes.take(self.function.predict_classes(X, n_jobs, self._side))
        return self.classes.take(self.function.decide(X, n_jobs, _largest))

    def decision_function(self, X: Any, n_jobs: int | None, by_class: bool = True) -> Array:
        """One value for two classes; otherwise one for each class, or for each binary problem."""
        if len(self.classes) == 2:
            return self.function.decide(X, n_jobs)[:, 0]
        finish = self._class_scores if self.one_vs_one and by_class else None
        return self.function.decide(X, n_jobs, finish)

    def predict_proba(self, X: Any, n_jobs: int | None) -> Array:
        return self.function.decide(X, n_jobs, self._probabilities)

    def _side(self, values: Array) -> Array:
        """A tie goes where LIBSVM sends it, or LIBLINEAR."""
        return values[:, 0] >= 0.0 if self.one_vs_one else values[:, 0] > 0.0

    def _most_votes(self, decisions: Array) -> Array:
        return _largest(count_votes(decisions, len(self.classes)))

    def _best_in_order(self, scores: Array) -> Array:
        """A tied pair goes to its later class, and tied classes to the earliest."""
        assert self.order is not None
        n_classes = len(self.classes)
        if self.one_vs_one or n_classes == 2:
            positive, negative = np.argsort(self.order)[np.array(class_pairs(n_classes))]
            signs = np.where(scores == 0, np.sign(positive - negative), scores)
            scores = signs * [-1, 1] if n_classes == 2 else count_votes(signs, n_classes)
        return self.order[_largest(scores[:, self.order])]

    def _best_score(self, decisions: Array) -> Array:
        return _largest(self._class_scores(decisions))

    def _class_scores(self, decisions: Array) -> Array:
        return score_classes(decisions, len(self.classes))

    def _probabilities(self, decisions: Array) -> Array:
        assert self.sigmoids is not None
        slopes, offsets = self.sigmoids
        log_odds = decisions * slopes + offsets
        if len(self.classes) == 2:
            return binary_probabilities(log_odds)
        present = np.ones(len(self.classes), bool) if self.present is None else self.present
        return (couple_pairs if self.one_vs_one else normalize_rest)(log_odds, present)


def _largest(scores: Array) -> Array:
    return scores.argmax(axis=1)
