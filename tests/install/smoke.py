"""Checks an installed package: its types, OpenMP, command, and solvers on every instruction set.

With --serial, it expects a build without OpenMP.
"""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from sklearn.datasets import load_digits

import widemargin
from widemargin._core import native
from widemargin.io import dump_svmlight

widemargin.show_config()
package = Path(widemargin.__file__).parent
assert "site-packages" in package.parts, f"{package} is not an installed copy"
assert (package / "py.typed").exists() and list(package.rglob("*.pyi"))
assert all((package / "_gpu/cuda" / name).exists() for name in ("device.h", "values.cu"))
assert bool(native.openmp_threads()) != ("--serial" in sys.argv), "OpenMP is not as expected"
if sysconfig.get_config_var("Py_GIL_DISABLED"):
    assert not sys._is_gil_enabled(), "importing the core switched the GIL on"

X, y = load_digits(return_X_y=True)
for isa in native.available_isas():
    assert native.select_isa(isa)
    for model in (widemargin.SVC(n_jobs=2), widemargin.LinearSVC(C=0.01, n_jobs=2)):
        accuracy = model.fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        print(f"{isa} {model}: accuracy {accuracy:.4f}, gap {model.duality_gap_.max():.1e}")
        assert accuracy > 0.93 and model.converged_.all() and model.duality_gap_.max() < 0.01

command = Path(sysconfig.get_path("scripts"), "widemargin")
with tempfile.TemporaryDirectory() as folder:
    dump_svmlight(X, y, Path(folder, "digits"))
    subprocess.run([command, "train", "digits", "model"], cwd=folder, check=True)
    labels = subprocess.check_output([command, "predict", "model", "digits"], cwd=folder)
    assert (y == [float(label) for label in labels.split()]).mean() > 0.99
