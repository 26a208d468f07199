#!/bin/sh
# In an environment of its own, tests the newest releases of other projects' tools, and then the
# conversions to and from each given version of scikit-learn.
# Usage: check.sh PYTHON VERSION...
set -eu
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH
export PIP_DISABLE_PIP_VERSION_CHECK=1
bin=$scratch/venv/bin

"$1" -m venv "$scratch/venv"
shift
"$bin/pip" install --quiet ".[dask]" pandas pytest eli5 imbalanced-learn m2cgen mlflow-skinny \
    nilearn skops sparse
"$bin/pytest" --quiet tests/ecosystem/tools.py

for version in "$@"; do
    echo "scikit-learn $version"
    "$bin/pip" install --quiet --no-warn-conflicts "scikit-learn==$version.*"
    "$bin/pytest" --quiet tests/ecosystem/test_conversion.py tests/ecosystem/test_patch.py
done
