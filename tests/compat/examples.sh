#!/bin/bash
# Usage: examples.sh LIBRARY
# Builds the examples of release 0.1.0 against that release, and runs them on LIBRARY, today's shared library.
# That release's own scripts check their results.
set -euo pipefail
library=$(realpath "$1")
cd "$(dirname "$0")"
. ../support/tap.sh
. ../examples/common.sh
release=ae883c94ec7a831485ee445646e611d3eb76dec8
examples=$scratch/build/examples
clblast=disabled
! pkg-config --exists clblast || clblast=enabled

if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
    skip "the examples of 0.1.0" "this copy has no git history that reaches $release"
    plan
    exit
fi

# The old library is there only to link with, so it is not optimised, and is gone before anything runs.
build() {
    mkdir "$scratch/source"
    git -C ../.. archive "$release" | tar -C "$scratch/source" -x
    meson setup --buildtype=plain --auto-features=disabled -Dexamples=enabled \
        -Dclblast="$clblast" "$scratch/build" "$scratch/source"
    meson compile -C "$scratch/build"
    rm -r "$scratch/build/src"
}

loads_todays_library() {
    [[ $(ldd "$examples/heat" | awk '$1 ~ /^libsvmx/ { print $3 }' | xargs realpath) == "$library" ]]
}

# all_ok COMMAND...: for a script that holds several tests, and exits with 0 whatever they found.
all_ok() {
    "$@" | tee "$scratch/said"
    [[ $(grep -c '^ok' "$scratch/said") == "$(sed -n 's/^1\.\.//p' "$scratch/said")" ]]
}

first_program() {
    "$examples/first_program" | grep -x '[0-9]* hits on 2 devices, 0 bins wrong'
}

check 'the examples build against 0.1.0' build
export LD_LIBRARY_PATH=${library%/*}
tests_then=$scratch/source/tests
check "they load today's library" loads_todays_library
check first_program first_program
check random_update "$tests_then/api/random_update.sh" "$examples/random_update"
check inputs all_ok "$tests_then/examples/inputs.sh" "$examples"/{histogram,out_of_core,shortest_paths}
for name in heat histogram linked_list mandelbrot_svmx matmul out_of_core photons reduction sharded_update \
    shortest_paths; do
    for settings in SVMX_STRATEGY=fine 'SVMX_STRATEGY=coarse SVMX_CONTEXTS=shared' \
        'SVMX_STRATEGY=copy SVMX_CONTEXTS=separate' SVMX_CHECK=1; do
        if [[ $name == linked_list && $settings == *=copy* ]]; then
            skip "$name, $settings" 'pointers need SVM'
        elif [[ $name == matmul && $clblast == disabled ]]; then
            skip "$name, $settings" 'CLBlast is not installed'
        else
            # With a driver named, matmul would take a matrix that costs a minute.
            # shellcheck disable=SC2086 # The settings are several words.
            check "$name, $settings" "$tests_then/examples/run.sh" "$examples/$name" $settings SVMX_TEST_DRIVER=
        fi
    done
done
plan
