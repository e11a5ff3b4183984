#!/bin/bash
# Usage: run.sh EXAMPLE [VARIABLE=VALUE...]
# Runs an example at an awkward size. It checks its own results; this checks what it says about its traffic.
set -euo pipefail
here=$(dirname "$0")
. "$here/common.sh"
program=$1
for setting in "${@:2}"; do
    export "${setting?}"
done
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
commas=${SVMX_DEVICES//[^,]/}
borders=${#commas}

# size FULL SMALL: the second is for Oclgrind.
size() {
    if [[ ${SVMX_TEST_SMALL-} == 1 ]]; then echo "$2"; else echo "$1"; fi
}

run() {
    "$program" "$@" 2>&1 | tee "$scratch/output" | tail -n 40 || return
    grep -qx 'wrong results: 0' "$scratch/output"
}

# expect_moved PATTERN: for strategies that move data. Checking mode moves more, to look at it.
expect_moved() {
    [[ ${SVMX_STRATEGY-} != coarse && ${SVMX_STRATEGY-} != copy ]] || grep -E "$1" "$scratch/output"
}

# expect_received MOST: the same, for the figure that follows "the devices received".
expect_received() {
    [[ ${SVMX_STRATEGY-} != coarse && ${SVMX_STRATEGY-} != copy ]] ||
        awk -v most="$1" '/^the devices received/ { ok = $4 > 0 && $4 <= most } END { exit !ok }' "$scratch/output"
}

make_input() {
    seq "$(size 600000 3000)" >"$scratch/input"
    export SVMX_DEVICE_MEMORY=4M
}

case $(basename "$program") in
conjugate_gradients) run "$(size 13 9)" ;;
heat)
    run "$(size 203 23)" 5
    expect_moved "received $((2 * borders)).00 rows a step"
    ;;
histogram)
    make_input
    run --pairs "$scratch/input"
    ;;
linked_list) run "$(size 10007 101)" ;;
mandelbrot) run ;;
mandelbrot_svmx)
    # The guide shows the diff that was applied.
    # shellcheck disable=SC2016
    sed -n '/^```diff$/,/^```$/{/^```/!p}' "$here/../../docs/porting.md" |
        diff - "$here/../../examples/porting/to-svmx.diff"
    # It has no status for a skip, so after a failure another example says if the strategy is missing.
    run || {
        "$(dirname "$program")/heat" 3 3
        exit 1
    }
    ;;
matmul)
    if [[ ${SVMX_TEST_DRIVER-} == pocl && ${SVMX_STRATEGY-} == copy ]]; then
        POCL_MEMORY_LIMIT=1 run 66000 1031 3
        grep -q 'A is 1.01 times its largest allocation' "$scratch/output"
    else
        run "$(size 301 9)" "$(size 203 7)" "$(size 101 5)"
    fi
    ;;
out_of_core)
    make_input
    run "$scratch/input" "$scratch/encoded"
    grep -q '#] 100%' "$scratch/output"
    # The input starts "1\n2\n".
    [[ $(od -An -N4 -tx1 "$scratch/encoded") == ' 31 d9 28 d8' ]]
    expect_moved " $(stat -c %s "$scratch/input") to the host"
    ;;
particle_in_cell)
    run "$(size 203 11)" 5
    # Across a border, each way: a row that a device added to, and the two that its particles feel.
    [[ ${SVMX_TEST_SMALL-} == 1 ]] || expect_received "$((6 * borders * 5 / 4))"
    ;;
photons) run "$(size 50021 401)" ;;
reduction)
    run "$(size 10007 131)"
    expect_moved 'sent 1.00 times'
    ;;
sharded_update) run "$(size 20 13)" ;;
shortest_paths) run "$(size 5003 53)" ;;
transpose)
    run "$(size 301 13)" "$(size 203 7)"
    # The upload, and then all but each device's own columns.
    expect_received "$(awk -v n="$((borders + 1))" 'BEGIN { print 2.1 - 1 / n }')"
    ;;
*)
    echo "no test for $program"
    exit 1
    ;;
esac
