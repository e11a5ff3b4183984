#!/bin/bash
# Usage: budgets.sh HEAT
# The heat example, on two grids that fill 85% of the sum of the devices' budgets. Only halos may move.
set -euo pipefail
here=$(dirname "$0")
. "$here/common.sh"
. "$here/../support/tap.sh"
heat=$1
side=1200 steps=6
[[ ${SVMX_TEST_SMALL-} != 1 ]] || side=96
row=$((side * 4))
grid=$((side * row))
IFS=, read -ra listed <<<"$SVMX_DEVICES"

# only_halos_move DEVICES STRATEGY CONTEXTS
only_halos_move() {
    local d named=() halos=$((2 * ($1 - 1))) up down across
    for ((d = 0; d < $1; d++)); do
        named+=("${listed[d % ${#listed[@]}]}")
    done
    SVMX_DEVICES=$(IFS=, && echo "${named[*]}") SVMX_STRATEGY=$2 SVMX_CONTEXTS=$3 \
        SVMX_DEVICE_MEMORY=$((2 * grid * 100 / 85 / $1)) "$heat" "$side" "$steps" 2>&1 | tee "$scratch/said"
    grep -x 'wrong results: 0' "$scratch/said"
    grep -F "received $halos.00 rows a step" "$scratch/said"
    # Over the whole run, one grid goes up and one comes down.
    read -r up down across < <(sed -n 's/^bytes moved://p' "$scratch/said" | tr -dc '0-9 \n')
    ((up + across == grid + steps * halos * row))
    ((down <= grid + steps * halos * row))
}

for devices in 2 3; do
    check "$devices devices in separate contexts" only_halos_move "$devices" copy separate
    check "$devices devices in a shared context" only_halos_move "$devices" copy shared
done
status=0
SVMX_STRATEGY=coarse "$heat" 3 3 &>/dev/null || status=$?
if ((status == 77)); then
    skip '3 devices under coarse' 'the driver lacks the coarse strategy'
else
    check '3 devices under coarse' only_halos_move 3 coarse shared
fi
plan
