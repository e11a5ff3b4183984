/* Wrong calls on contexts, queues, programs, kernels and events. Each gets the specification's code. */
#include "rig.h"

static char room[256];
static cl_uint count;

static void ask(cl_mem buffer, cl_kernel kernel) {
    cl_device_id device;
    gives(CL_INVALID_VALUE, clGetPlatformInfo(rig.platform, 0, sizeof room, room, NULL));
    gives(CL_INVALID_VALUE, clGetPlatformInfo(rig.platform, CL_PLATFORM_NAME, 1, room, NULL));
    gives(CL_INVALID_DEVICE_TYPE, clGetDeviceIDs(rig.platform, 0, 1, &device, NULL));
    gives(CL_INVALID_VALUE, clGetDeviceIDs(rig.platform, CL_DEVICE_TYPE_ALL, 0, &device, NULL));
    gives(CL_INVALID_VALUE, clGetDeviceIDs(rig.platform, CL_DEVICE_TYPE_ALL, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clGetDeviceInfo(rig.first, 0, sizeof room, room, NULL));
    gives(CL_INVALID_VALUE, clGetDeviceInfo(rig.first, CL_DEVICE_GLOBAL_MEM_SIZE, 4, room, NULL));
    gives(CL_INVALID_VALUE, clGetContextInfo(rig.context, 0, sizeof room, room, NULL));
    gives(CL_INVALID_VALUE, clGetCommandQueueInfo(rig.a, CL_QUEUE_DEVICE, 1, room, NULL));
    gives(CL_INVALID_COMMAND_QUEUE, clGetCommandQueueInfo(rig.a, CL_QUEUE_SIZE, sizeof room, room, NULL));
    gives(CL_INVALID_VALUE, clGetMemObjectInfo(buffer, CL_IMAGE_WIDTH, sizeof room, room, NULL));
    gives(CL_INVALID_VALUE, clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 1, room, NULL));
    gives(CL_INVALID_ARG_INDEX, clGetKernelArgInfo(kernel, 99, CL_KERNEL_ARG_NAME, sizeof room, room, NULL));
    gives(CL_INVALID_VALUE,
          clGetKernelWorkGroupInfo(kernel, rig.first, CL_KERNEL_GLOBAL_WORK_SIZE, sizeof room, room, NULL));
}

static void make_contexts_and_queues(void) {
    const cl_context_properties platform = (cl_context_properties)rig.platform;
    const cl_context_properties unknown[] = {CL_CONTEXT_PLATFORM, platform, 1, 1, 0};
    const cl_context_properties twice[] = {CL_CONTEXT_PLATFORM, platform, CL_CONTEXT_PLATFORM, platform, 0};
    refuses(CL_INVALID_PROPERTY, clCreateContext(unknown, 1, &rig.first, NULL, NULL, &status));
    refuses(CL_INVALID_PROPERTY, clCreateContext(twice, 1, &rig.first, NULL, NULL, &status));
    refuses(CL_INVALID_VALUE, clCreateContext(twice + 2, 0, NULL, NULL, NULL, &status));
    refuses(CL_INVALID_VALUE, clCreateContext(NULL, 1, &rig.first, NULL, room, &status));
    refuses(CL_DEVICE_NOT_FOUND,
            clCreateContextFromType(twice + 2, CL_DEVICE_TYPE_CUSTOM, NULL, NULL, &status));
    gives(CL_INVALID_VALUE, clSetContextDestructorCallback(rig.context, NULL, NULL));
    refuses(CL_INVALID_VALUE, clCreateCommandQueue(rig.context, rig.first, 1 << 20, &status));
    refuses(CL_INVALID_VALUE, clCreateCommandQueueWithProperties(rig.context, rig.first,
                                                                 (cl_queue_properties[]){1, 1, 0}, &status));
}

static void make_programs_and_kernels(cl_program built) {
    cl_kernel kernel;
    cl_program fresh = rig_source(" ");
    refuses(CL_INVALID_VALUE, clCreateProgramWithSource(rig.context, 0, NULL, NULL, &status));
    refuses(CL_INVALID_VALUE,
            clCreateProgramWithSource(rig.context, 1, (const char *[]){NULL}, NULL, &status));
    refuses(CL_INVALID_VALUE, clCreateProgramWithBinary(rig.context, 1, &rig.first, &(size_t){4},
                                                        (const unsigned char *[]){NULL}, NULL, &status));
    gives(CL_INVALID_VALUE, clBuildProgram(fresh, 1, NULL, NULL, NULL, NULL));
    gives(CL_INVALID_VALUE, clBuildProgram(fresh, 0, NULL, NULL, NULL, room));
    gives(CL_INVALID_VALUE, clCompileProgram(fresh, 0, NULL, NULL, 1, NULL, NULL, NULL, NULL));
    refuses(CL_INVALID_VALUE, clLinkProgram(rig.context, 0, NULL, NULL, 0, NULL, NULL, NULL, &status));
    refuses(CL_INVALID_OPERATION, clLinkProgram(rig.context, 0, NULL, NULL, 1, &built, NULL, NULL, &status));
    gives(CL_INVALID_PROGRAM_EXECUTABLE,
          clGetProgramInfo(fresh, CL_PROGRAM_NUM_KERNELS, sizeof room, room, NULL));
    refuses(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel(fresh, "scale", &status));
    refuses(CL_INVALID_KERNEL_NAME, clCreateKernel(built, "absent", &status));
    refuses(CL_INVALID_VALUE, clCreateKernel(built, NULL, &status));
    gives(CL_INVALID_VALUE, clCreateKernelsInProgram(built, 1, &kernel, &count));
    /* Oclgrind takes an unknown option for a fault of the source. */
    if (!driver_is("oclgrind"))
        gives(CL_INVALID_BUILD_OPTIONS, clBuildProgram(fresh, 0, NULL, "-cl-no-such-option", NULL, NULL));
}

