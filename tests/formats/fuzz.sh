#!/bin/sh
# Fuzzes under the address and undefined-behaviour sanitizers: first the C reader, with Clang's
# libFuzzer, and then every reader through Python. It needs Linux, GCC and Clang.
# From the project's root: tests/formats/fuzz.sh PYTHON [SECONDS [SEED]]
set -eu
python=$1 seconds=${2:-60} seed=${3:-1}

mkdir -p build/fuzz
clang -std=c11 -O1 -g -Icsrc -fsanitize=fuzzer,address,undefined,float-cast-overflow \
    -fno-sanitize-recover=all tests/formats/fuzz_text.c csrc/text/*.c -lm -o build/fuzz/text
build/fuzz/text -max_total_time=$((seconds / 2)) -seed="$seed" -max_len=1200 -verbosity=0 \
    -print_final_stats=1 -artifact_prefix=build/fuzz/

tests/sanitized.sh "$python" tests/formats/fuzz.py $((seconds / 2)) "$seed"
