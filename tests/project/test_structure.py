"""The direction of the layers, the absence of cycles, the C core's rules, and the public names."""

import ast
import re
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest
from helpers import ROOT, run_python

import widemargin

PACKAGE = Path(widemargin.__file__).parent
# From the top down. Each may use itself and those below it.
PYTHON_LAYERS = [
    {"__init__", "__main__", "_cli", "plot", "dask", "io", "onnx"},
    {"_search"},
    {"_estimators"},
    {"_formats"},
    {"_training"},
    {"_model"},
    {"_gpu"},
    {"_core"},
]
C_LAYERS = [
    {"text"},
    {"sequence"},
    {"smo"},
    {"linear"},
    {"predict"},
    {"kernel"},
    {"matrix"},
    {"simd"},
    {"base"},
]
SKLEARN_SVM_IMPORTS = {("conversion", "sklearn.svm._classes"), ("patch", "sklearn.svm")}
PUBLIC = {
    "widemargin": "SVC NuSVC SVR NuSVR OneClassSVM LinearSVC LinearSVR l1_min_c show_config "
    "EigenFeatures KernelLogisticRegression NearestCentroid "
    "NystroemSVC NystroemSVR PathSearchCV SequenceSVC SequenceSVR patch_sklearn unpatch_sklearn",
    "widemargin.dask": "LinearSVC LinearSVR NystroemSVC",
    "widemargin.io": "load_fasta load_svmlight dump_svmlight save_model load_model load_predictor",
    "widemargin.onnx": "",
    "widemargin.plot": "decision_boundary feature_space search sequence",
}


def depth(layers, name):
    [found] = [number for number, layer in enumerate(layers) if name in layer]
    return found


def imports(path):
    """The dotted names that a module, stub or Cython file imports, if only for type checking."""
    text = path.read_text("utf-8")
    if path.suffix in (".pyx", ".pxd"):
        statements = re.findall(r"^ *((?:from \S+ )?c?import (?:\([^)]*\)|.*))", text, re.MULTILINE)
        text = "\n".join(statements).replace("cimport", "import")
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def python_imports():
    """What each module imports. A Cython file and its stub are one module."""
    found = {}
    for path in PACKAGE.rglob("*"):
        if path.suffix in (".py", ".pyi", ".pyx", ".pxd"):
            module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
            found.setdefault(module.removesuffix(".__init__"), set()).update(imports(path))
    return found


def home(name, modules):
    """The module of the package that a dotted name comes from. None for other packages."""
    if name.removeprefix("widemargin.") in widemargin.__all__:
        return getattr(widemargin, name.removeprefix("widemargin.")).__module__
    while "." in name and name not in modules:
        name = name.rpartition(".")[0]
    # The top module holds only the version. It loads the public names when they are first used.
    return name if "." in name else None


def layer(module):
    return depth(PYTHON_LAYERS, f"{module}.__init__".split(".")[1])


def test_python_layers_point_down():
    modules = python_imports()
    for module, names in modules.items():
        for name in names:
            top, *rest = name.split(".")
            if used := home(name, modules):
                assert layer(used) >= layer(module), f"{module} imports {name}"
            if top == "sklearn":
                assert layer(module) <= layer("widemargin._estimators"), f"{module} imports {name}"
                if (module.rpartition(".")[2], name) not in SKLEARN_SVM_IMPORTS:
                    assert "svm" not in rest, f"{module} imports scikit-learn's solvers"
                    assert not any(part.startswith("_") for part in rest), f"{name} is private"


def cycle(graph):
    """Some files of which each uses the next and the last is the first, or None."""
    try:
        TopologicalSorter({node: uses - {node} for node, uses in graph.items()}).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return None


def test_python_files_have_no_cycle():
    modules = python_imports()
    graph = {module: {home(name, modules) for name in modules[module]} for module in modules}
    assert "widemargin._core.header" in graph["widemargin._core.native"]
    assert not cycle(graph)


def core_files():
    paths = sorted((ROOT / "csrc").glob("*/*.[ch]"))
    assert paths
    return [(path, path.read_text("utf-8")) for path in paths]


def c_dependencies():
    """What each unit, a .c file with its header, includes or calls. Units are "folder/name"."""
    graph, used, definers = {}, {}, {}
    for path, text in core_files():
        unit = f"{path.parent.name}/{path.stem}"
        graph.setdefault(unit, set()).update(re.findall(r'#include "(\w+/\w+)\.h"', text))
        code = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
        for name in re.findall(r"^(?!static|WM_INLINE)\w[^(;{]*\b(wm_\w+)\([^;{]*\{", code, re.M):
            definers[name] = unit
        # Leave out prototypes, which use nothing, and the names of a struct's fields.
        code = re.sub(r"^\w[^(;{]*\([^;{]*\);|(\.|->)\w+", "", code, flags=re.MULTILINE)
        used.setdefault(unit, set()).update(re.findall(r"\bwm_\w+", code))
    for unit, names in used.items():
        graph[unit] |= {definers[name] for name in names & definers.keys()}
    return graph


def test_c_layers_point_down():
    for unit, uses in c_dependencies().items():
        for used in uses:
            folder, used_folder = unit.split("/")[0], used.split("/")[0]
            assert depth(C_LAYERS, used_folder) >= depth(C_LAYERS, folder), f"{unit} uses {used}"


@pytest.mark.parametrize(
    ("pattern", "folder"),
    [
        (r"Python\.h|\b(f?printf|puts|abort|exit|assert|rand)\(", None),
        (r"pragma omp|omp\.h", "base"),
        (r"\b(malloc|calloc|realloc|free)\(", "base"),
        (r"intrin\.h|arm_neon\.h", "simd"),
    ],
)
def test_the_core_keeps_things_in_their_place(pattern, folder):
    assert {path.parent.name for path, text in core_files() if re.search(pattern, text)} <= {folder}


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
