/* The loop over a program's steps, and the judging of what svmx returns. */
#include "runner.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

svmx_status (*model_validate)(svmx_context *context);

void run_list(runner *run, const char *format, ...) {
    char *end = run->outcome->listing + run->listed;
    va_list args;
    va_start(args, format);
    if (!*run->outcome->cause)
        vsnprintf(end, sizeof run->outcome->listing - run->listed, format, args);
    va_end(args);
    run->listed += strlen(end);
}

bool run_fail(runner *run, const char *format, ...) {
    va_list args;
    va_start(args, format);
    if (!*run->outcome->cause)
        vsnprintf(run->outcome->cause, sizeof run->outcome->cause, format, args);
    va_end(args);
    return false;
}

static void validate(runner *run) {
    if (model_validate && model_validate(run->context) != SVMX_OK)
        run_fail(run, "an invariant of the library is broken: %s", svmx_error_message());
}

bool run_accept(runner *run, svmx_status status, refusals expected) {
    if (status == SVMX_OK) {
        validate(run);
        if (expected.due)
            run_fail(run, "the last call succeeded, and should have returned %s",
                     svmx_status_name((svmx_status)__builtin_ctz(expected.due)));
        return true;
    }
    if (!((expected.due | expected.allowed) & MODEL_BIT(status)))
        return run_fail(run, "%s: %s", svmx_status_name(status), svmx_error_message());
    run_list(run, " -> %s", svmx_status_name(status));
    if (status == SVMX_ERROR_DEVICE_MEMORY || status == SVMX_ERROR_OVERFLOW)
        run->outcome->tally.too_large++;
    else
        run->outcome->tally.clashes++;
    return false;
}

bool run_ok(runner *run, svmx_status status) {
    return run_accept(run, status, (refusals){0});
}

bool run_take_report(runner *run, svmx_status status) {
    if (!(run->reports.possible & MODEL_BIT(status)))
        return false;
    run_list(run, " -> %s", svmx_status_name(status));
    run->reported |= MODEL_BIT(status);
    if (status == SVMX_ERROR_CONFLICT)
        run->outcome->tally.conflicts++;
    else
        run->outcome->tally.overflows++;
    return true;
}

svmx_status run_despite_report(runner *run, svmx_status status) {
    return run_take_report(run, status) ? SVMX_OK : status;
}

void run_hand_over(runner *run, const model_place *place, size_t size, const model_effect *access) {
    shadow_access(run_shadow(run, place), place->offset, size, access);
    if (shadow_take_report(run_shadow(run, place), place->offset, size) && !run->reported)
        run_fail(run, "the last call met a conflict or an overflow in %c, and did not report it",
                 'a' + place->buffer);
}

svmx_status run_map(runner *run, const void *pointer, size_t size, svmx_access access) {
    svmx_status status = svmx_map(run->context, pointer, size, access);
    /* Each call returns one report at most. */
    for (int again = 0; again < MODEL_STEPS && run_take_report(run, status); again++)
        status = svmx_map(run->context, pointer, size, access);
    return status;
}

bool run_wait(runner *run, const model_place *place, size_t size) {
    return run_ok(run, run_despite_report(run, svmx_wait(run->context, run_pointer(run, place), size)));
}

bool run_compare(runner *run, const model_place *place, const unsigned char *bytes, size_t size) {
    size_t first = 0, wrong = shadow_compare(run_shadow(run, place), place->offset, bytes, size, &first);
    run->outcome->tally.bytes_compared += size;
    if (!wrong)
        return true;
    char got[17] = "", wanted[17] = "";
    const unsigned char *model = shadow_bytes(run_shadow(run, place)) + place->offset;
    for (size_t i = 0; i < 8 && first + i < size; i++) {
        snprintf(got + 2 * i, 3, "%02x", bytes[first + i]);
        snprintf(wanted + 2 * i, 3, "%02x", model[first + i]);
    }
    return run_fail(run, "%zu of %zu bytes are wrong; from %c + %zu they are %s, and the model has %s", wrong,
                    size, 'a' + place->buffer, place->offset + first, got, wanted);
}

