#!/bin/sh
# Installs the last commit as users would, on Linux, and runs it outside the checkout: from a wheel
# built from the sdist and repaired, from a git URL, and with a compiler that lacks OpenMP.
# Usage: check.sh PYTHON...
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH
export PIP_DISABLE_PIP_VERSION_CHECK=1

smoke() {
    venv/bin/python "$root/tests/install/smoke.py" "$@"
    venv/bin/pip uninstall --quiet --yes widemargin
}

"$1" -m venv tools
tools/bin/pip install --quiet abi3audit auditwheel build patchelf
git clone --quiet "$root" source
tools/bin/python -m build --outdir dist source >build.log 2>&1 || { cat build.log; exit 1; }
PATH="$PWD/tools/bin:$PATH" auditwheel repair --wheel-dir repaired dist/*.whl
tools/bin/abi3audit --strict repaired/*.whl
tools/bin/python -m zipfile --list repaired/*.whl | grep libgomp

for python in "$@"; do
    "$python" -m venv --clear venv
    echo "== $(venv/bin/python --version), from the wheel"
    venv/bin/pip install --quiet repaired/*.whl
    venv/bin/python "$root/examples/quickstart.py"
    smoke
    echo "== $(venv/bin/python --version), from a git URL"
    venv/bin/pip install --quiet --no-cache-dir "git+file://$root"
    smoke
done

echo "== without OpenMP"
cat >cc-without-openmp <<'END'
#!/bin/sh
case "$*" in *-fopenmp*) exit 1 ;; esac
exec cc "$@"
END
chmod +x cc-without-openmp
CC="$PWD/cc-without-openmp" venv/bin/pip install --verbose --no-cache-dir dist/*.tar.gz >serial.log 2>&1
grep "No OpenMP" serial.log
smoke --serial
