#!/bin/sh
# Installs the last commit as users would, on Linux, and runs it outside the checkout: from a wheel
# built from the sdist and repaired, from a git URL, with a compiler that lacks OpenMP, and with each
# extra alone.
# Usage: [EXTRAS="NAME..."] check.sh PYTHON...
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH
export PIP_DISABLE_PIP_VERSION_CHECK=1

smoke() {
    venv/bin/python "$root/examples/quickstart.py"
    venv/bin/python "$root/tests/install/smoke.py" "$@"
    venv/bin/pip uninstall --quiet --yes widemargin
}

"$1" -m venv tools
tools/bin/pip install --quiet abi3audit auditwheel build patchelf twine
git clone --quiet "$root" source
tools/bin/python -m build --quiet --sdist --outdir dist source
tools/bin/twine check --strict dist/*.tar.gz

for python in "$@"; do
    "$python" -m venv --clear venv
    # One abi3 wheel serves every Python but a free-threaded one.
    kind=$(venv/bin/python -c 'import sys; print("cp%d%dt" % sys.version_info[:2] if "t" in sys.abiflags else "abi3")')
    if [ ! -d "$kind" ]; then
        venv/bin/pip wheel --quiet --no-deps --no-cache-dir --wheel-dir "$kind/built" dist/*.tar.gz
        PATH="$PWD/tools/bin:$PATH" auditwheel repair --wheel-dir "$kind" "$kind"/built/*.whl
        tools/bin/python -m zipfile --list "$kind"/*.whl | grep libgomp
    fi
    echo "== $(venv/bin/python --version), from the $kind wheel"
    deps=--prefer-binary
    if [ "$kind" != abi3 ]; then # DuckDB has no free-threaded wheel, and only tables need it
        venv/bin/pip install --quiet scikit-learn tqdm
        deps=--no-deps
    fi
    venv/bin/pip install --quiet "$deps" "$kind"/*.whl
    smoke
    echo "== $(venv/bin/python --version), from a git URL"
    venv/bin/pip install --quiet --no-cache-dir "$deps" "git+file://$root"
    smoke
done
[ ! -d abi3 ] || tools/bin/abi3audit --strict abi3/*.whl

echo "== without OpenMP"
cat >cc-without-openmp <<'END'
#!/bin/sh
case "$*" in *-fopenmp*) exit 1 ;; esac
exec cc "$@"
END
chmod +x cc-without-openmp
CC="$PWD/cc-without-openmp" venv/bin/pip install --verbose --no-cache-dir "$deps" dist/*.tar.gz >serial.log 2>&1
grep "No OpenMP" serial.log
venv/bin/python -c "from widemargin import SVC" 2>&1 | grep "built without OpenMP"
smoke --serial

[ -d abi3 ] || exit 0
"$1" -m venv --clear venv
wheel=$(echo abi3/*.whl)
venv/bin/pip install --quiet "$wheel"
venv/bin/python "$root/tests/install/extras.py" --absent
venv/bin/pip freeze >bare.txt
for extra in ${EXTRAS:-plot bio onnx dask cuda12 cuda13}; do
    echo "== the $extra extra"
    venv/bin/pip install --quiet "${wheel}[$extra]"
    MPLBACKEND=agg venv/bin/python "$root/tests/install/extras.py" "$extra"
    venv/bin/pip freeze | grep -vxFf bare.txt | xargs venv/bin/pip uninstall --quiet --yes
done
