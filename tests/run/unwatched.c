/* A layer for runs under LeakSanitizer. It hides what PoCL 3.1 leaks: the options of each build, and four
 * bytes for each image of a buffer. The preloaded support/unwatched_builds.c cannot, since svmx's platform
 * calls the driver through a loader of its own. */
#include <CL/cl_layer.h>

__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);

static const cl_icd_dispatch *driver;

static cl_int CL_API_CALL build(cl_program program, cl_uint count, const cl_device_id *devices,
                                const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                                void *user) {
    __lsan_disable();
    const cl_int status = driver->clBuildProgram(program, count, devices, options, notify, user);
    __lsan_enable();
    return status;
}

static cl_int CL_API_CALL compile(cl_program program, cl_uint count, const cl_device_id *devices,
                                  const char *options, cl_uint header_count, const cl_program *headers,
                                  const char **names, void(CL_CALLBACK *notify)(cl_program, void *),
                                  void *user) {
    __lsan_disable();
    const cl_int status = driver->clCompileProgram(program, count, devices, options, header_count, headers,
                                                   names, notify, user);
    __lsan_enable();
    return status;
}

static cl_program CL_API_CALL link_inputs(cl_context context, cl_uint count, const cl_device_id *devices,
                                          const char *options, cl_uint input_count, const cl_program *inputs,
                                          void(CL_CALLBACK *notify)(cl_program, void *), void *user,
                                          cl_int *status) {
    __lsan_disable();
    cl_program program =
        driver->clLinkProgram(context, count, devices, options, input_count, inputs, notify, user, status);
    __lsan_enable();
    return program;
}

static cl_mem CL_API_CALL create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                                       const cl_image_desc *shape, void *host, cl_int *status) {
    if (!shape->buffer)
        return driver->clCreateImage(context, flags, format, shape, host, status);
    __lsan_disable();
    cl_mem image = driver->clCreateImage(context, flags, format, shape, host, status);
    __lsan_enable();
    return image;
}

cl_int CL_API_CALL clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                                  size_t *param_value_size_ret) {
    if (param_name != CL_LAYER_API_VERSION ||
        (param_value && param_value_size < sizeof(cl_layer_api_version)))
        return CL_INVALID_VALUE;
    if (param_value)
        *(cl_layer_api_version *)param_value = CL_LAYER_API_VERSION_100;
    if (param_value_size_ret)
        *param_value_size_ret = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int CL_API_CALL clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                               cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret) {
    static cl_icd_dispatch table;
    *num_entries_ret = sizeof table / sizeof table.clFinish;
    if (num_entries < *num_entries_ret)
        return CL_INVALID_VALUE;
    driver = target_dispatch;
    table = *driver;
    table.clBuildProgram = build;
    table.clCompileProgram = compile;
    table.clLinkProgram = link_inputs;
    table.clCreateImage = create_image;
    *layer_dispatch_ret = &table;
    return CL_SUCCESS;
}
