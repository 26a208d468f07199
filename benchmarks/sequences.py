"""Sequence models: published answers, the race with gkmsvm-lite, hard fits, growth and scans."""

import io
import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from widemargin import SequenceSVC
from widemargin.io import load_fasta, load_model

from . import data
from .checks import cell, sound, timed_fit
from .footprint import resident
from .modes import SKIP_SLOW, TRIAL, is_on, scaled
from .results import Row, Rows, Section, Table, Target, duration, speed_target, times
from .timing import THREADS, best_time, isolated

Labelled = tuple[np.ndarray, np.ndarray]
NANOG_DUAL = 3523.974  # of the published LS-GKM model
SCANNED = 10_000_000
GKM, DEGREE = "gkm", "weighted-degree"


def nanog(part: str, n: int = 10**6) -> Labelled:
    """At most n of the "train" or "test" sequences."""
    positives, negatives = (_fasta(f"nanog.{side}.{part}.fa")[1] for side in ("pos", "neg"))
    y = np.repeat([1, -1], [len(positives), len(negatives)])
    chosen = np.sort(np.random.default_rng(0).permutation(len(y))[: scaled(min(n, len(y)))])
    return np.array(positives + negatives, object)[chosen], y[chosen]


def celegans(part: str) -> Labelled:
    names, X = _fasta(f"celegans-acceptor.{part}100k.fa")
    y, n = np.array([int(name.rpartition("=")[2]) for name in names]), scaled(len(X))
    return np.array(X, object)[:n], y[:n]


def planted(n: int) -> Labelled:
    """Random sequences of 200 bases. Every other one has a worn motif near the middle."""
    rng = np.random.default_rng(0)
    letters, y = rng.choice(np.frombuffer(b"ACGT", "S1"), (n, 200)), np.arange(n) % 2
    starts = rng.integers(95, 98, n)
    for offset, base in enumerate("CATTGTTATGCAAAT"):
        rows = np.flatnonzero(y * (rng.random(n) < 0.75))
        letters[rows, starts[rows] + offset] = base
    return letters.view("S200").ravel().astype(str).astype(object), y


def _fasta(name: str) -> tuple[list[str], list[str]]:
    return load_fasta(io.BytesIO(data.supplied(f"dna/{name}")))


def _fit(model: SequenceSVC, train: Labelled) -> Row:
    fit = timed_fit(model.set_params(n_jobs=THREADS), *train)
    gap = float(model.duality_gap_[0])
    return fit | {"n": len(train[1]), "gap": gap, "dual": float(model.objective_[0]) * (1 - gap)}


