# shellcheck shell=bash
# For scripts that hold several tests. They work in $scratch, and end with `plan`.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tests=0

# check NAME COMMAND...: one test. The command stops at its first error, and its output is shown if it fails.
check() {
    local name=$1 status
    shift
    tests=$((tests + 1))
    # Not in a condition, where the shell would ignore errexit.
    set +e
    (
        set -ex
        "$@"
    ) >"$scratch/output" 2>&1
    status=$?
    set -e
    if ((status == 0)); then
        echo "ok $tests - $name"
    else
        echo "not ok $tests - $name"
        tail -n 30 "$scratch/output" | sed 's/^/# /'
    fi
}

# skip NAME REASON
skip() {
    tests=$((tests + 1))
    echo "ok $tests - $1 # SKIP $2"
}

plan() {
    echo "1..$tests"
}
