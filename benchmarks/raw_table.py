"""The time and peak memory of the command line on a raw table, as its rows grow. Linux only.

python -m benchmarks.raw_table [ROWS ...]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd


def write_table(path: Path, n_rows: int) -> None:
    """An ID, six columns of numbers with 5% blanks, eight of text, and a label."""
    rng = np.random.default_rng(0)
    numbers, codes = rng.normal(size=(6, n_rows)).round(4), rng.zipf(1.7, (8, n_rows)) % 30
    columns: dict[str, object] = {"id": [f"row-{row}" for row in range(n_rows)]}
    for i, own in enumerate(numbers):
        columns[f"number {i}"] = np.where(rng.random(n_rows) < 0.05, np.nan, own)
    for i, own in enumerate(codes):
        columns[f"text {i}"] = np.array([f"kind-{code}" for code in range(30)], object)[own]
    signal = numbers[0] + (codes[0] % 2) + rng.normal(size=n_rows)
    pd.DataFrame(columns).assign(label=np.where(signal > 1, "yes", "no")).to_csv(path, index=False)


def cost(line: str, folder: str) -> str:
    process = subprocess.Popen([sys.executable, "-m", "widemargin", *line.split()], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {line}")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:,.0f} MB"


def main() -> None:
    print("| Rows | File | train (CPU time, peak) | predict |\n|---|---|---|---|")
    for n_rows in map(int, sys.argv[1:] or ["100000", "1000000"]):
        with tempfile.TemporaryDirectory() as folder:
            write_table(path := Path(folder, "table.csv"), n_rows)
            train = cost("train table.csv model --type linear-svc --scale --ignore id -q", folder)
            predict = cost("predict model table.csv --keep id --scores -o out.csv -q", folder)
            print(f"| {n_rows:,} | {path.stat().st_size / 2**20:.0f} MB | {train} | {predict} |")


if __name__ == "__main__":
    main()
