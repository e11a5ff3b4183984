/* The steps that run no kernel of the program's: maps, fills, copies, hints and leases. */
#include "runner.h"

#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>

/* Checks what the host sees through a map, then changes it as the access allows. */
static void use_map(runner *run, const model_step *step, bool opening) {
    const model_place *place = &step->places[0];
    model_effect effect = step->plan.effects[0];
    unsigned char *bytes = run_pointer(run, place);
    if (effect.kind != MODEL_OVERWRITE || !opening)
        run_compare(run, place, bytes, effect.size);
    if (effect.kind == MODEL_READ)
        return;
    effect.seed += opening;
    for (model_walk walk = model_walk_start(&effect, 1, 0); model_walk_next(&effect, &walk);)
        bytes[walk.element] =
            model_byte(&effect, walk.element, effect.kind == MODEL_WRITE ? bytes[walk.element] : 0);
    shadow_set(run_shadow(run, place), place->offset, bytes, effect.size);
}

bool run_open_map(runner *run, const model_step *step) {
    const model_place *place = &step->places[0];
    const model_effect *effect = &step->plan.effects[0];
    refusals expected = run_clashes(run, place, effect->size, effect->kind != MODEL_READ);
    if (!run_accept(run, run_map(run, run_pointer(run, place), effect->size, (svmx_access)effect->kind),
                    expected))
        return false;

    run_hand_over(run, place, effect->size, effect);

    open_map *map = &run->maps[run->map_count++];
    *map = (open_map){step, effect->size};
    for (open_map *other = run->maps; other < map; other++)
        if (run_pointer(run, &other->step->places[0]) == run_pointer(run, place))
            other->reach = map->reach = other->reach > map->reach ? other->reach : map->reach;
    use_map(run, step, true);
    return true;
}

bool run_close_map(runner *run, unsigned map) {
    const model_step *step = run->maps[map].step;
    run->maps[map] = run->maps[--run->map_count];
    if (step->hold)
        use_map(run, step, false);
    return run_ok(run, svmx_unmap(run->context, run_pointer(run, &step->places[0])));
}

bool run_fill(runner *run, const model_step *step) {
    const model_place *place = &step->places[0];
    const model_effect *effect = &step->plan.effects[0];
    unsigned char *bytes = malloc(effect->size);
    if (!bytes)
        return run_fail(run, "the model is out of memory");
    for (model_u32 i = 0; i < effect->size; i++)
        bytes[i] = step->variant % 3 ? model_byte(effect, (model_u32)(i % place->pitch), 0) : 0;
    svmx_status status = svmx_fill(run->context, run_pointer(run, place), effect->size, bytes, place->pitch);
    bool done = run_accept(run, status, run_clashes(run, place, effect->size, true));
    if (done) {
        shadow_access(run_shadow(run, place), place->offset, effect->size, effect);
        shadow_set(run_shadow(run, place), place->offset, bytes, effect->size);
    }
    /* The fill is queued, so it must have copied the pattern. */
    explicit_bzero(bytes, place->pitch);
    free(bytes);
    return done;
}

static bool on_host(const model_place *place) {
    return place->buffer == MODEL_HOST_MEMORY;
}

static void shadow_row(runner *run, const model_step *step, size_t row, size_t width,
                       const unsigned char *host) {
    model_place ends[2] = {step->places[0], step->places[1]};
    for (unsigned r = 0; r < 2; r++) {
        ends[r].offset += row * ends[r].pitch;
        if (r == 1 && on_host(&ends[0]))
            run_hand_over(run, &ends[r], width, &step->plan.effects[r]);
        else if (!on_host(&ends[r]))
            shadow_access(run_shadow(run, &ends[r]), ends[r].offset, width, &step->plan.effects[r]);
    }
    const model_place *to = &ends[0], *from = &ends[1];
    if (on_host(to))
        run_compare(run, from, host + to->offset, width);
    else if (on_host(from))
        shadow_set(run_shadow(run, to), to->offset, host + from->offset, width);
    else
        shadow_copy(run_shadow(run, to), to->offset, run_shadow(run, from), from->offset, width);
}

