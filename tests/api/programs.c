/* What a program gives of its builds. */
#include "common.h"

#include <CL/cl.h>
#include <string.h>

static const char source[] = "kernel void put(global uint *out) {\n"
                             "#ifdef LOUD\n"
                             "#warning mind the gap\n"
                             "#endif\n"
                             "    *out = VALUE;\n"
                             "}\n";

Test(programs, each_device_has_its_log_and_its_cl_program) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_program *program;
    const char *log, *again;
    assert_ok(
        svmx_program_build_each(ctx, source, (const char *[]){"-DVALUE=5", "-DVALUE=6 -DLOUD"}, &program));
    assert_ok(svmx_program_get_log(program, 0, &log));
    /* Some compilers have remarks on every kernel. */
    assert_that(!*log || (strstr(log, "put") && !strstr(log, "mind the gap")), "the log is:\n%s", log);
    assert_ok(svmx_program_get_log(program, 1, &log));
    assert_that(strstr(log, "mind the gap") && strstr(log, ":3:2"), "the log is:\n%s", log);
    assert_ok(svmx_program_get_log(program, 1, &again));
    cr_assert(again == log && strstr(again, ":3:2"));

    cl_kernel own[2];
    cl_program object;
    for (unsigned d = 0; d < 2; d++) {
        assert_ok(svmx_program_get_opencl(program, d, &object));
        own[d] = clCreateKernel(object, "put", NULL);
        cr_assert_not_null(own[d]);
    }
    svmx_kernel *kernel;
    uint32_t *out = test_alloc(ctx, 8);
    assert_ok(svmx_kernel_from_opencl(ctx, own, &kernel));
    clReleaseKernel(own[0]);
    clReleaseKernel(own[1]);
    for (unsigned d = 0; d < 2; d++)
        assert_ok(test_launch(kernel, d, 1, svmx_overwrite(out + d, 4)));
    assert_holds(ctx, out, ((uint32_t[]){5, 6}), 8);

    assert_fails(svmx_program_get_log(program, 2, &log), SVMX_ERROR_INVALID, "no device 2");
    cr_assert_str_empty(log);
    assert_fails(svmx_program_get_log(NULL, 0, &log), SVMX_ERROR_INVALID, "program");
    assert_fails(svmx_program_get_log(program, 0, NULL), SVMX_ERROR_INVALID, "log");
    assert_fails(svmx_program_get_opencl(program, SVMX_ALL_DEVICES, &object), SVMX_ERROR_INVALID,
                 "one device");
    cr_assert_null(object);
    assert_fails(svmx_program_get_opencl(NULL, 0, &object), SVMX_ERROR_INVALID, "program");
    assert_fails(svmx_program_get_opencl(program, 0, NULL), SVMX_ERROR_INVALID, "object");
    svmx_kernel_release(kernel);
    svmx_program_release(program);
    svmx_context_release(ctx);
}
