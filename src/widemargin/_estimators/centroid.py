"""The nearest-centroid classifier."""

from typing import Any

from sklearn.base import ClassifierMixin

from widemargin._core import Array, Control
from widemargin._estimators.base import FEATURE_ATTRIBUTES, Estimator
from widemargin._estimators.inputs import read_classes
from widemargin._estimators.parameters import public
from widemargin._model import Classifier, LinearModel
from widemargin._model.linear import linear_model
from widemargin._training.centroids import fit_centroids
from widemargin._training.classes import weigh_classes
from widemargin._training.fit import Fit
from widemargin._training.targets import Labels


@public
class NearestCentroid(ClassifierMixin, Estimator):
    """Predicts the class whose weighted mean is nearest. It is a linear model.

    For two classes with means c+ and c-, ``coef_`` is 2 (c+ - c-) and ``intercept_`` is
    norm(c-)^2 - norm(c+)^2. For more, each class has 2 c and -norm(c)^2; data very far
    from the origin are measured from their own mean, which changes no prediction.

    Examples
    --------
    >>> from widemargin import NearestCentroid
    >>> model = NearestCentroid().fit([[0], [2], [8], [10]], ["low", "low", "high", "high"])
    >>> model.predict([[4.9], [5.1]]).tolist()
    ['low', 'high']
    """

    _attributes = FEATURE_ATTRIBUTES | {
        "classes_": "The labels, sorted.",
        "centroids_": "The mean of each class. It is NaN for a class without weight.",
        "coef_, intercept_": "The model. Predictions follow them, even when they are assigned.",
    }

    verbose, max_time, n_jobs = False, None, None

    def decision_function(self, X: Any) -> Array:
        """``X @ coef_.T + intercept_``: one value for two classes, or else one for each."""
        return self._classifier().decision_function(self._read(X), None)

    def predict(self, X: Any) -> Array:
        """The class of the nearest mean."""
        return self._classifier().predict(self._read(X), None)

    def _fitted_model(self) -> LinearModel:
        if not hasattr(self, "coef_"):
            raise self._not_fitted()
        return linear_model(self.coef_, self.intercept_)

    def _classifier(self) -> Classifier:
        return Classifier(self._fitted_model(), self.classes_, False)

    def _train(self, X: Any, y: Any, sample_weight: Any, control: Control) -> Fit[LinearModel]:
        X, labels, weights = self._read_data(X, y, sample_weight)
        return fit_centroids(X, weigh_classes(labels, weights), control)

    def _read_y(self, y: Any, n_rows: int) -> Labels:
        return read_classes(y, n_rows, one_vs_one=False)

    def _publish(self, fit: Fit[LinearModel]) -> None:
        super()._publish(fit)
        self.centroids_ = fit.centroids

    def _publish_function(self, model: LinearModel) -> None:
        self.coef_, self.intercept_ = model.coef, model.intercept
