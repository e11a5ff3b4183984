#include "context/choose.h"

#include "context/overlap.h"

#include <stdarg.h>
#include <stdio.h>

extern const svmx__storage svmx__fine, svmx__coarse, svmx__fallback_copy;

/* In auto's order. */
static const svmx__storage *const strategies[] = {&svmx__fine, &svmx__coarse, &svmx__fallback_copy};

__attribute__((format(printf, 2, 3))) static void explain(svmx_context *context, const char *format, ...) {
    size_t used = strlen(context->reason);
    va_list arguments;
    if (used > 0 && used + 1 < sizeof context->reason)
        context->reason[used++] = ' ';
    va_start(arguments, format);
    (void)vsnprintf(context->reason + used, sizeof context->reason - used, format, arguments);
    va_end(arguments);
}

/* Records why auto has given each device a cl_context, and what would keep them in one. */
static void refuse_pointers(svmx_context *context, const char *flaw, const char *settings) {
    (void)snprintf(context->no_pointers, sizeof context->no_pointers,
                   "all devices in one cl_context, where this driver %s; to have one all the same, choose "
                   "devices of one platform, and set %s",
                   flaw, settings);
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

/* What a driver would do to the storage's blocks if its devices shared a cl_context, or NULL. */
static const char *shared_flaw(const svmx_context *context, const svmx__storage *storage) {
    for (const svmx__device *a = context->devices; a < context->devices + context->count; a++)
        for (const svmx__device *b = context->devices; b < context->devices + context->count; b++)
            if (together(a, b) && a->hardware.id != b->hardware.id && storage->shared_flaw(&a->hardware))
                return storage->shared_flaw(&a->hardware);
    return NULL;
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

static svmx_status open_groups(svmx_context *context) {
    for (unsigned d = 0; d < context->count; d++)
        if (!context->devices[d].cl)
            SVMX__TRY(open_group(context, d));
    return SVMX_OK;
}

static svmx_status try_strategy(svmx_context *context, const svmx__storage *storage, svmx_contexts grouping) {
    const bool grouped = context->devices[0].cl != NULL;
    const bool apart = !grouped && grouping == SVMX_CONTEXTS_SEPARATE;
    const svmx__candidates candidates = {context->devices, context->count, context->forced,
                                         context->count == 1 || (!apart && svmx__one_context(context))};
    SVMX__TRY(storage->suits(&candidates));
    const char *flaw = apart ? NULL : shared_flaw(context, storage);
    const bool may_separate = !grouped && grouping == SVMX_CONTEXTS_AUTO;
    if (flaw && !may_separate && !context->forced && storage->svm)
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "in a shared cl_context this driver %s", flaw);
    if (!grouped)
        context->separate = apart || (flaw && may_separate);
    SVMX__TRY(open_groups(context));
    if (storage->prove)
        SVMX__TRY(storage->prove(&candidates, &context->prelude, &context->standard));

    context->storage = storage;
    explain(context, "Using %s: %s.", svmx_strategy_name(storage->id),
            context->forced ? "it was asked for" : storage->merit);
    if (flaw && may_separate) {
        refuse_pointers(context, flaw, "SVMX_STRATEGY=coarse and SVMX_CONTEXTS=shared");
        explain(context, "Using separate contexts: in a shared one this driver %s.", flaw);
    }
    return SVMX_OK;
}

/* Steps down from SVM for the buffers that can do without it. */
static void weigh_svm(svmx_context *context) {
    const bool optional = !context->forced && context->storage->svm && !context->storage->in_place;
    for (unsigned d = 0; d < context->count && optional && !context->avoids_svm; d++) {
        const char *cost = context->devices[d].hardware.quirks.svm_cost;
        context->avoids_svm = cost != NULL;
        if (cost)
            explain(context,
                    "Using copy, with cl_mem replicas, for every buffer without pointers: the driver of "
                    "device %u %s.",
                    d, cost);
    }
}

/* The first card that shares a cl_context with card `d` and is another, if `d` is the first there. */
static const svmx__device *partner_of(const svmx_context *context, unsigned d) {
    const svmx__device *first = &context->devices[d];
    for (const svmx__device *other = context->devices; other < context->devices + context->count; other++) {
        if (other->cl != first->cl || !svmx__is_card(&other->hardware))
            continue;
        if (other < first || other->hardware.id != first->hardware.id)
            return other > first && svmx__is_card(&first->hardware) ? other : NULL;
    }
    return NULL;
}

/* Separates the cards if one cl_context runs them one at a time. A test that fails has shown nothing. */
static svmx_status test_sharing(svmx_context *context) {
    for (unsigned d = 0; d < context->count && !context->separate; d++) {
        const svmx__device *other = partner_of(context, d);
        if (!other)
            continue;
        if (svmx__overlap_measure(&context->devices[d], other, &context->separate) != SVMX_OK)
            explain(context, "The test of a shared context failed: %.200s.", svmx_error_message());
        else if (context->separate)
            explain(
                context,
                "Using separate contexts: in a test, devices %u and %u ran one at a time in a shared one.", d,
                other->index);
        else
            explain(context, "A test of devices %u and %u found no gain in separate contexts.", d,
                    other->index);
    }
    if (!context->separate)
        return SVMX_OK;
    refuse_pointers(context, "runs one card at a time", "SVMX_CONTEXTS=shared");
    for (svmx__device *device = context->devices; device < context->devices + context->count; device++) {
        (void)clReleaseContext(device->cl);
        device->cl = NULL;
    }
    return open_groups(context);
}

svmx_status svmx__choose(svmx_context *context, const svmx_options *options) {
    const bool may_separate = !context->devices[0].cl && options->contexts == SVMX_CONTEXTS_AUTO;
    context->plain = &svmx__fallback_copy;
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
            explain(context, "Not %s: %s.", svmx_strategy_name(storage->id), svmx_error_message());
    }
    SVMX__TRY(status);
    weigh_svm(context);
    if (may_separate && !context->separate && !context->storage->in_place)
        SVMX__TRY(test_sharing(context));
    if (!context->storage->svm)
        (void)snprintf(
            context->no_pointers, sizeof context->no_pointers,
            "SVM, but the strategy is copy; on devices that have SVM, set SVMX_STRATEGY=coarse and "
            "SVMX_CONTEXTS=shared");
    else if (!context->no_pointers[0] && !svmx__one_context(context))
        (void)snprintf(context->no_pointers, sizeof context->no_pointers,
                       "all devices in one cl_context; choose devices of one platform, and set "
                       "SVMX_CONTEXTS=shared");
    return SVMX_OK;
}
