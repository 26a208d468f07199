"""The nearest-centroid classifier."""

from typing import Any, ClassVar

from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from widemargin._core import Array, Control
from widemargin._estimators.base import Estimator
from widemargin._estimators.inputs import read_labels, read_rows, read_weights
from widemargin._estimators.parameters import public
from widemargin._model import Classifier, LinearModel
from widemargin._model.linear import linear_model
from widemargin._training.centroids import fit_centroids
from widemargin._training.classes import weigh_classes
from widemargin._training.fit import Fit
from widemargin._training.targets import check_class_count


@public
class NearestCentroid(ClassifierMixin, Estimator):
    """Predicts the class whose weighted mean is nearest. It is a linear model.

    For two classes with means c+ and c-, ``coef_`` is 2 (c+ - c-) and ``intercept_`` is
    norm(c-)^2 - norm(c+)^2. For more, each class has 2 c and -norm(c)^2; data very far
    from the origin are measured from their own mean, which changes no prediction.
    """

    _attributes: ClassVar[dict[str, str]] = {
        "classes_": "The labels, sorted.",
        "centroids_": "The mean of each class. It is NaN for a class without weight.",
        "coef_, intercept_": "The model. Predictions follow them, even when they are assigned.",
        "n_features_in_, feature_names_in_": "The number of features, and their names if any.",
    }

    verbose, max_time, n_jobs = False, None, None

    def decision_function(self, X: Any) -> Array:
        """X @ coef_.T + intercept_: one value for two classes, and otherwise one for each."""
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
        X = read_rows(self, X, reset=True)
        labels = read_labels(y, X.shape[0])
        check_class_count(len(labels.classes), X.shape[0], one_vs_one=False)
        classes = weigh_classes(labels, read_weights(sample_weight, X.shape[0]))
        return fit_centroids(X, classes, control)

    def _publish(self, fit: Fit[LinearModel]) -> None:
        super()._publish(fit)
        self.centroids_ = fit.centroids

    def _publish_function(self, model: LinearModel) -> None:
        self.coef_, self.intercept_ = model.coef, model.intercept

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
