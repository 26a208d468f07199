"""Scoring one fitted candidate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from widemargin._search.data import Sample, Scores
from widemargin._search.joint import DecisionClassifier
from widemargin._search.plan import ends_in_ours, last_step


class NotAScore(ValueError):
    """The scorer is at fault, not a candidate, so the search ends."""


@dataclass(frozen=True)
class Scoring:
    scorer: Any  # or a dict of them, to be called one by one
    by_name: bool  # it is scikit-learn's own, so it looks at predictions only
    accuracy: bool  # it is plain accuracy, for any of our classifiers
    error_score: float | str

    def __call__(
        self, model: Any, rows: Callable[[], Sample], warnings: dict[str, Warning]
    ) -> Scores:
        """An error in making the rows, as in a pipeline's `transform`, fails the score too."""
        if isinstance(self.scorer, dict):
            return {
                name: _number(replace(self, scorer=own)(model, rows, warnings))
                for name, own in self.scorer.items()
            }
        try:
            scores = self._score(model, rows(), warnings)
        except Exception as error:
            if self.error_score == "raise":
                raise
            return self._failed(f"{type(error).__name__}: {error}", warnings)
        if not isinstance(scores, dict):
            return _number(scores)
        # A scorer of several metrics gives the text of an error in place of that metric's score.
        return {
            name: self._failed(score, warnings) if isinstance(score, str) else _number(score)
            for name, score in scores.items()
        }

    def _score(self, model: Any, sample: Sample, warnings: dict[str, Warning]) -> Any:
        params, final = sample.score_params, last_step(model)[1]
        ours = ends_in_ours(model) or isinstance(final, DecisionClassifier)
        accuracy = self.accuracy and ours and isinstance(final, ClassifierMixin)
        # scikit-learn's checks of the labels take longer than a small fit does.
        if accuracy and not params and type(sample.y) is np.ndarray and sample.y.ndim == 1:
            return np.count_nonzero(model.predict(sample.X) == sample.y) / len(sample.y)
        arguments = (model, sample.X) if sample.y is None else (model, sample.X, sample.y)
        try:
            return self.scorer(*arguments, **params)
        except TypeError:
            if "sample_weight" not in params:
                raise
        scores = self.scorer(*arguments)  # raises again, unless the weights were the cause
        warnings["weights"] = UserWarning(
            "The scorer takes no sample_weight, so scores are unweighted."
        )
        return scores

    def _failed(self, cause: str, warnings: dict[str, Warning]) -> float:
        warnings["score"] = UserWarning(
            f"Scoring failed, so the score is {self.error_score}. {cause}"
        )
        return float(self.error_score)


def _number(score: Any) -> float:
    if np.size(score) != 1 or np.asarray(score).dtype.kind not in "biuf":
        raise NotAScore(f"scoring must return a number; got {score!r}.")
    return float(np.asarray(score).item())
