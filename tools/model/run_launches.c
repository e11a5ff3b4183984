/* The steps that launch kernels. */
#include "runner.h"

#include <CL/cl.h>
#include <string.h>

static svmx_grid grid_of(const model_step *step) {
    return (svmx_grid){.dims = 1, .global = {step->plan.items}, .local = {MODEL_GROUP}};
}

static bool holds_pointers(const runner *run, unsigned buffer) {
    return (run->program->buffers[buffer].flags & SVMX_ALLOC_POINTERS) != 0;
}

static svmx_arg with_order(svmx_arg update, const model_effect *effect) {
    return effect->flags & MODEL_UNORDERED ? svmx_unordered(update) : update;
}

svmx_arg run_access(const runner *run, const model_place *place, const model_effect *effect) {
    void *pointer = run_pointer(run, place);
    switch (effect->kind) {
    case MODEL_READ:
        return svmx_read(pointer, effect->size);
    case MODEL_WRITE:
        return svmx_write(pointer, effect->size);
    case MODEL_OVERWRITE:
        return svmx_overwrite(pointer, effect->size);
    case MODEL_WIDE:
        return with_order(svmx_update_wide(pointer, effect->size, (svmx_op)effect->op, effect->width),
                          effect);
    case MODEL_CUSTOM:
        return with_order(svmx_update_with(pointer, effect->size, run->rig->merge), effect);
    default:
        return with_order(svmx_update(pointer, effect->size, (svmx_op)effect->op, (svmx_type)effect->type),
                          effect);
    }
}

static svmx_arg range_arg(const runner *run, const model_step *step, unsigned r) {
    const model_effect *effect = &step->plan.effects[r];
    if (!effect->kind)
        return svmx_null();
    model_effect declared = *effect;
    declared.size = (model_u32)model_extent(step, r);
    svmx_arg arg = run_access(run, &step->places[r], &declared);
    size_t stride = effect->size / step->plan.items;
    if (effect->before || effect->after)
        return svmx_halo(arg, stride, effect->before, effect->after);
    return effect->flags & MODEL_SLICED ? svmx_sliced(arg, stride) : arg;
}

static size_t chunk_of(const model_step *step) {
    return step->variant % 3 * (size_t)MODEL_GROUP;
}

static size_t sends_per_item(const model_step *step) {
    const model_effect *table = &step->plan.effects[0];
    return (model_share(table, step->plan.items) + table->gap - 1) / table->gap;
}

/* A launch that names a buffer of pointers reaches all of them, and its devices may take turns. */
static void reach_pointers(runner *run, const model_step *step, refusals *expected, size_t *total) {
    unsigned named = 0;
    bool writes = false;
    for (unsigned r = 0; r < MODEL_RANGES; r++)
        if (step->plan.effects[r].size && holds_pointers(run, step->places[r].buffer)) {
            named |= MODEL_BIT(step->places[r].buffer);
            writes |= step->plan.effects[r].kind != MODEL_READ;
        }
    for (unsigned b = 0; named && b < MODEL_BUFFERS; b++) {
        if (!run->buffers[b].base || !holds_pointers(run, b))
            continue;
        size_t size = run->program->buffers[b].size;
        /* The rules leave open whether it reaches the rest of a buffer that it names. */
        *(named & MODEL_BIT(b) ? &expected->allowed : &expected->due) |=
            run_clashes(run, &(model_place){.buffer = b}, size, writes).due;
        shadow_blur(run->buffers[b].shadow, 0, size);
        *total += size;
    }
}

static refusals launch_refusals(runner *run, const model_step *step) {
    refusals expected = {0};
    size_t largest = 0, total = 0;
    for (unsigned r = 0; r < MODEL_RANGES && step->plan.effects[r].kind; r++) {
        const model_effect *effect = &step->plan.effects[r];
        const model_place *place = &step->places[r];
        refusals clashes = run_clashes(run, place, effect->size, effect->kind != MODEL_READ);
        expected.due |= clashes.due;
        size_t size = model_extent(step, r);
        /* The rules leave open whether bytes in no slice are accessed. */
        expected.allowed |= clashes.allowed | run_clashes(run, place, size, effect->kind != MODEL_READ).due;
        if (place->spare)
            shadow_blur(run_shadow(run, place), place->offset + effect->size, place->spare);
        if (step->call == MODEL_STREAM && effect->flags & MODEL_SLICED)
            size = effect->size / step->plan.items * (chunk_of(step) ? chunk_of(step) : MODEL_GROUP);
        total += size;
        /* Arguments that overlap share one allocation. */
        for (unsigned s = 0; s < r; s++)
            if (step->places[s].buffer == step->places[r].buffer)
                size += model_extent(step, s);
        bool unlimited = r == 0 && (step->call == MODEL_LARGE || step->call == MODEL_SHARDED);
        largest = !unlimited && size > largest ? size : largest;
    }
    reach_pointers(run, step, &expected, &total);
    /* Each update that is sent takes a record in a bin. */
    if (step->call == MODEL_SHARDED) {
        largest = 16 * sends_per_item(step) * step->plan.items;
        total += 2 * largest;
    }
    if (run_may_not_fit(run, largest, total))
        expected.allowed |= MODEL_BIT(SVMX_ERROR_DEVICE_MEMORY);
    return expected;
}

