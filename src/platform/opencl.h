/* The OpenCL API, and its error codes in svmx's terms. */
#ifndef SVMX_PLATFORM_OPENCL_H
#define SVMX_PLATFORM_OPENCL_H

#include "base/error.h"

#include <CL/cl.h>

/* Sets the message for a failed call. `device` is a logical device, or SVMX_HOST for none. */
void svmx__opencl_say(cl_int code, const char *call, unsigned device);

static inline svmx_status svmx__opencl_status(cl_int code, const char *call, unsigned device) {
    if (code == CL_SUCCESS)
        return SVMX_OK;
    svmx__opencl_say(code, call, device);
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE)
        return SVMX_ERROR_DEVICE_MEMORY;
    return code == CL_OUT_OF_HOST_MEMORY ? SVMX_ERROR_HOST_MEMORY : SVMX_ERROR_DEVICE;
}

/* Makes a call that returns its code. */
#define SVMX__CL(device, function, ...) svmx__opencl_status(function(__VA_ARGS__), #function, device)

#endif
