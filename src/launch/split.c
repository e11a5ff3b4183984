/* A split launch is one or more rounds, and a round is a launch on each device that has a share of it. */
#include "launch/split.h"

#include "access/event.h"
#include "launch/split_plan.h"

#include <math.h>
#include <stdlib.h>

/* Chunks for a progress callback, unless the schedule sets their size. */
enum { REPORTS = 32 };

typedef struct run {
    svmx__plan plan;
    svmx_kernel *kernel; /* the user's, or its rebuild */
    double fractions[SVMX_MAX_DEVICES];
    double owed[SVMX_MAX_DEVICES]; /* units that rounding has kept from each device so far */
    bool fixed;                    /* other fractions might not fit */
    bool started[SVMX_MAX_DEVICES];
    size_t launches;
    svmx_event **events; /* one for each round */
    size_t rounds;
} run;

static svmx_status remember(svmx_kernel *kernel, svmx__split **memory) {
    svmx_context *context = kernel->program->context;
    svmx__enter(context);
    if (!kernel->split && (kernel->split = calloc(1, sizeof *kernel->split))) {
        kernel->forget_split = svmx__split_forget;
        kernel->split->asks = svmx__split_asks(kernel->program);
        svmx__balance_init(&kernel->split->balance, context->count);
    }
    *memory = kernel->split;
    (void)svmx__leave(context, SVMX_OK);
    return *memory ? SVMX_OK : SVMX__NO_MEMORY();
}

void svmx__split_forget(svmx_kernel *kernel) {
    svmx__split *memory = kernel->split;
    if (!memory)
        return;
    for (size_t i = 0; i < SVMX__COUNT(memory->rebuilds); i++)
        svmx_kernel_release(memory->rebuilds[i].kernel);
    for (size_t d = 0; d < SVMX_MAX_DEVICES; d++)
        svmx_event_release(memory->balance.probe.events[d]);
    free(memory);
    kernel->split = NULL;
}

static svmx_status weigh(const double *weights, unsigned devices, double *fractions) {
    double largest = 0;
    for (unsigned d = 0; d < devices; d++) {
        if (!isfinite(weights[d]) || weights[d] < 0)
            return SVMX__INVALID("a weight is finite and not negative, but that of device %u is %g", d,
                                 weights[d]);
        largest = weights[d] > largest ? weights[d] : largest;
    }
    if (largest == 0)
        return SVMX__INVALID("every weight is 0, so no device would run the grid");
    double sum = 0;
    for (unsigned d = 0; d < devices; d++)
        sum += weights[d] / largest;
    for (unsigned d = 0; d < devices; d++)
        fractions[d] = weights[d] / largest / sum;
    return SVMX_OK;
}

/* Whole units go to those who are owed most, so chunks too small for all devices visit them in turn. */
static void deal(run *job, size_t units, size_t *counts) {
    const unsigned devices = job->plan.context->count;
    /* A device with no work could never show that it has become faster. */
    const size_t least = !job->plan.schedule.weights && units >= devices;
    size_t left = units - least * devices;
    for (unsigned d = 0; d < devices; d++) {
        const double due = job->owed[d] + job->fractions[d] * (double)units - (double)least;
        const size_t more = due < 1 ? 0 : due >= (double)left ? left : (size_t)due;
        counts[d] = least + more;
        job->owed[d] = due - (double)more;
        left -= more;
    }
    for (; left > 0; left--) {
        unsigned best = 0;
        for (unsigned d = 1; d < devices; d++)
            if (!svmx__split_uses(&job->plan, best) ||
                (svmx__split_uses(&job->plan, d) && job->owed[d] > job->owed[best]))
                best = d;
        counts[best]++;
        job->owed[best]--;
    }
    for (unsigned d = 0; d < devices && least; d++)
        job->owed[d] = job->owed[d] < -1 ? -1 : job->owed[d] > 1 ? 1 : job->owed[d];
}

/* Tells whether every device has a share. */
static bool divide(run *job, svmx__share chunk, svmx__share *shares) {
    const size_t unit = job->plan.shape.unit;
    size_t counts[SVMX_MAX_DEVICES];
    bool all = true;
    deal(job, svmx__divide_up(svmx__length(chunk), unit), counts);
    for (unsigned d = 0; d < job->plan.context->count; d++) {
        const size_t length = counts[d] > svmx__length(chunk) / unit ? svmx__length(chunk) : counts[d] * unit;
        shares[d] = (svmx__share){chunk.begin, chunk.begin + length};
        chunk.begin += length;
        all &= length > 0;
    }
    return all;
}

static svmx__call call_of(const run *job, unsigned device, svmx__share share) {
    svmx__call call = svmx__split_call(&job->plan, device, share, job->started[device]);
    call.kernel = job->kernel;
    return call;
}

static svmx__share everything(const svmx__plan *plan) {
    return (svmx__share){0, plan->shape.grid.global[plan->shape.dim]};
}

