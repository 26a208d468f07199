"""The JSON file in which runs accumulate, case by case, each with what it was measured on."""

import datetime
import json
import os
import platform
import subprocess
from importlib import import_module, metadata
from pathlib import Path

from .peers import DISTRIBUTIONS, US, installed
from .results import Rows

Record = dict[str, Rows]  # by section, then case: its "row", "settings", "modes" and "took"


def read(path: Path) -> Record:
    return json.loads(path.read_text()) if path.exists() else {}


def write(path: Path, record: Record) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(record, indent=1))
    partial.replace(path)


def settings() -> dict[str, str]:
    package = import_module(US)
    git = ["git", "-C", package.__path__[0], "describe", "--always"]
    commit = subprocess.run(git, capture_output=True, text=True, check=False).stdout.strip()
    cpu = import_module("cpuinfo").get_cpu_info()
    return {
        "Date": datetime.date.today().isoformat(),
        "CPU": f"{cpu['brand_raw']}, {len(os.sched_getaffinity(0))} threads",
        "Instruction set": import_module("widemargin._core.native").isa_name(),
        "System": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        US: f"{package.__version__} {commit}".strip(),
        "NumPy": metadata.version("numpy"),
    } | {
        library: metadata.version(distribution) if installed(library) else "**not installed**"
        for library, distribution in DISTRIBUTIONS.items()
    }
