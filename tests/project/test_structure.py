"""The direction of the layers, the rules of the C core, and the public names."""

import ast
import re
from importlib import import_module
from pathlib import Path

import pytest
from helpers import ROOT, run_python

import widemargin

PACKAGE = Path(widemargin.__file__).parent
# From the top down. Each may use itself and those below it.
PYTHON_LAYERS = [
    {"__init__", "__main__", "_cli", "plot", "dask", "io"},
    {"_estimators"},
    {"_formats"},
    {"_training"},
    {"_model"},
    {"_core"},
]
C_LAYERS = [{"text"}, {"smo"}, {"linear"}, {"kernel"}, {"matrix"}, {"simd"}, {"base"}]
PUBLIC = {
    "widemargin": "SVC NuSVC SVR NuSVR OneClassSVM LinearSVC LinearSVR l1_min_c show_config "
    "EigenFeatures KernelLogisticRegression NearestCentroid "
    "NystroemSVC NystroemSVR PathSearchCV",
    "widemargin.dask": "LinearSVC LinearSVR NystroemSVC",
    "widemargin.io": "load_svmlight dump_svmlight save_model load_model load_predictor",
    "widemargin.plot": "decision_boundary feature_space search",
}


def depth(layers, name):
    [found] = [number for number, layer in enumerate(layers) if name in layer]
    return found


def imports(node):
    """The modules that code imports when it runs, rather than for type checking only."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert node.level == 0, "imports are absolute"
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def test_python_layers_point_down():
    for path in PACKAGE.rglob("*.py"):
        own = depth(PYTHON_LAYERS, path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for name in imports(ast.parse(path.read_text("utf-8"))):
            top, *rest = name.split(".")
            if top == "widemargin" and rest and rest != ["__version__"]:
                used = "_estimators" if rest[0] in widemargin.__all__ else rest[0]
                assert depth(PYTHON_LAYERS, used) >= own, f"{path} imports {name}"
            if top == "sklearn":
                assert own <= depth(PYTHON_LAYERS, "_estimators"), f"{path} imports {name}"
                assert "svm" not in rest, f"{path} imports scikit-learn's solvers"
                assert not any(part.startswith("_") for part in rest), f"{name} is private"


def core_files():
    paths = sorted((ROOT / "csrc").glob("*/*.[ch]"))
    assert paths
    return [(path, path.read_text("utf-8")) for path in paths]


def test_c_layers_point_down():
    for path, text in core_files():
        for folder in re.findall(r'#include "(\w+)/', text):
            assert depth(C_LAYERS, folder) >= depth(C_LAYERS, path.parent.name), path


@pytest.mark.parametrize(
    ("pattern", "home"),
    [
        (r"Python\.h|\b(f?printf|puts|abort|exit|assert|rand)\(", None),
        (r"pragma omp|omp\.h", "base"),
        (r"\b(malloc|calloc|realloc|free)\(", "base"),
        (r"intrin\.h|arm_neon\.h", "simd"),
    ],
)
def test_the_core_keeps_things_in_their_place(pattern, home):
    assert {path.parent.name for path, text in core_files() if re.search(pattern, text)} <= {home}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_names(name):
    module = import_module(name)
    assert sorted(module.__all__) == sorted(PUBLIC[name].split())
    for member in module.__all__:
        assert getattr(module, member).__doc__


def test_every_other_module_is_private():
    names = {f"widemargin.{path.stem}" for path in PACKAGE.iterdir() if path.name != "py.typed"}
    assert {name for name in names if "._" not in name} <= PUBLIC.keys()


def test_importing_the_package_does_not_import_scikit_learn():
    run_python(
        "import sys, widemargin.io; widemargin.show_config(); assert 'sklearn' not in sys.modules"
    )
