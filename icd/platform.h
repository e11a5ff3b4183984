/* The platform and its devices, which last as long as the process. */
#ifndef ICD_PLATFORM_H
#define ICD_PLATFORM_H

#include "members.h"

#define ICD_VERSION "OpenCL 3.0 svmx"

struct _cl_platform_id {
    const cl_icd_dispatch *dispatch;
};

struct _cl_device_id {
    const cl_icd_dispatch *dispatch;
    unsigned first, count; /* its members. `first` is also its own number */
};

extern struct _cl_platform_id icd_platform;

bool icd_is_device(cl_device_id device);

/* Gives those of a type. `found` has room for SVMX_MAX_DEVICES. */
cl_int icd_find_devices(cl_device_type type, cl_device_id *found, cl_uint *count);

/* The answer to a query that gives one number, or 0. */
uint64_t icd_device_number(cl_device_id device, cl_device_info name);

/* Its CL_DEVICE_MAX_WORK_ITEM_SIZES. */
void icd_device_items(cl_device_id device, size_t items[3]);

/* Its extensions and OpenCL C. Gives CL_INVALID_VALUE for any other query. */
cl_int icd_device_language(cl_device_id device, cl_device_info name, icd_answer out);

/* Gives a source that sees no macro of an extension which the device does not claim, for free(); or NULL. */
char *icd_device_source(cl_device_id device, const char *source);

/* A member's answer, with a 0 byte after it, for free(); or NULL. */
void *icd_member_answer(unsigned member, cl_device_info name, size_t *size);

#endif
