/* A disguised device says what the settings say, and is held to it. */
#include "rig.h"

static cl_ulong number(unsigned device, cl_device_info name) {
    union {
        cl_ulong wide;
        cl_uint narrow;
    } value;
    size_t size = 0;
    ok(clGetDeviceInfo(rig.devices[device], name, sizeof value, &value, &size));
    return size == sizeof value.wide ? value.wide : value.narrow;
}

static bool says(unsigned device, cl_device_info name, const char *words) {
    char text[4096];
    ok(clGetDeviceInfo(rig.devices[device], name, sizeof text, text, NULL));
    return strstr(text, words) != NULL;
}

Test(disguises, opencl_1_2) {
    rig_open("PROFILE=1.2");
    char version[64];
    ok(clGetPlatformInfo(rig.platform, CL_PLATFORM_VERSION, sizeof version, version, NULL));
    cr_assert(strstr(version, "OpenCL 1.2 ") && says(1, CL_DEVICE_VERSION, "OpenCL 1.2 "));
    cr_assert_eq(clGetDeviceInfo(rig.devices[0], CL_DEVICE_SVM_CAPABILITIES, 8, version, NULL),
                 CL_INVALID_VALUE);
    cr_assert_eq(rig_build("kernel void k(void) {}", "-cl-std=CL3.0"), CL_INVALID_BUILD_OPTIONS);
    ok(rig_fill(0, rig.buffer, 1, NULL, NULL));
    rig_expect_none();
    cr_assert_null(clSVMAlloc(rig.context, CL_MEM_READ_WRITE, BYTES, 0));
    rig_expect(LAYER_ABSENT);
    cr_assert_null(clCreateCommandQueueWithProperties(rig.context, rig.devices[0], NULL, NULL));
    rig_expect(LAYER_ABSENT);
    cr_assert_eq(clEnqueueSVMMemcpy(rig.queues[0], CL_TRUE, version, "x", 1, 0, NULL, NULL),
                 CL_INVALID_OPERATION);
    rig_expect(LAYER_ABSENT);
    rig_close();
}

