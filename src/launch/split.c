/* A split launch is one or more rounds, and a round is a launch on each device that has a share of it, or
 * several if the share must run in turns. */
#include "launch/infer.h"
#include "launch/pieces.h"

#include "access/event.h"

#include <stdlib.h>

/* Chunks for a progress callback, unless the schedule sets their size. */
enum { REPORTS = 32 };

/* Turns are this much shorter than would fit, so that transfers overlap, and some stay for the next launch.
 */
enum { RESIDENT_TURNS = 4 };

typedef struct run {
    svmx__plan *plan;
    bool untimed; /* the user needs no times */
    bool probes;  /* balancing needs those of this round */
    svmx__dealer dealer;
    size_t launched;     /* parts */
    svmx_event **events; /* one for each round */
    size_t rounds;
} run;

/* What each device does in a round. */
typedef struct deal {
    svmx__range shares[SVMX_MAX_DEVICES];
    size_t turns[SVMX_MAX_DEVICES]; /* their length; 0 if all shares fit whole */
} deal;

/* Follows the devices' speeds. If it returns true, svmx__balance_watch() must follow. */
static bool read_balance(run *job) {
    double ignored[SVMX_MAX_DEVICES];
    if (!job->plan->measures) {
        svmx__fewer_forbid(&job->plan->partition);
        return false;
    }
    const bool asked = svmx__balance_read(&job->plan->partition,
                                          job->plan->fixed ? ignored : job->plan->partition.fractions);
    if (!job->plan->fixed)
        svmx__shares_limit(&job->plan->partition);
    return asked;
}

/* Deals every chunk as the launch will, and refuses what any would be refused for. */
static svmx_status rehearse(run *job, size_t size, bool fits, svmx__writes *writes) {
    svmx__partition *partition = &job->plan->partition;
    svmx__dealer dealer = job->dealer;
    for (svmx__range chunk = {0}; svmx__length(chunk = svmx__next_indices(partition, chunk, size)) > 0;) {
        svmx__range shares[SVMX_MAX_DEVICES] = {0};
        svmx__shares_deal(&dealer, partition, chunk, shares);
        for (unsigned d = 0; d < partition->context->count; d++) {
            size_t length;
            SVMX__TRY(fits ? SVMX_OK : svmx__turn_length(partition, d, shares[d], &length));
            SVMX__TRY(writes ? svmx__writes_add(writes, partition, d, shares[d], d) : SVMX_OK);
        }
    }
    return writes ? svmx__writes_check(writes, partition) : SVMX_OK;
}

/* Refuses now what a later round would. If the whole grid fits each device, any slices of it do, but each
 * must be verified. */
static svmx_status foresee(run *job, size_t chunk) {
    svmx__partition *partition = &job->plan->partition;
    const bool chunked = chunk < svmx__all_indices(partition).end;
    const bool may_meet = svmx__writes_may_meet(partition);
    bool fits =
        !(chunked && (partition->mapped || (partition->shaped && partition->kernel->entries[0].facts)));
    SVMX__TRY(chunked ? svmx__partition_admit(partition, false) : SVMX_OK);
    for (unsigned d = 0; d < partition->context->count && chunked && fits; d++) {
        const svmx_status status = svmx__part_try(partition, d, svmx__all_indices(partition), SVMX__TO_FIT);
        fits = status != SVMX_ERROR_DEVICE_MEMORY;
        SVMX__TRY(fits ? status : SVMX_OK);
    }
    if (fits && !may_meet)
        return SVMX_OK;

    if (job->plan->measures) {
        svmx__balance_peek(partition, partition->fractions);
        memcpy(job->plan->basis, partition->fractions, sizeof job->plan->basis);
        svmx__shares_limit(partition);
    }
    job->plan->fixed = true;
    svmx__writes writes = {0};
    const svmx_status status = rehearse(job, chunk, fits, may_meet ? &writes : NULL);
    free(writes.each);
    return status;
}

/*
 * Staging meets a clash or a lack of memory on any device before the first kernel runs. It also keeps a
 * transfer from waiting behind the kernel of the device that it comes from. In a launch that repeats,
 * the first device's kernel does all that for itself, unless it is in pieces.
 */
