"""Fitted models and their predictions. Nothing here needs scikit-learn."""

from widemargin._model.classifier import Classifier
from widemargin._model.decision import DecisionFunction
from widemargin._model.expansion import KernelModel
from widemargin._model.kernel import Kernel
from widemargin._model.linear import LinearModel

__all__ = ["Classifier", "DecisionFunction", "Kernel", "KernelModel", "LinearModel"]
