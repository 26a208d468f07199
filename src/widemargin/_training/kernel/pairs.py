"""The problems of all pairs of classes, as batches, and their solutions as models."""

from collections.abc import Iterator

import numpy as np

from widemargin._core import Array, Control, SmoSettings
from widemargin._model import KernelModel
from widemargin._model.pairs import class_pairs, slot_index
from widemargin._training.certificate import RECORD
from widemargin._training.fit import Fit
from widemargin._training.kernel.batch import Batch, offsets_of
from widemargin._training.kernel.formulations import Separation
from widemargin._training.kernel.solve import solve_batch
from widemargin._training.kernel.space import FeatureSpace
from widemargin._training.targets import Labels

_BATCH_ENTRIES = 1_000_000  # rows, summed over a batch's problems: this bounds its memory
_ENTRIES_PER_PROBLEM = 100  # for its reports, so that those of many small ones stay in cache


def fit_pairs(
    space: FeatureSpace,
    labels: Labels,
    weightings: Array,
    formulation: Separation,
    settings: SmoSettings,
    control: Control,
    previous: KernelModel | None = None,
    start_scales: Array | None = None,
) -> Iterator[Fit[KernelModel]]:
    """A model for each weighting, made as it is asked for. They share each pair's kernel values.

    All start near `previous`, which must have as many classes. But a weighting with a positive
    start scale starts from the solution of the weighting before it, times that scale.
    """
    layout = _Layout(labels, weightings)
    records: Array = np.zeros(layout.solvable.shape, RECORD)
    records["intercept"] = layout.absent_class_intercepts
    # Every entry of every problem has a cell here: by weighting, slot and row in order of class.
    coef: Array = np.zeros((len(weightings), layout.n_classes - 1, len(layout.by_class)))
    guesses = None
    if previous is not None:
        guesses = previous.coefficients_by_row(len(labels.codes)).take(layout.by_class, axis=1)
    chunks = list(layout.chunks())
    for (pairs, models), stage in zip(
        chunks, control.split([len(pairs) for pairs, _ in chunks]), strict=True
    ):
        batch, cells = layout.batch(pairs, models)
        batch.start_scales = None if start_scales is None else start_scales[models]
        guess = None if guesses is None else guesses.take(cells % guesses.size)
        coef.reshape(-1)[cells], records[pairs, models] = solve_batch(
            space, batch, formulation, settings, guess, stage
        )

    for number in range(len(weightings)):
        own, own_records = coef[number], records[:, number]
        kept = own.any(axis=0).nonzero()[0]
        support = layout.by_class.take(kept)
        counts = np.bincount(labels.codes.take(support), minlength=layout.n_classes)
        yield Fit(space.model(support, counts, own.take(kept, axis=1), own_records), own_records)


class _Layout:
    """Which rows each pair of classes has, and where their coefficients go."""

    def __init__(self, labels: Labels, weightings: Array) -> None:
        self.codes = labels.codes
        self.n_classes = len(labels.classes)
        self.positive, self.negative = class_pairs(self.n_classes)
        used = np.flatnonzero(weightings.any(axis=0))
        codes = self.codes[used]
        self.by_class = used[codes.astype(np.int16).argsort(kind="stable")]  # a radix sort
        self.weightings = weightings.take(self.by_class, axis=1)
        self.counts = np.bincount(codes, minlength=self.n_classes)
        present = np.array([labels.totals(weights) > 0 for weights in weightings]).T
        # By pair and weighting. A class without weight loses to every class that has some.
        self.solvable = present[self.positive] & present[self.negative]
        self.absent_class_intercepts = 1.0 * present[self.positive] - present[self.negative]

    def chunks(self) -> Iterator[tuple[Array, Array]]:
        """The pair and the weighting of each problem: largest first, in batches of bounded size."""
        sizes = self.counts[self.positive] + self.counts[self.negative]
        order = (-sizes).argsort(kind="stable")
        ends = ((sizes + _ENTRIES_PER_PROBLEM) * self.solvable.sum(axis=1))[order].cumsum()
        capacity, first = max(4 * len(self.codes), _BATCH_ENTRIES), 0
        while (done := ends[first - 1] if first else 0) < ends[-1]:
            last = max(
                ends.searchsorted(done + capacity, "right"), ends.searchsorted(done, "right") + 1
            )
            places, models = self.solvable[order[first:last]].nonzero()
            yield order[first + places], models
            first = last

    def batch(self, pairs: Array, models: Array) -> tuple[Batch, Array]:
        """These problems, and the cell of each of their entries."""
        own = np.empty((len(pairs), 2), np.int64)
        own[:, 0], own[:, 1] = self.positive[pairs], self.negative[pairs]
        slots = slot_index(own, own[:, ::-1])
        sizes, n = self.counts[own].ravel(), len(self.by_class)
        offsets = offsets_of(sizes)
        firsts = offsets_of(self.counts)[own] - offsets[:-1].reshape(-1, 2)
        entries, models = np.arange(offsets[-1]), models[:, np.newaxis]

        def places(lines: Array | int) -> Array:
            """Of the entries, in a table with these lines for the sides, and the rows by class."""
            found = (firsts + n * lines).repeat(sizes)
            found += entries
            return found

        rows, weights = self.by_class.take(places(0)), self.weightings.take(places(models))
        signs = np.ones(len(sizes))
        signs[1::2] = -1.0
        batch = Batch(offsets[::2].copy(), rows, signs.repeat(sizes), weights, groups=pairs)
        return batch, places(models * (self.n_classes - 1) + slots)
