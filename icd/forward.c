/* The OpenCL calls that libsvmx and the platform make. They go to the private loader; one that is missing
 * here does not link. */
#include "entries.h"
#include "loader.h"

#include <stdatomic.h>

typedef void (*on_error)(const char *, const void *, size_t, void *);
typedef void (*on_built)(cl_program, void *);

#define PARAMETERS_1(type) type p1
#define PARAMETERS_2(type, ...) type p2, PARAMETERS_1(__VA_ARGS__)
#define PARAMETERS_3(type, ...) type p3, PARAMETERS_2(__VA_ARGS__)
#define PARAMETERS_4(type, ...) type p4, PARAMETERS_3(__VA_ARGS__)
#define PARAMETERS_5(type, ...) type p5, PARAMETERS_4(__VA_ARGS__)
#define PARAMETERS_6(type, ...) type p6, PARAMETERS_5(__VA_ARGS__)
#define PARAMETERS_7(type, ...) type p7, PARAMETERS_6(__VA_ARGS__)
#define PARAMETERS_8(type, ...) type p8, PARAMETERS_7(__VA_ARGS__)
#define PARAMETERS_9(type, ...) type p9, PARAMETERS_8(__VA_ARGS__)
#define PARAMETERS_10(type, ...) type p10, PARAMETERS_9(__VA_ARGS__)
#define PARAMETERS_11(type, ...) type p11, PARAMETERS_10(__VA_ARGS__)
#define PARAMETERS_12(type, ...) type p12, PARAMETERS_11(__VA_ARGS__)
#define PARAMETERS_13(type, ...) type p13, PARAMETERS_12(__VA_ARGS__)
#define PARAMETERS_14(type, ...) type p14, PARAMETERS_13(__VA_ARGS__)
#define ARGUMENTS_1 p1
#define ARGUMENTS_2 p2, ARGUMENTS_1
#define ARGUMENTS_3 p3, ARGUMENTS_2
#define ARGUMENTS_4 p4, ARGUMENTS_3
#define ARGUMENTS_5 p5, ARGUMENTS_4
#define ARGUMENTS_6 p6, ARGUMENTS_5
#define ARGUMENTS_7 p7, ARGUMENTS_6
#define ARGUMENTS_8 p8, ARGUMENTS_7
#define ARGUMENTS_9 p9, ARGUMENTS_8
#define ARGUMENTS_10 p10, ARGUMENTS_9
#define ARGUMENTS_11 p11, ARGUMENTS_10
#define ARGUMENTS_12 p12, ARGUMENTS_11
#define ARGUMENTS_13 p13, ARGUMENTS_12
#define ARGUMENTS_14 p14, ARGUMENTS_13
#define FIFTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, ...) o
#define HOW_MANY(...) FIFTEENTH(__VA_ARGS__, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)

static icd_function find(_Atomic icd_function *known, const char *name) {
    if (!*known)
        *known = icd_loader_function(name);
    return *known;
}

