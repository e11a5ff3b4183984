/* Turns a selection such as "gpu" or "0.0,0.1" into devices. */
#include "platform/discover.h"

#include <CL/cl_ext.h>
#include <ctype.h>
#include <stdlib.h>

static const char blanks[] = " \t\r\n";

static svmx_status list_platforms(svmx__platforms *list) {
    list->count = 0;
    const cl_int code = clGetPlatformIDs(SVMX__MAX_PLATFORMS, list->ids, &list->count);
    if (code == CL_PLATFORM_NOT_FOUND_KHR || (code == CL_SUCCESS && list->count == 0))
        return SVMX__FAIL(SVMX_ERROR_NO_DEVICE,
                          "there is no OpenCL platform; install a driver, such as your GPU's or PoCL");
    list->count = (cl_uint)svmx__min(list->count, SVMX__MAX_PLATFORMS);
    return svmx__opencl_status(code, "clGetPlatformIDs", SVMX_HOST);
}

svmx_status svmx__list_devices(cl_platform_id platform, cl_device_type type, svmx__listing *list) {
    list->count = 0;
    const cl_int code = clGetDeviceIDs(platform, type, SVMX__MAX_ON_PLATFORM, list->ids, &list->count);
    list->count = code == CL_SUCCESS ? (cl_uint)svmx__min(list->count, SVMX__MAX_ON_PLATFORM) : 0;
    return code == CL_DEVICE_NOT_FOUND ? SVMX_OK : svmx__opencl_status(code, "clGetDeviceIDs", SVMX_HOST);
}

svmx_status svmx__select(svmx__selection *selection, cl_device_id id) {
    if (selection->count == SVMX_MAX_DEVICES)
        return SVMX__INVALID("SVMX_DEVICES selects more than %d devices", SVMX_MAX_DEVICES);
    selection->ids[selection->count++] = id;
    return SVMX_OK;
}

typedef struct parser {
    const char *text, *at;
    svmx__platforms all;
    svmx__selection *selection;
} parser;

static svmx_status malformed(const parser *in) {
    return SVMX__INVALID(
        "SVMX_DEVICES is \"%s\"; use gpu, cpu, all, or a list of platform.device such as 0.0,0.1", in->text);
}

static bool take(parser *in, const char *one_of) {
    const bool found = *in->at && strchr(one_of, *in->at);
    in->at += found;
    return found;
}

static bool take_word(parser *in, const char *word) {
    const bool found = strncasecmp(in->at, word, strlen(word)) == 0;
    in->at += found ? strlen(word) : 0;
    return found;
}

static bool take_number(parser *in, unsigned long *number) {
    char *end;
    if (!isdigit((unsigned char)*in->at))
        return false;
    *number = strtoul(in->at, &end, 10);
    in->at = end;
    return true;
}

/* Blanks, or one comma, end an item. */
static bool take_separator(parser *in) {
    const char *start = in->at;
    in->at += strspn(in->at, blanks);
    (void)take(in, ",;");
    in->at += strspn(in->at, blanks);
    return in->at > start || !*in->at;
}

static svmx_status add_type(parser *in) {
    const cl_device_type type = take_word(in, "gpu")           ? CL_DEVICE_TYPE_GPU
                                : take_word(in, "cpu")         ? CL_DEVICE_TYPE_CPU
                                : take_word(in, "accelerator") ? CL_DEVICE_TYPE_ACCELERATOR
                                : take_word(in, "all")         ? CL_DEVICE_TYPE_ALL
                                                               : 0;
    (void)take(in, "sS");
    if (!type || !take_separator(in))
        return malformed(in);
    for (cl_uint p = 0; p < in->all.count; p++) {
        svmx__listing list;
        SVMX__TRY(svmx__list_devices(in->all.ids[p], type, &list));
        for (cl_uint d = 0; d < list.count; d++)
            SVMX__TRY(svmx__select(in->selection, list.ids[d]));
    }
    return SVMX_OK;
}

