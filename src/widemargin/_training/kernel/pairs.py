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
    guesses = None if previous is None else previous.coefficients_by_row(len(labels.codes))
    records = np.zeros(layout.solvable.shape, RECORD)
    records["intercept"] = layout.absent_class_intercepts
    found = [(*np.empty((3, 0), np.int64), np.empty(0))]
    chunks = list(layout.chunks())
    for (pairs, models), stage in zip(
        chunks, control.split([len(pairs) for pairs, _ in chunks]), strict=True
    ):
        batch = layout.batch(pairs, models)
        batch.start_scales = None if start_scales is None else start_scales[models]
        guess = None
        if guesses is not None:
            guess = guesses[layout.slots(batch.rows, batch.expand(pairs)), batch.rows]
        coef, records[pairs, models] = solve_batch(
            space, batch, formulation, settings, guess, stage
        )
        entries = (coef != 0).nonzero()[0]
        counts = entries.searchsorted(batch.offsets)
        problems = np.arange(len(batch)).repeat(counts[1:] - counts[:-1])
        rows = batch.rows[entries]
        found.append((models[problems], rows, layout.slots(rows, pairs[problems]), coef[entries]))

    models, *columns = map(np.concatenate, zip(*found, strict=True))
    ends = [0, len(models)]
    if len(weightings) > 1:
        order = models.argsort(kind="stable")
        columns = [part[order] for part in columns]
        ends = offsets_of(np.bincount(models, minlength=len(weightings))).tolist()
    for model in range(len(weightings)):
        own_records = records[:, model]
        own = [part[ends[model] : ends[model + 1]] for part in columns]
        yield Fit(space.model(*layout.arrange(*own), own_records), own_records)


class _Layout:
    """Which rows each pair of classes has, and where their coefficients go."""

    def __init__(self, labels: Labels, weightings: Array) -> None:
        self.codes, self.weightings = labels.codes, weightings
        self.n_classes = len(labels.classes)
        self.positive, self.negative = class_pairs(self.n_classes)
        used = np.flatnonzero(weightings.any(axis=0))
        codes = self.codes[used]
        self.by_class = used[codes.astype(np.int16).argsort(kind="stable")]  # a radix sort
        self.counts = np.bincount(codes, minlength=self.n_classes)
        present = np.array([labels.totals(weights) > 0 for weights in weightings]).T
        # By pair and weighting. A class without weight loses to every class that has some.
        self.solvable = present[self.positive] & present[self.negative]
        self.absent_class_intercepts = 1.0 * present[self.positive] - present[self.negative]

    def chunks(self) -> Iterator[tuple[Array, Array]]:
        """The pair and the weighting of each problem: largest first, in batches of bounded size."""
        sizes = self.counts[self.positive] + self.counts[self.negative]
        order = (-sizes).argsort(kind="stable")
        ends = (sizes * self.solvable.sum(axis=1))[order].cumsum()
        capacity, first = max(4 * len(self.codes), _BATCH_ENTRIES), 0
        while (done := ends[first - 1] if first else 0) < ends[-1]:
            last = max(
                ends.searchsorted(done + capacity, "right"), ends.searchsorted(done, "right") + 1
            )
            places, models = self.solvable[order[first:last]].nonzero()
            yield order[first + places], models
            first = last

    def batch(self, pairs: Array, models: Array) -> Batch:
        sides = np.empty(2 * len(pairs), np.int64)
        sides[0::2], sides[1::2] = self.positive[pairs], self.negative[pairs]
        sizes = self.counts[sides]
        offsets = offsets_of(sizes)
        places = (offsets_of(self.counts)[sides] - offsets[:-1]).repeat(sizes)
        places += np.arange(len(places))
        rows = places = self.by_class.take(places)
        if len(self.weightings) > 1:
            places = rows + (len(self.codes) * models).repeat(2).repeat(sizes)
        signs = np.ones(len(sides))
        signs[1::2] = -1.0
        weights = self.weightings.take(places)
        return Batch(offsets[::2].copy(), rows, signs.repeat(sizes), weights, groups=pairs)

    def slots(self, rows: Array, pairs: Array) -> Array:
        own = self.codes[rows]
        return slot_index(own, self.positive[pairs] + self.negative[pairs] - own)

    def arrange(self, rows: Array, slots: Array, values: Array) -> tuple[Array, Array, Array]:
        """The support vectors in order of class, their counts, and LIBSVM's coefficient matrix."""
        places = np.zeros(len(self.codes), np.int64)
        places[rows] = 1
        support = self.by_class[places[self.by_class] > 0]
        places[support] = np.arange(len(support))
        dual_coef = np.zeros((self.n_classes - 1, len(support)))
        dual_coef[slots, places[rows]] = values
        return support, np.bincount(self.codes[support], minlength=self.n_classes), dual_coef
