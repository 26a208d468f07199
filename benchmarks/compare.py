"""Runs the pytest benchmarks on two built source trees, and fails if the second has regressed."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .results import Row, Rows, duration, markdown, times

WORK_MARGIN = 1.05  # counts repeat exactly, but any change of rounding nudges a solver's path
TIME_MARGIN = 2.0  # past the noise of shared runners


def measure(source: Path) -> tuple[Rows, bool]:
    """This checkout's benchmarks on the package in `source`, and whether they all passed."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        pytest = [sys.executable, "-m", "pytest", "-q", "--benchmark-quiet", "--tb=short"]
        finished = subprocess.run(
            [*pytest, "--continue-on-collection-errors", f"--benchmark-json={report}"],
            cwd=Path(__file__).parent,
            env=os.environ | {"PYTHONPATH": str(source.resolve())},
            stdout=sys.stderr,
            check=False,
        )
        results = json.loads(report.read_text() or "{}").get("benchmarks", [])
    rows = {
        result["name"]: {"seconds": result["stats"]["min"], "work": {}} | result["extra_info"]
        for result in results
    }
    return rows, finished.returncode == 0


def judge(base: Row, head: Row) -> tuple[list[str], bool]:
    """The cells of a table row, and whether it is a regression."""
    ratio = head["seconds"] / base["seconds"]
    counts = [(kind, base["work"].get(kind, n), n) for kind, n in head["work"].items()]
    changes = ", ".join(f"{kind} {old:,} to {new:,}" for kind, old, new in counts if old != new)
    regressed = ratio > TIME_MARGIN or any(new > WORK_MARGIN * old for _, old, new in counts)
    cells = [duration(base["seconds"]), duration(head["seconds"]), times(ratio), changes]
    return [*cells, "**regressed**" if regressed else ""], regressed


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.compare", description=__doc__)
    parser.add_argument("base", type=Path, help="a src folder whose extension is built in place")
    parser.add_argument("head", type=Path, help="the same, after the change")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each tree takes")
    options = parser.parse_args()
    for source in (options.base, options.head):
        if not (source / "widemargin").is_dir():
            parser.error(f"{source} does not hold the widemargin package")

    base: Rows = {}
    head: Rows = {}
    for _ in range(max(options.rounds, 1)):  # taking turns spreads a slow spell over both
        for source, best in ((options.base, base), (options.head, head)):
            rows, passed = measure(source)
            if not rows or (best is head and not passed):  # the base may lack what is new
                sys.exit(f"The benchmarks failed on {source}.")
            for name, row in rows.items():
                best[name] = min(row, best.get(name, row), key=lambda run: run["seconds"])

    verdicts = {name: judge(base[name], row) for name, row in head.items() if name in base}
    lines = [[name, *cells] for name, (cells, _) in verdicts.items()]
    new = [name for name in head if name not in base]
    lines += [[name, "", duration(head[name]["seconds"]), "", "", "new"] for name in new]
    print(markdown(["Benchmark", "Base", "Head", "Time ratio", "Changed work", "Verdict"], lines))
    sys.exit(any(regressed for _, regressed in verdicts.values()))


if __name__ == "__main__":
    main()