static bool copy_with(runner *run, const model_step *step, unsigned char *host) {
    unsigned char *ends[2];
    refusals expected = {0};
    size_t rows = step->rows ? step->rows : 1;
    size_t width = step->plan.effects[0].size - (rows - 1) * step->places[0].pitch;
    for (unsigned r = 0; r < 2; r++) {
        model_place row = step->places[r];
        ends[r] = on_host(&row) ? host + row.offset : run_pointer(run, &row);
        /* Whether a map may have the gaps between rows is left open. */
        expected.allowed |= run_clashes(run, &row, step->plan.effects[r].size, r == 0).due;
        for (size_t i = 0; i < rows; i++, row.offset += row.pitch)
            expected.due |= run_clashes(run, &row, width, r == 0).due;
    }
    svmx_status status = step->rows ? svmx_copy_2d(run->context, ends[0], step->places[0].pitch, ends[1],
                                                   step->places[1].pitch, width, rows)
                                    : svmx_copy(run->context, ends[0], ends[1], width);
    if (!run_accept(run, on_host(&step->places[0]) ? run_despite_report(run, status) : status, expected))
        return false;
    for (size_t row = 0; row < rows; row++)
        shadow_row(run, step, row, width, host);
    for (size_t i = 0; on_host(&step->places[0]) && i < step->plan.effects[0].size; i++)
        if (i % step->places[0].pitch >= width &&
            ends[0][i] != (unsigned char)model_hash(step->variant, (model_u32)(step->places[0].offset + i)))
            return run_fail(run, "the copy changed a byte between its rows");
    return true;
}

bool run_copy(runner *run, const model_step *step) {
    unsigned side = on_host(&step->places[1]);
    size_t size =
        on_host(&step->places[side]) ? step->places[side].offset + step->plan.effects[side].size : 1;
    unsigned char *host = malloc(size);
    if (!host)
        return run_fail(run, "the model is out of memory");
    for (model_u32 i = 0; i < size; i++)
        host[i] = (unsigned char)model_hash(step->variant, i);
    bool done = copy_with(run, step, host);
    /* A copy from the host is done on return. */
    explicit_bzero(host, size);
    free(host);
    return done;
}

bool run_hint(runner *run, const model_step *step) {
    const model_place *place = &step->places[0];
    const void *pointer = run_pointer(run, place);
    size_t size = step->plan.effects[0].size;
    if (step->call == MODEL_WAIT)
        return run_wait(run, place, size);
    refusals expected = {.allowed = run_clashes(run, place, size, false).due};
    if (step->call == MODEL_PREFETCH && run_may_not_fit(run, size, size))
        expected.allowed |= MODEL_BIT(SVMX_ERROR_DEVICE_MEMORY);
    /* A device gives up whole replicas, which may reach past the range. */
    if (step->call == MODEL_EVICT)
        shadow_disturb(run_shadow(run, place), 0, run->program->buffers[place->buffer].size);
    else /* A prefetch ends rounds as a read does, unless it is refused. */
        shadow_blur(run_shadow(run, place), place->offset, size);
    return run_accept(run,
                      (step->call == MODEL_EVICT ? svmx_evict : svmx_prefetch)(run->context, pointer, size,
                                                                               run_device(run, step)),
                      expected);
}

/* Reads a lease, and leaves a fill of it in the queue for svmx to wait for. */
static void use_lease(runner *run, const model_step *step, const svmx_lease *lease, cl_command_queue queue) {
    const model_place *place = &step->places[0];
    const model_effect *effect = &step->plan.effects[0];
    unsigned char *bytes = malloc(effect->size), fill = (unsigned char)effect->seed;
    cl_int error = bytes ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    if (!error && effect->kind != MODEL_OVERWRITE) {
        error = clEnqueueReadBuffer(queue, lease->memory, CL_TRUE, lease->offset, effect->size, bytes, 0,
                                    NULL, NULL);
        if (!error)
            run_compare(run, place, bytes, effect->size);
    }
    if (!error && effect->kind != MODEL_READ) {
        size_t margin = effect->kind == MODEL_WRITE ? effect->size / 3 : 0, size = effect->size - 2 * margin;
        error =
            clEnqueueFillBuffer(queue, lease->memory, &fill, 1, lease->offset + margin, size, 0, NULL, NULL);
        shadow_set(run_shadow(run, place), place->offset + margin, memset(bytes, fill, size), size);
    }
    if (error)
        run_fail(run, "a command on the leased memory failed with OpenCL error %d", error);
    free(bytes);
}

bool run_lease(runner *run, const model_step *step) {
    const model_place *place = &step->places[0];
    const model_effect *effect = &step->plan.effects[0];
    unsigned device = run_device(run, step);
    refusals expected = run_clashes(run, place, effect->size, effect->kind != MODEL_READ);
    if (run_may_not_fit(run, effect->size, effect->size))
        expected.allowed |= MODEL_BIT(SVMX_ERROR_DEVICE_MEMORY);
    svmx_opencl objects;
    svmx_lease *lease;
    if (!run_ok(run, svmx_device_get_opencl(run->context, device, &objects, sizeof objects)))
        return false;
    svmx_status status = svmx_acquire(run->context, device, run_access(run, place, effect), &lease);
    for (int again = 0; again < MODEL_STEPS && run_take_report(run, status); again++)
        status = svmx_acquire(run->context, device, run_access(run, place, effect), &lease);
    if (!run_accept(run, status, expected))
        return false;
    run_hand_over(run, place, effect->size, effect);
    use_lease(run, step, lease, objects.queue);
    return run_ok(run, svmx_release(run->context, lease, NULL, 0));
}
