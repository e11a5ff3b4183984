#include "sampler.h"

#include <stdlib.h>

static void destroy(void *object) {
    cl_sampler sampler = object;
    for (unsigned m = 0; m < icd_members.count; m++)
        if (sampler->real[m])
            (void)clReleaseSampler(sampler->real[m]);
    free(sampler->properties);
    icd_drop(sampler->context);
}

static cl_int create(cl_context context, cl_ulong normalized, cl_ulong addressing, cl_ulong filter,
                     cl_sampler *made) {
    ICD_TRY(icd_check(context, ICD_CONTEXT));
    ICD_NEED(icd_context_number(context, CL_DEVICE_IMAGE_SUPPORT), CL_INVALID_OPERATION);
    ICD_NEED(normalized <= CL_TRUE && addressing >= CL_ADDRESS_NONE &&
                 addressing <= CL_ADDRESS_MIRRORED_REPEAT &&
                 (filter == CL_FILTER_NEAREST || filter == CL_FILTER_LINEAR),
             CL_INVALID_VALUE);
    cl_sampler sampler = *made = icd_new(ICD_SAMPLER, sizeof *sampler, destroy);
    ICD_NEED(sampler, CL_OUT_OF_HOST_MEMORY);
    sampler->context = icd_hold(context);
    sampler->normalized = (cl_bool)normalized;
    sampler->addressing = (cl_addressing_mode)addressing;
    sampler->filter = (cl_filter_mode)filter;
    for (unsigned m = 0; m < icd_members.count; m++) {
        cl_int code;
        sampler->real[m] = clCreateSampler(icd_members.each[m].context, sampler->normalized,
                                           sampler->addressing, sampler->filter, &code);
        ICD_NEED(code == CL_SUCCESS || code == CL_INVALID_OPERATION, code);
        sampler->args[m] = svmx_cl_sampler(sampler->real[m]);
    }
    return CL_SUCCESS;
}

cl_sampler icd_clCreateSampler(cl_context context, cl_bool normalized, cl_addressing_mode addressing,
                               cl_filter_mode filter, cl_int *error) {
    cl_sampler made = NULL;
    return icd_result(create(context, normalized, addressing, filter, &made), &made, error);
}

static cl_int create_with(cl_context context, const cl_sampler_properties *properties, cl_sampler *made) {
    cl_ulong values[] = {CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST}; /* in the order of their names */
    bool given[ICD_COUNT(values)] = {false};
    for (const cl_sampler_properties *pair = properties; pair && *pair; pair += 2) {
        const cl_ulong index = *pair - CL_SAMPLER_NORMALIZED_COORDS;
        ICD_NEED(index < ICD_COUNT(values) && !given[index], CL_INVALID_VALUE);
        given[index] = true;
        values[index] = pair[1];
    }
    ICD_TRY(create(context, values[0], values[1], values[2], made));
    return icd_copy_properties(properties, sizeof *properties, &(*made)->properties,
                               &(*made)->properties_size);
}

cl_sampler icd_clCreateSamplerWithProperties(cl_context context, const cl_sampler_properties *properties,
                                             cl_int *error) {
    cl_sampler made = NULL;
    return icd_result(create_with(context, properties, &made), &made, error);
}

cl_int icd_clRetainSampler(cl_sampler sampler) {
    return icd_retain(sampler, ICD_SAMPLER);
}

cl_int icd_clReleaseSampler(cl_sampler sampler) {
    return icd_release(sampler, ICD_SAMPLER);
}

cl_int icd_clGetSamplerInfo(cl_sampler sampler, cl_sampler_info name, size_t room, void *value,
                            size_t *size) {
    const icd_answer out = {room, value, size};
    ICD_TRY(icd_check(sampler, ICD_SAMPLER));
    switch (name) {
    case CL_SAMPLER_REFERENCE_COUNT:
        return ICD_GIVE(out, cl_uint, sampler->object.users);
    case CL_SAMPLER_CONTEXT:
        return ICD_GIVE(out, cl_context, sampler->context);
    case CL_SAMPLER_NORMALIZED_COORDS:
        return ICD_GIVE(out, cl_bool, sampler->normalized);
    case CL_SAMPLER_ADDRESSING_MODE:
        return ICD_GIVE(out, cl_addressing_mode, sampler->addressing);
    case CL_SAMPLER_FILTER_MODE:
        return ICD_GIVE(out, cl_filter_mode, sampler->filter);
    case CL_SAMPLER_PROPERTIES:
        return icd_give(out, sampler->properties, sampler->properties_size);
    default:
        return CL_INVALID_VALUE;
    }
}
