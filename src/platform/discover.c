/* Turns a selection such as "gpu" or "0.0,0.1" into devices. */
#include "platform/hardware.h"

#include <CL/cl_ext.h>
#include <ctype.h>
#include <stdlib.h>

enum { MAX_PLATFORMS = 32, MAX_ON_PLATFORM = 128 };

typedef struct platforms {
    cl_platform_id ids[MAX_PLATFORMS];
    cl_uint count;
} platforms;

typedef struct devices {
    cl_device_id ids[MAX_ON_PLATFORM];
    cl_uint count;
} devices;

static svmx_status list_platforms(platforms *list) {
    list->count = 0;
    const cl_int code = clGetPlatformIDs(MAX_PLATFORMS, list->ids, &list->count);
    if (code == CL_PLATFORM_NOT_FOUND_KHR || (code == CL_SUCCESS && list->count == 0))
        return SVMX__FAIL(SVMX_ERROR_NO_DEVICE,
                          "there is no OpenCL platform; install a driver, such as your GPU's or PoCL");
    list->count = (cl_uint)svmx__min(list->count, MAX_PLATFORMS);
    return svmx__opencl_status(code, "clGetPlatformIDs", SVMX_HOST);
}

static svmx_status list_devices(cl_platform_id platform, cl_device_type type, devices *list) {
    list->count = 0;
    const cl_int code = clGetDeviceIDs(platform, type, MAX_ON_PLATFORM, list->ids, &list->count);
    list->count = code == CL_SUCCESS ? (cl_uint)svmx__min(list->count, MAX_ON_PLATFORM) : 0;
    return code == CL_DEVICE_NOT_FOUND ? SVMX_OK : svmx__opencl_status(code, "clGetDeviceIDs", SVMX_HOST);
}

static svmx_status add(cl_device_id id, cl_device_id *ids, unsigned *count) {
    if (*count == SVMX_MAX_DEVICES)
        return SVMX__INVALID("SVMX_DEVICES selects more than %d devices", SVMX_MAX_DEVICES);
    ids[(*count)++] = id;
    return SVMX_OK;
}

static svmx_status add_type(const platforms *all, cl_device_type type, cl_device_id *ids, unsigned *count) {
    for (cl_uint p = 0; p < all->count; p++) {
        devices list;
        SVMX__TRY(list_devices(all->ids[p], type, &list));
        for (cl_uint d = 0; d < list.count; d++)
            SVMX__TRY(add(list.ids[d], ids, count));
    }
    return SVMX_OK;
}

static bool read_number(const char **text, unsigned long *number) {
    char *end;
    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoul(*text, &end, 10);
    *text = end;
    return true;
}

static svmx_status add_list(const platforms *all, const char *selection, cl_device_id *ids, unsigned *count) {
    for (const char *text = selection;; text++) {
        unsigned long p;
        unsigned long d;
        text += strspn(text, " ");
        if (!read_number(&text, &p) || *text++ != '.' || !read_number(&text, &d))
            break;
        text += strspn(text, " ");
        if (*text != ',' && *text != '\0')
            break;
        if (p >= all->count)
            return SVMX__FAIL(SVMX_ERROR_NO_DEVICE,
                              "SVMX_DEVICES names device %lu.%lu, but the number of platforms is %u", p, d,
                              all->count);
        devices list;
        SVMX__TRY(list_devices(all->ids[p], CL_DEVICE_TYPE_ALL, &list));
        if (d >= list.count)
            return SVMX__FAIL(
                SVMX_ERROR_NO_DEVICE,
                "SVMX_DEVICES names device %lu.%lu, but that platform's number of devices is %u", p, d,
                list.count);
        SVMX__TRY(add(list.ids[d], ids, count));
        if (*text == '\0')
            return SVMX_OK;
    }
    return SVMX__INVALID(
        "SVMX_DEVICES is \"%s\"; use gpu, cpu, all, or a list of platform.device such as 0.0,0.1", selection);
}

svmx_status svmx__discover(const char *selection, cl_device_id *ids, unsigned *count) {
    static const struct {
        const char *name;
        cl_device_type types[3];
    } selections[] = {
        {"", {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU}},
        {"gpu", {CL_DEVICE_TYPE_GPU}},
        {"cpu", {CL_DEVICE_TYPE_CPU}},
        {"all", {CL_DEVICE_TYPE_ALL}},
    };
    platforms all;
    *count = 0;
    SVMX__TRY(list_platforms(&all));
    for (size_t s = 0; s < SVMX__COUNT(selections); s++) {
        if (strcasecmp(selection ? selection : "", selections[s].name) != 0)
            continue;
        for (size_t t = 0; t < 3 && selections[s].types[t] && *count == 0; t++)
            SVMX__TRY(add_type(&all, selections[s].types[t], ids, count));
        if (*count > 0)
            return SVMX_OK;
        return s == 0
                   ? SVMX__FAIL(SVMX_ERROR_NO_DEVICE, "the OpenCL platforms have no device")
                   : SVMX__FAIL(SVMX_ERROR_NO_DEVICE, "no OpenCL device matches SVMX_DEVICES=%s", selection);
    }
    return add_list(&all, selection, ids, count);
}

svmx_status svmx__discover_indices(svmx__hardware *hardware) {
    platforms all;
    devices list;
    SVMX__TRY(list_platforms(&all));
    SVMX__TRY(list_devices(hardware->platform, CL_DEVICE_TYPE_ALL, &list));
    for (cl_uint p = 0; p < all.count; p++)
        if (all.ids[p] == hardware->platform)
            hardware->platform_index = p;
    for (cl_device_id id = hardware->id; id;) {
        for (cl_uint d = 0; d < list.count; d++) {
            if (list.ids[d] == id) {
                hardware->device_index = d;
                return SVMX_OK;
            }
        }
        SVMX__TRY(SVMX__CL(SVMX_HOST, clGetDeviceInfo, id, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &id,
                           NULL));
    }
    return SVMX_OK;
}
