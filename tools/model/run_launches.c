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

svmx_arg run_argument(const runner *run, const model_step *step, unsigned r) {
    const model_effect *effect = &step->plan.effects[r];
    if (!effect->kind)
        return svmx_null();
    model_effect declared = *effect;
    declared.size = (model_u32)model_extent(step, r);
    svmx_arg arg = step->call != MODEL_TRACKED
                       ? run_access(run, &step->places[r], &declared)
                       : with_order(svmx_tracked(run_pointer(run, &step->places[r]), declared.size,
                                                 (svmx_op)effect->op, (svmx_type)effect->type),
                                    effect);
    size_t stride = effect->size / step->plan.items;
    if (effect->layout.run)
        return svmx_region(arg, run_mapper, (void *)(uintptr_t)effect);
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

/* An overflow in a later share would spoil the table, so a split launch says exactly what it sends. */
static bool gives_total(const model_step *step) {
    return step->variant & 0x1000 || step->spread == MODEL_SPLIT;
}

static size_t sends(const model_step *step) {
    const model_effect *table = &step->plan.effects[0];
    size_t count = 0;
    for (model_u32 item = 0; item < step->plan.items; item++)
        for (model_walk walk = model_walk_start(table, step->plan.items, item);
             model_walk_next(table, &walk);)
            count++;
    return count;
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

/* The span of range `r` that a device cannot do without: that of one strip, one turn or the whole grid. */
static size_t least_held(const model_step *step, unsigned r) {
    const model_effect *effect = &step->plan.effects[r];
    size_t items = step->plan.items;
    if (!(effect->flags & MODEL_SLICED) || (model_spread(step) == MODEL_LAUNCH && !effect->layout.run))
        return model_extent(step, r);
    size_t part = model_spread(step) == MODEL_STREAM && chunk_of(step) ? chunk_of(step) : MODEL_GROUP;
    if (!effect->layout.run)
        return effect->size / items * part + effect->before + effect->after;
    part += (effect->before + effect->after) / model_slice(&effect->layout);
    bool all = model_spread(step) == MODEL_LAUNCH || effect->flags & MODEL_WRAPS || part > items;
    return model_span(&effect->layout, all ? items : part);
}

refusals run_refusals(runner *run, const model_step *step) {
    refusals expected = {0};
    size_t largest = 0, total = 0;
    for (unsigned r = 0; r < MODEL_RANGES && step->plan.effects[r].kind; r++) {
        const model_effect *effect = &step->plan.effects[r];
        const model_place *place = &step->places[r];
        bool writes = effect->kind != MODEL_READ, table = r == 0 && model_looks_up(step);
        /* A read that overlaps an update counts as one, and one that svmx has to find may count as a write.
         */
        bool may_write = writes ||
                         (effect->flags & MODEL_MIRROR && step->plan.effects[0].kind >= MODEL_ATOMIC) ||
                         step->call == MODEL_AUTO;
        MODEL_EACH_RUN(at, step, r) {
            model_place bytes = {place->buffer, at};
            expected.due |= table ? 0 : run_clashes(run, &bytes, model_run_length(effect), writes).due;
        }
        /* The rules leave open whether a map may have bytes in no slice, and whether those past the last are
         * accessed. The gaps of a region are not. */
        refusals clashes = run_clashes(run, place, model_extent(step, r), may_write);
        expected.allowed |= clashes.allowed | clashes.due;
        if (place->spare && !effect->layout.run)
            shadow_blur(run_shadow(run, place), place->offset + effect->size, place->spare);
        size_t size = least_held(step, r);
        total += size;
        /* Arguments that overlap share one allocation. */
        for (unsigned s = 0; s < r; s++)
            if (step->places[s].buffer == step->places[r].buffer)
                size += least_held(step, s);
        bool unlimited = r == 0 && (step->call == MODEL_LARGE || step->call == MODEL_SHARDED ||
                                    step->call == MODEL_GATHER);
        largest = !unlimited && size > largest ? size : largest;
    }
    reach_pointers(run, step, &expected, &total);
    /* Each update that is sent takes a record in a bin. */
    if (step->call == MODEL_SHARDED) {
        largest = 16 * (gives_total(step) ? sends(step) : sends_per_item(step) * step->plan.items);
        total += 2 * largest;
    }
    if (!run_may_not_fit(run, largest, total))
        return expected;
    expected.allowed |= MODEL_BIT(SVMX_ERROR_DEVICE_MEMORY);
    /* Without room for all that the work-items might send, svmx tries with what there is. */
    if (step->call == MODEL_SHARDED && !gives_total(step))
        expected.allowed |= MODEL_BIT(SVMX_ERROR_OVERFLOW);
    return expected;
}

static bool wants_event(const model_step *step) {
    return step->variant % 8 == 0;
}

static svmx_status finish_event(const model_step *step, svmx_event *event, svmx_status status) {
    if (event && step->variant % 16 == 0)
        status = svmx_event_wait(event);
    svmx_event_release(event);
    return status;
}

/* The lanes' borders rise, and seldom lie on those of work-groups. Other devices get nothing. */
static void pick_borders(const runner *run, const model_step *step, size_t *borders) {
    const model_program *program = run->program;
    unsigned lane = 0;
    for (unsigned device = 0; device < run->rig->shape.devices; device++) {
        size_t left = step->plan.items - borders[device], share = 0;
        if (lane < program->lanes && program->devices[lane] == device) {
            lane++;
            share = lane == program->lanes ? left : model_hash(step->variant, lane) % (left * 2 / 3 + 1);
        }
        borders[device + 1] = borders[device] + share;
    }
}

static svmx_status launch_shared_out(runner *run, const model_step *step, svmx_kernel *kernel, svmx_arg *args,
                                     size_t count) {
    svmx_grid grid = grid_of(step);
    double weights[SVMX_MAX_DEVICES] = {0};
    size_t borders[SVMX_MAX_DEVICES + 1] = {0};
    for (unsigned lane = 0; lane < run->program->lanes; lane++)
        weights[run->program->devices[lane]] = (lane == step->lane) + model_hash(step->variant, lane) % 3;
    svmx_schedule schedule = {
        .size = sizeof schedule, .weights = step->variant & 0x100 ? weights : NULL, .chunk = chunk_of(step)};
    if (run_goes_across(step)) {
        grid.dims = 2;
        grid.global[1] = 2;
        grid.local[1] = 1;
        schedule.dimension = SVMX_DIMENSION_X;
    }
    if (model_spread(step) == MODEL_STREAM) {
        args[count - 1] = svmx_strip_start();
        return svmx_stream(kernel, &grid, args, count, &schedule);
    }
    if (!schedule.weights && step->variant & 0x200) {
        pick_borders(run, step, borders);
        schedule.borders = borders;
    }
    svmx_event *event = NULL, **wanted = wants_event(step) ? &event : NULL;
    svmx_status status = schedule.weights || schedule.chunk || schedule.borders || schedule.dimension
                             ? svmx_launch_split(kernel, &grid, args, count, &schedule, wanted)
                             : svmx_launch(kernel, SVMX_ALL_DEVICES, &grid, args, count, wanted);
    return finish_event(step, event, status);
}

static svmx_status launch_on_device(runner *run, const model_step *step, svmx_kernel *kernel,
                                    const svmx_arg *args, size_t count) {
    svmx_grid grid = grid_of(step);
    svmx_event *event = NULL;
    svmx_status status =
        svmx_launch(kernel, run_device(run, step), &grid, args, count, wants_event(step) ? &event : NULL);
    return finish_event(step, event, status);
}

svmx_status run_kernel(runner *run, const model_step *step, svmx_kernel *kernel, svmx_arg *args,
                       size_t count) {
    return model_spread(step) == MODEL_LAUNCH ? launch_on_device(run, step, kernel, args, count)
                                              : launch_shared_out(run, step, kernel, args, count);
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
    case MODEL_AUTO:
        return run_auto_kernel(step);
    default:
        return "plain";
    }
}

static svmx_status launch(runner *run, const model_step *step, svmx_kernel *kernel) {
    const model_effect *first = &step->plan.effects[0];
    void *pointer = run_pointer(run, &step->places[0]);
    const svmx_arg plan = svmx_value(&step->plan, sizeof step->plan);
    const uint64_t no_strip = 0;
    svmx_arg args[] = {run_argument(run, step, 0), run_argument(run, step, 1), run_argument(run, step, 2),
                       plan, svmx_value(&no_strip, sizeof no_strip)};
    svmx_image_format format = {.channel_order = CL_RGBA, .channel_type = CL_UNSIGNED_INT8};
    switch (step->call) {
    case MODEL_TRACKED:
        args[1] = plan;
        return run_kernel(run, step, kernel, args, 2);
    case MODEL_SHARDED:
        args[0] = (gives_total(step) ? svmx_sharded_total : svmx_sharded)(
            pointer, first->size, (svmx_op)first->op, (svmx_type)first->type,
            gives_total(step) ? sends(step) : sends_per_item(step));
        args[1] = plan;
        return run_kernel(run, step, kernel, args, 2);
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
    case MODEL_AUTO:
        return run_auto_launch(run, step, kernel);
    default:
        return run_kernel(run, step, kernel, args, 5);
    }
}

/* Updates that are declared in different ways may be merged apart. */
static void disturb_ranges(runner *run, const model_step *step) {
    for (unsigned r = 0; r < MODEL_RANGES && step->plan.effects[r].kind; r++) {
        const model_place *place = &step->places[r];
        if (run->rig->tight || step->call != MODEL_LAUNCH || holds_pointers(run, place->buffer))
            shadow_disturb(run_shadow(run, place), place->offset, model_extent(step, r));
    }
}

/* The shadow cannot take back what a kernel has read, so a later update must not reach it first. */
static bool wait_for_readers(runner *run, const model_step *step, unsigned lane) {
    for (unsigned r = 0; r < MODEL_RANGES; r++) {
        const model_place *place = &step->places[r];
        const model_effect *effect = &step->plan.effects[r];
        bool races = false;
        MODEL_EACH_RUN(at, step, r) {
            races |= effect->kind >= MODEL_ATOMIC && shadow_races(run_shadow(run, place), at, effect, lane);
        }
        if (races && !run_wait(run, place, model_extent(step, r)))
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
    refusals expected = run_refusals(run, step);
    unsigned lane = model_spread(step) == MODEL_LAUNCH ? step->lane : SHADOW_ANY_LANE;
    /* The owners apply sharded updates, and the rules leave open whose round that is. */
    bool sharded = step->call == MODEL_SHARDED;
    if (sharded)
        shadow_blur(run_shadow(run, step->places), step->places[0].offset, step->plan.effects[0].size);
    if (!wait_for_readers(run, step, lane))
        return false;
    svmx_status status = launch(run, step, kernel);
    bool reports = run_reports_late(step, status);
    if (!run_accept(run, reports ? SVMX_OK : status, expected))
        return false;

    shadow_enter(shadows, step, lane);
    disturb_ranges(run, step);
    if (step->call == MODEL_AUTO && step->plan.effects[0].kind != MODEL_ATOMIC)
        run_auto_copy(run, step);
    else
        shadow_launch(shadows, step, sharded ? SHADOW_ANY_LANE : lane);
    disturb_ranges(run, step);
    /* A launch that reads what it updates has seen all earlier ones, and may be a round of its own. */
    if (step->plan.effects[0].kind >= MODEL_ATOMIC && step->plan.effects[0].flags & MODEL_MIRROR)
        shadow_blur(shadows[0], step->places[0].offset, model_extent(step, 0));
    return !reports || run_ok(run, run_despite_report(run, status));
}

static svmx_status launch_append(runner *run, const model_step *step, svmx_kernel *kernel, uint32_t records) {
    const model_effect *effect = &step->plan.effects[0], *second = &step->plan.effects[2];
    uint32_t capacity = effect->size / effect->width, words[] = {effect->width / 4, second->width / 4};
    uint32_t *count = (uint32_t *)(void *)run_pointer(run, &step->places[1]), no_step = 0;
    void *list = run_pointer(run, &step->places[0]);
    svmx_arg args[] = {svmx_append_list(list, effect->size, effect->width, count),
                       svmx_append_count(count),
                       svmx_value(&capacity, 4),
                       svmx_value(&words[0], 4),
                       svmx_value(&records, 4),
                       svmx_value(&effect->seed, 4),
                       svmx_value(&no_step, 4),
                       second->kind ? svmx_append_list(run_pointer(run, &step->places[2]), second->size,
                                                       second->width, count)
                                    : svmx_null(),
                       svmx_value(&words[1], 4)};
    if (second->kind || model_hash(step->variant, step->lane) % 3 == 0)
        return launch_on_device(run, step, kernel, args, 9);
    args[1] = svmx_append(list, effect->size, effect->width, count);
    return launch_on_device(run, step, kernel, args + 1, 8);
}

/* Gives list `r` records from `first` on, as far as it has room. */
static void shadow_records(runner *run, const model_step *step, unsigned r, size_t first, size_t records) {
    const model_place *list = &step->places[r];
    const model_effect *effect = &step->plan.effects[r];
    size_t words = effect->width / 4;
    shadow_access(run_shadow(run, list), list->offset, effect->size, effect);
    for (size_t word = first * words; word < (first + records) * words && word < effect->size / 4; word++) {
        uint32_t value = (step->plan.effects[0].seed + (uint32_t)(word % words)) ^ (r ? ~0U : 0);
        shadow_set(run_shadow(run, list), list->offset + 4 * word, (unsigned char *)&value, 4);
    }
}

/* Sets the count, and then appends from each device. All the records are alike, so their order is no matter.
 */
bool run_append(runner *run, const model_step *step) {
    const model_place *counter = &step->places[1];
    const model_effect *effect = &step->plan.effects[0];
    uint32_t capacity = effect->size / effect->width;
    uint32_t count = step->variant % 2 ? 0 : step->variant / 2 % capacity;
    refusals expected = run_refusals(run, step);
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
        if (!run_accept(run, launch_append(run, &one, kernel, records), expected))
            continue;
        done = true;
        for (unsigned r = 0; r < MODEL_RANGES && step->plan.effects[r].kind; r += 2)
            shadow_records(run, step, r, count, records);
        count += records;
    }
    shadow_set(run_shadow(run, counter), counter->offset, (unsigned char *)&count, sizeof count);
    /* The report is about the count and one list. */
    for (unsigned r = 0; count > capacity && r < 2; r++)
        shadow_add_report(run_shadow(run, &step->places[r]), step->places[r].offset, SVMX_ERROR_OVERFLOW);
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
    refusals expected = run_refusals(run, step);
    if (run_may_not_fit(run, effect->size, least_held(step, 0) + effect->size))
        expected.allowed |= MODEL_BIT(SVMX_ERROR_DEVICE_MEMORY);
    svmx_arg args[] = {run_argument(run, step, 0), svmx_overwrite(seen, effect->size),
                       svmx_value(effect, sizeof *effect), svmx_value(&share, 4)};
    bool done = run_accept(run, launch_on_device(run, step, kernel, args, 4), expected);
    if (done)
        shadow_enter((shadow *[MODEL_RANGES]){run_shadow(run, place)}, step, step->lane);
    if (done && run_ok(run, run_map(run, seen, effect->size, SVMX_READ))) {
        MODEL_EACH_RUN(at, step, 0) {
            run_compare(run, &(model_place){place->buffer, at}, seen + at_index, model_run_length(effect));
        }
        run_ok(run, svmx_unmap(run->context, seen));
    }
    return run_ok(run, run_despite_report(run, svmx_free(run->context, seen))) && done;
}
