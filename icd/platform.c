#include "platform.h"

#include <pthread.h>
#include <stdio.h>

struct _cl_platform_id icd_platform = {&icd_dispatch};

static struct _cl_device_id devices[SVMX_MAX_DEVICES];
static atomic_uint device_count;

static void make_devices(void) {
    if (!icd_members_find())
        return;
    const unsigned count = icd_members.apart ? icd_members.count : 1;
    for (unsigned d = 0; d < count; d++)
        devices[d] = (struct _cl_device_id){&icd_dispatch, d, icd_members.count / count};
    device_count = count;
}

bool icd_is_device(cl_device_id device) {
    bool found = false;
    for (unsigned d = 0; d < device_count; d++)
        found |= device == &devices[d];
    return found;
}

cl_int icd_find_devices(cl_device_type type, cl_device_id *found, cl_uint *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const cl_device_type types = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU |
                                 CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
    *count = 0;
    ICD_NEED(type & types, CL_INVALID_DEVICE_TYPE);
    pthread_once(&once, make_devices);
    for (unsigned d = 0; d < device_count; d++)
        if (type & (icd_device_number(&devices[d], CL_DEVICE_TYPE) | (d == 0 ? CL_DEVICE_TYPE_DEFAULT : 0)))
            found[(*count)++] = &devices[d];
    return *count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

cl_int icd_clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    ICD_NEED(platforms ? room > 0 : count != NULL, CL_INVALID_VALUE);
    if (platforms)
        *platforms = &icd_platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

cl_int icd_clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t room, void *value,
                             size_t *size) {
    static const cl_name_version extension = {CL_MAKE_VERSION(1, 0, 0), "cl_khr_icd"};
    const icd_answer out = {room, value, size};
    char version[64];
    ICD_NEED(!platform || platform == &icd_platform, CL_INVALID_PLATFORM);
    switch (name) {
    case CL_PLATFORM_PROFILE:
        return icd_give_text(out, "FULL_PROFILE");
    case CL_PLATFORM_VERSION:
        snprintf(version, sizeof version, ICD_VERSION " %s", svmx_version());
        return icd_give_text(out, version);
    case CL_PLATFORM_NUMERIC_VERSION:
        return ICD_GIVE(out, cl_version, CL_MAKE_VERSION(3, 0, 0));
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VENDOR:
        return icd_give_text(out, "svmx");
    case CL_PLATFORM_EXTENSIONS:
        return icd_give_text(out, extension.name);
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
        return icd_give(out, &extension, sizeof extension);
    case CL_PLATFORM_HOST_TIMER_RESOLUTION:
        return ICD_GIVE(out, cl_ulong, 1);
    case CL_PLATFORM_ICD_SUFFIX_KHR:
        return icd_give_text(out, "SVMX");
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int icd_clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *given,
                          cl_uint *count) {
    cl_device_id found[SVMX_MAX_DEVICES];
    cl_uint total;
    ICD_NEED(!platform || platform == &icd_platform, CL_INVALID_PLATFORM);
    ICD_NEED(given ? room > 0 : count != NULL, CL_INVALID_VALUE);
    const cl_int code = icd_find_devices(type, found, &total);
    for (cl_uint d = 0; given && d < room && d < total; d++)
        given[d] = found[d];
    if (count)
        *count = total;
    return code;
}

cl_int icd_clRetainDevice(cl_device_id device) {
    return icd_is_device(device) ? CL_SUCCESS : CL_INVALID_DEVICE;
}

cl_int icd_clReleaseDevice(cl_device_id device) {
    return icd_clRetainDevice(device);
}

cl_int icd_clUnloadPlatformCompiler(cl_platform_id platform) {
    return platform == &icd_platform ? CL_SUCCESS : CL_INVALID_PLATFORM;
}

cl_int icd_clGetHostTimer(cl_device_id device, cl_ulong *host) {
    ICD_NEED(icd_is_device(device), CL_INVALID_DEVICE);
    ICD_NEED(host, CL_INVALID_VALUE);
    *host = icd_now();
    return CL_SUCCESS;
}

cl_int icd_clGetDeviceAndHostTimer(cl_device_id device, cl_ulong *own, cl_ulong *host) {
    ICD_TRY(icd_clGetHostTimer(device, own));
    ICD_NEED(host, CL_INVALID_VALUE);
    *host = *own;
    return CL_SUCCESS;
}
