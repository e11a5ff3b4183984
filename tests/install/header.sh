#!/bin/bash
# The header compiles cleanly in each language, and leaves the choice of OpenCL version to its user.
set -euo pipefail
cd "$(dirname "$0")"
. ../support/tap.sh

compiles() {
    local flags=(-I../../include -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wundef -Werror -c)
    for version in 120 300; do
        "$@" "${flags[@]}" -DOPENCL_VERSION=$version header.c -o "$scratch/header.o"
    done
    # Unmangled, or C++ could not link.
    nm "$scratch/header.o" | grep -x ' *U svmx_cl_mem'
}

for standard in c99 c11; do
    check "gcc $standard" compiles gcc -std=$standard -Wstrict-prototypes
    check "clang $standard" compiles clang -std=$standard -Wstrict-prototypes -Wdocumentation
done
check 'g++ c++17' compiles g++ -std=c++17 -x c++
check 'clang++ c++17' compiles clang++ -std=c++17 -x c++
plan
