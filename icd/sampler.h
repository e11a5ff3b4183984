#ifndef ICD_SAMPLER_H
#define ICD_SAMPLER_H

#include "context.h"

struct _cl_sampler {
    icd_object object;
    cl_context context;
    cl_bool normalized;
    cl_addressing_mode addressing;
    cl_filter_mode filter;
    void *properties;
    size_t properties_size;
    cl_sampler real[SVMX_MAX_DEVICES]; /* NULL for a member without images */
    svmx_arg args[SVMX_MAX_DEVICES];
};

#endif
