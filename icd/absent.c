/* The optional parts of OpenCL 3.0 that the platform leaves out, with the errors that it prescribes for them.
 */
#include "context.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static cl_int absent(const void *handle, icd_kind kind) {
    ICD_TRY(icd_check(handle, kind));
    return CL_INVALID_OPERATION;
}

static void *nothing(cl_int code, cl_int *error) {
    return icd_result(code, &(void *){NULL}, error);
}

cl_int icd_clCreateSubDevices(cl_device_id device, const cl_device_partition_property *properties,
                              cl_uint room, cl_device_id *devices, cl_uint *count) {
    return icd_is_device(device) ? CL_INVALID_VALUE : CL_INVALID_DEVICE;
}

cl_mem icd_clCreatePipe(cl_context context, cl_mem_flags flags, cl_uint packet_size, cl_uint packets,
                        const cl_pipe_properties *properties, cl_int *error) {
    return nothing(absent(context, ICD_CONTEXT), error);
}

cl_int icd_clGetPipeInfo(cl_mem pipe, cl_pipe_info name, size_t room, void *value, size_t *size) {
    return CL_INVALID_MEM_OBJECT;
}

cl_program icd_clCreateProgramWithIL(cl_context context, const void *il, size_t size, cl_int *error) {
    return nothing(absent(context, ICD_CONTEXT), error);
}

cl_program icd_clCreateProgramWithBuiltInKernels(cl_context context, cl_uint count,
                                                 const cl_device_id *devices, const char *names,
                                                 cl_int *error) {
    return nothing(icd_is(context, ICD_CONTEXT) ? CL_INVALID_VALUE : CL_INVALID_CONTEXT, error);
}

cl_int icd_clSetProgramReleaseCallback(cl_program program, void (*notify)(cl_program, void *), void *user) {
    return absent(program, ICD_PROGRAM);
}

cl_int icd_clSetProgramSpecializationConstant(cl_program program, cl_uint id, size_t size,
                                              const void *value) {
    return absent(program, ICD_PROGRAM);
}

cl_int icd_clGetKernelSubGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_sub_group_info name,
                                   size_t input_size, const void *input, size_t room, void *value,
                                   size_t *size) {
    return absent(kernel, ICD_KERNEL);
}

cl_int icd_clSetDefaultDeviceCommandQueue(cl_context context, cl_device_id device, cl_command_queue queue) {
    return absent(context, ICD_CONTEXT);
}

cl_int icd_clSetCommandQueueProperty(cl_command_queue queue, cl_command_queue_properties properties,
                                     cl_bool enable, cl_command_queue_properties *old) {
    return absent(queue, ICD_QUEUE);
}

cl_int icd_clEnqueueNativeKernel(cl_command_queue queue, void (*function)(void *), void *args, size_t size,
                                 cl_uint count, const cl_mem *memories, const void **places, cl_uint waits,
                                 const cl_event *list, cl_event *event) {
    return absent(queue, ICD_QUEUE);
}
