"""Dividing a search into jobs: candidates that differ only in C, and the splits they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from widemargin._estimators.base import Estimator
from widemargin._estimators.kernel import KernelEstimator, SmoEstimator
from widemargin._estimators.sequence import SequenceEstimator
from widemargin._model.rows import count_rows
from widemargin._search.data import Sample, Split

TABLE_FRACTION = 0.96  # of cache_size, which a job may fill with the whole Gram matrix
_BATCH_ROWS = 2_000_000  # summed over a job's fits, each of which keeps several numbers for a row
_MANY_FEATURES = 64  # with this many, a kernel value costs more to compute than to look up


@dataclass(frozen=True, eq=False)
class Job:
    estimator: Any  # has the parameters that the candidates share
    candidates: list[int]
    path: list[float]  # their values of C, ascending; empty for a lone candidate
    splits: list[Split]

    def part(self, sample: Sample, split: Split, name: str) -> Sample:
        """The "train" or "test" rows. They are a copy, since a pipeline's steps may write to X."""
        pairwise = get_tags(self.estimator).input_tags.pairwise
        return sample.take(getattr(split, name), split.train if pairwise else None)


def last_step(estimator: Any) -> tuple[str, Any]:
    """The prefix of the parameters of the model that ends any nested pipelines, and that model."""
    if not isinstance(estimator, Pipeline):
        return "", estimator
    name, inner = estimator.steps[-1]
    prefix, model = last_step(inner)
    return f"{name}__{prefix}", model


def with_last_step(estimator: Any, model: Any) -> Any:
    """The same steps, not copies of them, ending in another model."""
    if not isinstance(estimator, Pipeline):
        return model
    *head, (name, inner) = estimator.steps
    return Pipeline([*head, (name, with_last_step(inner, model))], memory=estimator.memory)


def ends_in_ours(estimator: Any) -> bool:
    """Through plain pipelines only. A subclass, such as imbalanced-learn's, fits in its own way."""
    plain = type(estimator) is Pipeline
    return ends_in_ours(estimator.steps[-1][1]) if plain else is_ours(estimator)


def is_ours(model: Any) -> bool:
    """Whether it is one of our estimators, and not a user's subclass, which may override `fit`."""
    return isinstance(model, Estimator) and type(model).__module__ == "widemargin"


def has_valid_parameters(model: Any) -> bool:
    """Whether it is ours, with valid parameters. If they are not, each of its fits will say so."""
    if not is_ours(model):
        return False
    try:
        model._check_parameters()
    except ValueError:
        return False
    return True


def _is_limited(model: Any) -> bool:
    """Whether a limit may cut its fits short. Each then needs its own start, and its own clock."""
    counted = isinstance(model, KernelEstimator) and model.max_iter != -1
    return counted or getattr(model, "max_time", None) is not None


def has_expensive_kernel(model: Any, X: Any) -> bool:
    costly = callable(model.kernel) or isinstance(model, SequenceEstimator)
    return costly or getattr(X, "shape", [0])[-1] >= _MANY_FEATURES


def _has_fixed_kernel(model: Any) -> bool:
    """Whether it is a kernel SVM that computes the same kernel values in every fold."""
    if not (isinstance(model, SmoEstimator) and has_valid_parameters(model)):
        return False
    kernel = model._kernel()
    scaled_by_fold = kernel.traits.uses_gamma and model.gamma == "scale"
    return kernel.name not in ("linear", "precomputed") and not scaled_by_fold


def plan_jobs(
    estimator: Any,
    candidates: Sequence[dict[str, Any]],
    splits: list[Split],
    sample: Sample,
    n_workers: int,
) -> list[Job]:
    key, jobs = last_step(estimator)[0] + "C", []
    whole_classes = not is_classifier(estimator) or _trains_on_every_class(sample.y, splits)
    # Calibration's folds depend on the order of the rows, which a batch of several splits loses.
    in_order = all((np.diff(split.train) > 0).all() for split in splits)
    paths = _paths(candidates, key)
    for members in paths:
        members.sort(key=lambda index: candidates[index].get(key, 0))
        shared = clone(estimator).set_params(**clone(candidates[members[0]], safe=False))
        if _is_limited(last_step(shared)[1]):
            for index in members:
                alone = clone(estimator).set_params(**clone(candidates[index], safe=False))
                jobs += [Job(alone, [index], [], [split]) for split in splits]
            continue
        path = [candidates[index][key] for index in members] if len(members) > 1 else []
        n_folds = 1
        alike = whole_classes and (in_order or not getattr(shared, "probability", False))
        if alike and _has_fixed_kernel(shared):
            n_folds = max(1, _BATCH_ROWS // (len(members) * count_rows(sample.X)))
            if not has_expensive_kernel(shared, sample.X):
                # Sharing cheap kernel values saves less than an idle worker costs.
                n_folds = min(n_folds, max(1, len(splits) * len(paths) // (2 * n_workers)))
        for first in range(0, len(splits), n_folds):
            jobs.append(Job(shared, members, path, splits[first : first + n_folds]))
    return jobs


def _paths(candidates: Sequence[dict[str, Any]], key: str) -> list[list[int]]:
    """Groups of candidates that differ only in a finite C."""
    paths: dict[Any, list[int]] = {}
    for index, candidate in enumerate(candidates):
        C = candidate.get(key)
        others = [(name, _identity(value)) for name, value in candidate.items() if name != key]
        on_path = isinstance(C, Real) and 1e-100 < float(C) < 1e100  # so that ratios are finite
        paths.setdefault(tuple(others) if on_path else index, []).append(index)
    return list(paths.values())


def _trains_on_every_class(y: Any, splits: list[Split]) -> bool:
    """Whether each split trains on every class.

    Splits in one batch have the same `classes_`, which separate fits would not have otherwise.
    """
    codes = np.unique(np.asarray(y), return_inverse=True)[1]
    return codes.ndim == 1 and all(
        np.count_nonzero(np.bincount(codes[split.train])) > codes.max() for split in splits
    )


def _identity(value: Any) -> Any:
    """A hashable key for a parameter: its value if it is a number or text, and else its id."""
    return (type(value), value) if isinstance(value, (Real, str)) else id(value)
