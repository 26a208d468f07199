"""widemargin liblinear-train, with LIBLINEAR's problems, model files and result lines."""

import math
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

import widemargin
from widemargin._cli import libsvm_training
from widemargin._cli.messages import tell
from widemargin._cli.svmlight_data import svmlight_training_data
from widemargin._cli.train import LONG_WORK
from widemargin._core import Array, Rows
from widemargin._formats.liblinear import SOLVERS, write_liblinear
from widemargin._formats.saved import Layout
from widemargin._formats.streams import reading, writing
from widemargin._formats.text_model import single_class_model
from widemargin.io._estimators import to_saved

# The solver_type of each -s. It names a problem, for which we choose the method ourselves.
_TYPES = dict(enumerate(["L2R_LR", "L2R_L2LOSS_SVC_DUAL", "L2R_L2LOSS_SVC", "L2R_L1LOSS_SVC_DUAL"]))
_TYPES |= {4: "MCSVM_CS", 5: "L1R_L2LOSS_SVC", 6: "L1R_LR", 7: "L2R_LR_DUAL", 21: "ONECLASS_SVM"}
_TYPES |= {11: "L2R_L2LOSS_SVR", 12: "L2R_L2LOSS_SVR_DUAL", 13: "L2R_L1LOSS_SVR_DUAL"}
_WITH_SUPPORT = (1, 3, 4, 12, 13)  # those for which LIBLINEAR prints nSV
# LIBLINEAR's -e bounds a gradient, and its usual values would be far too loose as a duality gap.
_LOOSEST_GAP = 1e-4


def run(options: Namespace) -> None:
    say = (lambda line: None) if options.quiet else print
    path = libsvm_training.model_path(options, options.folds is None and not options.search)
    if options.solver is None:
        options.solver = 2 if options.search else 1
    estimator = _estimator(options)
    with reading(options.data) as stream:
        data = svmlight_training_data(stream, options.data, False, "SVC", may_be_empty=True)
    X, y, solver = data.X, np.asarray(data.y), _TYPES[options.solver]
    order = None
    if is_classifier(estimator):
        y = libsvm_training.integer_labels(y, options.data, "-s 11")
        estimator.class_weight = libsvm_training.class_weight(options.weights, y)
        order = libsvm_training.label_order(y)
    if options.search:
        _search(estimator, X, y, options)
        return
    if options.folds is not None:
        libsvm_training.cross_validate(estimator, X, y, options.folds)
        return

    if order is not None and len(order) == 1:
        tell("warning: training data in only one class.")
        saved = single_class_model(y[:1], X.shape[1], False, "liblinear")
    else:
        estimator.verbose = not options.quiet and X.size > LONG_WORK
        if options.solver in _WITH_SUPPORT:
            estimator.keep_duals = not options.quiet
        saved = to_saved(estimator.fit(X, y))
        step: Any = saved.final
        step = step if order is None else replace(step, model=replace(step.model, order=order))
        saved = replace(saved, steps=(step,), layout=Layout(False))
    with writing(path) as stream:
        write_liblinear(stream, saved, solver, options.bias if options.bias >= 0 else -1)
    if hasattr(estimator, "n_iter_") and not options.quiet:
        for line in _result_lines(estimator, options, order):
            say(line)


def _estimator(options: Namespace) -> Any:
    kind, parameters = SOLVERS[_TYPES[options.solver]]
    settings: dict[str, Any] = {"n_jobs": options.n_jobs, "tol": min(options.tol, _LOOSEST_GAP)}
    settings |= parameters
    if options.free_bias and options.bias != 1:
        raise ValueError("-R needs -B 1.")
    if options.search and kind == "OneClassSVM":
        raise ValueError("-C finds nothing for -s 21, which has no C.")
    if kind == "OneClassSVM":
        if options.bias >= 0:
            raise ValueError("-B does not apply to -s 21, which has an offset of its own.")
        return widemargin.OneClassSVM(nu=options.nu, **settings)
    settings |= {"C": 1.0 if options.C is None else options.C, "fit_intercept": options.bias > 0}
    if options.bias > 0:
        settings |= {"intercept_scaling": options.bias, "penalize_intercept": not options.free_bias}
    if kind == "LinearSVR":
        settings["epsilon"] = 0.1 if options.epsilon is None else options.epsilon
    estimator = getattr(widemargin, kind)(**settings)
    estimator._check_parameters()
    return estimator


