/* A child of fork() has none of the threads that svmx and the drivers need. */
#include "common.h"

#include <sys/wait.h>
#include <unistd.h>

static bool refused(svmx_status status) {
    return status == SVMX_ERROR_UNSUPPORTED && strstr(svmx_error_message(), "fork");
}

/* Gives the number of the first call that was not refused, or 0. */
static int try_calls(rig r, svmx_kernel *kernel, words w) {
    const svmx_grid grid = {.dims = 1, .global = {ITEMS}};
    const svmx_arg args[] = {svmx_sliced(svmx_write(w.shared, w.size), 4), U32(1), U32(0)};
    svmx_context *ctx;
    svmx_program *program;
    svmx_status status;
    int call = 0;
#define TRY(result)               \
    if (call++, !refused(result)) \
    return call
    TRY(svmx_sync(r.ctx));
    TRY(svmx_map(r.ctx, w.shared, w.size, SVMX_READ));
    TRY(svmx_copy(r.ctx, w.model, w.shared, w.size));
    TRY(svmx_launch(kernel, 0, &grid, args, 3, NULL));
    TRY(svmx_launch(kernel, SVMX_ALL_DEVICES, &grid, args, 3, NULL));
    TRY(svmx_stream(kernel, &grid, args, 3, NULL));
    TRY(svmx_program_build(r.ctx, "", NULL, &program));
    TRY(((void)svmx_alloc(r.ctx, 1, 0, &status), status));
    TRY(((void)svmx_open(r.ctx, "", 0, 0, &status), status));
    TRY(svmx_free(r.ctx, w.shared));
    TRY(svmx_context_create(NULL, &ctx));
#undef TRY
    svmx_kernel_release(kernel);
    svmx_program_release(r.program);
    svmx_context_release(r.ctx);
    return 0;
}

Test(forks, a_child_s_calls_fail_with_the_cause_and_the_parent_goes_on) {
    const rig r = rig_open(TEST_COPY, 2);
    const words w = words_alloc(r, ITEMS);
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(r.program, "ramp", &kernel));
    ramp(r, 1, w, 5);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(try_calls(r, kernel, w));
    }
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert(WIFEXITED(status), "the child hung or crashed");
    cr_assert_eq(WEXITSTATUS(status), 0, "call %d was not refused", WEXITSTATUS(status));
    assert_words(r, w);
    svmx_kernel_release(kernel);
    words_free(r, w);
    rig_close(r);
}