/* Does something with the whole grid on each device that takes part. */
static svmx_status try_whole(const run *job, svmx_status (*step)(const svmx__call *call)) {
    for (unsigned d = 0; d < job->plan.context->count; d++) {
        const svmx__call call = call_of(job, d, everything(&job->plan));
        SVMX__TRY(svmx__split_uses(&job->plan, d) ? step(&call) : SVMX_OK);
    }
    return SVMX_OK;
}

/* Deals every chunk as the launch will, on a copy. */
static svmx_status rehearse_shares(run job, size_t size) {
    const size_t total = everything(&job.plan).end;
    for (svmx__share chunk = {0}; chunk.end < total;) {
        svmx__share shares[SVMX_MAX_DEVICES] = {0};
        chunk = (svmx__share){chunk.end, chunk.end + svmx__min(size, total - chunk.end)};
        (void)divide(&job, chunk, shares);
        for (unsigned d = 0; d < job.plan.context->count; d++) {
            const svmx__call call = call_of(&job, d, shares[d]);
            SVMX__TRY(svmx__length(shares[d]) > 0 ? svmx__launch_rehearse(&call) : SVMX_OK);
        }
    }
    return SVMX_OK;
}

/* Refuses a launch of which some share will not fit. If the whole grid fits each device, any share does. */
static svmx_status rehearse(run *job, size_t chunk) {
    const svmx__plan *plan = &job->plan;
    const size_t total = everything(plan).end;
    if (total <= plan->shape.unit || (chunk == total && svmx__split_stages_all(plan)))
        return SVMX_OK;
    const svmx_status status = try_whole(job, svmx__launch_rehearse);
    if (status != SVMX_ERROR_DEVICE_MEMORY)
        return status;
    job->fixed = true;
    if (!plan->schedule.weights && svmx__balance_read(plan, job->fractions))
        svmx__balance_watch(plan, NULL);
    return rehearse_shares(*job, chunk);
}

/*
 * Meets a clash or a lack of memory on any device before the first kernel runs. It also keeps a transfer from
 * waiting behind the kernel of the device that it comes from.
 */
static svmx_status stage(const run *job, const svmx__share *shares, svmx__share chunk) {
    const svmx__plan *plan = &job->plan;
    if (job->launches == 0 && chunk.end < everything(plan).end)
        SVMX__TRY(try_whole(job, svmx__split_admit));
    for (unsigned d = 0; d < plan->context->count; d++) {
        if (svmx__length(shares[d]) == 0 || svmx__length(shares[d]) == svmx__length(chunk))
            continue;
        const svmx__call call = call_of(job, d, shares[d]);
        SVMX__TRY(svmx__split_admit(&call));
        SVMX__TRY(svmx__split_stage(&call));
    }
    return SVMX_OK;
}

static svmx_status launch_shares(run *job, const svmx__share *shares, bool with_events, svmx__probe *probe) {
    for (unsigned d = 0; d < job->plan.context->count; d++) {
        if (svmx__length(shares[d]) == 0)
            continue;
        svmx__call call = call_of(job, d, shares[d]);
        call.event = with_events ? &probe->events[d] : NULL;
        SVMX__TRY(svmx__launch_route(&call));
        job->started[d] = true;
        job->launches++;
        probe->items[d] = 1;
        for (unsigned i = 0; i < call.grid.dims; i++)
            probe->items[d] *= (double)call.grid.global[i];
    }
    return SVMX_OK;
}

/* `event` may be NULL. */
static svmx_status run_round(run *job, svmx__share chunk, svmx_event **event) {
    const svmx__plan *plan = &job->plan;
    svmx__share shares[SVMX_MAX_DEVICES];
    svmx__probe probe = {0};
    double ignored[SVMX_MAX_DEVICES];
    const bool asked =
        !plan->schedule.weights && svmx__balance_read(plan, job->fixed ? ignored : job->fractions);
    const bool timed = divide(job, chunk, shares) && asked;
    svmx_status status = stage(job, shares, chunk);
    status = status == SVMX_OK ? launch_shares(job, shares, timed || event, &probe) : status;
    if (status == SVMX_OK && event)
        status = svmx__event_join(plan->context, probe.events, plan->context->count, event);
    const bool watched = timed && status == SVMX_OK;
    if (asked)
        svmx__balance_watch(plan, watched ? &probe : NULL);
    for (unsigned d = 0; d < plan->context->count && !watched; d++)
        svmx_event_release(probe.events[d]);
    return status;
}

static size_t chunk_size(const svmx__plan *plan) {
    const svmx__shape *shape = &plan->shape;
    const size_t total = everything(plan).end;
    size_t chunk = plan->schedule.chunk;
    if (chunk == 0 && plan->schedule.progress)
        chunk = svmx__max(total / REPORTS, shape->unit * plan->context->count);
    if (chunk == 0 || chunk >= total || shape->dim != shape->grid.dims - 1)
        return total;
    return svmx__max(chunk - chunk % shape->unit, shape->unit);
}

