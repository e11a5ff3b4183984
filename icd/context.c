#include "context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool icd_context_has(cl_context context, cl_device_id device) {
    bool found = false;
    for (cl_uint d = 0; d < context->count; d++)
        found |= context->devices[d] == device;
    return found;
}

uint64_t icd_context_number(cl_context context, cl_device_info name) {
    uint64_t most = 0;
    for (cl_uint d = 0; d < context->count; d++)
        most = icd_max(most, icd_device_number(context->devices[d], name));
    return most;
}

cl_int icd_fail(cl_context context, cl_int code, const char *format, ...) {
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    if (context->notify)
        context->notify(message, NULL, 0, context->user);
    else
        fprintf(stderr, "svmx-run: %s\n", message);
    return code;
}

cl_int icd_status(cl_context context, svmx_status status) {
    if (status == SVMX_OK)
        return CL_SUCCESS;
    return icd_fail(context,
                    status == SVMX_ERROR_DEVICE_MEMORY ? CL_MEM_OBJECT_ALLOCATION_FAILURE
                    : status == SVMX_ERROR_HOST_MEMORY ? CL_OUT_OF_HOST_MEMORY
                                                       : CL_OUT_OF_RESOURCES,
                    "%s", svmx_error_message());
}

static void destroy(void *object) {
    cl_context context = object;
    if (context->open)
        icd_members_drop();
    ICD_FAREWELL(context->farewells, cl_context, context)
    free(context->properties);
}

static cl_int check_properties(const cl_context_properties *properties) {
    for (const cl_context_properties *pair = properties; pair && *pair; pair += 2) {
        ICD_NEED(*pair == CL_CONTEXT_PLATFORM || *pair == CL_CONTEXT_INTEROP_USER_SYNC, CL_INVALID_PROPERTY);
        ICD_NEED(*pair != CL_CONTEXT_PLATFORM || pair[1] == (cl_context_properties)&icd_platform,
                 CL_INVALID_PLATFORM);
        ICD_NEED(*pair == CL_CONTEXT_PLATFORM || pair[1] == CL_TRUE || pair[1] == CL_FALSE,
                 CL_INVALID_PROPERTY);
        for (const cl_context_properties *earlier = properties; earlier < pair; earlier += 2)
            ICD_NEED(*earlier != *pair, CL_INVALID_PROPERTY);
    }
    return CL_SUCCESS;
}

static cl_int create(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                     void (*notify)(const char *, const void *, size_t, void *), void *user,
                     cl_context *made) {
    ICD_TRY(check_properties(properties));
    ICD_NEED(devices && count > 0 && (notify || !user), CL_INVALID_VALUE);
    cl_context context = *made = icd_new(ICD_CONTEXT, sizeof *context, destroy);
    ICD_NEED(context, CL_OUT_OF_HOST_MEMORY);
    context->notify = notify;
    context->user = user;
    for (cl_uint d = 0; d < count; d++) {
        ICD_NEED(icd_is_device(devices[d]), CL_INVALID_DEVICE);
        if (!icd_context_has(context, devices[d]))
            context->devices[context->count++] = devices[d];
    }
    ICD_TRY(
        icd_copy_properties(properties, sizeof *properties, &context->properties, &context->properties_size));
    ICD_TRY(icd_members_hold());
    context->open = true;
    return CL_SUCCESS;
}

cl_context icd_clCreateContext(const cl_context_properties *properties, cl_uint count,
                               const cl_device_id *devices,
                               void (*notify)(const char *, const void *, size_t, void *), void *user,
                               cl_int *error) {
    cl_context made = NULL;
    return icd_result(create(properties, count, devices, notify, user, &made), &made, error);
}

cl_context icd_clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                       void (*notify)(const char *, const void *, size_t, void *), void *user,
                                       cl_int *error) {
    cl_device_id devices[SVMX_MAX_DEVICES];
    cl_uint count;
    cl_context made = NULL;
    const cl_int code = icd_find_devices(type, devices, &count);
    return icd_result(code ? code : create(properties, count, devices, notify, user, &made), &made, error);
}

cl_int icd_clRetainContext(cl_context context) {
    return icd_retain(context, ICD_CONTEXT);
}

cl_int icd_clReleaseContext(cl_context context) {
    return icd_release(context, ICD_CONTEXT);
}

cl_int icd_clGetContextInfo(cl_context context, cl_context_info name, size_t room, void *value,
                            size_t *size) {
    const icd_answer out = {room, value, size};
    ICD_TRY(icd_check(context, ICD_CONTEXT));
    switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT:
        return ICD_GIVE(out, cl_uint, context->object.users);
    case CL_CONTEXT_NUM_DEVICES:
        return ICD_GIVE(out, cl_uint, context->count);
    case CL_CONTEXT_DEVICES:
        return icd_give(out, context->devices, context->count * sizeof(cl_device_id));
    case CL_CONTEXT_PROPERTIES:
        return icd_give(out, context->properties, context->properties_size);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int icd_clSetContextDestructorCallback(cl_context context, void (*notify)(cl_context, void *),
                                          void *user) {
    ICD_TRY(icd_check(context, ICD_CONTEXT));
    return icd_farewell_add(&context->farewells, (void (*)(void))notify, user);
}
