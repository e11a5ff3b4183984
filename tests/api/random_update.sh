#!/bin/bash
# Usage: random_update.sh PROGRAM
# Three devices get unequal shares of the stream, and no word may come out wrong.
set -euo pipefail

bits=18
[[ ${SVMX_TEST_SMALL-} != 1 ]] || bits=14
device=${SVMX_TEST_DEVICES:-0.0}
device=${device%%,*}
output=$(SVMX_DEVICES=$device,$device,$device "$1" "$bits")
echo "$output"
grep -Eq '^copy( +[0-9.]+){3} +0$' <<<"$output"

for wrong in 13 41 20x ''; do
    status=0
    "$1" "$wrong" 2>/dev/null || status=$?
    ((status == 2))
done
