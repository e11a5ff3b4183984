#include <svmx.h>

#if defined CL_TARGET_OPENCL_VERSION || defined CL_SUCCESS
#error "svmx.h chose an OpenCL version, or included OpenCL's headers"
#endif

#define CL_TARGET_OPENCL_VERSION OPENCL_VERSION
#include <CL/cl.h>

/* OpenCL's handles pass both ways without a cast. */
svmx_arg pass(cl_mem memory) {
    return svmx_cl_mem(memory);
}

cl_command_queue queue(const svmx_opencl *objects) {
    return objects->queue;
}
