/* A split launch is one or more rounds, and a round is a launch on each device that has a share of it. */
#include "launch/split.h"

#include "access/event.h"

#include <stdlib.h>

/* Chunks for a progress callback, unless the schedule sets their size. */
enum { REPORTS = 32 };

typedef struct run {
    svmx__partition partition;
    svmx_kernel *rebuilt;          /* runs in place of the user's kernel, unless it is NULL */
    double owed[SVMX_MAX_DEVICES]; /* units that rounding has kept from each device so far */
    bool fixed;                    /* other fractions might not fit */
    bool launched;
    svmx_event **events; /* one for each round */
    size_t rounds;
} run;

static void forget(svmx_kernel *kernel) {
    svmx__split *memory = kernel->split;
    for (size_t i = 0; i < SVMX__COUNT(memory->rebuilds); i++)
        svmx_kernel_release(memory->rebuilds[i].kernel);
    for (size_t d = 0; d < SVMX_MAX_DEVICES; d++)
        svmx_event_release(memory->balance.probe.events[d]);
    free(memory);
    kernel->split = NULL;
}

static svmx_status remember(svmx_kernel *kernel) {
    svmx_context *context = kernel->program->context;
    svmx__enter(context);
    if (!kernel->split && (kernel->split = calloc(1, sizeof *kernel->split))) {
        kernel->forget_split = forget;
        kernel->split->asks = svmx__split_asks(kernel->program);
        svmx__balance_init(&kernel->split->balance, context->count);
    }
    return svmx__leave(context, kernel->split ? SVMX_OK : SVMX__NO_MEMORY());
}

static size_t unit_of(const svmx__partition *partition) {
    return partition->units[partition->dim];
}

/* Whole units go to those who are owed most, so chunks too small for all devices visit them in turn. */
static void deal(run *job, size_t units, size_t *counts) {
    const unsigned devices = job->partition.context->count;
    /* A device with no work could never show that it has become faster. */
    const size_t least = !job->partition.schedule.weights && units >= devices;
    size_t left = units - least * devices;
    for (unsigned d = 0; d < devices; d++) {
        const double due = job->owed[d] + job->partition.fractions[d] * (double)units - (double)least;
        const size_t more = due < 1 ? 0 : due >= (double)left ? left : (size_t)due;
        counts[d] = least + more;
        job->owed[d] = due - (double)more;
        left -= more;
    }
    for (; left > 0; left--) {
        unsigned best = 0;
        for (unsigned d = 1; d < devices; d++)
            if (!svmx__takes_part(&job->partition, best) ||
                (svmx__takes_part(&job->partition, d) && job->owed[d] > job->owed[best]))
                best = d;
        counts[best]++;
        job->owed[best]--;
    }
    for (unsigned d = 0; d < devices && least; d++)
        job->owed[d] = job->owed[d] < -1 ? -1 : job->owed[d] > 1 ? 1 : job->owed[d];
}

/* Tells whether every device has a share. */
static bool divide(run *job, svmx__range chunk, svmx__range *shares) {
    const size_t unit = unit_of(&job->partition);
    size_t counts[SVMX_MAX_DEVICES] = {0};
    bool all = true;
    deal(job, svmx__divide_up(svmx__length(chunk), unit), counts);
    for (unsigned d = 0; d < job->partition.context->count; d++) {
        const size_t length = counts[d] > svmx__length(chunk) / unit ? svmx__length(chunk) : counts[d] * unit;
        shares[d] = (svmx__range){chunk.begin, chunk.begin + length};
        chunk.begin += length;
        all &= length > 0;
    }
    return all;
}

static svmx__call call_of(run *job, unsigned device, svmx__range share) {
    svmx__call call = svmx__part(&job->partition, device, share);
    call.kernel = job->rebuilt ? job->rebuilt : call.kernel;
    return call;
}

static svmx_status try_share(run *job, unsigned device, svmx__range share, enum svmx__purpose purpose) {
    svmx__call call = call_of(job, device, share);
    call.purpose = purpose;
    return svmx__length(share) > 0 && svmx__takes_part(&job->partition, device) ? svmx__launch(&call)
                                                                                : SVMX_OK;
}

/* Deals every chunk as the launch will, on a copy. */
static svmx_status fit_shares(run job, size_t size) {
    for (svmx__range chunk = {0};
         svmx__length(chunk = svmx__next_indices(&job.partition, chunk, size)) > 0;) {
        svmx__range shares[SVMX_MAX_DEVICES] = {0};
        (void)divide(&job, chunk, shares);
        for (unsigned d = 0; d < job.partition.context->count; d++)
            SVMX__TRY(try_share(&job, d, shares[d], SVMX__TO_FIT));
    }
    return SVMX_OK;
}

/* Refuses now what a later round would. If the whole grid fits each device, any share does. */
static svmx_status foresee(run *job, size_t chunk) {
    svmx__partition *partition = &job->partition;
    svmx_status status = svmx__partition_admit(partition, false);
    for (unsigned d = 0; d < partition->context->count && status == SVMX_OK; d++)
        status = try_share(job, d, svmx__all_indices(partition), SVMX__TO_FIT);
    if (status != SVMX_ERROR_DEVICE_MEMORY)
        return status;
    job->fixed = true;
    if (!partition->schedule.weights && svmx__balance_read(partition, partition->fractions))
        svmx__balance_watch(partition, NULL);
    return fit_shares(*job, chunk);
}

/*
 * Staging meets a clash or a lack of memory on any device before the first kernel runs. It also keeps a
 * transfer from waiting behind the kernel of the device that it comes from.
 */
