"""The search of train --tune."""

import re
import warnings
from argparse import Namespace
from difflib import get_close_matches
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import KFold, StratifiedKFold

from widemargin import PathSearchCV
from widemargin._cli.messages import tell
from widemargin._core import Array, Rows
from widemargin._formats.spelling import as_number, spelled
from widemargin._formats.streams import excerpt
from widemargin._search.data import Sample
from widemargin._search.grid import default_grid

# The scorers that need probabilities, and those that single out a positive class.
_OF_PROBABILITIES = re.compile(r".*(log_loss|brier|roc_auc_ov).*")
_OF_POSITIVES = re.compile(r"f1|precision|recall|jaccard|average_precision|.*likelihood_ratio")
_POSITIVE_WORDS = ("true", "yes")
# What scikit-learn says of a fold that lacks a rare class, or of a model that never predicts one.
_RARE_CLASS_WARNINGS = (
    "The least populated|y_pred contains classes|.* is ill-defined|A single label"
)

Folds = list[tuple[Array, Array]]


def check_scoring(estimator: Any, name: str) -> None:
    """Refuse a scorer that cannot work, before the data are read."""
    if name not in (names := get_scorer_names()):
        likely = get_close_matches(name, names, cutoff=0.5) or [
            "balanced_accuracy",
            "roc_auc",
            "r2",
        ]
        raise ValueError(f"scikit-learn has no scorer {excerpt(name)}. Try {', '.join(likely)}.")
    if _OF_PROBABILITIES.fullmatch(name) and not hasattr(estimator, "predict_proba"):
        raise ValueError(f"--scoring {name} needs a classifier with --probability.")


def tune(estimator: Any, X: Rows, y: Any, weighting: dict[str, Array], options: Namespace) -> None:
    """Set the parameters that the options leave open to those with the best score over folds."""
    say = (lambda line: None) if options.quiet else tell
    trial, classifies = clone(estimator), is_classifier(estimator)
    scoring = options.scoring or ("balanced_accuracy" if options.class_weight else "accuracy")
    scoring = scoring if classifies else options.scoring or "r2"
    if getattr(trial, "probability", False) and not _OF_PROBABILITIES.fullmatch(scoring):
        trial.probability = False
    if classifies:
        classes, y = np.unique(y, return_inverse=True)
        if len(classes) == 2 and _OF_POSITIVES.fullmatch(scoring):
            positive = _positive_class(classes, y)
            y = (y == positive).astype(np.int64)
            say(f"{scoring} is that of the class {excerpt(spelled(classes.tolist()[positive]))}.")
    grid = default_grid(estimator, Sample(X, y, weighting))
    grid = {key: values for key, values in grid.items() if getattr(options, key) is None}
    if not grid:
        raise ValueError("--tune has nothing to choose: every parameter that it tries is given.")

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _RARE_CLASS_WARNINGS)
        folds = _folds(y, classifies, options)
        constant = _constant_scores(y, weighting, folds, scoring, classifies)
        settings = {"cv": folds, "refit": False, "n_jobs": options.jobs}
        search = PathSearchCV(trial, grid, scoring=scoring, verbose=not options.quiet, **settings)
        results = search.fit(X, y, **weighting).cv_results_
    best = search.best_params_
    estimator.set_params(**best)
    chosen = ", ".join(f"{key}={value:g}" for key, value in best.items())
    print(
        f"Best of {len(results['params'])} settings: {chosen}, with "
        f"{_shown(scoring, search.best_score_)} over {len(folds)} folds"
    )
    for key, values in grid.items():
        if len(values) > 2 and best[key] in (min(values), max(values)):
            end = "largest" if best[key] == max(values) else "smallest"
            say(f"Note: the best {key} is the {end} tried, on the grid's edge. Try beyond it.")
    scores = [results[f"split{fold}_test_score"][search.best_index_] for fold in range(len(folds))]
    # The best of many settings leads a constant by chance too, so it must lead by more than that.
    leads = scores - constant
    if not leads.mean() > 2 * leads.std(ddof=1) / np.sqrt(len(folds)):
        advice = " For a rare class, try --class-weight balanced." * (scoring == "accuracy")
        warnings.warn(
            "the best setting does no better than a constant prediction, within the spread of the "
            f"folds: that has {_shown(scoring, constant.mean())}.{advice}",
            stacklevel=1,
        )


def _shown(scoring: str, score: float) -> str:
    if scoring in ("accuracy", "balanced_accuracy"):
        return f"{scoring.replace('_', ' ')} {100 * score:.4g}%"
    return f"{'R^2' if scoring == 'r2' else scoring} {score:.4g}"


def _positive_class(classes: Array, codes: Array) -> int:
    """Of two classes, the one named 1, true or yes; or else the rarer."""
    words = [spelled(label).lower() for label in classes.tolist()]
    named = [as_number(word) == 1 or word in _POSITIVE_WORDS for word in words]
    return named.index(True) if sum(named) == 1 else int(np.bincount(codes).argmin())


def _folds(y: Array, classifies: bool, options: Namespace) -> Folds:
    """A class with fewer rows than there are folds is missing from some of the test parts."""
    if not classifies:
        if len(y) < 2 * options.folds:
            raise ValueError(f"The file has {len(y)} row(s), too few for --folds {options.folds}.")
        return list(KFold(options.folds, shuffle=True, random_state=options.seed).split(y))
    # But every part needs two classes.
    counts = np.sort(np.bincount(y))
    n_folds = min(options.folds, int(counts[-2]))
    if n_folds < 2:
        raise ValueError("--tune needs two classes of at least 2 rows each.")
    if counts[0] < options.folds:
        fewer = f" There will be {n_folds}." * (n_folds < options.folds)
        warnings.warn(
            f"{np.count_nonzero(counts < options.folds)} class(es) have fewer rows than the "
            f"{options.folds} folds, so the search says little about them.{fewer}",
            stacklevel=1,
        )
    return list(StratifiedKFold(n_folds, shuffle=True, random_state=options.seed).split(y, y))


def _constant_scores(
    y: Array, weighting: dict[str, Array], folds: Folds, scoring: str, classifies: bool
) -> Array:
    """The score in each fold of the best constant prediction."""
    constants = [DummyRegressor(strategy="mean"), DummyRegressor(strategy="median")]
    if classifies:
        constants = [DummyClassifier(), DummyClassifier(strategy="constant", constant=1)]
    scorer, scores = get_scorer(scoring), np.empty((len(constants), len(folds)))
    for i, constant in enumerate(constants):
        constant.fit(y, y, **weighting)
        for fold, (_, test) in enumerate(folds):
            own = {key: weights[test] for key, weights in weighting.items()}
            try:
                scores[i, fold] = scorer(constant, y[test], y[test], **own)
            except (ValueError, AttributeError, TypeError) as error:
                raise ValueError(
                    f"--scoring {scoring} does not suit these targets: {error}"
                ) from None
    return scores[np.nan_to_num(scores.mean(axis=1), nan=-np.inf).argmax()]