/* Nothing is queued ahead of a callback, so a cancel leaves exactly what the callback was told. */
static svmx_status report(const svmx__plan *plan, size_t done) {
    const size_t total = plan->shape.grid.global[plan->shape.grid.dims - 1];
    done = done == everything(plan).end ? total : done;
    if (plan->schedule.progress(plan->schedule.user, done, total) == 0 || done == total)
        return SVMX_OK;
    return SVMX__FAIL(SVMX_ERROR_CANCELLED,
                      "the progress callback cancelled kernel %s after %zu of %zu indices",
                      plan->kernel->entries[0].name, done, total);
}

static svmx_status run_rounds(run *job, size_t size) {
    const svmx__plan *plan = &job->plan;
    const size_t total = everything(plan).end;
    for (size_t done = 0; done < total;) {
        const svmx__share chunk = {done, done + svmx__min(size, total - done)};
        svmx_event *event = NULL;
        svmx_status status = run_round(job, chunk, job->events || plan->schedule.progress ? &event : NULL);
        status = status == SVMX_OK && plan->schedule.progress ? svmx_event_wait(event) : status;
        if (job->events)
            job->events[job->rounds++] = event;
        else
            svmx_event_release(event);
        SVMX__TRY(status);
        done = chunk.end;
        SVMX__TRY(plan->schedule.progress ? report(plan, done) : SVMX_OK);
    }
    return SVMX_OK;
}

/* A grid that one device runs in one piece looks whole as it is. */
static bool needs_rebuild(const svmx__plan *plan, size_t chunk) {
    const unsigned devices = svmx__schedule_devices(&plan->schedule, plan->context->count);
    const size_t total = everything(plan).end;
    return (plan->memory->asks & (SVMX__ASKS_SIZE | SVMX__ASKS_OFFSET)) && total > plan->shape.unit &&
           (devices > 1 || chunk < total);
}

static svmx_status launch(run *job, svmx_event **event) {
    svmx__plan *plan = &job->plan;
    const size_t chunk = chunk_size(plan);
    const bool empty = svmx__grid_is_empty(&plan->shape.grid);
    if (!empty && needs_rebuild(plan, chunk)) {
        svmx_kernel *rebuilt;
        SVMX__TRY(svmx__split_kernel(plan, &rebuilt));
        job->kernel = rebuilt;
    }
    SVMX__TRY(try_whole(job, svmx__launch_empty));
    SVMX__TRY(empty ? SVMX_OK : rehearse(job, chunk));
    if (event && !empty) {
        job->events = calloc(svmx__divide_up(everything(plan).end, chunk), sizeof(svmx_event *));
        if (!job->events)
            return SVMX__NO_MEMORY();
    }
    SVMX__TRY(empty ? SVMX_OK : run_rounds(job, chunk));
    return event ? svmx__event_join(plan->context, job->events, job->rounds, event) : SVMX_OK;
}

static svmx_status prepare(run *job, const svmx_grid *grid, const svmx_schedule *schedule) {
    svmx__plan *plan = &job->plan;
    bool sliced;
    if (!plan->kernel->program->source)
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED,
                          "kernel %s came from a binary or a cl_kernel, so it cannot be split; build it from "
                          "source, or launch it on one device",
                          plan->kernel->entries[0].name);
    if (schedule)
        SVMX__TRY(svmx__struct_take(&plan->schedule, sizeof plan->schedule, schedule,
                                    offsetof(svmx_schedule, user) + sizeof(void *), "svmx_schedule"));
    if (plan->schedule.weights)
        SVMX__TRY(weigh(plan->schedule.weights, plan->context->count, job->fractions));
    SVMX__TRY(remember(plan->kernel, &plan->memory));
    SVMX__TRY(svmx__split_take_args(plan, &sliced));
    return svmx__split_shape(plan, grid, sliced);
}

svmx_status svmx_launch_split(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args, size_t count,
                              const svmx_schedule *schedule, svmx_event **event) {
    if (event)
        *event = NULL;
    SVMX__USE(kernel);
    SVMX__NEED(grid);
    if (count > 0)
        SVMX__NEED(args);
    run job = {{kernel->program->context, kernel, .args = args, .count = count, .round = svmx__round_new()},
               kernel};
    svmx_status status = prepare(&job, grid, schedule);
    status = status == SVMX_OK ? launch(&job, event) : status;
    /* Part of the grid has run, and nobody can tell which. */
    for (unsigned d = 0; d < job.plan.context->count; d++) {
        if (status != SVMX_OK && status != SVMX_ERROR_CANCELLED && job.launches > 0 &&
            svmx__split_uses(&job.plan, d)) {
            const svmx__call call = call_of(&job, d, everything(&job.plan));
            svmx__launch_fail(&call, status);
        }
    }
    for (size_t i = 0; i < job.rounds; i++)
        svmx_event_release(job.events[i]);
    free(job.events);
    free(job.plan.taken);
    if (job.kernel != kernel)
        svmx_kernel_release(job.kernel);
    return status;
}
