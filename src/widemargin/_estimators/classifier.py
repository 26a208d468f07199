"""What linear and kernel classifiers share: predictions, probabilities and the margin."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import column_or_1d
from sklearn.utils.metaestimators import available_if

from widemargin._core import Array
from widemargin._estimators.base import Estimator
from widemargin._estimators.inputs import read_classes, read_seed
from widemargin._model import Classifier
from widemargin._training.classes import Classes, weigh_classes
from widemargin._training.targets import Labels

CLASSIFIER_ATTRIBUTES = {
    "classes_": "The labels, sorted.",
    "margin_": "1 / norm(w) of each binary problem, in the kernel's feature space.",
}


def _offers_probabilities(estimator: "MarginClassifier") -> bool:
    if not estimator._has_probabilities():
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class MarginClassifier(ClassifierMixin, Estimator):
    _one_vs_one: ClassVar[bool] = False

    class_weight: Mapping[Any, float] | str | None
    probability: bool
    random_state: Any
    classes_: Array
    margin_: Array
    _present: Array | None = None
    _sigmoids: Array | None = None
    _order: Array | None = None  # of the classes in a LIBSVM or LIBLINEAR file; it settles ties

    def decision_function(self, X: Any) -> Array:
        """f(x): one value for two classes, and otherwise one for each against the rest."""
        return self._classifier().decision_function(self._read(X), self.n_jobs)

    def predict(self, X: Any) -> Array:
        """The class with the largest decision value."""
        return self._classifier().predict(self._read(X), self.n_jobs)

    @available_if(_offers_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of ``classes_``."""
        classifier = self._classifier()
        if classifier.sigmoids is None:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return classifier.predict_proba(self._read(X), self.n_jobs)

    @available_if(_offers_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def signed_distance(self, X: Any) -> Array:
        """f(x) / norm(w): how far each row is from each binary problem's boundary.

        The shape is (n_samples,) for two classes, and otherwise (n_samples, ``len(margin_)``).
        """
        values = self._classifier().decision_function(self._read(X), self.n_jobs, by_class=False)
        return np.multiply(values, self.margin_, out=values, where=values != 0)

    def slack(self, X: Any, y: Any) -> Array:
        """max(0, 1 - y f(x)) for two classes: above 0 inside the margin, above 1 if wrong."""
        classifier = self._classifier()
        if len(self.classes_) != 2:
            raise ValueError(f"slack needs two classes; this model has {len(self.classes_)}.")
        values = classifier.decision_function(self._read(X), self.n_jobs)
        y = column_or_1d(y)
        if len(y) != len(values):
            raise ValueError(f"X has {len(values)} samples, but y has {len(y)}.")
        positive = y == self.classes_[1]
        unknown = y[~positive & (y != self.classes_[0])]
        if len(unknown):
            raise ValueError(f"y holds a label that is not in classes_: {unknown.tolist()[0]!r}.")
        return np.maximum(0.0, 1 - np.where(positive, values, -values))

    def _classifier(self) -> Classifier:
        model, pairs = self._fitted_model(), self._one_vs_one
        return Classifier(model, self.classes_, pairs, self._present, self._sigmoids, self._order)

    def _calibrates(self) -> bool:
        # The only string allowed is scikit-learn's default, "deprecated", which means False.
        return not isinstance(self.probability, str) and bool(self.probability)

    def _has_probabilities(self) -> bool:
        return self._calibrates()

    def _read_y(self, y: Any, n_rows: int) -> Labels:
        return read_classes(y, n_rows, self._one_vs_one)

    def _weigh_classes(self, labels: Labels, weights: Array) -> Classes:
        calibrates = self._calibrates()
        # scikit-learn's SVC draws from a RandomState whether or not it needs the seed.
        seed = read_seed(self.random_state) if calibrates or self._one_vs_one else None
        return weigh_classes(labels, weights, self.class_weight, seed if calibrates else None)


def margins(squared_norms: Array) -> Array:
    """1 / norm(w): infinite for w = 0, and NaN where an indefinite kernel makes norm(w)^2 < 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return 1 / np.sqrt(squared_norms)
