/*
 * A stream is ordinary launches, a few in flight on each device. Evicting a strip's slices as soon as it is
 * queued starts their write-back, and leaves their blocks for a later strip. Strips start in order, so those
 * that ran before a cancel or a failure are the first indices of the grid.
 */
#include "access/event.h"
#include "launch/stream_plan.h"
#include "memory/notice.h"

typedef struct strip {
    svmx__task *end; /* of its kernel and its write-back; NULL if this place is free */
    svmx__range indices;
} strip;

typedef struct pipeline {
    svmx_context *context;
    svmx__partition partition;
    size_t chunks[SVMX_MAX_DEVICES];
    strip strips[SVMX_MAX_DEVICES][SVMX__STREAM_DEPTH];
    size_t given[SVMX_MAX_DEVICES]; /* indices, so far */
    unsigned busy[SVMX_MAX_DEVICES];
    size_t started, done;
} pipeline;

static const unsigned nobody = SVMX_ALL_DEVICES;

/* The device that is furthest behind its weight, or else the least busy; if it has room for a strip. */
static unsigned next_device(const pipeline *line) {
    const double *weights = line->partition.schedule.weights ? line->partition.fractions : NULL;
    unsigned best = nobody;
    double best_load = 0;
    for (unsigned d = 0; d < line->context->count; d++) {
        const size_t chunk = line->chunks[d];
        if (chunk == 0)
            continue;
        const double load =
            weights ? ((double)line->given[d] + (double)chunk / 2) / weights[d] : line->busy[d];
        if (best == nobody || load < best_load || (load == best_load && line->given[d] < line->given[best])) {
            best = d;
            best_load = load;
        }
    }
    return best != nobody && line->busy[best] < SVMX__STREAM_DEPTH ? best : nobody;
}

/* What svmx could not bound stays for the next strip. */
static bool is_slice(const svmx__operand *operand) {
    const size_t size = svmx__length(operand->footprints[0].touched);
    return svmx__is_shaped(operand) && size > 0 &&
           !(operand->inferred && size == operand->footprints[0].size);
}

static svmx_status evict_slices(const pipeline *line, const svmx__call *call) {
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++)
        if (is_slice(operand))
            SVMX__TRY(svmx_evict(line->context,
                                 operand->footprints[0].pointer + operand->footprints[0].touched.begin,
                                 svmx__length(operand->footprints[0].touched), call->device));
    return SVMX_OK;
}

/* Needs the lock. NULL if the operand has no footprint, or its buffer has been freed. */
static svmx__buffer *find(const pipeline *line, const svmx__operand *operand, svmx__range *range) {
    const svmx__footprint *footprint = &operand->footprints[0];
    svmx__buffer *buffer = footprint->size ? svmx__buffer_at(line->context, footprint->pointer) : NULL;
    if (buffer) {
        const size_t first = (size_t)(footprint->pointer - buffer->host.base);
        *range = svmx__intersection(
            (svmx__range){first + footprint->touched.begin, first + footprint->touched.end},
            (svmx__range){0, buffer->host.size});
    }
    return buffer;
}

/* Needs the lock. */
static svmx_status mark_end(const pipeline *line, const svmx__call *call, svmx__task **end) {
    svmx__deps deps = {0};
    svmx__task *task;
    svmx__event_needed(*call->event, &deps);
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        svmx__range range;
        svmx__buffer *buffer = is_slice(operand) ? find(line, operand, &range) : NULL;
        if (buffer && operand->footprints[0].mode != SVMX__READ)
            svmx__directory_pending(&buffer->directory, range, &deps);
    }
    SVMX__TRY(svmx__task_join(&line->context->scheduler, &deps, NULL, &task));
    task->awaited = true;
    svmx__task_want(task);
    *end = svmx__task_retain(task);
    return SVMX_OK;
}

static svmx_status start_strip(pipeline *line, unsigned device) {
    const svmx__range indices =
        svmx__next_indices(&line->partition, (svmx__range){0, line->started}, line->chunks[device]);
    svmx__call call;
    svmx_event *event = NULL;
    SVMX__TRY(svmx__strip(&line->partition, device, indices, &call));
    call.event = &event;
    SVMX__TRY(svmx__launch(&call));
    line->partition.started[device] = true;
    strip *place = line->strips[device];
    while (place->end)
        place++;
    svmx_status status = evict_slices(line, &call);
    if (status == SVMX_OK) {
        svmx__enter(line->context);
        status = svmx__leave(line->context, mark_end(line, &call, &place->end));
    }
    if (status == SVMX_OK) {
        place->indices = indices;
        line->started = indices.end;
        line->given[device] += svmx__length(indices);
        line->busy[device]++;
    } else {
        (void)svmx_event_wait(event);
    }
    svmx_event_release(event);
    return status;
}

