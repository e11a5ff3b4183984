/* Linked into a copy of svmx-check, to give it something to find. The variable FAULT says what. */
#include <CL/cl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <svmx.h>
#include <unistd.h>

__typeof__(svmx_update) __real_svmx_update, __wrap_svmx_update;
__typeof__(svmx_prefetch) __real_svmx_prefetch, __wrap_svmx_prefetch;
__typeof__(clCreateProgramWithSource) __real_clCreateProgramWithSource, __wrap_clCreateProgramWithSource;

static bool fault(const char *name) {
    const char *chosen = getenv("FAULT");
    return chosen && strcmp(chosen, name) == 0;
}

/* "merge": a merge keeps one device's xor, and drops the other's. */
svmx_arg __wrap_svmx_update(void *pointer, size_t size, svmx_op op, svmx_type type) {
    return __real_svmx_update(pointer, size, op == SVMX_XOR && fault("merge") ? SVMX_STORE_ANY : op, type);
}

svmx_status __wrap_svmx_prefetch(svmx_context *context, const void *pointer, size_t size, unsigned device) {
    if (fault("crash"))
        raise(SIGKILL);
    while (fault("hang"))
        pause();
    return __real_svmx_prefetch(context, pointer, size, device);
}

/* "atomics": the driver's atomics lose updates. */
cl_program __wrap_clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                            const size_t *lengths, cl_int *error) {
    static const char *lossy =
        "kernel void run(global uint *count, uint rounds) { atomic_add(count, rounds - 1); }";
    bool swap = fault("atomics") && !lengths && strstr(strings[0], "uint *count, uint rounds");
    return __real_clCreateProgramWithSource(context, count, swap ? &lossy : strings, lengths, error);
}
