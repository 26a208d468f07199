"""The search, as an estimator."""

import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import field
from numbers import Integral
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import process_routing

from widemargin._estimators.base import Versioned
from widemargin._estimators.inputs import read_weights
from widemargin._estimators.parameters import (
    BOOLEAN,
    SHARED,
    Parameter,
    Values,
    check_parameters,
    number,
    one_of,
    public,
)
from widemargin._gpu import to_host
from widemargin._model.rows import checked_csr, count_rows
from widemargin._search.data import Sample, Split
from widemargin._search.dispatch import Workers
from widemargin._search.grid import default_grid
from widemargin._search.plan import is_ours, last_step, plan_jobs
from widemargin._search.results import metric_names, search_warnings, tabulate
from widemargin._search.scoring import Scoring
from widemargin._training.progress import show_progress


def _any(description: str) -> Values:
    """Accepts anything, because scikit-learn checks the value when it is used."""
    return Values(description, lambda _: True)


@public
class PathSearchCV(Versioned, GridSearchCV):
    """``GridSearchCV`` that shares work among the candidates and the folds.

    Candidates that differ only in C are fitted in ascending order, each from the last solution and
    with the same kernel values. Folds share kernel values too, unless a pipeline or
    ``gamma="scale"`` makes them differ. Each model is that of a separate fit, to within ``tol``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widemargin import SVC, PathSearchCV
    >>> X, y = load_iris(return_X_y=True)
    >>> search = PathSearchCV(SVC(), {"C": [0.01, 1], "gamma": [0.5, 50]}).fit(X, y)
    >>> search.best_params_
    {'C': 1, 'gamma': 0.5}
    """

    _parameters: ClassVar[dict[str, Parameter]] = {
        "estimator": Parameter(
            Values("an estimator", lambda value: hasattr(value, "fit")),
            "One of widemargin's, alone or ending a ``Pipeline``. Others are fitted one by one.",
        ),
        "param_grid": Parameter(
            _any("a dict, a list of dicts or None"),
            "The values to try for each parameter. None picks a grid from the scale of the data.",
        ),
        "scoring": Parameter(
            _any("a str, a callable, a list, a dict or None"),
            "One metric or several. None is the estimator's ``score``.",
        ),
        "n_jobs": Parameter(
            SHARED["n_jobs"].values,
            "Threads, or workers of the active joblib backend. None and -1 mean all usable ones. "
            "Jobs that run at once divide the estimator's ``cache_size`` among them.",
        ),
        "refit": Parameter(
            BOOLEAN | Values("a str or a callable", lambda it: isinstance(it, str) or callable(it)),
            "Fit the best candidate to all the data: best by the named metric, if there are "
            "several, or at the index that a callable picks from ``cv_results_``.",
        ),
        "cv": Parameter(
            _any("an int, a splitter, an iterable or None"),
            "The splits. None is five folds, which are stratified for a classifier.",
        ),
        "verbose": SHARED["verbose"],
        "pre_dispatch": Parameter(_any("an int or a str"), "How many jobs joblib queues."),
        "error_score": Parameter(
            one_of("raise") | number("a float", lambda _: True), "The score of a fit that fails."
        ),
        "return_train_score": Parameter(BOOLEAN, "Score the training rows too."),
    }
    _attributes: ClassVar[dict[str, str]] = {
        "cv_results_": "``GridSearchCV``'s table. Fits that share work divide its time evenly.",
        "best_index_, best_params_, best_score_": "The best candidate.",
        "best_estimator_, refit_time_": "With ``refit``: it, fitted to all the data.",
        "param_grid_": "The grid that was searched.",
        "scorer_, multimetric_, n_splits_": "The scorer or scorers, whether there are several, "
        "and the number of splits.",
    }

    estimator: Any = field(kw_only=False)
    param_grid: Any = field(default=None, kw_only=False)
    scoring: Any = None
    n_jobs: int | None = None
    refit: Any = True
    cv: Any = None
    verbose: int = 0
    pre_dispatch: int | str = "2*n_jobs"
    error_score: float | str = np.nan
    return_train_score: bool = False

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every split, and fit the best one to all the data.

        ``groups`` goes to the splitter, ``sample_weight`` to the model and the scorer, and the rest
        to the estimator's ``fit``. With metadata routing on, each goes where it is requested.
        """
        check_parameters(type(self).__name__, self._parameters, self.__dict__)
        scoring, scorers = self._scoring()
        sample, split_params = self._route(X, y, dict(params))
        if is_ours(self.estimator):
            sample.check_for(self.estimator, self._reads_objects())
        grid = default_grid(self.estimator, sample) if self.param_grid is None else self.param_grid
        if getattr(self, "_skl_callbacks", None):
            return self._fit_with_callbacks(grid, X, y, params)
        cv = check_cv(self.cv, sample.y, classifier=is_classifier(self.estimator))
        rows = np.arange(count_rows(sample.X))
        splits = [
            Split(number, rows[train], rows[test])
            for number, (train, test) in enumerate(cv.split(sample.X, sample.y, **split_params))
        ]
        candidates = list(ParameterGrid(grid))
        if not (splits and candidates):
            raise ValueError("No fits were performed: cv has no split, or param_grid no candidate.")

        workers = Workers(self.n_jobs, self.pre_dispatch)
        jobs = plan_jobs(self.estimator, candidates, splits, sample, workers.count)
        title, quiet = type(self).__name__, nullcontext(lambda _: None)
        parts = ("test", "train") if self.return_train_score else ("test",)
        n_fits = len(candidates) * len(splits)
        with show_progress(title, n_fits) if self.verbose else quiet as progress:
            trials = workers.run(jobs, sample, scoring, parts, progress)
        for warning in search_warnings(candidates, trials, self.error_score):
            warnings.warn(warning, stacklevel=2)
        results = tabulate(candidates, trials, parts, self.error_score)
        metrics = metric_names(trials)
        fitted = self._choose(results, metrics)
        if self.refit:
            fitted |= self._refit(fitted["best_params_"], sample)

        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self.__dict__.update(fitted, cv_results_=results, param_grid_=grid, scorer_=scorers)
        self.multimetric_, self.n_splits_ = metrics is not None, len(splits)
        return self

    def _fit_with_callbacks(self, grid: Any, X: Any, y: Any, params: dict[str, Any]) -> Self:
        """Callbacks see each fit begin and end, so this is `GridSearchCV`'s loop, fit by fit."""
        given, self.param_grid = self.param_grid, grid
        try:
            super().fit(X, y, **params)
        finally:
            self.param_grid = given
        self.param_grid_ = grid
        return self

    def _scoring(self) -> tuple[Scoring, Any]:
        """How jobs score, and `scorer_`."""
        given = self.scoring
        scorer = scorers = check_scoring(
            self.estimator, given, raise_exc=self.error_score == "raise"
        )
        named: Mapping[str, Any] = {"score": given}
        if not (given is None or isinstance(given, str) or callable(given)):
            named = given if isinstance(given, Mapping) else {name: name for name in given}
            scorers = {name: check_scoring(self.estimator, own) for name, own in named.items()}
            self._check_refit(list(named))
        by_name = all(own is None or isinstance(own, str) for own in named.values())
        if not (by_name or get_config()["enable_metadata_routing"]):
            scorer = scorers  # scikit-learn's joint scorer cannot give weights to a plain function
        accuracy = given is None or given == "accuracy"
        return Scoring(scorer, by_name, accuracy, self.error_score), scorers

    def _route(self, X: Any, y: Any, params: dict[str, Any]) -> tuple[Sample, dict[str, Any]]:
        """The data, with the arguments of fit and of the scorer; and those of the splitter."""
        X, y = indexable(checked_csr(X, None) if sparse.issparse(X) else to_host(X), to_host(y))
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            sample = Sample(X, y, dict(routed.estimator.fit), dict(routed.scorer.score))
            return sample, routed.splitter.split
        groups, weights = params.pop("groups", None), params.pop("sample_weight", None)
        if weights is None:
            return Sample(X, y, params), {"groups": groups}
        weights = read_weights(weights, count_rows(X))
        params[last_step(self.estimator)[0] + "sample_weight"] = weights
        return Sample(X, y, params, {"sample_weight": weights}), {"groups": groups}

    def _reads_objects(self) -> bool:
        """Whether a callable kernel is among the candidates, so that X may hold anything."""
        own = getattr(self.estimator, "kernel", None)
        candidates = ParameterGrid({} if self.param_grid is None else self.param_grid)
        return any(callable(candidate.get("kernel", own)) for candidate in candidates)

    def _check_refit(self, metrics: list[str]) -> None:
        if self.refit and not callable(self.refit) and self.refit not in metrics:
            raise ValueError(
                "For multi-metric scoring, the parameter refit must be set to a callable, to False "
                f"or to one of {metrics}; got {self.refit!r}."
            )

    def _choose(self, results: dict[str, Any], metrics: list[str] | None) -> dict[str, Any]:
        """The `best_` attributes, except for the refitted estimator."""
        if metrics is not None:
            self._check_refit(metrics)
            if not self.refit:
                return {}
        if callable(self.refit):
            index, best = self.refit(results), {}
            if not isinstance(index, Integral):
                raise TypeError(f"refit must return an integer; got {index!r}.")
            if not 0 <= int(index) < len(results["params"]):
                raise IndexError(f"refit returned {index}, which is out of range.")
        else:
            metric = "score" if metrics is None else self.refit
            index = results[f"rank_test_{metric}"].argmin()
            best = {"best_score_": results[f"mean_test_{metric}"][index]}
        return best | {"best_index_": index, "best_params_": results["params"][index]}

    def _refit(self, params: dict[str, Any], sample: Sample) -> dict[str, Any]:
        model = clone(self.estimator).set_params(**clone(params, safe=False))
        started = perf_counter()
        model.fit(sample.X, sample.y, **sample.fit_params)
        fitted = {"best_estimator_": model, "refit_time_": perf_counter() - started}
        if hasattr(model, "feature_names_in_"):
            fitted["feature_names_in_"] = model.feature_names_in_
        return fitted