static svmx_status stage(svmx__partition *partition, svmx__range chunk, const svmx__range *shares,
                         bool repeats) {
    const unsigned devices = partition->context->count;
    for (unsigned d = 0; d < devices; d++) {
        svmx__call call;
        if (svmx__length(shares[d]) == svmx__length(chunk))
            return SVMX_OK; /* a lone launch that is refused has changed nothing */
        if (svmx__length(shares[d]) == 0)
            continue;
        SVMX__TRY(svmx__part(partition, d, shares[d], &call));
        SVMX__TRY(svmx__call_announce(&call));
    }
    for (unsigned d = repeats && !svmx__may_have_edges(partition); d < devices; d++)
        SVMX__TRY(svmx__part_try(partition, d, shares[d], partition->serial ? SVMX__TO_FIT : SVMX__TO_STAGE));
    return SVMX_OK;
}

/* Called after a refusal for memory, which stands if every share could fit whole. */
static svmx_status plan_turns(svmx__partition *partition, deal *round) {
    const size_t unit = partition->units[partition->dim];
    bool any = false;
    SVMX__TRY(svmx__split_whole(partition));
    for (unsigned d = 0; d < partition->context->count; d++) {
        size_t *length = &round->turns[d];
        SVMX__TRY(svmx__turn_length(partition, d, round->shares[d], length));
        if (*length == svmx__length(round->shares[d]))
            continue;
        any = true;
        const size_t shorter = svmx__round_up(svmx__divide_up(*length, RESIDENT_TURNS), unit);
        *length = *length % shorter == 0 || !(partition->mapped || partition->indexed) ? shorter : *length;
    }
    return any ? svmx__partition_admit(partition, false) : SVMX_ERROR_DEVICE_MEMORY;
}

static svmx_status launch_part(run *job, unsigned device, svmx__range indices, svmx_event **event) {
    svmx__call call;
    SVMX__TRY(svmx__part(&job->plan->partition, device, indices, &call));
    call.event = event;
    call.untimed = job->untimed && !job->probes;
    call.announced = true;
    SVMX__TRY(svmx__launch(&call));
    job->plan->partition.started[device] = true;
    job->launched++;
    return SVMX_OK;
}

/* `*event` comes to stand for the turn too. */
static svmx_status launch_turn(run *job, unsigned device, svmx__range indices, svmx_event **event) {
    svmx_event *both[2] = {event ? *event : NULL};
    SVMX__TRY(launch_part(job, device, indices, event ? &both[1] : NULL));
    const svmx_status status =
        event ? svmx__event_join(job->plan->partition.context, both, 2, event) : SVMX_OK;
    if (event && status != SVMX_OK)
        *event = NULL;
    svmx_event_release(both[0]);
    svmx_event_release(both[1]);
    return status;
}

/* Every other launch goes backward, and so starts with what the last one left on the devices. */
static svmx_status launch_turns(run *job, const deal *round, svmx_event **events) {
    const bool backward = atomic_fetch_xor(&job->plan->partition.kernel->split->backward, 1);
    bool more = true;
    for (size_t turn = 0; more; turn++) {
        more = false;
        for (unsigned d = 0; d < job->plan->partition.context->count; d++) {
            const svmx__range share = round->shares[d];
            const size_t length = round->turns[d];
            const size_t count = length ? svmx__divide_up(svmx__length(share), length) : 0;
            if (turn >= count)
                continue;
            const size_t begin = share.begin + (backward ? count - 1 - turn : turn) * length;
            SVMX__TRY(launch_turn(job, d, (svmx__range){begin, begin + svmx__min(length, share.end - begin)},
                                  events ? &events[d] : NULL));
            more = true;
        }
    }
    return SVMX_OK;
}

/* A probe times one launch. */
static svmx_status launch_share(run *job, unsigned device, svmx__range share, svmx_event **event) {
    svmx__range runs[3] = {share};
    size_t count = svmx__length(share) > 0;
    SVMX__TRY(count && !job->probes ? svmx__edges_first(&job->plan->partition, device, share, runs, &count)
                                    : SVMX_OK);
    for (size_t i = 0; i < count; i++)
        SVMX__TRY((i == 0 ? launch_part : launch_turn)(job, device, runs[i], event));
    return SVMX_OK;
}

static svmx_status launch_shares(run *job, const deal *round, bool with_events, svmx__probe *probe) {
    const svmx__partition *partition = &job->plan->partition;
    for (unsigned d = 0; d < partition->context->count; d++) {
        const svmx__range share = round->shares[d];
        SVMX__TRY(launch_share(job, d, share, job->probes || with_events ? &probe->events[d] : NULL));
        probe->items[d] = svmx__partition_items(partition, share);
    }
    return SVMX_OK;
}

