#include "counted.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>

static const char mark[] = "\n#define COUNTED_SOURCE\n";
static _Atomic size_t made;
static size_t each; /* programs in one build of all devices */
static size_t variable_bytes, constant_bytes;

#define REAL(name)                 \
    __typeof__(name) *real = NULL; \
    *(void **)&real = dlsym(RTLD_NEXT, #name)

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret) {
    REAL(clCreateProgramWithSource);
    bool marked = false;
    bool altered = false; /* unlike a build that only asks the compiler something */
    for (cl_uint i = 0; i < count && !lengths; i++) {
        marked |= strstr(strings[i], mark) != NULL;
        altered |= strstr(strings[i], "#define SVMX__DIMS") || strstr(strings[i], "svmx_i64 svmx__s");
    }
    made += marked && (altered || each == 0);
    return real(context, count, strings, lengths, errcode_ret);
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info param_name,
                             size_t param_value_size, void *param_value, size_t *param_value_size_ret) {
    static char source[1 << 17];
    REAL(clGetProgramBuildInfo);
    if (param_name != CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE || !variable_bytes)
        return real(program, device, param_name, param_value_size, param_value, param_value_size_ret);
    *(size_t *)param_value = 0;
    const cl_int code = clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source, source, NULL);
    *(size_t *)param_value += strstr(source, "global int variable;") ? variable_bytes : 0;
    *(size_t *)param_value += strstr(source, "constant int constants[") ? constant_bytes : 0;
    return code;
}

svmx_kernel *counted_kernel(svmx_context *ctx, const char *source, const char *options, const char *name) {
    char text[4096];
    svmx_program *program;
    svmx_kernel *kernel;
    if (options && strstr(options, "-cl-std=")) {
        if (svmx_program_build(ctx, "global int v; kernel void k(global int *p) { *p = v++; }",
                               "-cl-std=CL2.0", &program)) {
            svmx_context_release(ctx);
            cr_skip_test("needs OpenCL C 2.0");
        }
        svmx_program_release(program);
    }
    snprintf(text, sizeof text, "%s%s", source, mark);
    made = each = 0;
    assert_ok(svmx_program_build(ctx, text, options, &program));
    assert_ok(svmx_kernel_create(program, name, &kernel));
    svmx_program_release(program);
    each = made;
    cr_assert_gt(each, 0);
    return kernel;
}

size_t later_builds(void) {
    return (made - 1) / each;
}

void count_variables_as(size_t variables, size_t constants) {
    variable_bytes = variables;
    constant_bytes = constants;
}
