#!/bin/bash
# Usage: clblast.sh SVMX_RUN
# CLBlast's own tests, which compare each precision of a routine with the host's BLAS.
set -euo pipefail
. "$(dirname "$0")/common.sh"
needs clblast-tests command -v clblast_test_xaxpy

counts() {
    grep -oE '[0-9]+ test\(s\) [a-z]+'
}

# agrees_with_blas ROUTINE KERNEL
agrees_with_blas() {
    reported "$mode" "clblast_test_x$1" | counts | tee "$scratch/counts"
    grep -q '^[1-9].* passed' "$scratch/counts"
    if grep '^[1-9].* failed' "$scratch/counts"; then false; fi
    # A kernel that does not build counts as skipped, like the cases that no driver runs.
    [[ -s $scratch/$1 ]] || "clblast_test_x$1" | counts >"$scratch/$1"
    diff "$scratch/$1" "$scratch/counts"
    launched "$2"
}

in_both_modes axpy agrees_with_blas axpy Xaxpy
in_both_modes dot agrees_with_blas dot Xdot
in_both_modes gemv agrees_with_blas gemv Xgemv
in_both_modes gemm agrees_with_blas gemm 'Xgemm\w*'
plan
