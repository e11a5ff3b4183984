/*
 * In a checked launch, the kernel runs on shadows of its ranges, the host compares them before and
 * after, and only a kernel that kept its promises has its changes stored, as that device's.
 */
#include "base/text.h"
#include "check/check.h"
#include "check/exclusion.h"
#include "check/findings.h"
#include "launch/image.h"
#include "program/effects.h"

#include <stdio.h>
#include <stdlib.h>

/* A written byte equals its poison once in 256 times, so it takes this many bytes or runs to be sure. */
enum { PROOF = 8 };

/* A check that does not fit the device tries the next. The last needs no more than the plain launch. */
static const svmx__level levels[] = {
    {64 * SVMX__KIB, true, true}, {128, false, true}, {128, false, false}, {0, false, false}};

typedef struct checked_launch {
    const svmx__call *call;
    svmx__copier copier;
    svmx__shadow *shadows;   /* for each operand */
    svmx__operand *operands; /* what the kernel gets */
    svmx_event *event;
    bool repeatable; /* all that its arguments let it change is shadowed */
    bool in_place;   /* it writes buffers with pointers */
    bool guarded;    /* every shadow has guards */
    bool ran, stored;
} checked_launch;

/* Overlapping updates from one address must see each other. */
static void share(checked_launch *job, size_t index) {
    svmx__shadow *shadow = &job->shadows[index];
    for (size_t i = 0; i < index && shadow->role == SVMX__SHADOWED; i++) {
        svmx__shadow *first = &job->shadows[i];
        if (first->role != SVMX__SHADOWED || first->footprint.mode != SVMX__UPDATE ||
            first->footprint.pointer != shadow->footprint.pointer ||
            !svmx__overlap(first->footprint.touched, shadow->footprint.touched))
            continue;
        first->footprint.size = svmx__max(first->footprint.size, shadow->footprint.size);
        first->footprint.touched =
            (svmx__range){svmx__min(first->footprint.touched.begin, shadow->footprint.touched.begin),
                          svmx__max(first->footprint.touched.end, shadow->footprint.touched.end)};
        first->shared = true;
        shadow->role = SVMX__SHARED;
        shadow->with = i;
    }
}

/* Whether such an image may be written depends on the ranges around it, so those must be the real ones. */
static bool meets_unsure_image(const svmx__call *call, const svmx__footprint *footprint) {
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++)
        if (svmx__image_is_unsure(operand) &&
            svmx__overlap(svmx__footprint_addresses(footprint),
                          svmx__footprint_addresses(&operand->footprints[0])))
            return true;
    return false;
}

/* Gives each operand its role. Needs the lock. */
static void assign_roles(checked_launch *job) {
    const svmx__call *call = job->call;
    svmx_context *context = job->copier.context;
    /* A pointer can reach a kernel in any argument, so it may write such a buffer without naming one. */
    job->repeatable = svmx__link_alone(&context->pointing);
    for (size_t i = 0; i < call->count; i++) {
        const svmx__operand *operand = &call->operands[i];
        svmx__shadow *shadow = &job->shadows[i];
        const bool scratch = operand->kind == &svmx__kind_scratch;
        shadow->footprint =
            scratch ? svmx__footprint_of(NULL, operand->extra, SVMX__OVERWRITE) : operand->footprints[0];
        const svmx__mode mode = shadow->footprint.mode;
        const svmx__buffer *buffer = svmx__buffer_at(context, shadow->footprint.pointer);
        const bool pointers = buffer && shadow->footprint.size > 0 && (buffer->flags & SVMX_ALLOC_POINTERS);
        shadow->hidden = !buffer || (buffer->flags & SVMX__ALLOC_HIDDEN);
        job->in_place |= pointers && mode != SVMX__READ;
        job->repeatable &= operand->kind != &svmx__kind_mem && !svmx__image_is_unsure(operand);
        if (svmx__length(shadow->footprint.touched) == 0 || operand->parameter->kind == SVMX__IS_CONSTANT ||
            (operand->kind == &svmx__kind_image && mode == SVMX__READ))
            continue;
        if (!pointers && !(mode == SVMX__READ && meets_unsure_image(call, &shadow->footprint)))
            shadow->role = SVMX__SHADOWED;
        else if (mode == SVMX__READ || mode == SVMX__UPDATE)
            shadow->role = SVMX__IN_PLACE;
        if (mode == SVMX__UPDATE)
            share(job, i);
    }
    /* Such a launch may write to every buffer with pointers. */
    for (svmx__shadow *shadow = job->shadows; shadow < job->shadows + call->count; shadow++)
        if (job->in_place && shadow->role == SVMX__IN_PLACE && shadow->footprint.mode == SVMX__READ)
            shadow->role = SVMX__UNWATCHED;
}

