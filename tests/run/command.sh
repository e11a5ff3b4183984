#!/bin/bash
# Usage: command.sh SVMX_RUN PROBE LAYER
# svmx-run as a command: what it passes on, what it refuses, and what its options make a program see.
# shellcheck disable=SC2016 # The shells that it starts expand their own words.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
. "$here/../examples/common.sh"
. "$here/../support/tap.sh"
run=$(realpath "$1") probe=$(realpath "$2") layer=$(realpath "$3")
cd "$scratch"

# ends STATUS COMMAND...
ends() {
    local status=0
    "${@:2}" || status=$?
    ((status == $1))
}

# sees COUNT DEVICE COMMAND...: the probe finds only svmx's platform, with so many devices that match the pattern.
sees() {
    "${@:3}" "$probe" | tee seen
    [[ $(grep -v '^device: ' seen) == 'platform: svmx' ]]
    (($(grep -c '^device: ' seen) == $1 && $(grep -c "^device: $2" seen) == $1))
}

passes_arguments() {
    diff <("$run" --each printf '[%s]' '' 'two words' --each --help -- '*' $'\xff') \
        <(printf '[%s]' '' 'two words' --each --help -- '*' $'\xff')
    [[ $("$run" -- echo word) == word ]]
    [[ $(echo line | KEPT=value "$run" sh -c 'read -r text; echo "$text $KEPT $PWD"') == "line value $PWD" ]]
}

passes_status() {
    for status in 0 1 2 77 255; do
        ends "$status" "$run" sh -c "exit $status"
    done
}

passes_signals() {
    local pid status=0
    ends $((128 + 15)) "$run" sh -c 'kill -TERM $$'
    mkfifo ready
    "$run" bash -c 'trap "exit 42" USR1; echo $$ >ready; while :; do sleep 0.05; done' &
    read -r pid <ready
    kill -USR1 $!
    wait $! || status=$?
    ((status == 42 && pid == $!))
}

names_a_program_that_cannot_run() {
    touch plain-file
    refused 127 no-such-program "$run" no-such-program
    refused 126 plain-file "$run" ./plain-file
}

refuses_bad_options() {
    refused 2 --help "$run"
    refused 2 --help "$run" --each
    refused 2 --help "$run" --unheard-of touch ran
    refused 2 "'sometimes'" "$run" --split sometimes touch ran
    refused 2 "'best'" "$run" --strategy best touch ran
    refused 2 "'all'" "$run" --contexts all touch ran
    refused 2 "'-1'" "$run" --device-memory -1 touch ran
    [[ ! -e ran ]]
    "$run" --help >said
    for option in each report split devices strategy contexts device-memory json; do
        grep -e "--$option " said
    done
    "$run" --version | grep '^svmx-run [0-9]'
}

names_a_missing_device() {
    "$run" --devices 99.0 "$probe" >seen 2>message || true
    grep 99 message
    ends 1 grep '^device' seen
}

sums_the_budgets() {
    sees 1 '.* 6144 KiB, at most 6144 KiB' "$run" --device-memory 3M
    sees 2 '.* 3072 KiB, at most 3072 KiB' "$run" --device-memory 3M --each
    sees 1 '.* 9216 KiB' "$run" --device-memory 3M --devices "$SVMX_DEVICES,${SVMX_DEVICES%%,*}"
    sees 1 '.* 2048 KiB' env SVMX_DEVICE_MEMORY=1M "$run"
}

reaches_children() {
    sees 1 '.* 6144 KiB' "$run" --device-memory 3M sh -c 'cd / && "$0"; true'
}

# The inner command takes the real devices, and not the outer one's large device.
nests() {
    sees 2 '.* 1024 KiB' "$run" --device-memory 3M "$run" --each --device-memory 1M
    sees 1 '.* 2048 KiB' "$run" --each --device-memory 3M "$run" --device-memory 1M
}

leaves_others_alone() {
    "$probe" | grep '^platform' >before
    ends 1 grep svmx before
    mkfifo started stop
    "$run" sh -c '"$0" >started; cat stop' "$probe" &
    cat started
    "$probe" | grep '^platform' >during
    : >stop
    wait $!
    diff before during
}

# imitating SETTINGS OPTION...
imitating() {
    "$here/under.sh" --imitate "$layer" "$1" "$run" "${@:2}"
}

claims_fine_svm_only_if_all_share_it() {
    sees 1 fine "$run"
    sees 2 fine "$run" --each
    sees 2 coarse "$run" --each --contexts separate
    sees 1 coarse imitating PROFILE=native,coarse
    sees 1 coarse imitating PROFILE=1.2
}

claims_only_extensions_that_all_have() {
    sees 1 '.*cl_khr_fp64' imitating NO_FP64=0
    grep cl_khr_int64_base_atomics seen
    sees 1 '' imitating 'NO_FP64=0,1 NO_INT64_ATOMICS=1,0'
    ends 1 grep -e cl_khr_fp64 -e cl_khr_int64 seen
}

on_pocl() {
    if [[ ${SVMX_TEST_DRIVER-} == pocl ]]; then check "$@"; else skip "$1" 'needs PoCL alone'; fi
}

check 'arguments, input and variables are passed on' passes_arguments
check 'the exit status is passed on' passes_status
check 'signals are passed on' passes_signals
check 'a program that cannot run' names_a_program_that_cannot_run
check 'bad options, help and version' refuses_bad_options
check 'a device that is missing' names_a_missing_device
check 'memory is the sum of the budgets' sums_the_budgets
check "the program's children see svmx too" reaches_children
check 'one svmx-run inside another' nests
check 'other programs are left alone' leaves_others_alone
on_pocl 'fine-grained SVM is claimed only if all devices share it' claims_fine_svm_only_if_all_share_it
on_pocl 'only extensions that all devices have are claimed' claims_only_extensions_that_all_have
plan