static cl_int run(cl_kernel kernel, cl_uint dims, const size_t *offset, const size_t *global,
                  const size_t *local) {
    return clEnqueueNDRangeKernel(rig.a, kernel, dims, offset, global, local, 0, NULL, NULL);
}

static void set_arguments_and_launch(cl_mem buffer, cl_kernel scale) {
    cl_kernel mix = rig_kernel("mix_kinds");
    gives(CL_INVALID_ARG_INDEX, clSetKernelArg(mix, 7, 4, room));
    gives(CL_INVALID_ARG_INDEX, clSetKernelArgSVMPointer(mix, 7, NULL));
    gives(CL_INVALID_ARG_SIZE, clSetKernelArg(mix, 0, 4, &buffer));
    gives(CL_INVALID_ARG_SIZE, clSetKernelArg(scale, 2, 2, room));
    gives(CL_INVALID_ARG_SIZE, clSetKernelArg(mix, 6, 0, NULL));
    gives(CL_INVALID_ARG_VALUE, clSetKernelArg(mix, 1, 1, NULL));
    gives(CL_INVALID_ARG_VALUE, clSetKernelArg(mix, 6, 8, room));
    gives(CL_INVALID_VALUE, clSetKernelExecInfo(mix, 0, sizeof(void *), room));
    gives(CL_INVALID_OPERATION, clSetKernelExecInfo(mix, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM,
                                                    sizeof(cl_bool), &(cl_bool){CL_TRUE}));
    gives(CL_INVALID_OPERATION, clGetKernelSubGroupInfo(mix, rig.first, CL_KERNEL_MAX_NUM_SUB_GROUPS, 0, NULL,
                                                        sizeof room, room, NULL));

    const size_t eight[] = {8, 8, 8, 8};
    const size_t most = INFO(size_t, clGetDeviceInfo, rig.first, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    size_t sides[3];
    must(clGetDeviceInfo(rig.first, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sides, sides, NULL));
    const size_t too_many[] = {sides[0], most / sides[0] + 1};
    gives(CL_INVALID_KERNEL_ARGS, run(mix, 1, NULL, eight, NULL));
    gives(CL_INVALID_WORK_DIMENSION, run(scale, 0, NULL, eight, NULL));
    gives(CL_INVALID_WORK_DIMENSION, run(scale, 4, NULL, eight, NULL));
    gives(CL_INVALID_GLOBAL_OFFSET, run(scale, 1, &(size_t){SIZE_MAX}, eight, NULL));
    gives(CL_INVALID_WORK_GROUP_SIZE, run(scale, 1, NULL, eight, &(size_t){3}));
    gives(CL_INVALID_WORK_GROUP_SIZE, run(scale, 2, NULL, too_many, too_many));
    /* Since OpenCL 2.1, an empty grid is no mistake. */
    gives(CL_SUCCESS, run(scale, 1, NULL, &(size_t){0}, NULL));
}

static void CL_CALLBACK ignore(cl_event event, cl_int status, void *user) {
    (void)event, (void)status, (void)user;
}

static void use_events(void) {
    cl_event user = rig_user_event(), *marker = rig_event();
    must(clEnqueueMarkerWithWaitList(rig.a, 0, NULL, marker));
    await(*marker);
    gives(CL_INVALID_EVENT_WAIT_LIST, clEnqueueBarrierWithWaitList(rig.a, 1, NULL, NULL));
    gives(CL_INVALID_EVENT_WAIT_LIST, clEnqueueBarrierWithWaitList(rig.a, 0, marker, NULL));
    gives(CL_INVALID_VALUE, clWaitForEvents(0, marker));
    gives(CL_INVALID_VALUE, clSetEventCallback(*marker, CL_COMPLETE, NULL, NULL));
    gives(CL_INVALID_VALUE, clSetEventCallback(*marker, CL_QUEUED, ignore, NULL));
    gives(CL_INVALID_EVENT, clSetUserEventStatus(*marker, CL_COMPLETE));
    gives(CL_INVALID_VALUE, clSetUserEventStatus(user, CL_RUNNING));
    must(clSetUserEventStatus(user, CL_COMPLETE));
    gives(CL_INVALID_OPERATION, clSetUserEventStatus(user, CL_COMPLETE));
    gives(CL_PROFILING_INFO_NOT_AVAILABLE,
          clGetEventProfilingInfo(*marker, CL_PROFILING_COMMAND_END, 8, room, NULL));
    gives(CL_PROFILING_INFO_NOT_AVAILABLE,
          clGetEventProfilingInfo(user, CL_PROFILING_COMMAND_END, 8, room, NULL));
}

Test(wrong_calls, are_refused_and_change_nothing) {
    rig_open();
    cl_uint words[8];
    fill_randomly(words, sizeof words, 1);
    cl_mem buffer = rig_buffer(CL_MEM_COPY_HOST_PTR, sizeof words, words);
    cl_kernel scale = scaling(buffer, buffer, 3);
    ask(buffer, scale);
    make_contexts_and_queues();
    make_programs_and_kernels(INFO(cl_program, clGetKernelInfo, scale, CL_KERNEL_PROGRAM));
    set_arguments_and_launch(buffer, scale);
    use_events();
    launch(rig.a, scale, COUNT(words), NULL);
    scale_on_host(words, words, 3, COUNT(words));
    assert_buffer(rig.a, buffer, words, sizeof words);
    rig_close();
}