def _published() -> Row:
    fit, (X, y) = _fit(model := SequenceSVC(), nanog("train")), nanog("test")
    theirs = load_model(io.BytesIO(data.supplied("dna/nanog.lsgkm-model.txt")))
    scores = model.decision_function(X)
    genome = "".join(planted(scaled(SCANNED // 200))[0])
    return fit | {
        "score": f"AUC {roc_auc_score(y, scores):.4f}",
        "difference": float(np.abs(scores - theirs.decision_function(X)).max()),
        "scan": best_time(partial(model.scan, genome))[0],
    }


def _hard(C: float, every: int) -> Row:
    """Only every so-many-th positive is kept."""
    (X, y), (X_test, y_test) = nanog("train"), nanog("test")
    kept = (y < 0) | (np.arange(len(y)) % every == 0)
    model = SequenceSVC(C=C, class_weight="balanced" if every > 1 else None)
    fit = _fit(model, (X[kept], y[kept]))
    return fit | {"score": f"AUC {roc_auc_score(y_test, model.decision_function(X_test)):.4f}"}


def _splice_sites() -> Row:
    fit, (X, y) = _fit(model := SequenceSVC(DEGREE), celegans("first")), celegans("last")
    precision = float(average_precision_score(y[::5], model.decision_function(X[::5])))
    return fit | {"precision": precision, "score": f"average precision {precision:.4f}"}


def _race(n: int) -> Row:
    import gkmsvm

    (X, y), (X_test, _) = nanog("train", n), nanog("test", 200)
    if n > 2000 and is_on(SKIP_SLOW):
        return {}
    gkmsvm.train_gkmsvm([*X[:9]], [*X[-9:]], device="cpu")  # Numba compiles off the clock
    train = partial(gkmsvm.train_gkmsvm, [*X[y > 0]], [*X[y < 0]], device="cpu")
    seconds, theirs = best_time(train)
    fit = _fit(model := SequenceSVC(), (X, y))
    scores = np.ravel(theirs(np.stack([*map(gkmsvm.one_hot_encode, X_test)])))
    difference = float(np.abs(scores - model.decision_function(X_test)).max())
    return fit | {"peer": seconds, "difference": difference}


def _footprint(kernel: str, n: int) -> Row:
    (X, y), model = planted(scaled(n)), SequenceSVC(kernel, n_jobs=THREADS)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = resident("VmRSS"), time.perf_counter()
    model.fit(X, y)
    fit = {"seconds": time.perf_counter() - start, "converged": bool(model.converged_.all())}
    return fit | {"memory": resident("VmHWM") - before}


def _growth(kernel: str) -> Row:
    return {"fits": [isolated(partial(_footprint, kernel, n)) for n in (10_000, 100_000)]}


def _fits_table(rows: Rows) -> Table:
    targets = []
    if fit := rows.get("nanog"):
        error = abs(fit["dual"] / NANOG_DUAL - 1)
        right = sound(fit) and error < 1e-4 and fit["difference"] < 1e-3 and not is_on(TRIAL)
        agreement = f"{error:.1e}; {fit['difference']:.1e}"
        targets += [
            Target("nanog against LS-GKM's dual; its test scores", "1e-4; 1e-3", agreement, right),
            Target("A fit of nanog", "5 s", cell(fit), fit["seconds"] < 5),
            Target("A scan of 10 million bases", "5 s", duration(fit["scan"]), fit["scan"] < 5),
        ]
    if fit := rows.get("celegans"):
        met = sound(fit) and fit["seconds"] < 60 and fit["precision"] > 0.88
        targets.append(Target("A fit of celegans", "60 s", f"{cell(fit)}; {fit['score']}", met))
    return Table(
        "DNA sequences",
        "`SequenceSVC` by default, on nanog's 200 bases around binding sites (ENCODE; prepared "
        "by Shrikumar, Prakash and Kundaje). *rare* keeps one positive in 50, with balanced class "
        "weights. celegans has 398 bases around candidate splice sites (Rätsch, Sonnenburg and "
        "others), takes the weighted-degree kernel, and is scored on 20,000 other sites.",
        ["Case", "Sequences", "Fit", "Gap", "On test sequences"],
        [[k, f"{v['n']:,}", cell(v), f"{v['gap']:.0e}", v["score"]] for k, v in rows.items()],
        targets,
    )


def _race_table(rows: Rows) -> Table:
    largest = max(rows.values(), key=lambda fit: fit["n"])
    return Table(
        "Gapped k-mers against gkmsvm-lite",
        "Samples of nanog, at both libraries' defaults.",
        ["Sequences", "widemargin", "gkmsvm-lite", "Speed-up", "Largest difference of scores"],
        [
            [
                *(f"{fit['n']:,}", cell(fit), duration(fit["peer"])),
                *(times(fit["peer"] / fit["seconds"]), f"{fit['difference']:.0e}"),
            ]
            for fit in rows.values()
        ],
        [
            speed_target(
                f"{largest['n']:,} sequences against gkmsvm-lite",
                [largest["peer"] / largest["seconds"]],
                mean=25,
                sound=sound(largest),
            )
        ],
    )


def _growth_table(rows: Rows) -> Table:
    lines, targets = [], []
    for name, row in rows.items():
        kernel, (small, large) = name.split()[1], row["fits"]
        lines.append([kernel, *(f"{cell(v)}, {v['memory'] / 1e6:.0f} MB" for v in row["fits"])])
        ratios = [large[key] / small[key] for key in ("seconds", "memory")]
        work, met = f"Ten times the sequences, {kernel}", sound(small, large) and max(ratios) < 12
        goal = "about 10x the time; the memory"
        targets.append(Target(work, goal, "; ".join(map(times, ratios)), met))
    text = "Time, and memory beyond the input, on seeded sequences of 200 bases with one motif."
    return Table("Growth with the sequences", text, ["Kernel", "10,000", "100,000"], lines, targets)


def _report(rows: Rows) -> list[Table]:
    tables = {"score": _fits_table, "peer": _race_table, "fits": _growth_table}
    parts = {key: {name: row for name, row in rows.items() if key in row} for key in tables}
    return [tables[key](part) for key, part in parts.items() if part]


SEQUENCES = Section(
    {
        "nanog": _published,
        "nanog, C 1,000": partial(_hard, 1000, 1),
        "nanog, rare, C 1": partial(_hard, 1, 50),
        "nanog, rare, C 1,000": partial(_hard, 1000, 50),
        "celegans": _splice_sites,
        **{f"race {n}": partial(_race, n) for n in (2000, 9704)},
        **{f"growth {kernel}": partial(_growth, kernel) for kernel in (GKM, DEGREE)},
    },
    _report,
)
