#!/bin/bash
# Usage: piglit.sh SVMX_RUN
# Piglit's API and custom tests, and a sample of its program tests. Each that passes on the plain driver must pass.
set -euo pipefail
shopt -s nullglob
. "$(dirname "$0")/common.sh"
folders=(/usr/lib/*/piglit /usr/lib*/piglit)
piglit=${folders[0]-}
needs piglit test -x "$piglit/bin/cl-program-tester"

# Most of the others test the compiler's arithmetic. These depend on the grid, the arguments or the build.
programs=(
    build/{macro-definitions-with-values,printf,version-declaration}.cl
    build/fail/{increment-float,invalid-version-declaration,warnings-as-errors}.cl
    execute/get-{global-id,global-size,group-id,local-id,local-size,num-groups,work-dim}.cl
    execute/{attributes,calls-workitem-id,constant-load,global-memory,global-offset,kernel_exec}.cl
    execute/{local-memory,program-scope-arrays,sampler,image-attributes,image-read-2d,image-write-2d}.cl
    execute/{scalar-load-char.program_test,vector-store-int4.cl}
    execute/builtin/atomic/atomic_{add-global,add-local,cmpxchg-global-return,inc-global-return}.cl
    execute/builtin/atomic/atomic_{int64_xor-global,max-global,xchg-global}.cl
)

passes() {
    "$@" | tee "$scratch/said" && [[ $(tail -n 1 "$scratch/said") == 'PIGLIT: {"result": "pass" }' ]]
}

passes_under_svmx() {
    passes under "$mode" "$@"
    if grep -E '^# +Platform: ' "$scratch/said" | grep -v ': svmx$'; then false; fi
}

# compare NAME COMMAND...
compare() {
    if passes "${@:2}" >/dev/null 2>&1; then
        in_both_modes "$1" passes_under_svmx "${@:2}"
    else
        skip "$1" 'it does not pass on the plain driver'
    fi
}

cd "$piglit"
for test in bin/cl-{api,custom}-* bin/cl-program-{max-work-item-sizes,predefined-macros}; do
    compare "${test#bin/cl-}" "$test"
done
for program in "${programs[@]}"; do
    compare "$program" bin/cl-program-tester "tests/cl/program/$program"
done
plan
