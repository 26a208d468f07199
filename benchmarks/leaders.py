"""The peers that `--skip-slow` keeps: those that led, or nearly, when more of them were run."""

from .cases import Case
from .modes import SKIP_SLOW, is_on

# In the other kernel cases, oneDAL fits and predicts faster than LIBSVM and scikit-learn.
KERNEL = {
    "letter range, SVC": {"oneDAL", "LIBSVM", "scikit-learn"},
    "shuttle range, SVC": {"oneDAL", "LIBSVM", "scikit-learn"},
    "fashion 10k pixels, SVC": {"oneDAL", "scikit-learn"},
}

# Solvers, each with the tolerance at which its ladder may start. Cases not listed run them all.
LINEAR: dict[str, dict[str, float]] = {
    "a9a, hinge": {"scikit-learn dual": 1},
    "a9a, squared_hinge": {"LIBLINEAR primal": 1e-2, "scikit-learn dual": 0.3},
    "fashion pixels tops, hinge": {"scikit-learn dual": 3e-2},
    "fashion pixels tops, squared_hinge": {"LIBLINEAR primal": 3e-4, "scikit-learn dual": 0.3},
    "shuttle standard class1, squared_hinge": {
        "LIBLINEAR primal": 1,
        "scikit-learn primal": 1,
        "scikit-learn dual": 3,
    },
    "spam, hinge": {"LIBLINEAR dual": 1},
    "spam, squared_hinge": {"LIBLINEAR primal": 1, "scikit-learn primal": 1e-2},
    "cod-rna, hinge": {"LIBLINEAR dual": 1},
    "cod-rna, squared_hinge": {"LIBLINEAR primal": 1, "scikit-learn primal": 1},
    "a9a, L1": {"scikit-learn primal": 1e-3},
}


def kernel_peers(case: Case, available: list[str]) -> list[str]:
    if is_on(SKIP_SLOW) and "oneDAL" in available:
        return [peer for peer in available if peer in KERNEL.get(case.name, {"oneDAL"})]
    return available


def linear_starts(case: Case) -> dict[str, float]:
    """Empty if every solver is to climb its whole ladder."""
    return LINEAR.get(case.name, {}) if is_on(SKIP_SLOW) else {}
