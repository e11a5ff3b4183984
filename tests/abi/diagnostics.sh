#!/bin/bash
# With a compiler's default options, the header makes each mistake an error or a warning. Correct code is silent.
set -euo pipefail
cd "$(dirname "$0")"
. ../support/tap.sh
export LC_ALL=C

# compile LANGUAGE COMPILER: the statements on standard input, each in a function and on a line of its own.
# An installed header is a system header, where compilers say less. The one option only affects the listing.
compile() {
    local listing=-ftrack-macro-expansion=0
    [[ $2 == clang* ]] && listing=-ferror-limit=0
    awk '{ print "void f" NR "(svmx_context *ctx, void *p, svmx_arg *arg) { " $0 " }" }' >"$scratch/case"
    "$2" -x "$1" $listing -isystem ../../include -DCL_TARGET_OPENCL_VERSION=120 -include CL/cl.h -include svmx.h \
        -c "$scratch/case" -o "$scratch/case.o" 2>&1
}

# Each line of mistakes.txt has its languages, what the error says, and the statement.
refuses() {
    local message line=0
    awk -v language="$1" 'index("|" $1 "|", "|" language "|")' mistakes.txt >"$scratch/mistakes"
    if cut -d' ' -f3- "$scratch/mistakes" | compile "$@" >"$scratch/said"; then
        return 1
    fi
    while read -r _ message _; do
        line=$((line + 1))
        # What is said from this line's first error to the next line's.
        awk -v here="case:$line:" '/: error: / { on = index($0, here) } on' "$scratch/said" | grep -E "$message"
    done <"$scratch/mistakes"
    ((line > 0))
}

warns_of_unused_arguments() {
    local calls=('svmx_read(p, 4);' 'svmx_write(p, 4);' 'svmx_value(p, 4);' 'svmx_sliced(*arg, 4);'
        'svmx_halo(*arg, 4, 4, 4);' 'svmx_large(*arg);' 'svmx_unordered(*arg);')
    (($(printf '%s\n' "${calls[@]}" | compile "$@" | grep -c 'warning: ignoring return value') == ${#calls[@]}))
}

accepts() {
    local options
    for options in "-std=$3 -O0" "-std=$4 -O2"; do
        # shellcheck disable=SC2086
        "$2" -x "$1" $options -I../../include -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wundef -Werror \
            -c correct.c -o "$scratch/correct.o"
    done
    printf '#define SVMX_NO_CONSTANT_CHECKS\n#include <svmx.h>\n#ifdef svmx_alloc\n#error\n#endif\n' |
        "$2" -x "$1" -I../../include -fsyntax-only -
}

while read -r language compiler oldest newer; do
    if ! command -v "$compiler" >/dev/null; then
        skip "$compiler" 'it is not installed'
        continue
    fi
    check "$compiler refuses mixed-up constants" refuses "$language" "$compiler"
    check "$compiler warns of unused arguments" warns_of_unused_arguments "$language" "$compiler"
    check "$compiler accepts correct code" accepts "$language" "$compiler" "$oldest" "$newer"
done <<END
c gcc c99 c11
c clang c99 c11
c++ g++ c++11 c++17
c++ clang++ c++11 c++17
END
plan