#define CALL(name) ((__typeof__(&(name)))find(&known, #name))
#define DEFINE(count, result, name, ...)           \
    result name(PARAMETERS_##count(__VA_ARGS__)) { \
        static _Atomic icd_function known;         \
        return CALL(name)(ARGUMENTS_##count);      \
    }
#define COUNTED(count, ...) DEFINE(count, __VA_ARGS__)
#define FORWARD(result, name, ...) COUNTED(HOW_MANY(__VA_ARGS__), result, name, __VA_ARGS__)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
// clang-format off
FORWARD(cl_int, clBuildProgram, cl_program, cl_uint, const cl_device_id *, const char *, on_built, void *)
FORWARD(cl_kernel, clCloneKernel, cl_kernel, cl_int *)
FORWARD(cl_int, clCompileProgram, cl_program, cl_uint, const cl_device_id *, const char *, cl_uint,
        const cl_program *, const char **, on_built, void *)
FORWARD(cl_mem, clCreateBuffer, cl_context, cl_mem_flags, size_t, void *, cl_int *)
FORWARD(cl_command_queue, clCreateCommandQueue, cl_context, cl_device_id, cl_command_queue_properties, cl_int
        *)
FORWARD(cl_context, clCreateContext, const cl_context_properties *, cl_uint, const cl_device_id *, on_error,
        void *, cl_int *)
FORWARD(cl_mem, clCreateImage, cl_context, cl_mem_flags, const cl_image_format *, const cl_image_desc *, void
        *, cl_int *)
FORWARD(cl_kernel, clCreateKernel, cl_program, const char *, cl_int *)
FORWARD(cl_program, clCreateProgramWithBinary, cl_context, cl_uint, const cl_device_id *, const size_t *,
        const unsigned char **, cl_int *, cl_int *)
FORWARD(cl_program, clCreateProgramWithSource, cl_context, cl_uint, const char **, const size_t *, cl_int *)
FORWARD(cl_sampler, clCreateSampler, cl_context, cl_bool, cl_addressing_mode, cl_filter_mode, cl_int *)
FORWARD(cl_mem, clCreateSubBuffer, cl_mem, cl_mem_flags, cl_buffer_create_type, const void *, cl_int *)
FORWARD(cl_int, clEnqueueCopyBuffer, cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, cl_uint,
        const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueCopyBufferRect, cl_command_queue, cl_mem, cl_mem, const size_t *, const size_t *,
        const size_t *, size_t, size_t, size_t, size_t, cl_uint, const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueCopyBufferToImage, cl_command_queue, cl_mem, cl_mem, size_t, const size_t *,
        const size_t *, cl_uint, const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueCopyImageToBuffer, cl_command_queue, cl_mem, cl_mem, const size_t *, const size_t *,
        size_t, cl_uint, const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueFillBuffer, cl_command_queue, cl_mem, const void *, size_t, size_t, size_t, cl_uint,
        const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueFillImage, cl_command_queue, cl_mem, const void *, const size_t *, const size_t *,
        cl_uint, const cl_event *, cl_event *)
FORWARD(void *, clEnqueueMapBuffer, cl_command_queue, cl_mem, cl_bool, cl_map_flags, size_t, size_t, cl_uint,
        const cl_event *, cl_event *, cl_int *)
FORWARD(cl_int, clEnqueueMarkerWithWaitList, cl_command_queue, cl_uint, const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueMigrateMemObjects, cl_command_queue, cl_uint, const cl_mem *, cl_mem_migration_flags,
        cl_uint, const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueNDRangeKernel, cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *,
        const size_t *, cl_uint, const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueReadBuffer, cl_command_queue, cl_mem, cl_bool, size_t, size_t, void *, cl_uint,
        const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueReadBufferRect, cl_command_queue, cl_mem, cl_bool, const size_t *, const size_t *,
        const size_t *, size_t, size_t, size_t, size_t, void *, cl_uint, const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueReadImage, cl_command_queue, cl_mem, cl_bool, const size_t *, const size_t *, size_t,
        size_t, void *, cl_uint, const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueSVMMap, cl_command_queue, cl_bool, cl_map_flags, void *, size_t, cl_uint,
        const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueSVMMemFill, cl_command_queue, void *, const void *, size_t, size_t, cl_uint,
        const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueSVMMemcpy, cl_command_queue, cl_bool, void *, const void *, size_t, cl_uint,
        const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueSVMUnmap, cl_command_queue, void *, cl_uint, const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueUnmapMemObject, cl_command_queue, cl_mem, void *, cl_uint, const cl_event *, cl_event
        *)
FORWARD(cl_int, clEnqueueWriteBuffer, cl_command_queue, cl_mem, cl_bool, size_t, size_t, const void *,
        cl_uint, const cl_event *, cl_event *)
FORWARD(cl_int, clEnqueueWriteBufferRect, cl_command_queue, cl_mem, cl_bool, const size_t *, const size_t *,
        const size_t *, size_t, size_t, size_t, size_t, const void *, cl_uint, const cl_event *, cl_event *)
FORWARD(cl_int, clFinish, cl_command_queue)
FORWARD(cl_int, clFlush, cl_command_queue)
FORWARD(cl_int, clGetCommandQueueInfo, cl_command_queue, cl_command_queue_info, size_t, void *, size_t *)
FORWARD(cl_int, clGetContextInfo, cl_context, cl_context_info, size_t, void *, size_t *)
FORWARD(cl_int, clGetDeviceIDs, cl_platform_id, cl_device_type, cl_uint, cl_device_id *, cl_uint *)
FORWARD(cl_int, clGetDeviceInfo, cl_device_id, cl_device_info, size_t, void *, size_t *)
FORWARD(cl_int, clGetEventInfo, cl_event, cl_event_info, size_t, void *, size_t *)
FORWARD(cl_int, clGetEventProfilingInfo, cl_event, cl_profiling_info, size_t, void *, size_t *)
FORWARD(void *, clGetExtensionFunctionAddressForPlatform, cl_platform_id, const char *)
FORWARD(cl_int, clGetImageInfo, cl_mem, cl_image_info, size_t, void *, size_t *)
FORWARD(cl_int, clGetKernelArgInfo, cl_kernel, cl_uint, cl_kernel_arg_info, size_t, void *, size_t *)
FORWARD(cl_int, clGetKernelInfo, cl_kernel, cl_kernel_info, size_t, void *, size_t *)
FORWARD(cl_int, clGetKernelWorkGroupInfo, cl_kernel, cl_device_id, cl_kernel_work_group_info, size_t, void *,
        size_t *)
FORWARD(cl_int, clGetMemObjectInfo, cl_mem, cl_mem_info, size_t, void *, size_t *)
FORWARD(cl_int, clGetPlatformIDs, cl_uint, cl_platform_id *, cl_uint *)
FORWARD(cl_int, clGetPlatformInfo, cl_platform_id, cl_platform_info, size_t, void *, size_t *)
FORWARD(cl_int, clGetProgramBuildInfo, cl_program, cl_device_id, cl_program_build_info, size_t, void *, size_t
        *)
FORWARD(cl_int, clGetProgramInfo, cl_program, cl_program_info, size_t, void *, size_t *)
FORWARD(cl_int, clGetSamplerInfo, cl_sampler, cl_sampler_info, size_t, void *, size_t *)
FORWARD(cl_int, clGetSupportedImageFormats, cl_context, cl_mem_flags, cl_mem_object_type, cl_uint,
        cl_image_format *, cl_uint *)
FORWARD(cl_program, clLinkProgram, cl_context, cl_uint, const cl_device_id *, const char *, cl_uint,
        const cl_program *, on_built, void *, cl_int *)
FORWARD(cl_int, clReleaseCommandQueue, cl_command_queue)
FORWARD(cl_int, clReleaseContext, cl_context)
FORWARD(cl_int, clReleaseEvent, cl_event)
FORWARD(cl_int, clReleaseKernel, cl_kernel)
FORWARD(cl_int, clReleaseMemObject, cl_mem)
FORWARD(cl_int, clReleaseProgram, cl_program)
FORWARD(cl_int, clReleaseSampler, cl_sampler)
FORWARD(cl_int, clRetainCommandQueue, cl_command_queue)
FORWARD(cl_int, clRetainContext, cl_context)
FORWARD(cl_int, clRetainEvent, cl_event)
FORWARD(cl_int, clRetainMemObject, cl_mem)
FORWARD(cl_int, clRetainProgram, cl_program)
FORWARD(cl_int, clRetainSampler, cl_sampler)
FORWARD(void *, clSVMAlloc, cl_context, cl_svm_mem_flags, size_t, cl_uint)
FORWARD(cl_int, clSetKernelArg, cl_kernel, cl_uint, size_t, const void *)
FORWARD(cl_int, clSetKernelArgSVMPointer, cl_kernel, cl_uint, const void *)
FORWARD(cl_int, clSetKernelExecInfo, cl_kernel, cl_kernel_exec_info, size_t, const void *)
FORWARD(cl_int, clWaitForEvents, cl_uint, const cl_event *)
// clang-format on
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

void clSVMFree(cl_context context, void *svm_pointer) {
    static _Atomic icd_function known;
    CALL(clSVMFree)(context, svm_pointer);
}
