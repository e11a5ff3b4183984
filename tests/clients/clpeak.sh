#!/bin/bash
# Usage: clpeak.sh SVMX_RUN
# clpeak checks no results, and exits with 0 after an error. Each of its figures must be there.
set -euo pipefail
. "$(dirname "$0")/common.sh"
needs clpeak command -v clpeak

# measures OPTION FIGURES [KERNEL]
measures() {
    # It sizes its buffers by the device's memory.
    reported "$mode" --device-memory 4M clpeak --platform 0 --device 0 "$1" | tee "$scratch/said"
    grep -x 'Platform: svmx' "$scratch/said"
    if grep -E 'Tests skipped|\(-[0-9]+\)' "$scratch/said"; then false; fi
    [[ $(grep -cE ': ([0-9]+\.[0-9]+|inf)( us)?$' "$scratch/said") == "$2" ]]
    [[ -z ${3-} ]] || launched "$3"
}

in_both_modes 'kernel latency' measures --kernel-latency 1 global_bandwidth_v1_local_offset
in_both_modes 'transfer bandwidth' measures --transfer-bandwidth 8
# Its buffers fill the device that it sees, so the large one must split.
in_both_modes 'global bandwidth' measures --global-bandwidth 5 global_bandwidth_v16_global_offset
plan
