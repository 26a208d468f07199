"""Prints pip constraints that pin each dependency to the minimum that pyproject.toml declares."""

import re
import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
for requirement in chain(project["dependencies"], *project["optional-dependencies"].values()):
    if found := re.match(r"([\w-]+)(?:\[.*\])?>=([\d.]+)", requirement):
        print(f"{found[1]}=={found[2]}")
# The latest releases of these do not work beside the minimums.
print("pandas<3", "polars<1.40", "pyarrow<21", "pyparsing<3.3", sep="\n")