/* `event` may be NULL. */
static svmx_status run_round(run *job, svmx__range chunk, svmx_event **event) {
    svmx__partition *partition = &job->plan->partition;
    svmx_context *context = partition->context;
    deal round = {0};
    svmx__probe probe = {0};
    const bool asked = read_balance(job);
    job->probes = asked;
    svmx__shares_deal(&job->dealer, partition, chunk, round.shares);
    svmx_status status = stage(partition, chunk, round.shares, job->plan->repeats);
    const size_t before = job->launched;
    status = status == SVMX_OK ? launch_shares(job, &round, event != NULL, &probe) : status;
    if (status == SVMX_ERROR_DEVICE_MEMORY && job->launched == before &&
        (status = plan_turns(partition, &round)) == SVMX_OK) {
        job->probes = false;
        status = launch_turns(job, &round, event ? probe.events : NULL);
    }
    if (status == SVMX_OK && event)
        status = svmx__event_join(context, probe.events, context->count, event);

    const bool watched = job->probes && status == SVMX_OK;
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
        chunk = svmx__max(total / REPORTS, partition->units[partition->dim] * partition->context->count);
    return chunk == 0 || partition->dim != partition->counted ? total : svmx__whole_chunk(partition, chunk);
}

/* Nothing is queued ahead of a callback, so a cancel leaves exactly what the callback was told. */
static svmx_status run_rounds(run *job, size_t size) {
    const svmx__partition *partition = &job->plan->partition;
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

/* Settles who runs the grid and in what form, and refuses what it can before any of it runs. */
static svmx_status prepare(run *job, bool builds, size_t *chunk) {
    svmx__partition *partition = &job->plan->partition;
    svmx_status status;
    job->plan->measures =
        !partition->schedule.weights && !partition->schedule.borders && partition->devices > 1;
    *chunk = chunk_size(partition);
    /* A grid that one device runs in one piece looks whole as it is. */
    SVMX__TRY(builds && (partition->devices > 1 || *chunk < svmx__all_indices(partition).end)
                  ? svmx__split_whole(partition)
                  : SVMX_OK);
    while ((status = foresee(job, *chunk)) == SVMX__AGAIN)
        continue;
    return status;
}

/* Gives the shares of the whole grid, whatever its chunks. */
static void deal_whole(svmx__plan *plan, svmx__range *shares) {
    if (plan->measures && !plan->fixed) {
        svmx__balance_peek(&plan->partition, plan->partition.fractions);
        svmx__shares_limit(&plan->partition);
    }
    svmx__shares_deal(&(svmx__dealer){0}, &plan->partition, svmx__all_indices(&plan->partition), shares);
}

/* If this takes the launch, it takes the plan too. Shares that need turns are left to the rounds. */
static svmx_status launch_pieces(run *job, svmx_event **event) {
    svmx__partition *partition = &job->plan->partition;
    svmx__range shares[SVMX_MAX_DEVICES] = {0};
    deal_whole(job->plan, shares);
    const svmx_status status = stage(partition, svmx__all_indices(partition), shares, false);
    if (status != SVMX_OK)
        return status == SVMX_ERROR_DEVICE_MEMORY ? SVMX_OK : status;
    svmx__partition_note(partition);
    return svmx__pieces_launch(&job->plan, shares, &job->launched, event);
}

static svmx_status launch(run *job, svmx_event **event) {
    const bool with_events = event != NULL;
    SVMX__TRY(job->plan->ready ? SVMX_OK : prepare(job, true, &job->plan->chunk));
    const size_t chunk = job->plan->chunk;
    job->plan->ready = true;
    SVMX__TRY(svmx__pieces_suit(job->plan) ? launch_pieces(job, event) : SVMX_OK);
    if (!job->plan)
        return SVMX_OK;
    job->events = with_events ? calloc(svmx__divide_up(svmx__all_indices(&job->plan->partition).end, chunk),
                                       sizeof(svmx_event *))
                              : NULL;
    SVMX__TRY(with_events && !job->events ? SVMX__NO_MEMORY() : run_rounds(job, chunk));
    svmx__partition_note(&job->plan->partition);
    return SVMX_OK;
}

svmx_status svmx__split_ask(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args, size_t count,
                            const svmx_schedule *schedule, svmx_status (*ask)(svmx__plan *, void *),
                            void *user) {
    run job = {0};
    size_t chunk;
    SVMX__TRY(svmx__split_remember(kernel));
    svmx_status status = svmx__plan_take(kernel, grid, args, count, schedule, &job.plan);
    if (status == SVMX_OK && !job.plan->ready) {
        status = svmx__split_shape(&job.plan->partition);
        status = status == SVMX_OK && !svmx__grid_is_empty(grid) ? prepare(&job, false, &chunk) : status;
    }
    status = status == SVMX_OK ? ask(job.plan, user) : status;
    svmx__plan_give_back(job.plan, status == SVMX_OK);
    return status;
}

static svmx_status explain(FILE *out, void *subject) {
    svmx__plan *plan = subject;
    svmx__partition *partition = &plan->partition;
    svmx__range shares[SVMX_MAX_DEVICES] = {0};
    deal_whole(plan, shares);
    SVMX__TRY(svmx__partition_describe(out, partition));
    if (svmx__pieces_suit(plan))
        (void)fputs("  the devices differ, so it is dealt as it runs: quicker ones take over the ends of "
                    "these shares\n",
                    out);
    for (unsigned d = 0; d < partition->context->count && !svmx__grid_is_empty(&partition->grid); d++) {
        svmx__call call;
        if (svmx__length(shares[d]) == 0)
            continue;
        SVMX__TRY(svmx__part(partition, d, shares[d], &call));
        SVMX__TRY(svmx__verify(&call));
        svmx__explain_bytes(out, &call);
    }
    return SVMX_OK;
}

static svmx_status give_explanation(svmx__plan *plan, void *text) {
    return svmx__explain_text(explain, plan, text);
}

svmx_status svmx__explain_split(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args,
                                size_t count, const svmx_schedule *schedule, char **text) {
    return svmx__split_ask(kernel, grid, args, count, schedule, give_explanation, text);
}

static svmx_status split(run *job, svmx_event **event) {
    svmx__partition *partition = &job->plan->partition;
    SVMX__TRY(job->plan->ready ? SVMX_OK : svmx__split_shape(partition));
    svmx_status status = svmx__grid_is_empty(&partition->grid) ? SVMX_OK : launch(job, event);
    if (status == SVMX_ERROR_DEVICE_MEMORY && !job->launched && svmx__partition_economise(partition)) {
        free(job->events); /* it holds none yet */
        *job = (run){job->plan, job->untimed};
        job->plan->ready = job->plan->fixed = false;
        status = launch(job, event);
    }
    SVMX__TRY(status);
    return event && job->plan ? svmx__event_join(partition->context, job->events, job->rounds, event)
                              : SVMX_OK;
}

void svmx__split_tear(svmx__partition *partition, svmx_status status) {
    svmx__failure *failure = svmx__failure_new(status);
    for (unsigned d = 0; d < partition->context->count; d++) {
        svmx__call call;
        if (!svmx__takes_part(partition, d))
            continue;
        (void)svmx__part(partition, d, svmx__all_indices(partition),
                         &call); /* if it fails, ranges stay whole */
        (void)svmx__failure_report(failure);
        svmx__launch_fail(&call, status);
    }
    svmx__failure_release(failure);
}

svmx_status svmx__launch_split(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args, size_t count,
                               const svmx_schedule *schedule, svmx_event **event, bool untimed) {
    if (event)
        *event = NULL;
    SVMX__USE(kernel);
    SVMX__NEED(grid);
    if (count > 0)
        SVMX__NEED(args);
    SVMX__TRY(svmx__split_remember(kernel));

    run job = {.untimed = untimed};
    svmx_status status = svmx__plan_take(kernel, grid, args, count, schedule, &job.plan);
    status = status == SVMX_OK ? split(&job, event) : status;
    if (status != SVMX_OK && status != SVMX_ERROR_CANCELLED && job.launched)
        svmx__split_tear(&job.plan->partition, status);
    for (size_t i = 0; job.events && i < job.rounds; i++)
        svmx_event_release(job.events[i]);
    free(job.events);
    svmx__plan_give_back(job.plan, job.plan && status == SVMX_OK);
    return status;
}

svmx_status svmx_launch_split(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args, size_t count,
                              const svmx_schedule *schedule, svmx_event **event) {
    return svmx__launch_split(kernel, grid, args, count, schedule, event, false);
}