static svmx_status launch_shared_out(runner *run, const model_step *step, svmx_kernel *kernel,
                                     svmx_arg *args) {
    svmx_grid grid = grid_of(step);
    double weights[SVMX_MAX_DEVICES] = {0};
    for (unsigned lane = 0; lane < run->program->lanes; lane++)
        weights[run->program->devices[lane]] = (lane == step->lane) + model_hash(step->variant, lane) % 3;
    svmx_schedule schedule = {.weights = step->variant & 0x100 ? weights : NULL, .chunk = chunk_of(step)};
    if (step->call == MODEL_STREAM) {
        args[4] = svmx_strip_start();
        return svmx_stream(kernel, &grid, args, 5, &schedule);
    }
    if (!schedule.weights && !schedule.chunk)
        return svmx_launch(kernel, SVMX_ALL_DEVICES, &grid, args, 5, NULL);
    return svmx_launch_split(kernel, &grid, args, 5, &schedule, NULL);
}

static svmx_status launch_on_device(runner *run, const model_step *step, svmx_kernel *kernel,
                                    const svmx_arg *args, size_t count) {
    svmx_grid grid = grid_of(step);
    svmx_event *event = NULL;
    bool wants_event = step->variant % 8 == 0;
    svmx_status status =
        svmx_launch(kernel, run_device(run, step), &grid, args, count, wants_event ? &event : NULL);
    if (event && step->variant % 16 == 0)
        status = svmx_event_wait(event);
    svmx_event_release(event);
    return status;
}

/* The launch names only a new buffer, which holds a pointer to the first range and is freed in flight. */
static svmx_status launch_through_pointer(runner *run, const model_step *step, svmx_kernel *kernel,
                                          svmx_arg *args) {
    svmx_status status;
    uint64_t *link = svmx_alloc(run->context, sizeof *link, SVMX_ALLOC_POINTERS, &status);
    if (!run_ok(run, status))
        return status;
    status = run_map(run, link, sizeof *link, SVMX_OVERWRITE);
    if (status == SVMX_OK) {
        *link = (uintptr_t)run_pointer(run, &step->places[0]);
        status = svmx_unmap(run->context, link);
    }
    /* In place, a kernel can write what svmx takes it to read, if the program waits around it. Checking mode
     * must not run that twice for the sake of the overwrite. */
    const model_effect *effects = step->plan.effects;
    bool undeclared = effects[0].kind == MODEL_WRITE && effects[1].kind == MODEL_OVERWRITE &&
                      !run->map_count && run->buffers[step->places[0].buffer].in_place;
    if (undeclared) {
        run_list(run, ", the first declared as read");
        run_wait(run, &step->places[0], effects[0].size);
    }
    args[0] = effects[0].kind == MODEL_READ || undeclared ? svmx_read(link, sizeof *link)
                                                          : svmx_write(link, sizeof *link);
    if (status == SVMX_OK)
        status = launch_on_device(run, step, kernel, args, 3);
    /* Afterwards svmx must learn of the write, or it might take the bytes to be zeros still. */
    void *written = run_pointer(run, &step->places[0]);
    if (status == SVMX_OK && undeclared && run_wait(run, &step->places[1], effects[1].size) &&
        effects[0].size && run_ok(run, run_map(run, written, effects[0].size, SVMX_WRITE)))
        run_ok(run, svmx_unmap(run->context, written));
    run_ok(run, run_despite_report(run, svmx_free(run->context, link)));
    return status;
}

static const char *kernel_name(const model_step *step) {
    model_u32 type = step->plan.effects[0].type;
    switch (step->call) {
    case MODEL_TRACKED:
        if (type == MODEL_U8)
            return "tracked_u8";
        return type == MODEL_I32 ? "tracked_i32" : "tracked_u64";
    case MODEL_SHARDED:
        return "sharded";
    case MODEL_LARGE:
        return "large";
    case MODEL_IMAGE:
        return step->plan.effects[0].kind == MODEL_READ ? "image" : "paint";
    case MODEL_CHASE:
        return "chase";
    default:
        return "plain";
    }
}

