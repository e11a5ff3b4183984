#!/bin/bash
# Usage: pyopencl.sh SVMX_RUN
set -euo pipefail
here=$(dirname "$0")
. "$here/common.sh"
# Debian's packages are for Debian's interpreter, which need not be first on the path.
python=/usr/bin/python3
needs python3-pyopencl "$python" -c 'import pyopencl'

export POCL_CACHE_DIR=${POCL_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/pocl/kcache}
# PyOpenCL keeps each program's binary here. It warns if one does not load again, and builds the source.
export XDG_CACHE_HOME=$scratch/cache

# Unoptimised, the sort crashes PoCL 3.1 by itself.
unset POCL_EXTRA_BUILD_FLAGS

agrees_with_numpy() {
    under "$mode" "$python" -W 'error:PyOpenCL compiler caching failed' "$here/arrays.py" "$1"
}

from_binaries() {
    find "$XDG_CACHE_HOME/pyopencl" -name binary | grep .
    agrees_with_numpy elementwise
}

holds_large_arrays() {
    reported one --device-memory 4M "$python" "$here/../../examples/large_arrays.py" 3 | grep ', 0 elements wrong$'
    launched smooth | grep -E '"split": ?8'
}

for name in elementwise reduction scan sort random svm image queues; do
    in_both_modes "$name" agrees_with_numpy "$name"
done
in_both_modes 'elementwise, from cached binaries' from_binaries
check 'large_arrays.py works on arrays that no member can hold' holds_large_arrays
plan