static svmx__operand stand_in(const checked_launch *job, size_t index) {
    svmx__operand made = job->call->operands[index];
    svmx__footprint *footprint = &made.footprints[0];
    const svmx__shadow *own = &job->shadows[index];
    const svmx__shadow *shadow = own->role == SVMX__SHARED ? &job->shadows[own->with] : own;
    if (shadow->role != SVMX__SHADOWED)
        return made;
    const bool image = made.kind == &svmx__kind_image;
    size_t size = shadow->size - shadow->lead;
    /* An image has its size, and an unknown parameter may be a constant one, which has a limit. */
    if (image || (footprint->mode == SVMX__READ && made.parameter->kind == SVMX__IS_UNKNOWN))
        size = svmx__min(size, footprint->size);
    /* Only updates may overlap, so those that share a shadow stay updates. */
    footprint->mode = shadow->shared ? SVMX__UPDATE : SVMX__WRITE;
    footprint->pointer = shadow->buffer + shadow->lead;
    footprint->size = shadow->shared ? size - size % footprint->rule.element : size;
    footprint->touched = (svmx__range){0, footprint->size};
    made.extra = image ? made.extra : 0;
    return made;
}

static svmx_status report_finding(const checked_launch *job, size_t index, ptrdiff_t offset) {
    const svmx__call *call = job->call;
    const svmx__operand *operand = &call->operands[index];
    const char *pointer = operand->footprints[0].pointer;
    const char *name = operand->parameter->name;
    char place[192] = "";
    svmx__enter(job->copier.context);
    const svmx__buffer *buffer = svmx__buffer_at(job->copier.context, pointer);
    if (buffer && !job->shadows[index].hidden)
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
    for (size_t i = 0; i < call.count; i++) {
        SVMX__TRY(svmx__shadow_load(&job->shadows[i], &job->copier, i, run));
        job->operands[i] = stand_in(job, i);
    }
    call.operands = job->operands;
    call.internal = job->ran;
    call.event = call.event && !job->ran ? &job->event : NULL;
    SVMX__TRY(svmx__launch_plain(&call));
    job->ran = true;
    for (size_t i = 0; i < call.count; i++)
        SVMX__TRY(svmx__shadow_read(&job->shadows[i], &job->copier));
    return SVMX_OK;
}

/* Runs the kernel until it is clear that it wrote every byte of its overwrites, or that it did not. */
static svmx_status run_and_compare(checked_launch *job) {
    svmx_program *program = job->call->kernel->program;
    bool doubt = true;
    for (unsigned run = 0; doubt; run++) {
        SVMX__TRY(run_once(job, run));
        doubt = false;
        for (size_t i = 0; i < job->call->count && !job->copier.failure; i++) {
            ptrdiff_t offset;
            if (svmx__find_changes(&job->shadows[i], &offset) != SVMX_OK)
                return report_finding(job, i, offset);
            if (svmx__find_unwritten(&job->shadows[i], 1, &offset) == SVMX_OK)
                continue;
            const bool repeats = job->repeatable && svmx__has_no_effects(program, job->call->device);
            if ((!repeats || run + 1 == PROOF) &&
                svmx__find_unwritten(&job->shadows[i], repeats ? 1 : PROOF, &offset) != SVMX_OK)
                return report_finding(job, i, offset);
            doubt = repeats;
        }
    }
    return SVMX_OK;
}

