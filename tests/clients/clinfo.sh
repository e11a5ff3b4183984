#!/bin/bash
# Usage: clinfo.sh SVMX_RUN
set -euo pipefail
. "$(dirname "$0")/common.sh"
needs clinfo command -v clinfo
budget=$((64 << 20))

# values NAME: on one line, the answer of each platform or device.
values() {
    awk -v name="$1" '$1 == name { print $2 } $2 == name { print $3 }' "$scratch/said" | xargs
}

describes_the_devices() {
    local memory=$((2 * budget))
    [[ $mode == one ]] || memory="$budget $budget"
    under "$mode" --device-memory "$budget" clinfo --raw >"$scratch/said"
    [[ $(values '#PLATFORMS') == 1 ]]
    [[ $(values CL_PLATFORM_NAME) =~ ^svmx( svmx)*$ ]]
    [[ $(values CL_DEVICE_GLOBAL_MEM_SIZE) == "$memory" ]]
    [[ $(values CL_DEVICE_MAX_MEM_ALLOC_SIZE) == "$memory" ]]
    [[ $(values CL_DEVICE_SVM_CAPABILITIES) == CL_DEVICE_SVM_COARSE_GRAIN_BUFFER* ]]
}

# A query that fails is printed as <WHERE: WHAT : error CODE>.
answers_every_query() {
    under "$mode" clinfo >"$scratch/said"
    grep -E 'Preferred work group size multiple \(kernel\) +[1-9]' "$scratch/said"
    if grep -E '<.*(error|size mismatch).*>' "$scratch/said"; then false; fi
}

in_both_modes 'clinfo sees svmx alone, with the memory of its members' describes_the_devices
in_both_modes 'every query is answered' answers_every_query
plan
