"""Races widemargin against its peers. With no section named: all of them, then the pages."""

import argparse
import os
import sys
import time
import traceback
from pathlib import Path

from . import (
    cluster,
    growth,
    large_c,
    molecules,
    race_everyday,
    race_kernel,
    race_linear,
    race_nystroem,
    race_search,
    race_small,
    record,
    regression,
    sequences,
    threads,
)
from .modes import SKIP_SLOW, TRIAL, is_on
from .page import tables_text, targets_text, write_pages
from .results import Row, Table
from .timing import THREADS, isolated

ROOT = Path(__file__).parent.parent
SECTIONS = {
    "everyday": race_everyday.SEEN,
    "held-out": race_everyday.UNSEEN,
    "kernel": race_kernel.KERNEL,
    "hard": race_kernel.HARD,
    "fashion": race_kernel.FASHION,
    "linear": race_linear.LINEAR,
    "multiclass": race_linear.MULTICLASS,
    "large-c": large_c.LARGE_C,
    "formulations": race_linear.FORMULATIONS,
    "search": race_search.SEARCH,
    "molecules": molecules.MOLECULES,
    "regression": regression.REGRESSION,
    "nystroem": race_nystroem.NYSTROEM,
    "sequences": sequences.SEQUENCES,
    "small": race_small.SMALL,
    "threads": threads.THREADS,
    "cluster": cluster.CLUSTER,
    "memory": growth.MEMORY,
    "growth": growth.GROWTH,
    "large": growth.LARGE,
    "heavy": growth.HEAVY,
}
# The page of the manual that holds each section's tables. The rest go on "other".
PAGE_OF = {
    section: page
    for page, sections in {
        "everyday": "everyday held-out small",
        "kernel": "kernel hard fashion",
        "linear": "linear multiclass large-c formulations",
        "scale": "threads cluster memory growth large heavy",
    }.items()
    for section in sections.split()
}
CAVEATS = {
    SKIP_SLOW: "This race used `--skip-slow`, which runs only the peers known to lead a case, or "
    "nearly (`benchmarks/leaders.py`). In the kernel tables, a dash marks a peer left out. In the "
    "slow linear cases, it keeps the leading solvers, and skips tolerances known to be too loose.",
    TRIAL: "**This was a trial on a fraction of the rows: its figures mean nothing.**",
}
Chosen = list[tuple[str, str]]  # section and case


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; or page")
    add("-k", action="append", metavar="TEXT", help="only cases with this in their name")
    add("--data", type=Path, metavar="FOLDER", help="data sets to use in place of downloads")
    add("--resume", action="store_true", help="skip the cases that already have results")
    add("--skip-slow", action="store_true", help="leave out peers known to trail by far")
    add("--trial", action="store_true", help="check that it all runs, on a fraction of the rows")
    add("--results", type=Path, metavar="FILE", help="default: .benchmarks/race.json")
    add("--pages", type=Path, metavar="FOLDER", help="where to write docs/; default: the project")
    options = parser.parse_intermixed_args()
    names = options.sections or [*SECTIONS, "page"]
    if unknown := set(names) - {*SECTIONS, "page"}:
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    if options.data and not options.data.is_dir():
        parser.error(f"no such folder: {options.data}")
    chosen = [
        (name, case)
        for name, section in SECTIONS.items()
        for case in section.cases
        if name in names and any(text in case for text in options.k or [""])
    ]
    if options.k and not chosen:
        parser.error("no case matches -k")
    results = options.results or ROOT / f".benchmarks/{'trial' if options.trial else 'race'}.json"
    root = options.pages or (results.with_suffix("") if options.trial else ROOT)

    _level_the_field(options)
    failed = _race(chosen, results, options.resume) if chosen else []
    if "page" in names:
        _publish(record.read(results), root)
    if failed:
        sys.exit("Failed: " + "; ".join(f"{name}: {case}" for name, case in failed))


def _level_the_field(options: argparse.Namespace) -> None:
    """Each case runs in a process of its own, which inherits these CPUs and variables."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(THREADS)
    os.environ[SKIP_SLOW], os.environ[TRIAL] = "1" * options.skip_slow, "1" * options.trial
    if options.data:
        os.environ["WIDEMARGIN_DATA"] = str(options.data)


def _race(chosen: Chosen, results: Path, resume: bool) -> Chosen:
    """Saves after each case, and returns those that failed, which lose any earlier result."""
    saved, failed = record.read(results), []
    run: Row = {"settings": record.settings(), "modes": list(filter(is_on, CAVEATS))}
    for name, case in chosen:
        runs, start = saved.setdefault(name, {}), time.perf_counter()
        if resume and case in runs:
            continue
        runs.pop(case, None)
        try:
            row = isolated(SECTIONS[name].cases[case])
        except Exception:
            traceback.print_exc()
            failed.append((name, case))
        else:
            runs[case] = run | {"row": row, "took": time.perf_counter() - start}
            print(f"{name}: {case} took {runs[case]['took']:.0f} s", file=sys.stderr)
        record.write(results, saved)
    tables = _tables(saved, chosen)
    targets = [target for table in tables for target in table.targets]
    print(tables_text(tables), targets_text(targets), sep="\n\n")
    return failed


def _tables(saved: record.Record, chosen: Chosen) -> list[Table]:
    tables = []
    for name, section in SECTIONS.items():
        runs = saved.get(name, {})
        if rows := {case: runs[case]["row"] for n, case in chosen if n == name and case in runs}:
            tables += section.report(rows)
    return tables


def _publish(saved: record.Record, root: Path) -> None:
    everything = [(name, case) for name, section in SECTIONS.items() for case in section.cases]
    runs = [saved[name][case] for name, case in everything if case in saved.get(name, {})]
    if not runs:
        sys.exit("There are no results yet: run a section first.")
    caveats = [text for mode, text in CAVEATS.items() if any(mode in run["modes"] for run in runs)]
    for name, section in SECTIONS.items():
        if missing := section.cases.keys() - saved.get(name, {}).keys():
            caveats.append(f"**Not run:** {len(missing)} of {len(section.cases)} `{name}` cases.")
    tables: dict[str, list[Table]] = {}
    for name, section in SECTIONS.items():
        found = _tables(saved, [(name, case) for case in section.cases])
        tables.setdefault(PAGE_OF.get(name, "other"), []).extend(found)
    write_pages(root, tables, [run["settings"] for run in runs], caveats)
    print(f"Wrote {root / 'docs/performance.md'} and the pages behind it", file=sys.stderr)


if __name__ == "__main__":
    main()
