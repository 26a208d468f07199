"""Several targets against one fit for each, and the coverage of quantiles."""

from functools import partial

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.multioutput import MultiOutputRegressor
from sklearn.preprocessing import StandardScaler, normalize

from widemargin import SVR, LinearSVR

from . import data
from .checks import cell, sound, timed_fit
from .modes import scaled
from .results import Row, Rows, Section, Table, Target, duration, speed_target, times
from .timing import THREADS, best_time

N_TRAIN, N_TEST = 10_000, 2_000


def embeddings(n: int) -> data.Data:
    """Unit rows of 768 float32 features with a falling spectrum, and ten noisy smooth targets."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(n, 768)) / np.sqrt(np.arange(1, 769))
    X = normalize(latent @ rng.normal(size=(768, 768))).astype(np.float32)
    Y = np.tanh(latent[:, :50] @ rng.normal(size=(50, 30)) / 2) @ rng.normal(size=(30, 10))
    return X, Y / Y.std(axis=0) + 0.3 * rng.normal(size=Y.shape)


def _targets() -> Row:
    X, Y = embeddings((n := scaled(N_TRAIN)) + scaled(N_TEST))
    together, apart = SVR(n_jobs=THREADS), MultiOutputRegressor(SVR(n_jobs=THREADS))
    fit = timed_fit(together, X[:n], Y[:n])
    fit["apart"] = best_time(partial(apart.fit, X[:n], Y[:n]))[0]
    fit["predict"], ours = best_time(partial(together.predict, X[n:]))
    fit["predict_apart"], theirs = best_time(partial(apart.predict, X[n:]))
    return fit | {"difference": float(np.abs(ours - theirs).max())}


def _quantiles(model: SVR | LinearSVR) -> Row:
    X, y = data.load("cal_housing")
    X, X_test, y, y_test = train_test_split(X, y / 1e5, test_size=0.2, random_state=0)
    scaler = StandardScaler().fit(X)
    model.set_params(quantile=[0.05, 0.95], epsilon=0, n_jobs=THREADS)
    fit = timed_fit(model, scaler.transform(X), y)
    low, high = model.predict(scaler.transform(X_test)).T
    covered = (low <= y_test) & (y_test <= high)
    return fit | {"coverage": float(covered.mean()), "width": float(np.median(high - low))}


def _targets_table(fit: Row) -> Table:
    steps = {"Fit": ("seconds", "apart", 3), "Prediction": ("predict", "predict_apart", 6)}
    return Table(
        "Several targets",
        "`SVR` with ten targets, on 10,000 seeded rows of 768 float32 features that resemble "
        "embeddings, against `MultiOutputRegressor` over the same `SVR`. Their predictions of "
        f"2,000 rows differ by at most {fit['difference']:.0e}.",
        ["Step", "Together", "One by one", "Speed-up"],
        [
            [step, duration(fit[ours]), duration(fit[theirs]), times(fit[theirs] / fit[ours])]
            for step, (ours, theirs, _) in steps.items()
        ],
        [
            speed_target(
                f"{step} of ten targets", [fit[theirs] / fit[ours]], mean=goal, sound=sound(fit)
            )
            for step, (ours, theirs, goal) in steps.items()
        ],
    )


def _quantiles_table(rows: Rows) -> Table:
    return Table(
        "Quantiles",
        "The 5% and 95% quantiles of cal_housing (standard, target / 100,000) at epsilon 0 and "
        "otherwise the defaults. A fifth of the rows is held out.",
        ["Model", "Fit", "Held-out rows covered", "Median width"],
        [[k, cell(v), f"{v['coverage']:.3f}", f"{v['width']:.2f}"] for k, v in rows.items()],
        [
            Target(
                f"Coverage of {name}",
                "0.88 to 0.92",
                f"{fit['coverage']:.3f}",
                sound(fit) and abs(fit["coverage"] - 0.9) <= 0.02,
            )
            for name, fit in rows.items()
        ],
    )


def _report(rows: Rows) -> list[Table]:
    tables = [_targets_table(rows["targets"])] if "targets" in rows else []
    quantiles = {name: row for name, row in rows.items() if name != "targets"}
    return [*tables, _quantiles_table(quantiles)] if quantiles else tables


REGRESSION = Section(
    {
        "targets": _targets,
        "SVR quantiles": partial(_quantiles, SVR()),
        "LinearSVR quantiles": partial(_quantiles, LinearSVR()),
    },
    _report,
)