/* The directory would otherwise keep an entry for every strip until the next sync. */
static void tidy_slices(pipeline *line, unsigned device, svmx__range indices) {
    svmx__call call;
    if (svmx__strip(&line->partition, device, indices, &call) != SVMX_OK)
        return;
    svmx__enter(line->context);
    for (size_t i = 0; i < call.count; i++) {
        svmx__range range;
        svmx__buffer *buffer = is_slice(&call.operands[i]) ? find(line, &call.operands[i], &range) : NULL;
        if (buffer)
            svmx__segments_tidy(&buffer->directory.map, range);
    }
    (void)svmx__leave(line->context, SVMX_OK);
}

/* Waits for whichever strip ends first. It leaves the message alone unless it is to `report`. */
static svmx_status finish_strip(pipeline *line, bool report) {
    svmx__scheduler *scheduler = &line->context->scheduler;
    svmx__enter(line->context);
    for (;; svmx__condition_wait(&scheduler->progress, scheduler->lock)) {
        for (unsigned d = 0; d < line->context->count; d++) {
            for (strip *place = line->strips[d]; place < line->strips[d] + SVMX__STREAM_DEPTH; place++) {
                if (!place->end || !svmx__task_done(place->end))
                    continue;
                const svmx_status status = report ? svmx__failure_report(place->end->failure) : SVMX_OK;
                svmx__task_assign(&place->end, NULL);
                svmx__unlock(scheduler);
                if (status == SVMX_OK)
                    tidy_slices(line, d, place->indices);
                line->done += svmx__length(place->indices);
                line->busy[d]--;
                return status;
            }
        }
    }
}

/* Returns at the end, at a cancel, or at the first failure. */
static svmx_status pump(pipeline *line) {
    const size_t length = svmx__all_indices(&line->partition).end;
    while (line->done < length) {
        for (unsigned d; line->started < length && (d = next_device(line)) != nobody;)
            SVMX__TRY(start_strip(line, d));
        SVMX__TRY(finish_strip(line, true));
        SVMX__TRY(svmx__partition_report(&line->partition, line->done, line->started));
    }
    return SVMX_OK;
}

/* Needs the lock. A stream hands its data over when it returns, and with them any conflict or overflow. */
static svmx_status take_notices(const pipeline *line) {
    for (size_t i = 0; i < line->context->count * line->partition.count; i++) {
        svmx__range range;
        const svmx__buffer *buffer = find(line, &line->partition.operands[i], &range);
        SVMX__TRY(buffer ? svmx__host_settle(&buffer->host, range, false) : SVMX_OK);
        SVMX__TRY(buffer ? svmx__notice_take(buffer, range, SVMX__OTHER_FAULTS) : SVMX_OK);
    }
    return SVMX_OK;
}

static svmx_status run(pipeline *line) {
    if (svmx__grid_is_empty(&line->partition.grid))
        return SVMX_OK;
    svmx_status status;
    while ((status = svmx__stream_plan(&line->partition, line->chunks)) == SVMX__AGAIN ||
           (status == SVMX_ERROR_DEVICE_MEMORY && svmx__partition_economise(&line->partition)))
        continue;
    SVMX__TRY(status);
    svmx__partition_note(&line->partition);
    status = pump(line);
    /* A cancel must not hide the failure of a strip that was under way. */
    while (line->done < line->started) {
        const svmx_status late = finish_strip(line, status == SVMX_ERROR_CANCELLED);
        status = late == SVMX_OK ? status : late;
    }
    SVMX__TRY(status);
    SVMX__RETURN_LOCKED(line->context, take_notices(line));
}

svmx_status svmx_stream(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args, size_t count,
                        const svmx_schedule *schedule) {
    SVMX__USE(kernel);
    SVMX__NEED(grid);
    if (count > 0)
        SVMX__NEED(args);
    pipeline line = {kernel->program->context};
    svmx_status status = svmx__partition_open(&line.partition, kernel, grid, args, count, schedule, true);
    status = status == SVMX_OK ? run(&line) : status;
    svmx__partition_close(&line.partition);
    return status;
}
