/*
 * In a checked launch, the kernel runs on shadows of its ranges, the host compares them before and
 * after, and only a kernel that kept its promises has its changes stored, as that device's.
 */
#include "base/text.h"
#include "check/assign.h"
#include "check/check.h"
#include "check/exclusion.h"
#include "check/findings.h"
#include "launch/image.h"

#include <stdio.h>
#include <stdlib.h>

/* A written byte equals its poison once in 256 times, so it takes this many bytes or runs to be sure. */
enum { PROOF = 8 };

enum { GUARD = 64 << 10 };

/* A check that does not fit the device tries the next. The last needs no more than the plain launch. */
static const svmx__level levels[] = {
    {GUARD, true, true}, {GUARD, false, true}, {128, false, true}, {128, false, false}, {0, false, false}};

typedef struct checked_launch {
    const svmx__call *call;
    svmx__copier copier;
    svmx__shadows all;
    svmx__operand *operands; /* what the kernel gets */
    svmx_event *event;
    bool guarded; /* every shadow has guards */
    bool ran, stored;
} checked_launch;

#define EACH_SHADOW(job) \
    for (svmx__shadow *shadow = (job)->all.each; shadow < (job)->all.each + (job)->all.count; shadow++)

static void stand_in(svmx__operand *operand, const svmx__shadow *shadow, const svmx__footprint *real) {
    svmx__footprint *made = &operand->footprints[0];
    const bool image = operand->kind == &svmx__kind_image;
    *made = svmx__shadow_stand_in(shadow, real);
    /* An image has its size, and an unknown parameter may be a constant one, which has a limit. */
    if (image || (real->mode == SVMX__READ && operand->parameter->kind == SVMX__IS_UNKNOWN))
        made->size = made->touched.end = svmx__min(made->size, real->size);
    operand->extra = image ? operand->extra : 0;
}

static svmx_status report_finding(const checked_launch *job, const svmx__shadow *shadow,
                                  svmx__finding finding) {
    const svmx__call *call = job->call;
    const svmx__operand *operand = &call->operands[finding.operand];
    const ptrdiff_t offset = finding.offset;
    const char *pointer = operand->footprints[0].pointer;
    const char *name = operand->parameter->name;
    char place[192] = "";
    svmx__enter(job->copier.context);
    const svmx__buffer *buffer = svmx__buffer_at(job->copier.context, pointer);
    if (buffer && !shadow->hidden)
        (void)snprintf(place, sizeof place, " (byte %td of %.128s)", pointer - buffer->host.base + offset,
                       svmx__buffer_name(buffer));
    svmx__unlock(&job->copier.context->scheduler);
    name += *name && operand->kind->prefix ? strlen(operand->kind->prefix) : 0;
    svmx__say_first("kernel %.200s, argument %zu%s%s%s, on device %u, at offset %td%s: ",
                    call->kernel->entries[call->device].name, operand->index, *name ? " `" : "", name,
                    *name ? "`" : "", call->device, offset, place);
    return SVMX_ERROR_CHECK;
}

static svmx_status run_once(checked_launch *job, unsigned run) {
    svmx__call call = *job->call;
    memcpy(job->operands, call.operands, call.count * sizeof *call.operands);
    EACH_SHADOW(job) {
        SVMX__TRY(svmx__shadow_load(shadow, &job->copier, run));
        for (size_t i = 0; i < shadow->count && !shadow->in_place; i++)
            stand_in(&job->operands[shadow->operands[i]], shadow, &shadow->footprints[i]);
    }
    call.operands = job->operands;
    call.internal = job->ran;
    call.event = call.event && !job->ran ? &job->event : NULL;
    SVMX__TRY(svmx__launch_plain(&call));
    job->ran = true;
    EACH_SHADOW(job) {
        SVMX__TRY(svmx__shadow_read(shadow, &job->copier));
    }
    return SVMX_OK;
}

/* Runs the kernel until it is clear that it wrote every byte of its overwrites, or that it did not. */
static svmx_status run_and_compare(checked_launch *job) {
    const bool repeats = job->all.repeatable;
    bool doubt = true;
    for (unsigned run = 0; doubt; run++) {
        SVMX__TRY(run_once(job, run));
        doubt = false;
        if (job->copier.failure)
            break;
        EACH_SHADOW(job) {
            svmx__finding finding;
            if (svmx__find_changes(shadow, &finding) != SVMX_OK)
                return report_finding(job, shadow, finding);
            if (svmx__find_unwritten(shadow, 1, &finding) == SVMX_OK)
                continue;
            if ((!repeats || run + 1 == PROOF) &&
                svmx__find_unwritten(shadow, repeats ? 1 : PROOF, &finding) != SVMX_OK)
                return report_finding(job, shadow, finding);
            doubt = repeats;
        }
    }
    return SVMX_OK;
}

/* Updates go first: they take the most memory, and may be holding some. */
static svmx_status commit(checked_launch *job) {
    EACH_SHADOW(job) {
        svmx__shadow_vacate(shadow, &job->copier);
    }
    for (int updates = 1; updates >= 0; updates--) {
        EACH_SHADOW(job) {
            if (svmx__shadow_has(shadow, SVMX__UPDATE) == updates)
                SVMX__TRY(svmx__shadow_commit(shadow, &job->copier, &job->stored));
        }
        EACH_SHADOW(job) {
            if (svmx__shadow_has(shadow, SVMX__UPDATE))
                svmx__shadow_close(shadow, &job->copier);
        }
    }
    return SVMX_OK;
}

