/*
 * A stream is ordinary launches, a few in flight on each device. Evicting a strip's slices as soon as it is
 * queued starts their write-back, and leaves their blocks for a later strip. Strips start in order, so those
 * that ran before a cancel or a failure are the first indices of the grid.
 */
#include "access/event.h"
#include "launch/stream_plan.h"
#include "memory/notice.h"

#include <stdlib.h>

typedef struct strip {
    svmx__task *end; /* of its kernel and its write-back; NULL if this place is free */
    svmx__range indices;
} strip;

typedef struct pipeline {
    svmx__stream stream;
    svmx_context *context;
    strip strips[SVMX_MAX_DEVICES][SVMX__STREAM_DEPTH];
    size_t given[SVMX_MAX_DEVICES]; /* indices, so far */
    unsigned busy[SVMX_MAX_DEVICES];
    size_t started, done;
} pipeline;

static const unsigned nobody = SVMX_ALL_DEVICES;

/* The device that is furthest behind its weight, or else the least busy; if it has room for a strip. */
static unsigned next_device(const pipeline *line) {
    const double *weights = line->stream.schedule.weights;
    unsigned best = nobody;
    double best_load = 0;
    for (unsigned d = 0; d < line->context->count; d++) {
        const size_t chunk = line->stream.chunks[d];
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

static bool is_slice(const pipeline *line, const svmx__call *call, size_t index) {
    return (svmx__stream_arg(&line->stream, index, call->device)->flags & SVMX__SLICED) &&
           call->args[index].size > 0;
}

static svmx_status evict_slices(const pipeline *line, const svmx__call *call) {
    for (size_t i = 0; i < call->count; i++)
        if (is_slice(line, call, i))
            SVMX__TRY(svmx_evict(line->context, call->args[i].pointer, call->args[i].size, call->device));
    return SVMX_OK;
}

/* Needs the lock. NULL if the argument is no slice. */
static svmx__buffer *find_slice(const pipeline *line, const svmx__call *call, size_t index,
                                svmx__range *range) {
    const svmx_arg *arg = &call->args[index];
    svmx__buffer *buffer = is_slice(line, call, index) ? svmx__buffer_at(line->context, arg->pointer) : NULL;
    if (buffer) {
        range->begin = (size_t)((const char *)arg->pointer - buffer->host.base);
        range->end = svmx__min(range->begin + arg->size, buffer->host.size);
    }
    return buffer;
}

/* Needs the lock. */
static svmx_status mark_end(const pipeline *line, const svmx__call *call, svmx__task **end) {
    svmx__deps deps = {0};
    svmx__task *task;
    svmx__event_needed(*call->event, &deps);
    for (size_t i = 0; i < call->count; i++) {
        svmx__range range;
        svmx__buffer *buffer = find_slice(line, call, i, &range);
        if (buffer && call->args[i].kind != SVMX__ARG_READ)
            svmx__directory_pending(&buffer->directory, range, &deps);
    }
    SVMX__TRY(svmx__task_join(&line->context->scheduler, &deps, NULL, &task));
    task->awaited = true;
    svmx__task_want(task);
    *end = svmx__task_retain(task);
    return SVMX_OK;
}

static svmx_status start_strip(pipeline *line, unsigned device) {
    const size_t left = svmx__stream_length(&line->stream) - line->started;
    const svmx__range indices = {line->started, line->started + svmx__min(line->stream.chunks[device], left)};
    svmx__call call = svmx__stream_strip(&line->stream, device, indices);
    svmx_event *event = NULL;
    call.event = &event;
    SVMX__TRY(svmx__launch_route(&call));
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

/* Needs the lock. The directory would otherwise keep an entry for every strip until the next sync. */
static void tidy_slices(pipeline *line, unsigned device, svmx__range indices) {
    const svmx__call call = svmx__stream_strip(&line->stream, device, indices);
    for (size_t i = 0; i < call.count; i++) {
        svmx__range range;
        svmx__buffer *buffer = find_slice(line, &call, i, &range);
        if (buffer)
            svmx__segments_tidy(&buffer->directory.map, range);
    }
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
                tidy_slices(line, d, place->indices);
                line->done += svmx__length(place->indices);
                line->busy[d]--;
                return svmx__leave(line->context, status);
            }
        }
    }
}

/* Returns at the end, at a cancel, or at the first failure. */
static svmx_status pump(pipeline *line) {
    const svmx_schedule *schedule = &line->stream.schedule;
    const size_t length = svmx__stream_length(&line->stream);
    while (line->done < length) {
        for (unsigned d; line->started < length && (d = next_device(line)) != nobody;)
            SVMX__TRY(start_strip(line, d));
        SVMX__TRY(finish_strip(line, true));
        if (schedule->progress && schedule->progress(schedule->user, line->done, length) &&
            line->done < length)
            return SVMX__FAIL(SVMX_ERROR_CANCELLED,
                              "the stream was cancelled after the first %zu of %zu indices", line->started,
                              length);
    }
    return SVMX_OK;
}

/* Needs the lock. A stream hands its data over when it returns, and with them any conflict or overflow. */
static svmx_status take_notices(const pipeline *line) {
    const svmx__stream *stream = &line->stream;
    for (const svmx_arg *arg = stream->taken; arg < stream->strip_args; arg++) {
        const svmx_arg touched = svmx__arg_touched(arg);
        const svmx__buffer *buffer = touched.size ? svmx__buffer_at(line->context, touched.pointer) : NULL;
        if (!buffer)
            continue;
        const size_t begin = (size_t)((const char *)touched.pointer - buffer->host.base);
        SVMX__TRY(svmx__host_settle(&buffer->host, (svmx__range){begin, begin + touched.size}, false));
        SVMX__TRY(svmx__notice_take(buffer, (svmx__range){begin, begin + touched.size}, SVMX__OTHER_FAULTS));
    }
    return SVMX_OK;
}

static svmx_status run(pipeline *line) {
    SVMX__TRY(svmx__stream_plan(&line->stream));
    if (svmx__grid_is_empty(&line->stream.grid))
        return SVMX_OK;
    svmx_status status = pump(line);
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
    pipeline line = {{kernel, *grid, args, count, svmx__round_new()}, kernel->program->context};
    SVMX__TRY(svmx__struct_take(&line.stream.schedule, sizeof *schedule, schedule,
                                offsetof(svmx_schedule, user) + sizeof(void *), "svmx_schedule"));
    line.stream.taken = calloc(svmx__max(count, 1), (line.context->count + 1) * sizeof *args);
    if (!line.stream.taken)
        return SVMX__NO_MEMORY();
    line.stream.strip_args = line.stream.taken + line.context->count * count;
    const svmx_status status = run(&line);
    free(line.stream.taken);
    return status;
}
