"""Predicts the gain from many cores, on a machine that has few. Linux, GCC or Clang.

Each fit is planned for 16 and for 64 threads but runs on one, while trace.c records its tasks and
the chunks of their loops. The prediction replays that record on the planned threads. It ignores
memory bandwidth and the cost of waking a thread, so it is an upper estimate until it is measured.
"""

import argparse
import heapq
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from . import cases
from .peers import US, estimator
from .results import duration, markdown, times

ROOT = Path(__file__).parent.parent
BUILD = ROOT / "build" / "traced"
THREADS = (16, 64)
CASES = {case.name: case for case in [*cases.KERNEL, cases.HARD, *cases.LINEAR, *cases.MULTICLASS]}


@dataclass
class Replay:
    seconds: float  # on one thread
    serial: float  # the part of it in which no second thread has anything to do
    predicted: float  # on the planned threads
    concurrent: int = 1  # problems at once, in the longest call
    phases: str = ""


def build() -> None:
    BUILD.mkdir(parents=True, exist_ok=True)
    tracer = BUILD / "trace.o"
    compiler = ["cc", "-O2", "-fPIC", "-Icsrc", "-c", "benchmarks/trace.c", "-o", str(tracer)]
    subprocess.run(compiler, cwd=ROOT, check=True)
    wrap = f"{tracer} -Wl,--wrap=wm_run_tasks,--wrap=wm_parallel_for"
    setup = ["setup.py", "--quiet", "build", f"--build-base={BUILD}", f"--build-lib={BUILD}/lib"]
    subprocess.run(
        [sys.executable, *setup], cwd=ROOT, env=os.environ | {"LDFLAGS": wrap}, check=True
    )


def traced_fit(name: str, threads: int) -> None:
    """Runs in a process that has the traced core. Its last line is the time and the phases."""
    X, y = CASES[name].load()
    model = estimator(US, CASES[name], n_jobs=threads)
    with patch("joblib.cpu_count", return_value=threads):
        start = time.process_time()
        model.fit(X, y)
        seconds = time.process_time() - start
    total = model._seconds.pop("total_seconds")
    shares = {name.removesuffix("_seconds"): part / total for name, part in model._seconds.items()}
    print(
        seconds, ", ".join(f"{name} {share:.0%}" for name, share in shares.items() if share > 0.02)
    )


def makespan(durations: Iterable[float], concurrent: int) -> float:
    """Each worker takes the next task as soon as it is free."""
    ends = [0.0] * concurrent
    for seconds in durations:
        heapq.heapreplace(ends, ends[0] + seconds)
    return max(ends)


def replay(trace: str) -> Replay:
    calls, _, last = trace.rstrip("\n").rpartition("\n")
    seconds, _, phases = last.partition(" ")
    found, longest = Replay(float(seconds), float(seconds), float(seconds), phases=phases), 0.0
    for call in calls.split("call ")[1:]:
        header, *lines = call.splitlines()
        threads, concurrent = map(int, header.split())
        tasks = [[*map(float, line.split()[1:])] for line in lines]
        work = sum(task[0] for task in tasks)
        found.predicted += (
            makespan((own - loops + shared for own, loops, shared in tasks), concurrent) - work
        )
        if threads > 1:
            # Of concurrent tasks, only what the longest does alone beyond the others is serial.
            alone = max((own - loops - (work - own) for own, loops, _ in tasks), default=0)
            outside_loops = sum(own - loops for own, loops, _ in tasks)
            found.serial -= work - (outside_loops if concurrent == 1 else max(alone, 0))
        if work > longest:
            found.concurrent, longest = concurrent, work
    return found


def measure(name: str, threads: int) -> Replay:
    code = f"from benchmarks.scaling import traced_fit; traced_fit({name!r}, {threads})"
    environment = os.environ | {"PYTHONPATH": f"{BUILD}/lib", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", code]
    return replay(subprocess.check_output(command, cwd=ROOT, env=environment, text=True))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scaling", description=__doc__)
    parser.add_argument(
        "-k", action="append", metavar="TEXT", help="only cases with this in their name"
    )
    wanted = parser.parse_args().k or [""]
    build()
    header = ["Case", "One thread", "Phases", "Serial share", "Amdahl's law, 16 threads"]
    for threads in THREADS:
        header += [f"Problems at once, of {threads}", f"Predicted gain, {threads} threads"]
    print(markdown(header, []))
    for name in (name for name in CASES if any(text in name for text in wanted)):
        runs = [measure(name, threads) for threads in THREADS]
        share = runs[0].serial / runs[0].seconds
        amdahl = 1 / (share + (1 - share) / THREADS[0])
        cells = [name, duration(runs[0].seconds), runs[0].phases, f"{share:.1%}", times(amdahl)]
        for run in runs:
            cells += [str(run.concurrent), times(run.seconds / run.predicted)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