refusals run_clashes(const runner *run, const model_place *place, size_t size, bool writes) {
    refusals expected = {0};
    if (place->buffer == MODEL_HOST_MEMORY)
        return expected;
    if (writes && run->program->buffers[place->buffer].flags & SVMX_READ_ONLY)
        *(size ? &expected.due : &expected.allowed) |= MODEL_BIT(SVMX_ERROR_INVALID);
    for (unsigned m = 0; m < run->map_count; m++) {
        const model_step *map = run->maps[m].step;
        if (map->places[0].buffer == place->buffer && (writes || map->plan.effects[0].kind != MODEL_READ) &&
            model_overlap(map->places[0].offset, run->maps[m].reach, place->offset, size))
            expected.due |= MODEL_BIT(SVMX_ERROR_BUSY);
    }
    return expected;
}

bool run_may_not_fit(const runner *run, size_t largest, size_t total) {
    /* Leaves room for alignment, twins and the merge's scratch memory. */
    return largest > run->rig->least_allocation / 4 * 3 || total > run->rig->least_budget / 4;
}

unsigned run_device(const runner *run, const model_step *step) {
    bool hint = step->call == MODEL_PREFETCH || step->call == MODEL_EVICT;
    bool paints = step->call == MODEL_IMAGE && step->plan.effects[0].kind == MODEL_WRITE;
    if ((hint && step->variant % 4 == 0) || ((paints || step->call == MODEL_GATHER) && step->variant & 0x100))
        return SVMX_ALL_DEVICES;
    if (step->call == MODEL_PREFETCH && step->variant % 4 == 1)
        return SVMX_HOST;
    return run->program->devices[step->lane];
}

bool run_goes_across(const model_step *step) {
    /* Plain slices follow the last dimension. */
    for (unsigned r = 0; r < MODEL_RANGES; r++)
        if (step->plan.effects[r].flags & MODEL_SLICED && !step->plan.effects[r].layout.run)
            return false;
    bool idles = step->call <= MODEL_STREAM || step->call == MODEL_INDEXED; /* in the second row */
    return model_spread(step) != MODEL_LAUNCH && idles && (step->variant & 0xc00) == 0;
}

static bool run_sync(runner *run) {
    static const model_effect read = {.kind = MODEL_READ};
    svmx_status status = svmx_sync(run->context);
    for (int again = 0; again < MODEL_STEPS && run_take_report(run, status); again++)
        status = svmx_sync(run->context);
    bool right = run_ok(run, status);
    for (unsigned b = 0; b < MODEL_BUFFERS; b++)
        if (run->buffers[b].base)
            run_hand_over(run, &(model_place){.buffer = b}, run->program->buffers[b].size, &read);
    if (run->reports.certain & ~run->reported)
        run_fail(run, "there was a conflict or an overflow, and no call up to the sync reported it");
    run->reports = (shadow_reports){0};
    run->reported = 0;
    return right;
}

/* However its ranges overlap, a device holds only a small multiple of a buffer. Stores and the custom merge
 * keep more replicas. */
static void check_held(runner *run, unsigned buffer) {
    enum { SLACK = 16384 };
    size_t multiple = 4;
    for (const model_step *step = run->program->steps; step < run->program->steps + run->program->count;
         step++)
        for (unsigned r = 0; r < MODEL_RANGES; r++)
            if (step->places[r].buffer == buffer &&
                (model_stores(&step->plan.effects[r]) || step->plan.effects[r].kind == MODEL_CUSTOM))
                multiple = 20;
    const model_place whole = {.buffer = buffer};
    size_t size = run->program->buffers[buffer].size;
    svmx_counters counters;
    if (run_wait(run, &whole, size) &&
        run_ok(run, svmx_buffer_get_counters(run->context, run_pointer(run, &whole), &counters,
                                             sizeof counters)) &&
        counters.device_bytes > run->rig->shape.devices * (multiple * size + SLACK))
        run_fail(run, "the devices hold %" PRIu64 " bytes for the %zu of %c", counters.device_bytes, size,
                 'a' + buffer);
}

static void turn_to_ranges(runner *run, const model_step *step) {
    bool one_device = (step->call <= MODEL_PEEK || step->call == MODEL_LEASE) &&
                      model_spread(step) == MODEL_LAUNCH && step->call != MODEL_GATHER &&
                      step->call != MODEL_SHARDED && step->call != MODEL_APPEND &&
                      run_device(run, step) != SVMX_ALL_DEVICES;
    for (unsigned r = 0; step->call != MODEL_MAP && r < MODEL_RANGES && step->plan.effects[r].kind; r++)
        if (step->places[r].buffer != MODEL_HOST_MEMORY)
            shadow_turn_to(run_shadow(run, &step->places[r]), step->places[r].offset, model_extent(step, r),
                           one_device ? MODEL_BIT(step->lane) : MODEL_BIT(MODEL_LANES) - 1,
                           step->rows || step->plan.effects[r].flags & MODEL_SLICED ||
                               step->call == MODEL_SHARDED || step->call == MODEL_LARGE ||
                               step->call == MODEL_AUTO || model_looks_up(step));
}