Test(disguises, svm_levels) {
    rig_open("PROFILE=coarse,fine");
    cr_assert_eq(number(0, CL_DEVICE_SVM_CAPABILITIES), CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    cr_assert_eq(number(1, CL_DEVICE_SVM_CAPABILITIES),
                 CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
    cr_assert_null(clSVMAlloc(rig.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0));
    rig_expect(LAYER_ABSENT);

    cl_context second = clCreateContext(NULL, 1, &rig.devices[1], NULL, NULL, NULL);
    void *fine = clSVMAlloc(second, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0);
    cr_assert_not_null(fine);
    clSVMFree(second, fine);
    rig_expect_none();
    cr_assert_null(clSVMAlloc(second, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, BYTES, 0));
    rig_expect(LAYER_ABSENT);
    ok(clReleaseContext(second));
    rig_close();
}

Test(disguises, vendors) {
    rig_open("VENDOR=nvidia,intel INTEGRATED=0,1");
    cl_uint count = 0;
    ok(clGetDeviceIDs(rig.platform, CL_DEVICE_TYPE_GPU, 0, NULL, &count));
    cr_assert_eq(count, 2);
    cr_assert_eq(clGetDeviceIDs(rig.platform, CL_DEVICE_TYPE_CPU, 0, NULL, &count), CL_DEVICE_NOT_FOUND);
    cr_assert(number(0, CL_DEVICE_VENDOR_ID) == 0x10de && says(1, CL_DEVICE_VENDOR, "Intel"));
    cr_assert(!number(0, CL_DEVICE_HOST_UNIFIED_MEMORY) && number(1, CL_DEVICE_HOST_UNIFIED_MEMORY));

    void *svm = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, BYTES, 0);
    ok(rig_add(0, rig.buffer, 1, NULL));
    ok(rig_add_svm(0, svm, 1));
    cr_assert_eq(rig_add(0, rig.buffer, 1, NULL), CL_INVALID_KERNEL_ARGS);
    rig_finish();
    ok(rig_add(1, rig.buffer, 1, NULL));
    clSVMFree(rig.context, svm);
    rig_close();
}

Test(disguises, unequal_small_cards) {
    rig_open("MEMORY=64K,1M MAX_ALLOC=32K,128K");
    cr_assert(number(0, CL_DEVICE_GLOBAL_MEM_SIZE) == 64 << 10 &&
              number(1, CL_DEVICE_MAX_MEM_ALLOC_SIZE) == 128 << 10);
    cr_assert_null(clCreateBuffer(rig.context, CL_MEM_READ_WRITE, (128 << 10) + 1, NULL, NULL));
    cr_assert_null(clSVMAlloc(rig.context, CL_MEM_READ_WRITE, (32 << 10) + 1, 0));
    cl_mem large = rig_buffer(64 << 10);
    cr_assert_eq(rig_fill(0, large, 1, NULL, NULL), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    ok(rig_fill(1, large, 1, NULL, NULL));

    cl_mem halves[] = {rig_buffer(32 << 10), rig_buffer(32 << 10)};
    for (int i = 0; i < 2; i++)
        ok(rig_fill(0, halves[i], 1, NULL, NULL));
    cr_assert_eq(rig_fill(0, rig.buffer, 1, NULL, NULL), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    rig_finish();
    for (int i = 0; i < 2; i++)
        ok(clReleaseMemObject(halves[i]));
    ok(rig_fill(0, rig.buffer, 1, NULL, NULL));
    cr_assert(rig.layer->peak_memory(0) == 64 << 10 && rig.layer->counts().out_of_memory == 2);
    ok(clReleaseMemObject(large));
    rig_close();
}

Test(disguises, lazy_allocation) {
    rig_open("FREE_MEMORY=1K LAZY=0,1");
    for (int lazy = 0; lazy < 2; lazy++) {
        cl_int status = CL_SUCCESS;
        cl_context context = clCreateContext(NULL, 1, &rig.devices[lazy], NULL, NULL, NULL);
        cl_command_queue queue = clCreateCommandQueue(context, rig.devices[lazy], 0, NULL);
        cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, &status);
        cr_assert_eq(buffer != NULL, lazy);
        if (buffer) {
            status = clEnqueueFillBuffer(queue, buffer, "x", 1, 0, BYTES, 0, NULL, NULL);
            ok(clReleaseMemObject(buffer));
        }
        cr_assert_eq(status, CL_MEM_OBJECT_ALLOCATION_FAILURE);
        ok(clReleaseCommandQueue(queue));
        ok(clReleaseContext(context));
    }
    rig_close();
}

Test(disguises, missing_features_do_not_build) {
    rig_open("NO_INT64_ATOMICS=1,0 NO_FP64=1,0");
    for (unsigned device = 0; device < 2; device++) {
        cr_assert_eq(says(device, CL_DEVICE_EXTENSIONS, "cl_khr_int64_base_atomics"), device);
        cr_assert_eq(says(device, CL_DEVICE_EXTENSIONS, "cl_khr_fp64"), device);
        cr_assert_eq(number(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0, device);
    }
    ok(rig_build("#if !defined cl_khr_fp64 && !defined cl_khr_int64_base_atomics\n"
                 "kernel void k(global uint *p) { atom_add(p, 1u); }\n#else\n#error\n#endif\n",
                 ""));
    cr_assert_eq(rig_build("kernel void k(global ulong *p) { atom_add(p, 1ul); }", ""),
                 CL_BUILD_PROGRAM_FAILURE);
    cr_assert_eq(rig_build("kernel void k(global double *p) { *p = 1; }", ""), CL_BUILD_PROGRAM_FAILURE);
    rig_close();
}

Test(disguises, new_memory_is_not_zero) {
    rig_open("");
    cr_assert_neq(rig_first_word(0, rig.buffer), 0);
    rig_close();
}
