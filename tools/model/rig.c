#include "rig.h"

#include "model_sources.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char merge_source[] = "typedef struct { uint sum, most, parity; } element;\n"
                                   "element merge(element sum, element next, element start) {\n"
                                   "    sum.sum += next.sum - start.sum;\n"
                                   "    sum.most = max(sum.most, next.most);\n"
                                   "    sum.parity ^= next.parity ^ start.parity;\n"
                                   "    return sum;\n"
                                   "}\n";

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static svmx_status measure_devices(model_rig *rig) {
    rig->least_allocation = rig->least_budget = SIZE_MAX;
    for (unsigned device = 0; device < rig->shape.devices; device++) {
        svmx_device_info info;
        svmx_status status = svmx_device_get_info(rig->context, device, &info, sizeof info);
        if (status != SVMX_OK)
            return status;
        rig->least_allocation = least(rig->least_allocation, info.largest_allocation);
        rig->least_budget = least(rig->least_budget, info.budget);
        if (!info.images)
            rig->shape.features &= ~MODEL_BIT(MODEL_WITH_IMAGES);
    }
    return SVMX_OK;
}

static svmx_status allows_pointers(svmx_context *context, bool *allowed) {
    svmx_status status;
    void *probe = svmx_alloc(context, 1, SVMX_ALLOC_POINTERS, &status);
    *allowed = probe != NULL;
    return status == SVMX_OK || status == SVMX_ERROR_UNSUPPORTED ? svmx_free(context, probe) : status;
}

/* Checking mode reports a write outside a map. */
static svmx_status needs_maps(svmx_context *context, bool *needed) {
    svmx_status status;
    unsigned char *probe = svmx_alloc(context, 1, 0, &status);
    if (!probe)
        return status;
    *probe = 1;
    status = svmx_sync(context);
    *needed = status == SVMX_ERROR_CHECK;
    return status == SVMX_OK || *needed ? svmx_free(context, probe) : status;
}

static svmx_status measure(model_rig *rig, size_t largest_buffer) {
    model_shape *shape = &rig->shape;
    *shape = (model_shape){.devices = svmx_device_count(rig->context), .features = MODEL_ALL_FEATURES};
    svmx_context_info info;
    bool pointers = false;
    svmx_status status = svmx_context_get_info(rig->context, &info, sizeof info);
    if (status == SVMX_OK)
        status = measure_devices(rig);
    if (status == SVMX_OK)
        status = allows_pointers(rig->context, &pointers);
    if (status == SVMX_OK)
        status = needs_maps(rig->context, &shape->needs_maps);
    if (status != SVMX_OK)
        return status;

    if (!pointers)
        shape->features &= ~MODEL_BIT(MODEL_WITH_POINTERS);
    /* Huge buffers are cheap only if they are not in SVM. */
    if (info.largest_buffer < (uint64_t)16 << 30 || info.largest_svm >= (uint64_t)3 << 30)
        shape->features &= ~MODEL_BIT(MODEL_WITH_HUGE);
    for (svmx_type type = SVMX_U8; type <= SVMX_F64; type++)
        for (svmx_op op = SVMX_ADD; op <= SVMX_STORE_ANY; op++)
            if (svmx_device_supports(rig->context, SVMX_ALL_DEVICES, op, type) == SVMX_OK)
                shape->ops[type] |= MODEL_BIT(op);

    shape->largest_buffer = least(largest_buffer, info.largest_buffer);
    shape->largest_large = least(rig->least_budget / 6, 4 * rig->least_allocation);
    shape->largest_argument = least(rig->least_budget / 12, rig->least_allocation / 2);
    shape->largest_pointers = shape->largest_argument / MODEL_BUFFERS;
    rig->tight = rig->least_budget < (size_t)256 << 20 || rig->least_allocation < (size_t)32 << 20;
    return SVMX_OK;
}

/* Oclgrind 21.10 cannot run these kernels once they are optimised. */
static const char *build_options(svmx_context *context) {
    svmx_device_info info;
    const bool known = svmx_device_get_info(context, 0, &info, sizeof info) == SVMX_OK;
    return known && strstr(info.platform, "Oclgrind") ? "-cl-opt-disable" : NULL;
}

svmx_status model_rig_open(model_rig *rig, svmx_context *context, const char *more_source,
                           size_t largest_buffer) {
    *rig = (model_rig){.context = context};
    svmx_status status = measure(rig, largest_buffer);
    if (status != SVMX_OK)
        return status;
    char *source;
    if (asprintf(&source, "%s%s%s", svmx__effect_h, svmx__kernels_cl, more_source) < 0)
        return SVMX_ERROR_HOST_MEMORY;
    status = svmx_program_build(context, source, build_options(context), &rig->program);
    free(source);
    return status;
}

void model_rig_close(model_rig *rig) {
    for (size_t i = 0; i < MODEL_MOST_KERNELS; i++)
        svmx_kernel_release(rig->kernels[i].kernel);
    svmx_merge_release(rig->merge);
    svmx_program_release(rig->program);
}

svmx_status model_rig_kernel(model_rig *rig, const char *name, svmx_kernel **kernel) {
    size_t i = 0;
    while (rig->kernels[i].kernel && strcmp(rig->kernels[i].name, name) != 0)
        i++;
    assert(i + 1 < MODEL_MOST_KERNELS);
    rig->kernels[i].name = name;
    svmx_status status =
        rig->kernels[i].kernel ? SVMX_OK : svmx_kernel_create(rig->program, name, &rig->kernels[i].kernel);
    *kernel = rig->kernels[i].kernel;
    return status;
}

svmx_status model_rig_build_merge(model_rig *rig) {
    return rig->merge ? SVMX_OK
                      : svmx_merge_create(rig->context, merge_source, MODEL_CUSTOM_WORDS * sizeof(model_u32),
                                          &rig->merge);
}