static bool is_output(const svmx__shadow *shadow) {
    return shadow->footprint.pointer && shadow->footprint.mode != SVMX__READ;
}

/* Updates go first: they take the most memory, and may be holding some. */
static svmx_status commit(checked_launch *job) {
    svmx__shadow *end = job->shadows + job->call->count;
    for (svmx__shadow *shadow = job->shadows; shadow < end; shadow++)
        svmx__shadow_vacate(shadow, &job->copier);
    for (int updates = 1; updates >= 0; updates--) {
        for (svmx__shadow *shadow = job->shadows; shadow < end; shadow++) {
            if (shadow->role != SVMX__SHADOWED || !is_output(shadow) ||
                (shadow->footprint.mode == SVMX__UPDATE) != updates)
                continue;
            SVMX__TRY(svmx__shadow_commit(shadow, &job->copier));
            job->stored = true;
        }
        for (svmx__shadow *shadow = job->shadows; shadow < end; shadow++)
            if (shadow->footprint.mode == SVMX__UPDATE)
                svmx__shadow_close(shadow, &job->copier);
    }
    return SVMX_OK;
}

/* The plain launch has counted for the buffers that it was given. */
static void count_launch(const checked_launch *job) {
    svmx_context *context = job->copier.context;
    svmx__enter(context);
    for (size_t i = 0; i < job->call->count; i++) {
        svmx__buffer *buffer = svmx__buffer_at(context, job->shadows[i].footprint.pointer);
        bool first = buffer && job->shadows[i].role == SVMX__SHADOWED;
        for (const svmx__shadow *other = job->shadows; other < job->shadows + job->call->count && first;
             other++)
            first = svmx__buffer_at(context, other->footprint.pointer) != buffer ||
                    other->role == SVMX__SHARED ||
                    (other->role == SVMX__SHADOWED && other >= &job->shadows[i]);
        if (first)
            buffer->counters.launches++;
    }
    svmx__unlock(&context->scheduler);
}

static svmx_status check_at(checked_launch *job, const svmx__level *level) {
    job->guarded = true;
    for (svmx__shadow *shadow = job->shadows; shadow < job->shadows + job->call->count; shadow++) {
        SVMX__TRY(svmx__shadow_open(shadow, &job->copier, level));
        job->guarded &=
            shadow->role != SVMX__SHADOWED || shadow->size > shadow->lead + shadow->footprint.size;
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
    svmx__enter(job->copier.context);
    assign_roles(job);
    svmx__unlock(&job->copier.context->scheduler);
    do {
        status = check_at(job, &levels[tries++]);
        for (size_t arg = 0; arg < job->call->count; arg++)
            svmx__shadow_close(&job->shadows[arg], &job->copier);
        svmx__copier_clear(&job->copier);
    } while (lacks_memory(status) && !job->ran && tries < SVMX__COUNT(levels));
    /* An input has failed, so the kernel will not run, and its outputs must fail too. */
    if (!job->ran && status == SVMX_OK)
        return svmx__launch_plain(job->call);
    if (!job->ran && (lacks_memory(status) || status == SVMX_ERROR_BUSY))
        return launch_unchecked(job->call);
    if (status == SVMX_OK && (tries > 1 || !job->guarded))
        say_unchecked(job->call, true,
                      "memory is too short for all the checks, so a stray write may go unnoticed");
    /* A launch that stops with only some of its changes made has failed, as a command may. */
    if (status != SVMX_OK && status != SVMX_ERROR_CHECK && (job->stored || (job->ran && job->in_place)))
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
    checked_launch job = {call,
                          {call->kernel->program->context, call->device},
                          calloc(call->count, sizeof(svmx__shadow)),
                          calloc(call->count, sizeof(svmx__operand))};
    svmx__exclusion exclusion;
    svmx_status status =
        job.shadows && job.operands ? svmx__exclusion_begin(&exclusion, call) : SVMX__NO_MEMORY();
    if (status == SVMX_OK) {
        status = launch(&job);
        svmx__exclusion_end(job.copier.context);
    }
    free(job.shadows);
    free(job.operands);
    return status;
}
