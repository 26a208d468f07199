"""A search's trials as `GridSearchCV`'s table of results, and as warnings."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from widemargin._core import Array
from widemargin._search.data import Trial

Candidates = Sequence[dict[str, Any]]


def metric_names(trials: Sequence[Trial]) -> list[str] | None:
    """The names of the scores, or None if there is just the one."""
    scores = (trial.scores.get("test") for trial in trials)
    return next((list(own) for own in scores if isinstance(own, dict)), None)


def tabulate(
    candidates: Candidates, trials: Sequence[Trial], parts: Sequence[str], error_score: Any
) -> dict[str, Any]:
    """Trials are in order of candidate, and then of split."""
    results: dict[str, Any] = {}

    def summarize(name: str, values: Array) -> None:
        with np.errstate(invalid="ignore"):
            results[f"mean_{name}"], results[f"std_{name}"] = values.mean(1), values.std(1)

    for name in ("fit_time", "score_time"):
        summarize(name, np.reshape([getattr(own, name) for own in trials], (len(candidates), -1)))
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        results[f"param_{name}"] = _parameter_column(candidates, name)
    results["params"] = list(candidates)
    for metric in metric_names(trials) or ["score"]:
        for part in parts:
            scores = [trial.scores.get(part, error_score) for trial in trials]
            scores = [own[metric] if isinstance(own, dict) else own for own in scores]
            table, name = np.array(scores, float).reshape(len(candidates), -1), f"{part}_{metric}"
            results |= {f"split{number}_{name}": own for number, own in enumerate(table.T)}
            summarize(name, table)
            if part == "test":
                means = results[f"mean_{name}"]
                losses = np.where(np.isnan(means), np.inf, -means)  # so that NaN ranks last
                results[f"rank_{name}"] = rankdata(losses, "min").astype(np.int32)
    return results


def _parameter_column(candidates: Candidates, name: str) -> Array:
    places = [index for index, candidate in enumerate(candidates) if name in candidate]
    values = [candidates[index][name] for index in places]
    numeric = all(isinstance(value, (int, float, np.number, np.bool_)) for value in values)
    dtype = np.array(values).dtype if numeric else object
    column: Array = np.ma.MaskedArray(np.zeros(len(candidates), dtype), mask=True)
    for index, value in zip(places, values, strict=True):
        column[index] = value
    return column


def search_warnings(
    candidates: Candidates, trials: Sequence[Trial], error_score: Any
) -> list[Warning]:
    """One warning for each kind of trouble. Raises if every fit failed."""
    errors = [trial.error for trial in trials if trial.error is not None]
    causes = Counter(f"{type(error).__name__}: {error}" for error in errors)
    details = "".join(f"\n{count} with {cause}" for cause, count in causes.most_common(5))
    if len(errors) == len(trials):
        raised = ValueError if any(isinstance(own, ValueError) for own in errors) else TypeError
        raise raised(f"All the {len(trials)} fits failed.{details}") from errors[0]
    warnings: list[Warning] = []
    if errors:
        summary = f"{len(errors)} fits failed out of a total of {len(trials)}"
        warnings.append(FitFailedWarning(f"{summary}, and score {error_score}.{details}"))
    for kind in dict.fromkeys(kind for trial in trials for kind in trial.warnings):
        cases = [trial for trial in trials if kind in trial.warnings]
        where = f"In {len(cases)} of {len(trials)} fits, such as {candidates[cases[0].candidate]}"
        first = cases[0].warnings[kind]
        warnings.append(type(first)(f"{where}: {first}"))
    return warnings