/* The platform of a number that names none. A driver that finds no device leaves no doubt. */
static svmx_status sole_platform(const parser *in, unsigned long device, unsigned long *sole) {
    bool found = false;
    *sole = 0;
    for (cl_uint p = 0; p < in->all.count; p++) {
        svmx__listing list;
        SVMX__TRY(svmx__list_devices(in->all.ids[p], CL_DEVICE_TYPE_ALL, &list));
        if (list.count > 0 && found)
            return SVMX__INVALID("SVMX_DEVICES is \"%s\", but several platforms have devices; write each as "
                                 "platform.device, such as %lu.%lu or %u.%lu, which svmx-info shows",
                                 in->text, *sole, device, p, device);
        *sole = list.count > 0 ? p : *sole;
        found |= list.count > 0;
    }
    return SVMX_OK;
}

/* Takes "1.2", "1:2" or "2". */
static svmx_status take_device(parser *in, unsigned long *platform, unsigned long *device, bool *bare) {
    if (!take_number(in, device))
        return malformed(in);
    *bare = !take(in, ".:");
    *platform = *device;
    return *bare || take_number(in, device) ? SVMX_OK : malformed(in);
}

/* One device, or a run such as "0-3", "1.0-3" or "1.0-1.3". */
static svmx_status add_numbers(parser *in) {
    unsigned long p;
    unsigned long first;
    bool bare;
    SVMX__TRY(take_device(in, &p, &first, &bare));
    unsigned long last = first;
    if (take(in, "-")) {
        unsigned long last_p;
        bool last_bare;
        SVMX__TRY(take_device(in, &last_p, &last, &last_bare));
        if (last < first || (!last_bare && (bare || last_p != p)))
            return malformed(in);
    }
    if (!take_separator(in))
        return malformed(in);
    SVMX__TRY(bare ? sole_platform(in, first, &p) : SVMX_OK);
    if (p >= in->all.count)
        return SVMX__FAIL(SVMX_ERROR_NO_DEVICE,
                          "SVMX_DEVICES names device %lu.%lu, but the number of platforms is %u", p, first,
                          in->all.count);
    svmx__listing list;
    SVMX__TRY(svmx__list_devices(in->all.ids[p], CL_DEVICE_TYPE_ALL, &list));
    if (last >= list.count)
        return SVMX__FAIL(SVMX_ERROR_NO_DEVICE,
                          "SVMX_DEVICES names device %lu.%lu, but that platform's number of devices is %u", p,
                          last, list.count);
    for (unsigned long d = first; d <= last; d++)
        SVMX__TRY(svmx__select(in->selection, list.ids[d]));
    return SVMX_OK;
}

svmx_status svmx__discover(const char *text, svmx__selection *selection) {
    parser in = {.text = text ? text : "", .selection = selection};
    *selection = (svmx__selection){0};
    SVMX__TRY(list_platforms(&in.all));
    in.at = in.text + strspn(in.text, blanks);
    if (!*in.at || take_word(&in, "auto") || take_word(&in, "default"))
        return take_separator(&in) && !*in.at ? svmx__select_default(&in.all, selection) : malformed(&in);
    /* Words and numbers do not mix, since "gpu 1" could mean two things. */
    const bool numbers = isdigit((unsigned char)*in.at);
    while (*in.at)
        SVMX__TRY(numbers ? add_numbers(&in) : add_type(&in));
    return selection->count > 0
               ? SVMX_OK
               : SVMX__FAIL(SVMX_ERROR_NO_DEVICE, "no OpenCL device matches SVMX_DEVICES=%s", text);
}

svmx_status svmx__discover_indices(svmx__hardware *hardware) {
    svmx__platforms all;
    svmx__listing list;
    SVMX__TRY(list_platforms(&all));
    SVMX__TRY(svmx__list_devices(hardware->platform, CL_DEVICE_TYPE_ALL, &list));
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