static bool run_slide(runner *run, const model_step *step) {
    model_step window = *step;
    bool done = false;
    for (unsigned i = 0; i <= step->slides && !*run->outcome->cause; i++) {
        turn_to_ranges(run, &window);
        done |= (step->call == MODEL_PEEK ? run_peek : run_launch)(run, &window);
        window.places[0].offset += step->advance;
    }
    check_held(run, step->places[0].buffer);
    return done;
}

static bool run_step(runner *run, const model_step *step) {
    for (unsigned r = 0; r < MODEL_RANGES && step->plan.effects[r].kind; r++)
        if (step->places[r].buffer != MODEL_HOST_MEMORY && !run_make_buffer(run, step->places[r].buffer))
            return false;
    if (step->call == MODEL_UNMAP && !run->map_count)
        return false;
    run_list_step(run, step);
    if (step->slides)
        return run_slide(run, step);
    turn_to_ranges(run, step);
    switch (step->call) {
    case MODEL_INDEXED:
    case MODEL_GATHER:
        return run_lookup(run, step);
    case MODEL_APPEND:
        return run_append(run, step);
    case MODEL_PEEK:
        return run_peek(run, step);
    case MODEL_MAP:
        return run_open_map(run, step) && (step->hold || run_close_map(run, run->map_count - 1));
    case MODEL_UNMAP:
        run_list(run, " of step %td", run->maps[step->variant % run->map_count].step - run->program->steps);
        return run_close_map(run, step->variant % run->map_count);
    case MODEL_SYNC:
        return run_sync(run);
    case MODEL_FREE:
        return run_free_buffer(run, step->places[0].buffer);
    case MODEL_FILL:
        return run_fill(run, step);
    case MODEL_COPY:
        return run_copy(run, step);
    case MODEL_PREFETCH:
    case MODEL_EVICT:
    case MODEL_WAIT:
        return run_hint(run, step);
    case MODEL_FLUSH:
        return run_flush(run, step);
    case MODEL_LEASE:
        return run_lease(run, step);
    default:
        return run_launch(run, step);
    }
}

static void read_whole(runner *run, unsigned buffer) {
    model_step map = {.call = MODEL_MAP, .places = {{.buffer = buffer}}};
    map.plan.effects[0] =
        (model_effect){.kind = MODEL_READ, .size = (model_u32)run->program->buffers[buffer].size};
    run_list(run, "\n    map all of %c", 'a' + buffer);
    if (run_open_map(run, &map))
        run_close_map(run, 0);
}

static void check_budgets(runner *run) {
    for (unsigned device = 0; device < run->rig->shape.devices; device++) {
        svmx_device_info info;
        if (run_ok(run, svmx_device_get_info(run->context, device, &info, sizeof info)) &&
            info.peak > info.budget)
            run_fail(run, "device %u held %zu bytes, and its budget is %zu", device, info.peak, info.budget);
    }
}

/* This runs after a failure too, so that the context can be used again. */
static void finish(runner *run) {
    if (run->map_count)
        run_list(run, "\n    unmap the rest");
    while (run->map_count)
        run_close_map(run, 0);
    for (unsigned b = 0; b < MODEL_BUFFERS; b++) {
        if (!run->buffers[b].base)
            continue;
        /* Freeing the user's memory or file brings the contents back, and a map would hide a fault in that.
         */
        if (run->program->buffers[b].origin == MODEL_ALLOCATED)
            read_whole(run, b);
        run_list(run, "\n    free %c", 'a' + b);
        run_free_buffer(run, b);
    }
    run_list(run, "\n    sync");
    run_sync(run);
    check_budgets(run);
}

bool model_run(model_rig *rig, const model_program *program, uint64_t steps, model_outcome *outcome) {
    runner run = {.rig = rig, .context = rig->context, .program = program, .outcome = outcome};
    *outcome->cause = *outcome->listing = '\0';
    for (unsigned i = 0; i < program->count && !*outcome->cause; i++) {
        if (steps >> i & 1 && run_step(&run, &program->steps[i]))
            outcome->tally.calls[program->steps[i].call]++;
        validate(&run);
    }
    finish(&run);
    return !*outcome->cause;
}