static svmx_status launch(runner *run, const model_step *step, svmx_kernel *kernel) {
    const model_effect *first = &step->plan.effects[0];
    void *pointer = run_pointer(run, &step->places[0]);
    const svmx_arg plan = svmx_value(&step->plan, sizeof step->plan);
    const uint64_t no_strip = 0;
    svmx_arg args[] = {range_arg(run, step, 0), range_arg(run, step, 1), range_arg(run, step, 2), plan,
                       svmx_value(&no_strip, sizeof no_strip)};
    svmx_image_format format = {.channel_order = CL_RGBA, .channel_type = CL_UNSIGNED_INT8};
    switch (step->call) {
    case MODEL_SPLIT:
    case MODEL_STREAM:
        return launch_shared_out(run, step, kernel, args);
    case MODEL_TRACKED:
        args[0] =
            with_order(svmx_tracked(pointer, first->size, (svmx_op)first->op, (svmx_type)first->type), first);
        args[1] = plan;
        return launch_on_device(run, step, kernel, args, 2);
    case MODEL_SHARDED:
        args[0] = svmx_sharded(pointer, first->size, (svmx_op)first->op, (svmx_type)first->type,
                               sends_per_item(step));
        args[1] = plan;
        return launch_on_device(run, step, kernel, args, 2);
    case MODEL_LARGE:
        args[0] = svmx_large(args[0]);
        args[2] = plan;
        return launch_on_device(run, step, kernel, args, 3);
    case MODEL_IMAGE:
        format.width = step->places[0].pitch / 4;
        format.height = first->size / step->places[0].pitch;
        args[0] = svmx_image(pointer, first->size, &format);
        args[2] = plan;
        return launch_on_device(run, step, kernel, args, 3);
    case MODEL_CHASE:
        args[2] = plan;
        return launch_through_pointer(run, step, kernel, args);
    default:
        return launch_on_device(run, step, kernel, args, 5);
    }
}

/* Updates that are declared in different ways may be merged apart. */
static void disturb_ranges(runner *run, const model_step *step) {
    for (unsigned r = 0; r < MODEL_RANGES && step->plan.effects[r].kind; r++) {
        const model_place *place = &step->places[r];
        if (run->rig->tight || step->call != MODEL_LAUNCH || holds_pointers(run, place->buffer))
            shadow_disturb(run_shadow(run, place), place->offset, step->plan.effects[r].size);
    }
}

/* The shadow cannot take back what a kernel has read, so a later update must not reach it first. */
static bool wait_for_readers(runner *run, const model_step *step, unsigned lane) {
    for (unsigned r = 0; r < MODEL_RANGES; r++) {
        const model_place *place = &step->places[r];
        const model_effect *effect = &step->plan.effects[r];
        if (effect->kind >= MODEL_ATOMIC &&
            shadow_races(run_shadow(run, place), place->offset, effect, lane) &&
            !run_wait(run, place, effect->size))
            return false;
    }
    return true;
}

bool run_launch(runner *run, const model_step *step) {
    svmx_kernel *kernel;
    if (!run_ok(run, model_rig_kernel(run->rig, kernel_name(step), &kernel)))
        return false;
    shadow *shadows[MODEL_RANGES] = {0};
    for (unsigned r = 0; r < MODEL_RANGES && step->plan.effects[r].kind; r++) {
        shadows[r] = run_shadow(run, &step->places[r]);
        if (step->plan.effects[r].kind == MODEL_CUSTOM && !run_ok(run, model_rig_build_merge(run->rig)))
            return false;
    }
    refusals expected = launch_refusals(run, step);
    unsigned lane = step->call == MODEL_SPLIT || step->call == MODEL_STREAM ? SHADOW_ANY_LANE : step->lane;
    /* The owners apply sharded updates, and the rules leave open whose round that is. */
    bool sharded = step->call == MODEL_SHARDED;
    if (sharded)
        shadow_blur(run_shadow(run, step->places), step->places[0].offset, step->plan.effects[0].size);
    if (!wait_for_readers(run, step, lane))
        return false;
    svmx_status status = launch(run, step, kernel);
    /* A stream may report a conflict of its own making, which the shadow has yet to see. */
    bool reports =
        step->call == MODEL_STREAM && (status == SVMX_ERROR_CONFLICT || status == SVMX_ERROR_OVERFLOW);
    if (!run_accept(run, reports ? SVMX_OK : status, expected))
        return false;

    shadow_enter(shadows, step, lane);
    disturb_ranges(run, step);
    shadow_launch(shadows, step, sharded ? SHADOW_ANY_LANE : lane);
    disturb_ranges(run, step);
    return !reports || run_ok(run, run_despite_report(run, status));
}

