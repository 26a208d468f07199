"""Probabilities from decision values: Platt's sigmoids, fitted on held-out rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from widemargin._core import Array, Control, Outcome, fit_sigmoids
from widemargin._model import DecisionFunction
from widemargin._model.pairs import pair_index
from widemargin._model.rows import take_rows
from widemargin._training.certificate import ADVICE, FitWarning
from widemargin._training.fit import Fit
from widemargin._training.folds import stratified_folds
from widemargin._training.targets import Labels

N_FOLDS = 5
_SAMPLE_ROWS = 5000  # to evaluate between looks at the clock
_SAMPLE_VALUES = 1 << 22  # the most decision values of such a sample


class Calibration:
    """Stratified folds, and the sigmoids that their held-out decision values give.

    A rare class, with fewer rows than folds, is never held out. The problems that it is in are
    calibrated on the full model's decision values instead.
    """

    def __init__(self, labels: Labels, weights: Array, seed: int) -> None:
        self.labels, self.weights = labels, weights
        self.counts = labels.totals(weights > 0).astype(np.int64)
        self.rare = (self.counts > 0) & (self.counts < N_FOLDS)
        rows = ((weights > 0) & ~self.rare[labels.codes]).nonzero()[0]
        self.folds = np.full(len(weights), -1)
        self.folds[rows] = stratified_folds(labels.codes[rows], N_FOLDS, seed)

    def weightings(self, weights: Array) -> Array:
        """The weights to train each fold's model with."""
        return weights * (self.folds != np.arange(N_FOLDS)[:, np.newaxis])

    def sigmoids(
        self, fits: Sequence[Fit[DecisionFunction]], X: Any, one_vs_one: bool, control: Control
    ) -> tuple[Array, tuple[FitWarning, ...]]:
        """The slopes and offsets, and warnings. `fits` has the full model, then each fold's."""
        models, k = [fit.function for fit in fits], len(self.counts)
        # For a row of each class: the problems that it takes part in, and which have a rare class.
        if one_vs_one or k == 2:
            own, slots = np.arange(k)[:, np.newaxis], np.arange(k - 1)
            problems = pair_index(own, slots, k)
            in_sample = self.rare[own] | self.rare[slots + (slots >= own)]
        else:
            problems = np.broadcast_to(np.arange(k), (k, k))
            in_sample = np.broadcast_to(self.rare, (k, k))

        rows = self.weights.nonzero()[0]
        rows = rows[self.labels.codes[rows].argsort(kind="stable")]
        values, weights = np.empty((len(rows), problems.shape[1])), np.zeros(len(rows))
        # Every n-th row is a stratified sample, so the work can end after any number of samples.
        n = -(-len(rows) // min(_SAMPLE_ROWS, _SAMPLE_VALUES // len(models[0].intercept) + 1))
        for first in range(n):
            sample = rows[first::n]
            values[first::n] = self._decide(models, X, sample, problems, in_sample, control.threads)
            weights[first::n] = self.weights[sample]
            if control.seconds_left() == 0:
                break
        own_outcome = [Outcome.CONVERGED if weights.all() else Outcome.OUT_OF_TIME]
        outcomes = np.concatenate([*(fit.records["outcome"] for fit in fits[1:]), own_outcome])
        sigmoids = fit_sigmoids(values, weights, self.counts.cumsum(), Control(control.threads))
        return sigmoids, self._warnings(outcomes[outcomes != Outcome.CONVERGED])

    def _decide(
        self,
        models: Sequence[DecisionFunction],
        X: Any,
        rows: Array,
        problems: Array,
        in_sample: Array,
        n_jobs: int,
    ) -> Array:
        """Each row's values from the model that held it out, or where `in_sample` the full one."""
        values = np.empty((len(rows), problems.shape[1]))
        folds, codes = self.folds[rows], self.labels.codes[rows]
        for fold, model in enumerate(models, start=-1):
            if len(places := (folds == fold).nonzero()[0]):
                held_out, own = take_rows(X, rows[places]), codes[places]
                picked = np.arange(len(places))[:, np.newaxis], problems[own]
                found = model.decide(held_out, n_jobs)[picked]
                if fold >= 0 and self.rare.any():
                    trained = models[0].decide(held_out, n_jobs)[picked]
                    found = np.where(in_sample[own], trained, found)
                values[places] = found
        return values

    def _warnings(self, unfinished: Array) -> tuple[FitWarning, ...]:
        warnings = []
        if len(unfinished):
            # Folds start from the full model, and forget their held-out labels only at the optimum.
            text = (
                "did not finish calibrating its probabilities, which may be overconfident: "
                f"{ADVICE[unfinished[0]]}."
            )
            warnings.append(FitWarning("convergence of calibration", text))
        if self.rare.any():
            text = (
                f"Class {self.labels.name(int(self.rare.argmax()))} has too few rows for {N_FOLDS} "
                "folds, so its probabilities are calibrated on training rows and may be "
                "overconfident."
            )
            warnings.append(FitWarning("rare class", text))
        return tuple(warnings)
