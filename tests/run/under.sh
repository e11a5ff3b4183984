#!/bin/bash
# Usage: under.sh [--imitate LAYER SETTINGS] COMMAND...
# Runs a command with two of the driver's devices for svmx-run to take. --imitate disguises them with the strict
# layer, by settings such as "VENDOR=intel,nvidia PLATFORM=0,1".
set -euo pipefail
here=$(dirname "$0")
. "$here/../examples/common.sh"

if [[ $1 == --imitate ]]; then
    if [[ ${SVMX_TEST_DRIVER-} != pocl ]]; then
        echo '1..0 # SKIP needs PoCL alone'
        exit
    fi
    read -ra settings <<<"$3"
    OPENCL_LAYERS=$(realpath "$2")
    export OPENCL_LAYERS SVMX_LAYER_DELAY=1 "${settings[@]/#/SVMX_LAYER_}"
    unset SVMX_DEVICES
    shift 3
fi
[[ -z ${SVMX_TEST_UNWATCHED-} ]] || export OPENCL_LAYERS=${OPENCL_LAYERS:+$OPENCL_LAYERS:}$SVMX_TEST_UNWATCHED
exec "$@"
