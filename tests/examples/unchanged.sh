#!/bin/bash
# Usage: unchanged.sh SVMX_RUN OPENCL_UPDATE LAYER
# The examples that know nothing of svmx, under svmx-run.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
. "$here/common.sh"
. "$here/../support/tap.sh"
svmx_run=$(realpath "$1") update=$(realpath "$2") layer=$(realpath "$3")
run=("$here/../run/under.sh" "$svmx_run" --strategy copy --contexts separate)
arrays=$here/../../examples/large_arrays.py
bits=16
[[ ${SVMX_TEST_SMALL-} != 1 ]] || bits=10
cd "$scratch"

races_without_svmx() {
    OPENCL_LAYERS=$layer SVMX_LAYER_KEEP_GOING=1 "$update" "$bits" 2>said || true
    grep '^strict layer: race: ' said
}

loses_no_update() {
    [[ ${SVMX_TEST_DRIVER-} != pocl ]] || export OPENCL_LAYERS=$layer
    "${run[@]}" --each "$update" "$bits" | grep -x "$((8 << bits)) updates on 2 devices, 0 words wrong"
    refused 2 'from 1 to 28' "$update" 29
}

# The second run takes its program from PyOpenCL's cache of binaries, and must split too.
holds_large_arrays() {
    export POCL_CACHE_DIR=${POCL_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/pocl/kcache}
    export XDG_CACHE_HOME=$scratch/cache
    for _ in 1 2; do
        "${run[@]}" --device-memory 4M --report --json "$arrays" 3 >said 2>report
        cat report
        grep ', 0 elements wrong$' said
        compgen -G "$XDG_CACHE_HOME/pyopencl/*/*/binary"
        grep -E '"launches": ?8, ?"split": ?8' report
    done
    refused 2 Usage "$arrays" 0
}

case ${SVMX_TEST_DRIVER-} in
pocl | strict-*) check 'opencl_update is a race without svmx' races_without_svmx ;;
*) skip 'opencl_update is a race without svmx' 'needs PoCL alone' ;;
esac
check 'opencl_update loses no update' loses_no_update
if [[ ${SVMX_TEST_SMALL-} == 1 || $(readelf -d "$svmx_run") == *libasan* ]]; then
    skip large_arrays.py 'Python cannot load a sanitized library, and a simulator is too slow'
elif ! /usr/bin/python3 -c 'import pyopencl' 2>/dev/null; then
    skip large_arrays.py 'python3-pyopencl is not installed'
else
    check large_arrays.py holds_large_arrays
fi
plan