/* Sets the count, and then appends from each device. All the records are alike, so their order is no matter.
 */
bool run_append(runner *run, const model_step *step) {
    const model_place *list = &step->places[0], *counter = &step->places[1];
    const model_effect *effect = &step->plan.effects[0];
    uint32_t capacity = effect->size / effect->width, words = effect->width / 4, no_step = 0;
    uint32_t count = step->variant % 2 ? 0 : step->variant / 2 % capacity;
    refusals expected = launch_refusals(run, step);
    svmx_kernel *kernel;
    if (expected.due) {
        run_list(run, " (left out)");
        return false;
    }
    if (!run_ok(run, model_rig_kernel(run->rig, "append", &kernel)) ||
        !run_ok(run, svmx_fill(run->context, run_pointer(run, counter), sizeof count, &count, sizeof count)))
        return false;
    shadow_access(run_shadow(run, counter), counter->offset, sizeof count,
                  &(model_effect){.kind = MODEL_OVERWRITE});
    run_list(run, ", count filled with %u", count);

    bool done = false, may_overflow = step->variant >> 8 & 1;
    for (unsigned i = 0; i <= run->program->lanes; i++) {
        model_step one = *step;
        one.lane = (step->lane + i) % run->program->lanes;
        uint32_t records = model_hash(step->variant, i) % (step->plan.items + 1);
        if (!may_overflow && records > capacity - count)
            records = capacity - count;
        run_list(run, ", %u on %u", records, run_device(run, &one));
        svmx_arg args[] = {svmx_append(run_pointer(run, list), effect->size, effect->width,
                                       (uint32_t *)(void *)run_pointer(run, counter)),
                           svmx_value(&capacity, 4),
                           svmx_value(&words, 4),
                           svmx_value(&records, 4),
                           svmx_value(&effect->seed, 4),
                           svmx_value(&no_step, 4)};
        if (!run_accept(run, launch_on_device(run, &one, kernel, args, 6), expected))
            continue;
        done = true;
        shadow_access(run_shadow(run, list), list->offset, effect->size, effect);
        for (size_t word = (size_t)count * words;
             word < (size_t)(count + records) * words && word < effect->size / 4; word++) {
            uint32_t value = effect->seed + (uint32_t)(word % words);
            shadow_set(run_shadow(run, list), list->offset + 4 * word, (unsigned char *)&value, 4);
        }
        count += records;
    }
    shadow_set(run_shadow(run, counter), counter->offset, (unsigned char *)&count, sizeof count);
    if (count > capacity) {
        shadow_add_report(run_shadow(run, list), list->offset, SVMX_ERROR_OVERFLOW);
        shadow_add_report(run_shadow(run, counter), counter->offset, SVMX_ERROR_OVERFLOW);
    }
    return done;
}

bool run_peek(runner *run, const model_step *step) {
    const model_place *place = &step->places[0];
    const model_effect *effect = &step->plan.effects[0];
    uint32_t share = model_share(effect, step->plan.items);
    svmx_kernel *kernel;
    svmx_status status = model_rig_kernel(run->rig, "peek", &kernel);
    unsigned char *seen = status == SVMX_OK ? svmx_alloc(run->context, effect->size, 0, &status) : NULL;
    if (!run_ok(run, status))
        return false;
    refusals expected = launch_refusals(run, step);
    if (run_may_not_fit(run, effect->size, 2 * (size_t)effect->size))
        expected.allowed |= MODEL_BIT(SVMX_ERROR_DEVICE_MEMORY);
    svmx_arg args[] = {run_access(run, place, effect), svmx_overwrite(seen, effect->size),
                       svmx_value(&effect->size, 4), svmx_value(&share, 4)};
    bool done = run_accept(run, launch_on_device(run, step, kernel, args, 4), expected);
    if (done)
        shadow_access(run_shadow(run, place), place->offset, effect->size, effect);
    if (done && run_ok(run, run_map(run, seen, effect->size, SVMX_READ))) {
        run_compare(run, place, seen, effect->size);
        run_ok(run, svmx_unmap(run->context, seen));
    }
    return run_ok(run, run_despite_report(run, svmx_free(run->context, seen))) && done;
}
