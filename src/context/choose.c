#include "context/choose.h"

#include <stdio.h>

/* In auto's order. */
static const svmx__storage *const strategies[] = {&svmx__fine, &svmx__coarse, &svmx__fallback_copy};

static void explain(svmx_context *context, const char *lead, const char *name, const char *why) {
    const size_t used = strlen(context->reason);
    (void)snprintf(context->reason + used, sizeof context->reason - used, "%s%s%s: %s.", used ? " " : "",
                   lead, name, why);
}

static bool together(const svmx__device *a, const svmx__device *b) {
    return a->cl ? a->cl == b->cl : a->hardware.platform == b->hardware.platform;
}

/* Before the cl_contexts exist, this takes each platform for one. */
bool svmx__one_context(const svmx_context *context) {
    for (unsigned d = 1; d < context->count; d++)
        if (!together(&context->devices[0], &context->devices[d]))
            return false;
    return true;
}

static bool would_spill(const svmx_context *context, const svmx__storage *storage) {
    for (const svmx__device *a = context->devices; a < context->devices + context->count; a++)
        for (const svmx__device *b = context->devices; b < a; b++)
            if (together(a, b) && a->hardware.id != b->hardware.id &&
                (storage->spills(&a->hardware) || storage->spills(&b->hardware)))
                return true;
    return false;
}

/* Makes the cl_context of device `first`, and of the later devices that share it. */
static svmx_status open_group(svmx_context *context, unsigned first) {
    svmx__device *leader = &context->devices[first];
    const unsigned end = context->separate ? first + 1 : context->count;
    cl_device_id ids[SVMX_MAX_DEVICES];
    cl_uint count = 0;
    for (unsigned d = first; d < end; d++) {
        const svmx__hardware *hardware = &context->devices[d].hardware;
        cl_uint seen = 0; /* drivers refuse a device that is listed twice */
        while (seen < count && ids[seen] != hardware->id)
            seen++;
        if (hardware->platform == leader->hardware.platform && seen == count)
            ids[count++] = hardware->id;
    }
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)leader->hardware.platform, 0};
    cl_int code;
    leader->cl = clCreateContext(properties, count, ids, NULL, NULL, &code);
    SVMX__TRY(svmx__opencl_status(code, "clCreateContext", first));
    for (unsigned d = first + 1; d < end; d++) {
        if (context->devices[d].hardware.platform == leader->hardware.platform) {
            SVMX__TRY(SVMX__CL(d, clRetainContext, leader->cl));
            context->devices[d].cl = leader->cl;
        }
    }
    return SVMX_OK;
}

static svmx_status try_strategy(svmx_context *context, const svmx__storage *storage, svmx_contexts grouping) {
    const bool grouped = context->devices[0].cl != NULL;
    const bool apart = !grouped && grouping == SVMX_CONTEXTS_SEPARATE;
    const svmx__candidates candidates = {context->devices, context->count, context->forced,
                                         context->count == 1 || (!apart && svmx__one_context(context))};
    SVMX__TRY(storage->suits(&candidates));
    const bool spills = !apart && would_spill(context, storage);
    const bool may_part = !grouped && grouping == SVMX_CONTEXTS_AUTO;
    if (spills && !may_part && !context->forced && storage->oversize)
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED,
                          "in a shared cl_context this driver keeps SVM in host memory");
    if (!grouped)
        context->separate = apart || (spills && may_part);
    for (unsigned d = 0; d < context->count; d++)
        if (!context->devices[d].cl)
            SVMX__TRY(open_group(context, d));
    if (storage->prove)
        SVMX__TRY(storage->prove(&candidates, &context->prelude, &context->standard));

    context->storage = storage;
    explain(context, "Using ", svmx_strategy_name(storage->id),
            context->forced ? "it was asked for" : storage->merit);
    if (spills && may_part)
        explain(context, "Using ", "separate contexts",
                "in a shared one this driver keeps data in host memory");
    return SVMX_OK;
}

svmx_status svmx__choose(svmx_context *context, const svmx_options *options) {
    context->forced = options->strategy != SVMX_STRATEGY_AUTO;
    svmx_status status = SVMX_ERROR_UNSUPPORTED;
    for (size_t i = 0; i < SVMX__COUNT(strategies) && status == SVMX_ERROR_UNSUPPORTED; i++) {
        const svmx__storage *storage = strategies[i];
        if (context->forced && storage->id != options->strategy)
            continue;
        status = try_strategy(context, storage, options->contexts);
        if (status == SVMX_ERROR_UNSUPPORTED && context->forced)
            svmx__say_first("the strategy %s is not available: ", svmx_strategy_name(storage->id));
        else if (status == SVMX_ERROR_UNSUPPORTED)
            explain(context, "Not ", svmx_strategy_name(storage->id), svmx_error_message());
    }
    return status;
}

const svmx__storage *svmx__storage_for(const svmx_context *context, size_t size) {
    const svmx__storage *storage = context->storage;
    const size_t pinned = context->promised + size * context->svm_pins;
    const bool fits = size <= context->largest_svm && pinned <= context->pinned_budget / 2 &&
                      (!context->svm_pins || context->pinned + pinned <= context->pinned_budget);
    return context->forced || !storage->oversize || fits ? storage->replicas : storage->oversize;
}

svmx_status svmx__check_pointers(const svmx_context *context, unsigned flags) {
    if (flags & SVMX_ALLOC_REPLICAS)
        return SVMX__INVALID(
            "SVMX_ALLOC_POINTERS needs one address everywhere, so it excludes SVMX_ALLOC_REPLICAS");
    if (!context->storage->oversize)
        return SVMX__FAIL(
            SVMX_ERROR_UNSUPPORTED,
            "SVMX_ALLOC_POINTERS needs SVM, but the strategy is copy; on devices that have SVM, "
            "set SVMX_STRATEGY=coarse and SVMX_CONTEXTS=shared");
    if (!svmx__one_context(context))
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED,
                          "SVMX_ALLOC_POINTERS needs all devices in one cl_context; choose devices of one "
                          "platform, and set SVMX_CONTEXTS=shared");
    return SVMX_OK;
}
