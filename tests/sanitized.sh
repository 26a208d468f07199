#!/bin/sh
# Runs Python on a build of the package under the address and undefined-behaviour sanitizers.
# It needs Linux and GCC. From the project's root: tests/sanitized.sh PYTHON ARGUMENT...
set -eu
sanitize="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"

CFLAGS="-g1 $sanitize" LDFLAGS="$sanitize" "$1" setup.py --quiet build \
    --build-base build/sanitized --build-lib build/sanitized/lib

# The C++ runtime is loaded first, or the sanitizer cannot follow DuckDB's exceptions.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc \
    PYTHONPATH=build/sanitized/lib:tests exec "$@"
