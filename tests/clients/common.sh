# shellcheck shell=bash
# For scripts that run others' programs under svmx-run, whose path is their first argument.
. "$(dirname "$0")/../support/tap.sh"
svmx_run=$(realpath "$1")
modes=(one each)

# under MODE ARGUMENT...: svmx-run over separate memories, with one device that splits all it can, or with each.
under() {
    local mode=(--split always)
    [[ $1 == one ]] || mode=(--each)
    timeout 600 "$svmx_run" --strategy copy --contexts separate "${mode[@]}" "${@:2}"
}

# in_both_modes NAME COMMAND...: a test for each mode, which the command finds in $mode.
in_both_modes() {
    local mode
    for mode in "${modes[@]}"; do
        check "$1 ($mode)" "${@:2}"
    done
}

# needs PACKAGE COMMAND...: if the command fails, reports the script as skipped and ends it.
needs() {
    "${@:2}" >/dev/null 2>&1 && return
    skip "$1" "$1 is not installed"
    plan
    exit
}

# reported MODE ARGUMENT...: runs as `under` does, and keeps the report for `launched`.
reported() {
    local status=0
    under "$1" --report --json "${@:2}" 2>"$scratch/stderr" || status=$?
    grep -v '^{"kernels"' "$scratch/stderr" >&2 || true
    return "$status"
}

# launched PATTERN: the report has a kernel of such a name, so svmx ran it, and not the driver by itself.
launched() {
    grep -E "^\{\"kernels\".*\"name\": ?\"$1\", ?\"launches\": ?[1-9]" "$scratch/stderr"
}
