"""Training sequences as their kernel sees them."""

from widemargin._core import Array, Control, DegreeSource
from widemargin._model.sequence.dna import Sequences
from widemargin._model.sequence.kernel import SequenceKernel
from widemargin._model.sequence.model import SequenceModel
from widemargin._training.kernel.space import FeatureSpace
from widemargin._training.sequence.solver import GappedSolver


class SequenceSpace(FeatureSpace):
    """A gapped k-mer kernel may be slightly indefinite, but counts as convex here: its gap is then
    what docs/sequences.md says, and NaN if a solution shows a negative squared norm."""

    kernel: SequenceKernel
    device = "cpu"
    convex = True
    radius = 1.0  # every sequence is a unit vector

    def __init__(
        self, sequences: Sequences, weights: Array, kernel: SequenceKernel, control: Control
    ) -> None:
        self.X, self._weights, self.kernel, self.rows = sequences, weights, kernel, None
        if kernel.is_gapped:
            self.source = GappedSolver(kernel, sequences, control)
        else:
            length = int(sequences.offsets[1])
            self.source = DegreeSource(kernel.degree, sequences.bases, length, control)

    def model(
        self, support: Array, n_support: Array, dual_coef: Array, records: Array
    ) -> SequenceModel:
        plain = super().model(support, n_support, dual_coef, records)
        parts = support, n_support, dual_coef, plain.intercept
        return SequenceModel(self.kernel, plain.vectors, *parts)
