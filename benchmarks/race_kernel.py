"""Kernel models against oneDAL, LIBSVM and scikit-learn."""

import platform
from functools import partial

import numpy as np
from sklearn.preprocessing import StandardScaler

from . import cases, data, leaders
from .cases import Case
from .checks import ACCURACY_MARGIN, cell, judge, optimum_cell, recorded_target, sound, timed_fit
from .objectives import kernel_objective
from .peers import LIBSVM, ONEDAL, SKLEARN, US, entered, estimator, kernel_contender
from .results import Row, Rows, Section, Table, Target, duration, speed_target, speedup
from .timing import best_time, isolated

PEERS = (ONEDAL, LIBSVM, SKLEARN)
PREDICTED_ROWS = 5000
HARD_SECONDS = 12
CASES = {case.name: case for case in cases.KERNEL}


def our_fit(case: Case) -> Row:
    X, y = case.load()
    model, rows = estimator(US, case), X[:PREDICTED_ROWS]
    fit = timed_fit(model, X, y, lambda model: kernel_objective(case, model, X, y))
    seconds, predictions = best_time(lambda: model.predict(rows))
    return fit | {"predict": seconds, "predictions": predictions}


def race(case: Case, peers: tuple[str, ...] = PEERS) -> Row:
    """Everyone's fit and prediction, judged against the best objective that anyone reached."""
    X, y = case.load()
    fits = {US: our_fit(case)}
    ours = fits[US].pop("predictions")
    for library in leaders.kernel_peers(case, [peer for peer in peers if entered(peer, case)]):
        contender = kernel_contender(library, case, X, y, X[:PREDICTED_ROWS])
        seconds, model = best_time(contender.fit)
        predict, theirs = best_time(contender.predict)
        fits[library] = {
            "seconds": seconds,
            "objective": kernel_objective(case, model, X, y),
            "predict": predict,
            "agreement": float(np.isclose(ours, theirs, rtol=0, atol=0.01).mean()),
        }
    if case in cases.KERNEL and platform.machine() in ("x86_64", "AMD64"):
        fits["avx2"] = isolated(partial(our_fit, case), WIDEMARGIN_ISA="avx2")
        del fits["avx2"]["predictions"]
    optimum = min(fit["objective"] for fit in fits.values())
    return {"optimum": optimum, "fits": {name: judge(fit, optimum) for name, fit in fits.items()}}


def _speedups(rows: Rows, clock: str, ours: str = US) -> dict[str, float]:
    """Over the fastest peer, even one that misses the optimum."""
    return {
        name: min(fits[peer][clock] for peer in PEERS if peer in fits) / fits[ours][clock]
        for name, fits in ((name, row["fits"]) for name, row in rows.items())
        if ours in fits
    }


def _fit_table(rows: Rows) -> Table:
    ratios, avx2 = _speedups(rows, "seconds"), _speedups(rows, "seconds", "avx2")
    all_sound = sound(*(row["fits"][US] for row in rows.values()))
    avx2_sound = sound(*(rows[name]["fits"]["avx2"] for name in avx2))
    recorded = [(row["fits"][US], CASES[name].recorded) for name, row in rows.items()]
    svc = [ratio for name, ratio in ratios.items() if CASES[name].estimator == "SVC"]
    return Table(
        "Kernel fit",
        "RBF, with `tol=1e-3` and `cache_size=200` for everyone. The objective is LIBSVM's "
        "minimised dual, summed over class pairs; the optimum is the best that anyone reached. "
        "The speed-up is over the fastest peer, even one that misses it. The last column forces "
        "our AVX2 code and leaves the peers as they are.",
        ["Case", "Parameters", "Optimum", US, *PEERS, "Speed-up", "With AVX2"],
        [
            [name, CASES[name].settings, optimum_cell(CASES[name].recorded, row["optimum"])]
            + [cell(row["fits"][who]) if who in row["fits"] else "-" for who in (US, *PEERS)]
            + [speedup(ratios[name]), speedup(avx2[name]) if name in avx2 else "-"]
            for name, row in rows.items()
        ],
        [
            speed_target("Kernel fit", ratios.values(), mean=20, least=3, sound=all_sound),
            speed_target("Kernel fit, `SVC` alone", svc, mean=5, least=1, sound=all_sound),
            speed_target("Kernel fit, forced to AVX2", avx2.values(), mean=8, sound=avx2_sound),
            recorded_target("Kernel objectives against the recorded optima", recorded),
        ],
        ratios,
    )


