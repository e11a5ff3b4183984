#!/bin/bash
# Usage: servers.sh SVMX_CHECK RANDOM_UPDATE
# Runs svmx over two pocld servers from the PoCL in the prefix SVMX_TEST_REMOTE.
set -euo pipefail
here=$(dirname "$0")
. "$here/../support/tap.sh"
svmx_check=$1 random_update=$2

obstacle=
if [[ -z ${SVMX_TEST_REMOTE-} ]]; then
    obstacle='SVMX_TEST_REMOTE names no PoCL with the remote driver'
elif ! unshare --net chrt --fifo 1 true 2>/dev/null; then
    obstacle='this user may not make a network namespace and take real-time priority'
fi

remote_check() {
    if [[ $obstacle ]]; then skip "$1" "$obstacle"; else check "$@"; fi
}

on_servers() {
    "$here/../../scripts/two-servers" "$SVMX_TEST_REMOTE" "$@" 2>&1 | tee "$scratch/said"
}

passes_the_checks() {
    on_servers "$svmx_check" --strategy copy --jobs 1
    grep -q '^- Device 1 (0\.1): .*pocl-remote' "$scratch/said"
    grep -Eq '^\| programs +\| ok \([0-9]+\) +\| ok \([0-9]+\) +\|$' "$scratch/said"
}

loses_no_update() {
    on_servers "$random_update" 18
    grep -Eq '^copy( +[0-9.]+){3} +0$' "$scratch/said"
}

remote_check 'svmx-check passes' passes_the_checks
remote_check 'random_update loses no update' loses_no_update
plan
