"""The Tanimoto kernel on Morgan fingerprints, against scikit-learn with a Gram matrix."""

import io
from typing import Any

import numpy as np
import pandas as pd
import sklearn.svm
from sklearn.metrics import root_mean_squared_error

from widemargin import SVC, SVR

from . import data
from .cases import Case
from .checks import cell, sound, timed_fit
from .footprint import footprint
from .modes import scaled
from .objectives import ACCURACY
from .results import Row, Rows, Section, Table, Target, duration, speed_target, times
from .timing import THREADS, best_time

CHEMBL_DUAL = 2128.277
BAND = 2048


def molecules(name: str) -> tuple[np.ndarray, Any]:
    """The uint8 bits of each molecule that RDKit can read, and its row of the table."""
    from rdkit import Chem, rdBase
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    rdBase.DisableLog("rdApp.*")
    table = pd.read_csv(io.BytesIO(data.supplied(f"molecules/{name}.csv")))
    table = table.sample(scaled(len(table)), random_state=0).sort_index()
    morgan, bits, readable = GetMorganGenerator(radius=2, fpSize=2048), [], []
    for molecule in map(Chem.MolFromSmiles, table["smiles"]):
        readable.append(molecule is not None)
        bits += [morgan.GetFingerprintAsNumPy(molecule)] if readable[-1] else []
    return np.array(bits), table[readable]


def gram_matrix(bits: np.ndarray) -> np.ndarray:
    """From exact float32 products of half the pairs, in the float64 that LIBSVM needs."""
    X, K = bits.astype(np.float32), np.empty((len(bits), len(bits)))
    sizes = X.sum(axis=1, dtype=np.float64)
    for first in range(0, len(X), BAND):
        band, before = slice(first, first + BAND), slice(first + BAND)
        shared = X[band] @ X[before].T
        K[band, before] = shared / np.maximum(sizes[band, None] + sizes[before] - shared, 1)
        K[:first, band] = K[band, :first].T
    return K


def _race(ours: Any, theirs: Any, X: np.ndarray, y: np.ndarray) -> Row:
    fit = timed_fit(ours.set_params(kernel="tanimoto", n_jobs=THREADS), X, y)
    fit["gram"], K = best_time(lambda: gram_matrix(X))
    fit["peer"] = fit["gram"] + best_time(lambda: theirs.fit(K, y))[0]

    def dual(model: Any) -> float:
        coef = np.zeros(len(y))
        coef[model.support_] = model.dual_coef_[0]
        return coef @ y - getattr(model, "epsilon", 0) * np.abs(coef).sum() - coef @ K @ coef / 2

    return fit | {"n": len(y), "dual": dual(ours), "error": 1 - dual(ours) / dual(theirs)}


def _chembl() -> Row:
    X, table = molecules("chembl234_ki")
    y, train = table["y"].to_numpy(), (table["split"] == "train").to_numpy()
    model = SVR(C=10)
    fit = _race(model, sklearn.svm.SVR(kernel="precomputed", C=10), X[train], y[train])
    return fit | {"rmse": root_mean_squared_error(y[~train], model.predict(X[~train]))}


def _hiv() -> Row:
    X, table = molecules("hiv")
    y = 2 * table["HIV_active"].to_numpy() - 1
    memory = footprint(Case("hiv", "SVC", {"kernel": "tanimoto"}), (X, y), repeat=False)["memory"]
    return _race(SVC(), sklearn.svm.SVC(kernel="precomputed"), X, y) | {"memory": memory}


def _report(rows: Rows) -> list[Table]:
    targets = []
    if fit := rows.get("chembl234_ki"):
        met = sound(fit) and abs(fit["dual"] / CHEMBL_DUAL - 1) < ACCURACY
        found = f"{fit['dual']:.3f}; {fit['rmse']:.3f}"
        targets.append(Target("chembl234_ki's dual; test RMSE", "2128.277; 0.620", found, met))
    if fit := rows.get("hiv"):
        work = f"A fit of hiv, in {fit['memory'] / 1e6:.0f} MB beyond its input"
        targets.append(
            speed_target(work, [fit["peer"] / fit["seconds"]], mean=10, sound=sound(fit))
        )
    return [
        Table(
            "Molecules",
            "The Tanimoto kernel on Morgan fingerprints (radius 2, 2,048 bits, as uint8). "
            "chembl234_ki (ChEMBL, by way of MoleculeACE) is an `SVR` with C 10, and hiv (NCI, by "
            "way of MoleculeNet) an `SVC` with C 1. scikit-learn is given a Gram matrix made "
            "by NumPy, which for hiv takes 14 GB.",
            ["Set", "Rows", "widemargin", "scikit-learn", "Of that, the matrix", "Speed-up"],
            [
                [
                    *(name, f"{fit['n']:,}", cell(fit), duration(fit["peer"])),
                    *(duration(fit["gram"]), times(fit["peer"] / fit["seconds"])),
                ]
                for name, fit in rows.items()
            ],
            targets,
        )
    ]


MOLECULES = Section({"chembl234_ki": _chembl, "hiv": _hiv}, _report)
