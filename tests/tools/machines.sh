#!/bin/bash
# Usage: machines.sh SVMX_CHECK SVMX_INFO LAYER [OPTION...]
# Runs svmx-check, with those options, on the default devices of each machine that the strict layer imitates.
set -euo pipefail
here=$(dirname "$0")
. "$here/../support/tap.sh"
svmx_check=$1 svmx_info=$2 layer=$(realpath "$3")
shift 3
options=("$@")

# imitate SETTING...: for the rest of this test.
imitate() {
    export OPENCL_LAYERS=$layer POCL_DEVICES='pthread pthread' "${@/#/SVMX_LAYER_}"
}

# passes DEVICE SETTING...: DEVICE is the last that svmx-check must name.
passes() {
    imitate "${@:2}"
    "$svmx_check" "${options[@]}" | tee "$scratch/said"
    grep -q "^- Device 1 ($1): .*simulated" "$scratch/said"
}

tells_what_it_left_out() {
    imitate VENDOR=intel,nvidia INTEGRATED=1,0 PLATFORM=0,1
    "$svmx_info" | tee "$scratch/said"
    grep -q '^Strategy  *copy (coarse for buffers of pointers)' "$scratch/said"
    grep -q '^  0\.0 (Intel.*integrated' "$scratch/said"
    "$svmx_info" --json | grep -A1 '"left_out"' | grep -q integrated
}

machine() {
    if [[ ${SVMX_TEST_DRIVER-} == pocl ]]; then check "$@"; else skip "$1" 'needs PoCL alone'; fi
}

machine 'svmx-info tells what it left out' tells_what_it_left_out
machine 'a ROCm APU' passes 0.0 VENDOR=amd,native INTEGRATED=1 PLATFORM=0,1
machine 'two ROCm cards' passes 0.1 VENDOR=amd
machine 'two cards under rusticl' passes 0.1 VENDOR=rusticl
machine 'an integrated GPU under rusticl' passes 0.0 VENDOR=rusticl,native INTEGRATED=1 PLATFORM=0,1
machine 'two cards under old rusticl' passes 0.1 VENDOR=old-rusticl
machine 'Clover beside ROCm' passes 1.0 VENDOR=clover,amd PLATFORM=0,1 SLOT=3
machine 'a card that rusticl and ROCm list' passes 1.0 VENDOR=rusticl,amd PLATFORM=0,1 SLOT=3
machine 'an integrated GPU beside a card' passes 1.0 VENDOR=intel,nvidia INTEGRATED=1,0 NO_FP64=1,0 PLATFORM=0,1
machine 'NVIDIA cards that lock each other out' passes 0.1 VENDOR=nvidia TAKE_TURNS=1 FREES_WAIT=1
machine 'two Arc cards' passes 0.1 VENDOR=intel NO_FP64=1
plan