static svmx_status launch_shares(run *job, svmx__range chunk, const svmx__range *shares, bool with_events,
                                 svmx__probe *probe) {
    const unsigned devices = job->partition.context->count;
    for (unsigned d = 0; d < devices; d++)
        if (svmx__length(shares[d]) < svmx__length(chunk))
            SVMX__TRY(try_share(job, d, shares[d], SVMX__TO_STAGE));
    for (unsigned d = 0; d < devices; d++) {
        if (svmx__length(shares[d]) == 0)
            continue;
        svmx__call call = call_of(job, d, shares[d]);
        call.event = with_events ? &probe->events[d] : NULL;
        SVMX__TRY(svmx__launch(&call));
        job->partition.started[d] = job->launched = true;
        probe->items[d] = 1;
        for (unsigned i = 0; i < call.grid.dims; i++)
            probe->items[d] *= (double)call.grid.global[i];
    }
    return SVMX_OK;
}

/* `event` may be NULL. */
static svmx_status run_round(run *job, svmx__range chunk, svmx_event **event) {
    svmx__partition *partition = &job->partition;
    svmx_context *context = partition->context;
    svmx__range shares[SVMX_MAX_DEVICES] = {0};
    svmx__probe probe = {0};
    double ignored[SVMX_MAX_DEVICES];
    const bool asked = !partition->schedule.weights &&
                       svmx__balance_read(partition, job->fixed ? ignored : partition->fractions);
    const bool timed = divide(job, chunk, shares) && asked;
    svmx_status status = launch_shares(job, chunk, shares, timed || event, &probe);
    if (status == SVMX_OK && event)
        status = svmx__event_join(context, probe.events, context->count, event);
    const bool watched = timed && status == SVMX_OK;
    if (asked)
        svmx__balance_watch(partition, watched ? &probe : NULL);
    for (unsigned d = 0; d < context->count && !watched; d++)
        svmx_event_release(probe.events[d]);
    return status;
}

static size_t chunk_size(const svmx__partition *partition) {
    const size_t total = svmx__all_indices(partition).end;
    size_t chunk = partition->schedule.chunk;
    if (chunk == 0 && partition->schedule.progress)
        chunk = svmx__max(total / REPORTS, unit_of(partition) * partition->context->count);
    return chunk == 0 || partition->dim != partition->grid.dims - 1 ? total
                                                                    : svmx__whole_chunk(partition, chunk);
}

/* Nothing is queued ahead of a callback, so a cancel leaves exactly what the callback was told. */
static svmx_status run_rounds(run *job, size_t size) {
    const svmx__partition *partition = &job->partition;
    const bool reports = partition->schedule.progress != NULL;
    for (svmx__range chunk = {0}; svmx__length(chunk = svmx__next_indices(partition, chunk, size)) > 0;) {
        svmx_event *event = NULL;
        svmx_status status = run_round(job, chunk, job->events || reports ? &event : NULL);
        status = status == SVMX_OK && reports ? svmx_event_wait(event) : status;
        if (job->events)
            job->events[job->rounds++] = event;
        else
            svmx_event_release(event);
        SVMX__TRY(status);
        SVMX__TRY(svmx__partition_report(partition, chunk.end, chunk.end));
    }
    return SVMX_OK;
}

static svmx_status launch(run *job, bool with_events) {
    svmx__partition *partition = &job->partition;
    const size_t total = svmx__all_indices(partition).end;
    const size_t chunk = chunk_size(partition);
    /* A grid that one device runs in one piece looks whole as it is. */
    if ((partition->kernel->split->asks & (SVMX__ASKS_SIZE | SVMX__ASKS_OFFSET)) &&
        total > unit_of(partition) && (partition->devices > 1 || chunk < total))
        SVMX__TRY(svmx__split_kernel(partition, &job->rebuilt));
    SVMX__TRY(chunk < total ? foresee(job, chunk) : SVMX_OK);
    job->events = with_events ? calloc(svmx__divide_up(total, chunk), sizeof(svmx_event *)) : NULL;
    return with_events && !job->events ? SVMX__NO_MEMORY() : run_rounds(job, chunk);
}

static svmx_status split(run *job, svmx_event **event) {
    svmx__partition *partition = &job->partition;
    SVMX__TRY(remember(partition->kernel));
    SVMX__TRY(svmx__split_shape(partition));
    SVMX__TRY(svmx__grid_is_empty(&partition->grid) ? SVMX_OK : launch(job, event != NULL));
    return event ? svmx__event_join(partition->context, job->events, job->rounds, event) : SVMX_OK;
}

svmx_status svmx_launch_split(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args, size_t count,
                              const svmx_schedule *schedule, svmx_event **event) {
    if (event)
        *event = NULL;
    SVMX__USE(kernel);
    SVMX__NEED(grid);
    if (count > 0)
        SVMX__NEED(args);
    if (!kernel->program->source)
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED,
                          "kernel %s came from a binary or a cl_kernel, so it cannot be split; build it from "
                          "source, or launch it on one device",
                          kernel->entries[0].name);
    run job = {0};
    svmx_status status = svmx__partition_open(&job.partition, kernel, grid, args, count, schedule, false);
    status = status == SVMX_OK ? split(&job, event) : status;
    /* Part of the grid has run, and nobody can tell which. */
    const bool torn = status != SVMX_OK && status != SVMX_ERROR_CANCELLED && job.launched;
    for (unsigned d = 0; torn && d < job.partition.context->count; d++) {
        const svmx__call call = call_of(&job, d, svmx__all_indices(&job.partition));
        svmx__launch_fail(&call, status);
    }
    for (size_t i = 0; job.events && i < job.rounds; i++)
        svmx_event_release(job.events[i]);
    free(job.events);
    svmx__partition_close(&job.partition);
    svmx_kernel_release(job.rebuilt);
    return status;
}
