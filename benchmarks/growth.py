"""Memory above the input, and how it and time grow with the data."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from . import cases, synthetic
from .cases import Case
from .checks import cell, sound
from .data import Data
from .footprint import footprint
from .modes import scaled
from .results import Row, Rows, Section, Table, Target, times

MB = 2**20
CACHE = 200 * MB
TIME_GROWTH, MEMORY_GROWTH, CLIFF = 15, 11, 1.5
ALLOWANCE = (
    "Every fit is allowed 8 MB, 200 bytes a row and 64 a feature. A linear fit of up to 1,000 "
    "features may add four Hessians. A kernel fit may add its 200 MB cache and one copy of the "
    "input."
)


def _allowance(row: Row) -> int:
    features = row["features"]
    hessians = 4 * 8 * features**2 if features <= 1000 else 0
    particular = CACHE + row["input"] if row["vectors"] else hessians
    return 8 * MB + 200 * row["rows"] + 64 * features + particular


def _megabytes(*sizes: int) -> list[str]:
    return [f"{size / MB:.1f} MB" for size in sizes]


def _memory_target(work: str, rows: Rows) -> Target:
    share = max(row["memory"] / _allowance(row) for row in rows.values())
    return Target(work, "within the allowance", f"{share:.0%} of it at most", share <= 1)


def memory(case: Case) -> Row:
    return footprint(case, case.load(), repeat=False)


def _report_memory(rows: Rows) -> list[Table]:
    return [
        Table(
            "Memory",
            f"The rise of peak resident memory during `fit`, the model included. {ALLOWANCE}",
            ["Case", "Input", "Above the input", "Allowance"],
            [
                [name, *_megabytes(row["input"], row["memory"], _allowance(row))]
                for name, row in rows.items()
            ],
            [_memory_target("Memory above the input", rows)],
        )
    ]


def linear_growth(make: Callable[[int, int], Data], rows: int, features: int, loss: str) -> Row:
    case = Case("synthetic", "LinearSVC", {"loss": loss})
    rows = scaled(rows)
    return {
        "base": footprint(case, make(rows, features)),
        "rows": footprint(case, make(10 * rows, features)),
        "features": footprint(case, make(rows, 10 * features)),
    }


def _report_growth(rows: Rows) -> list[Table]:
    lines, slower, larger = [], [], []
    for name, row in rows.items():
        base = row["base"]
        for fit in row.values():
            slower.append(fit["seconds"] / base["seconds"])
            larger.append(fit["memory"] / max(base["memory"], 1))
            shape = f"{fit['rows']:,} x {fit['features']:,}"
            growth = [times(slower[-1]), *_megabytes(fit["memory"]), times(larger[-1])]
            lines.append([name, shape, cell(fit), *growth])
    converged = sound(*(fit for row in rows.values() for fit in row.values()))
    return [
        Table(
            "Growth of a linear fit",
            "`LinearSVC` on seeded noisy data, then on ten times the rows, and the features. "
            "Sparse rows use one feature in a thousand.",
            ["Data and loss", "Shape", "Time", "Growth", "Memory", "Growth"],
            lines,
            [
                Target(
                    f"{what} of a linear fit on ten times the data",
                    f"about 10x: {limit}x at most",
                    f"{times(max(growths))} at worst",
                    max(growths) <= limit and converged,
                )
                for what, growths, limit in [
                    ("Time", slower, TIME_GROWTH),
                    ("Memory", larger, MEMORY_GROWTH),
                ]
            ],
        )
    ]


def kernel_growth(largest: int) -> Row:
    case = Case("synthetic", "SVC", {"C": 10, "gamma": 0.5})
    sizes = [scaled(largest) >> halvings for halvings in range(5, -1, -1)]
    return {"fits": [footprint(case, synthetic.curved(rows, 10)) for rows in sizes]}


def _report_kernel_growth(rows: Rows) -> list[Table]:
    (row,) = rows.values()
    fits = {f"{fit['rows']:,}": fit for fit in row["fits"]}
    costs = {name: fit["seconds"] / fit["rows"] / fit["vectors"] for name, fit in fits.items()}
    step = max(after / before for before, after in pairwise(costs.values()))
    work = f"Kernel fit of up to {list(fits)[-1]} rows"
    return [
        Table(
            "Growth of a kernel fit",
            "`SVC(C=10, gamma=0.5)` on seeded data of 10 features. The work grows as rows times "
            "support vectors, so a cliff would show as a step in the time for each such pair, "
            "where their float32 kernel values outgrow the cache.",
            ["Rows", "Vectors", "Values / cache", "Time", "Time a pair", "Memory", "Allowance"],
            [
                [
                    name,
                    f"{fit['vectors']:,}",
                    times(4 * fit["rows"] * fit["vectors"] / CACHE),
                    cell(fit),
                    f"{costs[name] * 1000000000.0:.2f} ns",
                    *_megabytes(fit["memory"], _allowance(fit)),
                ]
                for name, fit in fits.items()
            ],
            [
                _memory_target(f"{work}: memory", fits),
                Target(
                    f"{work}: step in the time for a pair as rows double",
                    f"no cliff: {CLIFF}x at most",
                    f"{times(step)} at worst",
                    step <= CLIFF and sound(*fits.values()),
                ),
            ],
        )
    ]


def million_rows() -> Row:
    case = Case("synthetic", "NystroemSVC", {"n_components": 1000})
    return footprint(case, synthetic.curved(scaled(1_000_000), 10), repeat=False)


def _report_heavy(rows: Rows) -> list[Table]:
    targets = []
    if fit := rows.get(MILLION):
        peak, met = _megabytes(fit["peak"])[0], fit["peak"] < 6e9 and sound(fit)
        targets.append(Target(f"{MILLION}: peak memory", "under 6 GB", peak, met))
    if fit := rows.get(KERNEL_LOGISTIC):
        targets.append(Target(KERNEL_LOGISTIC, "converges", f"gap {fit['gap']:.1e}", sound(fit)))
    return [
        Table(
            "Where the Gram matrix would not fit",
            "Other parameters are the defaults. The million rows are seeded data of 10 features. "
            "The peak is that of the whole process.",
            ["Fit", "Time", "Gap", "Peak memory"],
            [
                [name, cell(fit), f"{fit['gap']:.1e}", *_megabytes(fit["peak"])]
                for name, fit in rows.items()
            ],
            targets,
        )
    ]


MILLION = "`NystroemSVC` on a million rows with 1,000 components"
KERNEL_LOGISTIC = "`KernelLogisticRegression` on ijcnn1"
HEAVY = Section(
    {
        MILLION: million_rows,
        KERNEL_LOGISTIC: partial(memory, Case("ijcnn1", "KernelLogisticRegression", {})),
    },
    _report_heavy,
)
MEMORY = Section({case.name: partial(memory, case) for case in cases.MEMORY}, _report_memory)
GROWTH = Section(
    {
        f"{storage}, {loss}": partial(linear_growth, make, 100_000, features, loss)
        for storage, make, features in [
            ("dense", synthetic.dense, 50),
            ("sparse", synthetic.text, 20_000),
        ]
        for loss in ("hinge", "squared_hinge")
    },
    _report_growth,
)
LARGE = Section({"500,000 rows": partial(kernel_growth, 500_000)}, _report_kernel_growth)