static svmx__buffer *buffer_touched(svmx_context *context, const svmx__operand *operand) {
    const svmx__footprint *footprint = &operand->footprints[0];
    return svmx__length(footprint->touched) ? svmx__buffer_at(context, footprint->pointer) : NULL;
}

/* The plain launch has counted for the buffers that it was given. */
static void count_launch(const checked_launch *job) {
    svmx_context *context = job->copier.context;
    const svmx__operand *real = job->call->operands;
    svmx__enter(context);
    for (size_t i = 0; i < job->call->count; i++) {
        svmx__buffer *buffer = buffer_touched(context, &real[i]);
        for (size_t j = 0; j < job->call->count && buffer; j++)
            if (buffer_touched(context, &job->operands[j]) == buffer ||
                (j < i && buffer_touched(context, &real[j]) == buffer))
                buffer = NULL;
        if (buffer)
            buffer->counters.launches++;
    }
    svmx__unlock(&context->scheduler);
}

static svmx_status check_at(checked_launch *job, const svmx__level *level) {
    const svmx__device *device = svmx__call_device(job->call);
    size_t needed = 0;
    job->guarded = level->guard == GUARD;
    EACH_SHADOW(job) {
        svmx__shadow_lay_out(shadow, device, level);
        needed += shadow->in_place ? 0 : shadow->size;
        job->guarded &= shadow->in_place || shadow->guard > 0;
    }
    if (needed > device->budget)
        return SVMX__FAIL(SVMX_ERROR_DEVICE_MEMORY, "they take %zu bytes, but the device's budget is %zu",
                          needed, device->budget);
    EACH_SHADOW(job) {
        SVMX__TRY(svmx__shadow_open(shadow, &job->copier, level));
    }
    if (job->copier.failure)
        return SVMX_OK;
    SVMX__TRY(run_and_compare(job));
    count_launch(job);
    return commit(job);
}

/* The launch has succeeded, and no status could say this without changing what the program does. */
static void say_unchecked(const svmx__call *call, bool in_part, const char *why) {
    svmx__entry *entry = &call->kernel->entries[call->device];
    char name[256];
    char reason[1024];
    if (entry->warnings & 1U << in_part)
        return;
    entry->warnings |= 1U << in_part;
    fprintf(stderr, "svmx: kernel %s ran %s on device %u: %s\n",
            svmx__escape(name, sizeof name, entry->name, SVMX__FOR_TERMINAL),
            in_part ? "only partly checked" : "unchecked", call->device,
            svmx__escape(reason, sizeof reason, why, SVMX__FOR_TERMINAL));
}

/* The plain launch may need less than a check. If not, it knows what to say. */
static svmx_status launch_unchecked(const svmx__call *call) {
    char why[512];
    (void)snprintf(why, sizeof why, "checking mode cannot copy its ranges: %s", svmx_error_message());
    SVMX__TRY(svmx__launch_plain(call));
    say_unchecked(call, false, why);
    return SVMX_OK;
}

static bool lacks_memory(svmx_status status) {
    return status == SVMX_ERROR_DEVICE_MEMORY || status == SVMX_ERROR_HOST_MEMORY;
}

static svmx_status launch(checked_launch *job) {
    svmx_status status;
    size_t tries = 0;
    SVMX__TRY(svmx__shadows_assign(&job->all, job->call));
    do {
        status = check_at(job, &levels[tries++]);
        EACH_SHADOW(job) {
            svmx__shadow_close(shadow, &job->copier);
        }
        svmx__copier_clear(&job->copier);
    } while (lacks_memory(status) && !job->ran && tries < SVMX__COUNT(levels));
    /* An input has failed, so the kernel will not run, and its outputs must fail too. */
    if (!job->ran && status == SVMX_OK)
        return svmx__launch_plain(job->call);
    if (!job->ran && (lacks_memory(status) || status == SVMX_ERROR_BUSY))
        return launch_unchecked(job->call);
    if (status == SVMX_OK && !job->guarded)
        say_unchecked(job->call, true,
                      "memory is too short for all the checks, so a stray write may go unnoticed");
    /* A launch that stops with only some of its changes made has failed, as a command may. */
    if (status != SVMX_OK && status != SVMX_ERROR_CHECK && (job->stored || (job->ran && job->all.in_place)))
        svmx__launch_fail(job->call, status);
    if (status == SVMX_OK && job->event)
        *job->call->event = job->event;
    else
        svmx_event_release(job->event);
    return status;
}

svmx_status svmx__launch_checked(const svmx__call *call) {
    if (call->count == 0)
        return svmx__launch_plain(call);
    checked_launch job = {
        call, {svmx__call_context(call), call}, .operands = calloc(call->count, sizeof(svmx__operand))};
    svmx__exclusion exclusion;
    svmx_status status = job.operands ? svmx__exclusion_begin(&exclusion, call) : SVMX__NO_MEMORY();
    if (status == SVMX_OK) {
        status = launch(&job);
        svmx__exclusion_end(job.copier.context);
    }
    svmx__shadows_free(&job.all);
    free(job.operands);
    return status;
}