def _prediction_table(rows: Rows) -> Table:
    ratios, lines = _speedups(rows, "predict"), []
    for name, row in rows.items():
        fits = row["fits"]
        clocks = [duration(fits[who]["predict"]) if who in fits else "-" for who in (US, *PEERS)]
        nearest = min((fits[peer] for peer in PEERS if peer in fits), key=lambda fit: fit["error"])
        lines.append([name, *clocks, speedup(ratios[name]), f"{nearest['agreement']:.2%}"])
    return Table(
        "Kernel prediction",
        f"Each library's own model on the first {PREDICTED_ROWS:,} training rows. Agreement is "
        "with the peer nearest the optimum: the same label, or a value within 0.01.",
        ["Case", US, *PEERS, "Speed-up", "Agreement"],
        lines,
        [speed_target("Kernel prediction", ratios.values(), mean=10, least=2)],
        ratios,
    )


def race_fashion() -> Row:
    (X, y), (X_test, y_test) = data.load("fashion"), data.load("fashion.t")
    scaler = StandardScaler().fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)
    fits = {}
    for library in (US, ONEDAL) if entered(ONEDAL, cases.FASHION) else (US,):
        model = estimator(library, cases.FASHION)
        if library == US:
            fit = timed_fit(model, X, y)
        else:
            fit = {"seconds": best_time(partial(model.fit, X, y))[0]}
        predict, labels = best_time(partial(model.predict, X_test))
        fits[library] = fit | {"predict": predict, "accuracy": float(np.mean(labels == y_test))}
    return {"fits": fits}


def _report_fashion(rows: Rows) -> list[Table]:
    fits = rows["fashion"]["fits"]
    ours, peers = fits[US], [fits[ONEDAL]] if ONEDAL in fits else []
    same = sound(ours) and all(
        ours["accuracy"] >= peer["accuracy"] - ACCURACY_MARGIN for peer in peers
    )
    targets = [
        speed_target(work, [peer[clock] / ours[clock] for peer in peers], mean=goal, sound=same)
        for work, clock, goal in [
            ("All of Fashion-MNIST, fit, against oneDAL", "seconds", 12),
            ("All of Fashion-MNIST, prediction, against oneDAL", "predict", 10),
        ]
    ]
    return [
        Table(
            "All of Fashion-MNIST",
            "`SVC(C=10, gamma=1/784)` on 60,000 standardised images, predicting the 10,000 of "
            "the test part. LIBSVM and scikit-learn, which take many minutes, are not run.",
            ["Library", "Fit", "Prediction", "Test accuracy"],
            [
                [library, cell(fit), duration(fit["predict"]), f"{fit['accuracy']:.4f}"]
                for library, fit in fits.items()
            ],
            targets,
        )
    ]


def race_hard() -> Row:
    X, y = cases.HARD.load()
    held_out, model = np.arange(len(y)) % 5 == 0, estimator(US, cases.HARD)
    fit = timed_fit(model, X[~held_out], y[~held_out], lambda model: model.objective_[0])
    accuracy = model.score(X[held_out], y[held_out])
    return fit | {
        "gap": model.duality_gap_[0],
        "vectors": len(model.support_),
        "accuracy": accuracy,
    }


def _report_hard(rows: Rows) -> list[Table]:
    (fit,) = rows.values()
    cells = [f"{fit['objective']:.7g}", f"{fit['gap']:.1e}", f"{fit['vectors']:,}"]
    met = sound(fit) and fit["seconds"] <= HARD_SECONDS
    return [
        Table(
            "A hard fit",
            f"`SVC(C=32, gamma=32)` on {cases.HARD.recipe}, with every fifth row held out. The "
            "kernel is narrow, and most support vectors are free. No peer is run.",
            ["Fit", "`objective_`", "`duality_gap_`", "Support vectors", "Test accuracy"],
            [[cell(fit), *cells, f"{fit['accuracy']:.4f}"]],
            [Target("The hard fit", f"{HARD_SECONDS} s on a 2 GHz Xeon", cell(fit), met)],
        )
    ]


HARD = Section({cases.HARD.name: race_hard}, _report_hard)
KERNEL = Section(
    {name: partial(race, case) for name, case in CASES.items()},
    lambda rows: [_fit_table(rows), _prediction_table(rows)],
)
FASHION = Section({"fashion": race_fashion}, _report_fashion)
