#ifndef ICD_CONTEXT_H
#define ICD_CONTEXT_H

#include "platform.h"

struct _cl_context {
    icd_object object;
    cl_uint count;
    cl_device_id devices[SVMX_MAX_DEVICES];
    void *properties;
    size_t properties_size;
    void (*notify)(const char *message, const void *details, size_t size, void *user);
    void *user;
    _Atomic(icd_farewell *) farewells;
    bool open; /* it holds the members */
};

bool icd_context_has(cl_context context, cl_device_id device);

/* The most that any of its devices gives for a query. */
uint64_t icd_context_number(cl_context context, cl_device_info name);

/* Gives `code`, after telling the cause to the context's callback, or else to stderr. */
__attribute__((format(printf, 3, 4))) cl_int icd_fail(cl_context context, cl_int code, const char *format,
                                                      ...);

/* Likewise for what a call of svmx returned. */
cl_int icd_status(cl_context context, svmx_status status);

#endif
