"""Races widemargin against its peers. With no section named: all of them, then the page."""

import argparse
import datetime
import json
import os
import platform
import subprocess
import sys
import time
from importlib import import_module, metadata
from pathlib import Path

from . import growth, race_kernel, race_linear, race_small, threads
from .page import tables_text, targets_text, write_page
from .peers import DISTRIBUTIONS, SKIP_SLOW, US, installed
from .results import Row, Rows, Table
from .timing import THREADS, isolated

ROOT = Path(__file__).parent.parent
SECTIONS = {
    "kernel": race_kernel.KERNEL,
    "linear": race_linear.LINEAR,
    "multiclass": race_linear.MULTICLASS,
    "formulations": race_linear.FORMULATIONS,
    "fashion": race_kernel.FASHION,
    "small": race_small.SMALL,
    "threads": threads.THREADS,
    "memory": growth.MEMORY,
    "growth": growth.GROWTH,
    "large": growth.LARGE,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; or page")
    add("-k", action="append", metavar="TEXT", help="only cases with this in their name")
    add("--data", type=Path, metavar="FOLDER", help="data sets to use in place of downloads")
    add("--skip-slow", action="store_true", help="no LIBSVM or scikit-learn where oneDAL leads")
    add("--results", type=Path, default=ROOT / ".benchmarks/race", metavar="FOLDER")
    add("--page", type=Path, default=ROOT / "docs/performance.md", metavar="FILE")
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

    _level_the_field(options.data, options.skip_slow)
    if chosen:
        _race(chosen, options.results, options.skip_slow)
    if "page" in names:
        _publish(options.results, options.page)


def _level_the_field(data: Path | None, skip_slow: bool) -> None:
    """Each case runs in a process of its own, which inherits these CPUs and variables."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(THREADS)
    os.environ[SKIP_SLOW] = "1" if skip_slow else ""
    if data:
        os.environ["WIDEMARGIN_DATA"] = str(data)


def _race(chosen: list[tuple[str, str]], folder: Path, skip_slow: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    run = {"settings": _settings(), "skip_slow": skip_slow}
    measured: dict[str, Rows] = {}
    for name, case in chosen:
        start = time.perf_counter()
        row = isolated(SECTIONS[name].cases[case])
        measured.setdefault(name, {})[case] = row
        partial = folder / f"{name}.partial"
        partial.write_text(json.dumps(_saved(folder, name) | {case: run | {"row": row}}, indent=1))
        partial.replace(folder / f"{name}.json")
        print(f"{name}: {case} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    tables = [table for name, rows in measured.items() for table in SECTIONS[name].report(rows)]
    print(tables_text(tables), targets_text(tables), sep="\n\n")


def _saved(folder: Path, name: str) -> Rows:
    path = folder / f"{name}.json"
    runs = json.loads(path.read_text()) if path.exists() else {}
    return {case: runs[case] for case in SECTIONS[name].cases if case in runs}


def _publish(folder: Path, page: Path) -> None:
    tables: list[Table] = []
    runs: list[Row] = []
    caveats = []
    for name, section in SECTIONS.items():
        saved = _saved(folder, name)
        runs += saved.values()
        if saved:
            tables += section.report({case: run["row"] for case, run in saved.items()})
        if missing := len(section.cases) - len(saved):
            caveats.append(f"**Not run:** {missing} of the {len(section.cases)} `{name}` cases.")
    if not runs:
        sys.exit(f"No results in {folder}: run a section first.")
    if any(run["skip_slow"] for run in _saved(folder, "kernel").values()):
        caveats.append(
            "This race used `--skip-slow`: a dash under LIBSVM or scikit-learn marks a kernel case "
            "that they were left out of, because oneDAL usually leads them there by far."
        )
    write_page(page, tables, [run["settings"] for run in runs], caveats)
    print(f"Wrote {page}", file=sys.stderr)


def _settings() -> dict[str, str]:
    git = ["git", "-C", str(ROOT), "describe", "--always", "--dirty"]
    commit = subprocess.run(git, capture_output=True, text=True, check=False).stdout.strip()
    cpu = import_module("cpuinfo").get_cpu_info()
    return {
        "Date": datetime.date.today().isoformat(),
        "CPU": f"{cpu['brand_raw']}, {len(os.sched_getaffinity(0))} threads",
        "Instruction set": isa_name(),
        "System": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        US: f"{import_module(US).__version__} {commit}",
        "NumPy": metadata.version("numpy"),
    } | {
        library: metadata.version(distribution) if installed(library) else "**not installed**"
        for library, distribution in DISTRIBUTIONS.items()
    }


if __name__ == "__main__":
    main()