def _result_lines(estimator: Any, options: Namespace, order: Array | None) -> Iterator[str]:
    """A block for each binary problem, in the order of the model file."""
    solver, objectives = options.solver, estimator.objective_
    if solver in (*_WITH_SUPPORT, 7):  # LIBLINEAR minimises the negated dual
        objectives = -objectives
    for problem in [0] if len(objectives) == 1 or order is None else order:
        yield f"\noptimization finished, #iter = {np.max(estimator.n_iter_)}"
        if solver == 21:
            yield f"Objective value = {-estimator._dual_objective[0]:f}"
            yield f"nSV = {len(estimator.support_)}\nrho = {-estimator.intercept_[0]:f}"
            continue
        yield f"Objective value = {objectives[problem]:f}"
        if solver in _WITH_SUPPORT:
            duals = estimator.dual_coef_ if solver == 4 else estimator.dual_coef_[[problem]]
            count = duals.count_nonzero()
            # Of two classes, Crammer and Singer's problem has a variable for each.
            yield f"nSV = {2 * count if solver == 4 and duals.shape[0] == 1 else count}"
        elif solver in (5, 6):
            bias = estimator.intercept_[problem] if options.bias > 0 else 0
            weights = np.append(estimator.coef_[problem], [bias] * (options.bias >= 0))
            yield f"#nonzeros/#features = {np.count_nonzero(weights)}/{len(weights)}"


def _search(estimator: Any, X: Rows, y: Array, options: Namespace) -> None:
    """Double C from where the model is still nearly zero, as LIBLINEAR does.

    A regressor's epsilon goes down from the largest target in 20 steps.
    """
    regresses, n_folds = is_regressor(estimator), options.folds or 5
    largest_norm = X.multiply(X).sum(axis=1).max() + max(options.bias, 0) ** 2 or 1.0
    least, most = 1 / (2 * len(y) * largest_norm), 2**10
    grid = {}
    if regresses:
        step = np.abs(y).max() / 20
        widths = 20 if options.epsilon is None or not step else min(20, 1 + options.epsilon // step)
        grid["epsilon"] = [step * i for i in reversed(range(int(widths)))]
        least, most = least / 400, 2**20
    first = options.C or 2.0 ** math.floor(math.log2(least))
    grid["C"] = [first * 2**i for i in range(1 + max(0, int(math.log2(most / first))))]
    print(f"Doing parameter search with {n_folds}-fold cross validation.")
    scoring = "neg_mean_squared_error" if regresses else "accuracy"
    folds = libsvm_training.splits(estimator, y, n_folds)
    search = widemargin.PathSearchCV(
        estimator, grid, scoring=scoring, cv=folds, refit=False, n_jobs=options.n_jobs
    ).fit(X, y)
    results, best = search.cv_results_, search.best_params_
    trials = zip(results["params"], results["mean_test_score"], strict=True)
    for own, score in (
        [] if options.quiet else sorted(trials, key=lambda t: -t[0].get("epsilon", 0))
    ):
        result = f"rate={100 * score:g}"
        if regresses:
            result = f"p={own['epsilon']:7.2f}\tMean squared error={-score:g}"
        print(f"log2c={math.log2(own['C']):7.2f}\t{result}")
    if regresses:
        print(
            f"Best C = {best['C']:g} Best p = {best['epsilon']:g}  CV MSE = {-search.best_score_:g}"
        )
    else:
        print(f"Best C = {best['C']:g}  CV accuracy = {100 * search.best_score_:g}%")
