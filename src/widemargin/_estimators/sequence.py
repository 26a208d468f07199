"""Estimators of DNA sequences."""

from dataclasses import field
from typing import Any

import numpy as np
from sklearn.utils import Tags

from widemargin._core import LONGEST_WORD, Array, Control
from widemargin._estimators.base import Estimator, Regressor
from widemargin._estimators.kernel import KERNEL_PARAMETERS, SmoEstimator, narrowed
from widemargin._estimators.parameters import (
    BOOLEAN,
    Parameter,
    integer,
    one_of,
    parameter_group,
    public,
)
from widemargin._estimators.svc import SVC, KernelClassifier
from widemargin._model.sequence.dna import Sequences, read_sequences
from widemargin._model.sequence.kernel import SEQUENCE_KERNELS, SequenceKernel
from widemargin._model.sequence.methods import SequenceMethods
from widemargin._model.sequence.model import SequenceModel
from widemargin._training.kernel.formulations import EpsilonSVR, Formulation
from widemargin._training.sequence.space import SequenceSpace

_PARAMETERS = Estimator._parameters | {
    "kernel": Parameter(
        one_of(*SEQUENCE_KERNELS),
        "The first four compare gapped k-mers, as LS-GKM's types 2, 0, 1 and 4 do, in sequences "
        'of any lengths. "weighted-degree" compares words at the same place, in equal lengths.',
    ),
    "word_length": Parameter(integer(2), f"LS-GKM's l: bases in a word, up to {LONGEST_WORD}."),
    "informative": Parameter(integer(1), "LS-GKM's k: the bases of a word that are not gaps."),
    "max_mismatches": Parameter(integer(0), "LS-GKM's d: words that differ more count as unlike."),
    "reverse_complement": Parameter(BOOLEAN, "Compare gapped k-mers on both strands."),
    "degree": Parameter(
        integer(1), f'The longest word of "weighted-degree", up to {LONGEST_WORD}.'
    ),
    "tol": KERNEL_PARAMETERS["tol"],
    "max_iter": Parameter(
        integer(-1), "Pair updates, or steps by the transform, for each problem. -1 sets no limit."
    ),
}
_ATTRIBUTES = {
    "support_, n_support_": "The support vectors' numbers, and their counts.",
    "support_vectors_": "Their letters: in capitals, with N for each unknown base.",
    "dual_coef_, intercept_": "Their coefficients, in LIBSVM's layout, and the constants.",
    "n_iter_": "Pair updates, or steps by the transform.",
    "objective_, converged_": "The primal objective of each problem, and whether it met ``tol``.",
    "duality_gap_": "(primal - dual) / abs(primal) of each.",
}


@parameter_group
class SequenceEstimator(SequenceMethods, SmoEstimator):
    _parameters = _PARAMETERS
    _attributes = _ATTRIBUTES

    kernel: str = field(default="gkm", kw_only=False)
    C: float = 1.0
    word_length: int = 11
    informative: int = 7
    max_mismatches: int = 3
    reverse_complement: bool = True
    degree: int = 20

    @property
    def support_vectors_(self) -> Array:
        return np.array(self._fitted_model().vectors.strings(), object)

    def _fitted_model(self) -> SequenceModel:
        return SmoEstimator._fitted_model(self)  # type: ignore[return-value]

    def _kernel(self) -> SequenceKernel:
        sizes = ("degree", "word_length", "informative", "max_mismatches")
        given: dict[str, Any] = {name: int(getattr(self, name)) for name in sizes}
        return SequenceKernel(
            self.kernel, reverse_complement=bool(self.reverse_complement), **given
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._kernel()

    def _read(self, X: Any) -> Sequences:
        return self._fitted_model().read(X)

    def _read_training(self, X: Any) -> Sequences:
        sequences = read_sequences(X)
        self._kernel().check(sequences)
        self.shape_fit_ = sequences.shape
        return sequences

    def _space(
        self, X: Sequences, weights: Array, origin_matters: bool, control: Control
    ) -> SequenceSpace:
        return SequenceSpace(X, weights, self._kernel(), control)

    def _publish_function(self, model: Any) -> None:
        self._model = model
        self.support_, self.n_support_ = narrowed(model.support), narrowed(model.n_support)
        self.dual_coef_, self.intercept_ = model.dual_coef.copy(), model.intercept.copy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.string = inputs.one_d_array = True
        inputs.two_d_array = inputs.sparse = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self._model is not None:
            state["_sequence_model"] = state.pop("_model") | {"vectors": vars(self._model.vectors)}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if parts := self.__dict__.pop("_sequence_model", None):
            kernel, vectors = SequenceKernel(**parts["kernel"]), Sequences(**parts["vectors"])
            self._model = SequenceModel(**parts | {"kernel": kernel, "vectors": vectors})


@public
class SequenceSVC(SequenceEstimator, KernelClassifier):
    """Support vector classification of DNA sequences.

    ``X`` is a list, array or column of strings, in either case. Words that hold N or another
    ambiguity code are left out. With a gapped k-mer kernel, time is linear in the sequences.

    Examples
    --------
    >>> from widemargin import SequenceSVC
    >>> X = ["CCGATAAGCT", "TTGATAACC", "CCTCTCAGGA", "TGCACACC"]
    >>> model = SequenceSVC(word_length=5, informative=3).fit(X, ["bound", "bound", "free", "free"])
    >>> model.predict(["acttatcgg"]).tolist()  # GATAA on the other strand
    ['bound']
    """

    _attributes = {
        name: KernelClassifier._attributes[name]
        for name in ("classes_", "margin_", "class_weight_", "probA_, probB_")
    } | _ATTRIBUTES

    _formulation = SVC._formulation


@public
class SequenceSVR(Regressor, SequenceEstimator):
    """Support vector regression on DNA sequences, which it takes as ``SequenceSVC`` does.

    Examples
    --------
    >>> from widemargin import SequenceSVR
    >>> X = ["CCGATAAGCT", "TTGATAACC", "CCTCTCAGGA", "TGCACACC"]
    >>> model = SequenceSVR(word_length=5, informative=3, C=10).fit(X, [2.0, 2.0, 0.0, 0.0])
    >>> model.predict(X).round(1).tolist()
    [1.9, 1.9, 0.1, 0.1]
    """

    epsilon: float = 0.1

    def _formulation(self) -> Formulation:
        return EpsilonSVR(float(self.C), float(self.epsilon))
