/* The platform and its devices have all that they claim, and say so of what they lack. */
#include "rig.h"

#define DEVICE(type, name) INFO(type, clGetDeviceInfo, rig.last, name)

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Returns the length of one of the last device's lists of names. */
static size_t list(cl_device_info name, cl_name_version entries[128]) {
    size_t size = 0;
    must(clGetDeviceInfo(rig.last, name, 128 * sizeof *entries, entries, &size));
    return size / sizeof *entries;
}

Test(claims, are_those_of_opencl_3) {
    rig_open();
    cl_uint count = 0;
    must(clGetPlatformIDs(0, NULL, &count));
    cr_assert_eq(count, 1, "the drivers' own platforms are still listed");
    cr_assert(starts_with(TEXT(clGetPlatformInfo, rig.platform, CL_PLATFORM_VERSION), "OpenCL 3.0 "));
    cr_assert(starts_with(TEXT(clGetDeviceInfo, rig.last, CL_DEVICE_VERSION), "OpenCL 3.0 "));
    cr_assert(starts_with(TEXT(clGetDeviceInfo, rig.last, CL_DEVICE_OPENCL_C_VERSION), "OpenCL C "));
    cr_assert_eq(INFO(cl_version, clGetPlatformInfo, rig.platform, CL_PLATFORM_NUMERIC_VERSION),
                 CL_MAKE_VERSION(3, 0, 0));
    cr_assert_eq(DEVICE(cl_version, CL_DEVICE_NUMERIC_VERSION), CL_MAKE_VERSION(3, 0, 0));
    cr_assert_eq(DEVICE(cl_platform_id, CL_DEVICE_PLATFORM), rig.platform);

    /* The numbers of the core queries run without a gap, but for those of cl_khr_fp16 and one that is unused.
     */
    for (cl_device_info name = CL_DEVICE_TYPE; name <= CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED; name++) {
        const bool unused =
            name == 0x1033 || name == 0x105f ||
            (name > CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT && name < CL_DEVICE_OPENCL_C_FEATURES);
        size_t size = 0;
        cr_expect(unused || clGetDeviceInfo(rig.last, name, 0, NULL, &size) == CL_SUCCESS, "query %#x fails",
                  name);
    }
    cr_assert(DEVICE(cl_bitfield, CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    cr_assert_not(DEVICE(cl_bitfield, CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM);
    cr_assert_eq(DEVICE(cl_bitfield, CL_DEVICE_QUEUE_ON_HOST_PROPERTIES),
                 CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cr_assert_leq(DEVICE(cl_ulong, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                  DEVICE(cl_ulong, CL_DEVICE_GLOBAL_MEM_SIZE));

    cl_device_id chosen = NULL;
    must(clGetDeviceIDs(rig.platform, CL_DEVICE_TYPE_DEFAULT, 1, &chosen, NULL));
    cr_assert_eq(chosen, rig.first);
    gives(CL_DEVICE_NOT_FOUND, clGetDeviceIDs(rig.platform, CL_DEVICE_TYPE_CUSTOM, 1, &chosen, NULL));
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)rig.platform, 0};
    cl_context typed = made(clCreateContextFromType(properties, CL_DEVICE_TYPE_ALL, NULL, NULL, &status));
    cr_assert_eq(INFO(cl_uint, clGetContextInfo, typed, CL_CONTEXT_NUM_DEVICES), rig.device_count);
    must(clReleaseContext(typed));
    rig_close();
}

Test(claims, leave_out_what_the_calls_refuse) {
    rig_open();
    cl_uint count;
    cl_ulong time;
    cr_expect_eq(DEVICE(cl_uint, CL_DEVICE_PARTITION_MAX_SUB_DEVICES), 0);
    const cl_device_partition_property equally[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    gives(CL_INVALID_VALUE, clCreateSubDevices(rig.last, equally, 0, NULL, &count));

    cr_expect_eq(DEVICE(cl_bitfield, CL_DEVICE_EXECUTION_CAPABILITIES), CL_EXEC_KERNEL);
    gives(CL_INVALID_OPERATION, clEnqueueNativeKernel(rig.b, free, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));

    cr_expect_not(DEVICE(cl_bool, CL_DEVICE_PIPE_SUPPORT));
    cr_expect_eq(DEVICE(cl_uint, CL_DEVICE_MAX_PIPE_ARGS), 0);
    refuses(CL_INVALID_OPERATION, clCreatePipe(rig.context, 0, 4, 4, NULL, &status));

    cr_expect_str_empty(TEXT(clGetDeviceInfo, rig.last, CL_DEVICE_IL_VERSION));
    refuses(CL_INVALID_OPERATION, clCreateProgramWithIL(rig.context, "text", 4, &status));
    gives(CL_INVALID_OPERATION, clSetProgramSpecializationConstant(rig_source(" "), 0, sizeof count, &count));

    cr_expect_eq(DEVICE(cl_bitfield, CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES), 0);
    cr_expect_eq(DEVICE(cl_uint, CL_DEVICE_MAX_ON_DEVICE_QUEUES), 0);
    const cl_queue_properties on_device[] = {CL_QUEUE_PROPERTIES,
                                             CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    refuses(CL_INVALID_QUEUE_PROPERTIES,
            clCreateCommandQueueWithProperties(rig.context, rig.last, on_device, &status));
    gives(CL_INVALID_OPERATION, clSetDefaultDeviceCommandQueue(rig.context, rig.last, rig.b));

    cr_expect_eq(DEVICE(cl_uint, CL_DEVICE_MAX_NUM_SUB_GROUPS), 0);
    cr_expect_str_empty(TEXT(clGetDeviceInfo, rig.last, CL_DEVICE_BUILT_IN_KERNELS));
    refuses(CL_INVALID_VALUE, clCreateProgramWithBuiltInKernels(rig.context, 1, &rig.last, "add", &status));

    const bool has_timer = INFO(cl_ulong, clGetPlatformInfo, rig.platform, CL_PLATFORM_HOST_TIMER_RESOLUTION);
    gives(has_timer ? CL_SUCCESS : CL_INVALID_OPERATION, clGetHostTimer(rig.last, &time));
    rig_close();
}

Test(claims, of_the_language_hold_in_the_compiler) {
    rig_open();
    cl_name_version entries[128];
    char *source = NULL, names[1 << 14];
    size_t length = 0;
    FILE *text = open_memstream(&source, &length);
    assert_that(text, "out of memory");

    /* The two lists of extensions agree. Those that the language shows have a macro. */
    static const char *const in_language[] = {"_atomics", "_fp16", "_fp64", "_image", "_store", "subgroup"};
    snprintf(names, sizeof names, "%s", TEXT(clGetDeviceInfo, rig.last, CL_DEVICE_EXTENSIONS));
    cr_expect_eq(strstr(names, "cl_khr_fp64") != NULL, DEVICE(cl_bitfield, CL_DEVICE_DOUBLE_FP_CONFIG) != 0);
    size_t count = list(CL_DEVICE_EXTENSIONS_WITH_VERSION, entries), words = 0;
    for (char *name = strtok(names, " "); name; name = strtok(NULL, " "), words++) {
        bool listed = false;
        for (size_t e = 0; e < count; e++)
            listed |= strcmp(entries[e].name, name) == 0;
        cr_expect(listed, "%s has no version", name);
        for (size_t i = 0; i < COUNT(in_language); i++)
            if (strstr(name, in_language[i]))
                fprintf(text, "#ifndef %s\n#error %s\n#endif\n", name, name);
    }
    cr_expect(count > 0 && words == count);

    cl_version newest = 0;
    count = list(CL_DEVICE_OPENCL_C_ALL_VERSIONS, entries);
    for (size_t e = 0; e < count; e++)
        newest = entries[e].version > newest ? entries[e].version : newest;
    /* Oclgrind lists OpenCL C 3.0, and builds nothing with it. */
    if (driver_is("oclgrind"))
        newest = CL_MAKE_VERSION(1, 2, 0);
    count = list(CL_DEVICE_OPENCL_C_FEATURES, entries);
    for (size_t e = 0; e < count && CL_VERSION_MAJOR(newest) >= 3; e++)
        fprintf(text, "#ifndef %s\n#error %s\n#endif\n", entries[e].name, entries[e].name);
    fputs("kernel void nothing(void) {}\n", text);
    fclose(text);

    char options[32];
    snprintf(options, sizeof options, "-cl-std=CL%u.%u", CL_VERSION_MAJOR(newest), CL_VERSION_MINOR(newest));
    cl_program program = rig_source(source);
    free(source);
    rig_build(program, options);
    rig_close();
}
