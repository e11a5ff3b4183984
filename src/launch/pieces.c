#include "launch/pieces.h"

#include "access/event.h"
#include "launch/policy.h"

#include <stdlib.h>

enum {
    CELLS = 512,     /* for each device */
    LEAST_UNITS = 8, /* likewise */
    DEPTH = 2,       /* pieces in a device's queue */
    LEAST_ITEMS = 1 << 16,
    GROWTH = 8,         /* a grid this much larger than the kernel's last such grid is dealt again */
    CORE_ITEMS = 2048,  /* that keep a compute unit of a GPU busy */
    THREAD_ITEMS = 256, /* and one of a CPU */
    UNTIMED = 8, /* a device that has ended no piece is taken to need this many times as long as it has had */
    LOOK_NS = 10000000 /* between looks at devices that have not answered yet */
};

/* A cautious figure for sending a piece's data, which may go through the host. */
static const double byte_ns = 1 / 5.0;

typedef struct flight {
    svmx_event *event; /* NULL if this place is free */
    svmx__task *end;
    size_t cells;
} flight;

typedef struct svmx__pieces {
    svmx__plan *plan;
    svmx_context *context;
    size_t cell; /* indices */
    double move;
    svmx__range shares[SVMX_MAX_DEVICES];
    svmx__range left[SVMX_MAX_DEVICES]; /* of those */
    svmx__lane lanes[SVMX_MAX_DEVICES];
    uint64_t began;
    bool took; /* a device has run a piece of another's share */
    size_t launched;
    flight flights[SVMX_MAX_DEVICES][DEPTH];
    svmx__task *all; /* ends with all pieces so far */
    char *values;

    /* The lock guards these. */
    svmx__thread dealer;
    bool has_dealer, hurried;
    svmx__balance *balance; /* NULL once the user has released the kernel */
} pieces;

static svmx__operand *operands_end(const svmx__partition *partition) {
    return partition->operands + partition->context->count * partition->count;
}

static bool are_unequal(const svmx_context *context) {
    const svmx__hardware *first = &context->devices[0].hardware;
    bool unequal = false;
    for (const svmx__device *other = context->devices; other < context->devices + context->count; other++)
        unequal |= other->hardware.cores != first->cores || strcmp(other->hardware.name, first->name) != 0;
    return unequal;
}

/*
 * After the call has returned, nothing of the user's may be called or read. Files are left out for the
 * write-back at exit, and tables of indices for their cache, since neither waits for pieces.
 */
static bool can_wait(const svmx_context *context, const svmx__operand *operand) {
    const svmx__footprint *footprint = &operand->footprints[0];
    if (operand->kind == &svmx__kind_value || operand->kind == &svmx__kind_local ||
        operand->kind == &svmx__kind_null || operand->kind == &svmx__kind_scratch)
        return true;
    const svmx__buffer *buffer = footprint->size ? svmx__buffer_at(context, footprint->pointer) : NULL;
    return (operand->kind == &svmx__kind_range || operand->kind == &svmx__kind_automatic ||
            operand->kind == &svmx__kind_tracked) &&
           !operand->per_device && !operand->region.mapper && !footprint->rule.custom &&
           (!buffer || !(buffer->host.kind->on_disk || buffer->lists[0].root || buffer->lists[1].root));
}

/* Needs the lock. */
static bool suits(const svmx__partition *partition, double items) {
    const svmx_context *context = partition->context;
    bool suit = !context->pieces && items > GROWTH * partition->kernel->split->balance.dealt &&
                are_unequal(context) && svmx__link_alone(&context->pointing) && !context->check &&
                !context->scheduler.serial && !context->scheduler.recorder;
    for (unsigned d = 0; d < context->count; d++)
        suit &= context->devices[d].timed->profiled;
    for (const svmx__operand *operand = partition->operands; suit && operand < operands_end(partition);
         operand++)
        suit = can_wait(context, operand);
    return suit && !svmx__fewer_idle(partition);
}

bool svmx__pieces_suit(const svmx__plan *plan) {
    const svmx__partition *partition = &plan->partition;
    const svmx__range all = svmx__all_indices(partition);
    const double items = svmx__partition_items(partition, all);
    if (!plan->measures || partition->schedule.chunk || partition->schedule.progress || partition->serial ||
        items < LEAST_ITEMS ||
        all.end / partition->units[partition->dim] / partition->devices < LEAST_UNITS ||
        !are_unequal(partition->context))
        return false;
    svmx__enter(partition->context);
    const bool suit = suits(partition, items);
    svmx__unlock(&partition->context->scheduler);
    return suit;
}

/* Sets `*apart` to whether a piece of a share writes nothing that the rest does. */
static svmx_status check_writes(pieces *job, unsigned owner, svmx__range piece, bool *apart) {
    svmx__partition *partition = &job->plan->partition;
    const svmx__range share = job->shares[owner];
    const svmx__range parts[] = {{share.begin, piece.begin}, piece, {piece.end, share.end}};
    svmx__writes writes = {0};
    svmx_status status = SVMX_OK;
    for (size_t i = 0; i < SVMX__COUNT(parts) && status == SVMX_OK; i++)
        status = svmx__writes_add(&writes, partition, owner, parts[i], i == 1);
    *apart = status == SVMX_OK && !svmx__writes_overlap(&writes);
    free(writes.each);
    return status;
}

/*
 * The shares have passed all checks, so what is left of each can always run whole. A piece is cut off only if
 * both parts pass too.
 */
static bool can_cut(pieces *job, unsigned device, unsigned owner, svmx__range piece, svmx__range rest) {
    svmx__partition *partition = &job->plan->partition;
    bool apart = true;
    return svmx__part_try(partition, device, piece, SVMX__TO_FIT) == SVMX_OK &&
           svmx__part_try(partition, owner, rest, SVMX__TO_FIT) == SVMX_OK &&
           (device == owner || !svmx__writes_may_meet(partition) ||
            check_writes(job, owner, piece, &apart) == SVMX_OK) &&
           apart;
}

/* Needs the lock. `*end` gets a reference to a task that ends with the event. */
static svmx_status follow(pieces *job, const svmx_event *event, svmx__task **end) {
    svmx__scheduler *scheduler = &job->context->scheduler;
    svmx__deps deps = {0};
    svmx__task *task;
    svmx__event_needed(event, &deps);
    SVMX__TRY(svmx__task_join(scheduler, &deps, NULL, &task));
    task->awaited = true;
    svmx__task_assign(end, task);
    svmx__deps_need(&deps, task);
    svmx__deps_need(&deps, job->all);
    SVMX__TRY(svmx__task_join(scheduler, &deps, NULL, &task));
    svmx__task_assign(&job->all, task);
    return SVMX_OK;
}

static void clear(pieces *job, flight *place) {
    svmx_event_release(place->event);
    svmx__enter(job->context);
    svmx__task_release(place->end);
    svmx__unlock(&job->context->scheduler);
    *place = (flight){0};
}

/* Queues a piece, or as much more of a device's own share as it must. It gives up on another's. */
static svmx_status queue(pieces *job, unsigned device, svmx__piece piece, flight *place) {
    svmx__partition *partition = &job->plan->partition;
    svmx__range *left = &job->left[piece.owner];
    svmx__lane *from = &job->lanes[piece.owner];
    const bool own = piece.owner == device;
    const size_t cut =
        svmx__min(left->begin + (own ? piece.cells : from->left - piece.cells) * job->cell, left->end);
    svmx__range indices = {own ? left->begin : cut, own ? cut : left->end};
    svmx__range rest = {own ? cut : left->begin, own ? left->end : cut};
    if (!(own && piece.cells == from->left) && !can_cut(job, device, piece.owner, indices, rest)) {
        job->lanes[device].own_only |= !own;
        if (!own)
            return SVMX_OK;
        indices = *left;
        rest.begin = rest.end;
        piece.cells = from->left;
    }
    svmx__call call;
    SVMX__TRY(svmx__part(partition, device, indices, &call));
    call.event = &place->event;
    call.announced = true;
    SVMX__TRY(svmx__launch(&call));
    partition->started[device] = true;
    job->launched++;
    job->took |= !own;
    *left = rest;
    from->left -= piece.cells;
    job->lanes[device].queued += place->cells = piece.cells;
    svmx__enter(job->context);
    return svmx__leave(job->context, follow(job, place->event, &place->end));
}

static svmx_status feed(pieces *job) {
    const unsigned count = job->context->count;
    for (unsigned d = 0; d < count; d++) {
        for (flight *place = job->flights[d]; place < job->flights[d] + DEPTH; place++) {
            const svmx__piece piece = svmx__piece_next(job->lanes, count, d, job->move);
            SVMX__TRY(!place->event && piece.cells ? queue(job, d, piece, place) : SVMX_OK);
        }
    }
    return SVMX_OK;
}

static svmx_status queue_untimed(pieces *job, unsigned device, svmx__piece piece) {
    flight place = {0};
    const svmx_status status = piece.cells ? queue(job, device, piece, &place) : SVMX_OK;
    clear(job, &place);
    return status;
}

/* Queues all that is left, by the speeds so far. */
static svmx_status hurry(pieces *job) {
    const unsigned count = job->context->count;
    for (unsigned others = 1; others < count; others++)
        for (unsigned d = 0; d < count; d++)
            SVMX__TRY(queue_untimed(job, d, svmx__piece_last(job->lanes, count, d, job->move)));
    for (unsigned d = 0; d < count; d++)
        SVMX__TRY(queue_untimed(job, d, (svmx__piece){d, job->lanes[d].left}));
    return SVMX_OK;
}

/* Times the pieces that have ended. Returns false if one has failed, or has no times. */
static bool collect(pieces *job) {
    bool timed = true;
    for (unsigned d = 0; d < job->context->count; d++) {
        svmx__lane *lane = &job->lanes[d];
        lane->waited = (double)(svmx__now() - job->began);
        for (flight *place = job->flights[d]; place < job->flights[d] + DEPTH; place++) {
            uint64_t start = 0;
            uint64_t end = 0;
            if (!place->event || !svmx__task_done(place->end))
                continue;
            timed &= svmx_event_times(place->event, &start, &end) == SVMX_OK;
            const double time = lane->cost * (double)lane->done + (double)(end - start) + 1;
            lane->queued -= place->cells;
            lane->done += place->cells;
            lane->cost = timed ? time / (double)lane->done : lane->cost;
            clear(job, place);
        }
    }
    return timed;
}

/* Waits until a piece has ended, or it is time to look again. Returns false if the rest must not wait. */
static bool await_piece(pieces *job) {
    svmx__scheduler *scheduler = &job->context->scheduler;
    const uint64_t until = svmx__now() + LOOK_NS;
    bool any = false;
    bool ended = false;
    svmx__enter(job->context);
    do {
        for (size_t i = 0; i < (size_t)job->context->count * DEPTH; i++) {
            const flight *place = &job->flights[i / DEPTH][i % DEPTH];
            any |= place->event != NULL;
            ended |= place->event && svmx__task_done(place->end);
        }
    } while (any && !ended && !job->hurried &&
             svmx__condition_wait_until(&scheduler->progress, scheduler->lock, until));
    /* If no further thread could be had, the pieces may be waiting for this one. */
    const bool goes_on = any && !job->hurried && !(scheduler->job_count > 0 && scheduler->worker_count == 1);
    svmx__unlock(scheduler);
    return goes_on;
}

static bool has_more(const pieces *job) {
    size_t cells = 0;
    for (unsigned d = 0; d < job->context->count; d++)
        cells += job->lanes[d].left;
    return cells > 0;
}

/* Needs the lock. The next launch starts from what this one has found, if that was worth moving data for. */
static void teach(const pieces *job) {
    double speeds[SVMX_MAX_DEVICES] = {0};
    double sum = 0;
    for (unsigned d = 0; d < job->context->count; d++) {
        const svmx__lane *lane = &job->lanes[d];
        if (!job->balance || !job->took || lane->queued + lane->done == 0)
            return;
        /* Too small a share costs little, and too large a one much. */
        sum += speeds[d] =
            lane->cost > 0 ? 1 / lane->cost : (double)lane->queued / (lane->waited + 1) / UNTIMED;
    }
    for (unsigned d = 0; d < job->context->count; d++)
        job->balance->shares[d] = speeds[d] / sum;
}

/* Lets other calls at the ranges. With a `parent`, that ends only when all pieces have. */
static svmx_status close_pieces(pieces *job, svmx__task *parent) {
    svmx_context *context = job->context;
    svmx_status status = SVMX_OK;
    for (size_t i = 0; i < (size_t)context->count * DEPTH; i++)
        clear(job, &job->flights[i / DEPTH][i % DEPTH]);
    svmx__enter(context);
    if (parent) {
        svmx__deps deps = {0};
        svmx__task *task;
        svmx__deps_need(&deps, job->all);
        status = svmx__task_join(&context->scheduler, &deps, parent, &task);
    }
    teach(job);
    svmx__task_release(job->all);
    context->pieces = NULL;
    svmx__condition_broadcast(&context->scheduler.progress);
    svmx__unlock(&context->scheduler);
    free(job->values);
    free(job);
    return status;
}

typedef struct dealing {
    svmx__task task;
    pieces *job;
} dealing;

static svmx_status deal(svmx__task *task) {
    pieces *job = ((dealing *)task)->job;
    svmx__plan *plan = job->plan;
    svmx_context *context = job->context;
    svmx_kernel *kernel = plan->partition.kernel;
    svmx_status status = SVMX_OK;
    svmx__enter(context);
    job->dealer = svmx__thread_self();
    job->has_dealer = true;
    svmx__unlock(&context->scheduler);
    while (status == SVMX_OK && has_more(job)) {
        const bool goes_on = await_piece(job);
        status = collect(job) && goes_on ? feed(job) : hurry(job);
    }
    if (status != SVMX_OK)
        svmx__split_tear(&plan->partition, status);
    const svmx_status closed = close_pieces(job, task->parent);
    svmx__plan_free(plan);
    svmx__enter(context);
    svmx__kernel_drop(kernel);
    return svmx__leave(context, status == SVMX_OK ? closed : status);
}

/* Needs the lock. Leaves the rest to a worker, as the child of a task that stands for the launch. */
static svmx_status hand_over(pieces *job, svmx_event *event) {
    static const svmx__task_type whole = {SVMX__INLINE, NULL, NULL};
    static const svmx__task_type worker = {SVMX__ON_WAITER, deal, NULL};
    svmx__scheduler *scheduler = &job->context->scheduler;
    svmx__deps none = {0};
    svmx__task *launch = svmx__task_new(scheduler, &whole, sizeof *launch, NULL, &none);
    dealing *child = launch ? svmx__task_new(scheduler, &worker, sizeof *child, NULL, &none) : NULL;
    if (!child) {
        svmx__task_release(launch);
        return SVMX_ERROR_HOST_MEMORY;
    }
    child->job = job;
    child->task.label.reason = "dealing";
    launch->timed = true;
    launch->start = job->began;
    svmx__task_submit(launch, NULL);
    svmx__task_submit(&child->task, launch);
    if (event)
        svmx__event_add(event, launch);
    job->plan->partition.kernel->references++;
    job->has_dealer = false;
    return SVMX_OK;
}

static svmx_status keep_values(pieces *job) {
    const svmx__partition *partition = &job->plan->partition;
    size_t size = 1;
    for (const svmx__operand *operand = partition->operands; operand < operands_end(partition); operand++)
        size += operand->kind == &svmx__kind_value ? operand->binding.size : 0;
    char *at = job->values = malloc(size);
    for (svmx__operand *operand = partition->operands; at && operand < operands_end(partition); operand++) {
        if (operand->kind != &svmx__kind_value)
            continue;
        operand->binding.value = memcpy(at, operand->binding.value, operand->binding.size);
        at += operand->binding.size;
    }
    return at ? SVMX_OK : SVMX__NO_MEMORY();
}

static void lay_out(pieces *job, const svmx__range *shares) {
    const svmx__partition *partition = &job->plan->partition;
    const svmx_context *context = job->context;
    const size_t total = svmx__all_indices(partition).end;
    job->cell = svmx__round_up(svmx__divide_up(total, (size_t)CELLS * context->count),
                               partition->units[partition->dim]);
    job->move = context->storage->in_place
                    ? 0
                    : byte_ns * (double)partition->bytes / (double)total * (double)job->cell;
    const double items = svmx__partition_items(partition, (svmx__range){0, job->cell});
    for (unsigned d = 0; d < context->count; d++) {
        const svmx__hardware *hardware = &context->devices[d].hardware;
        const double busy = (double)hardware->cores * (svmx__is_cpu(hardware) ? THREAD_ITEMS : CORE_ITEMS);
        job->left[d] = job->shares[d] = shares[d];
        job->lanes[d] = (svmx__lane){svmx__divide_up(svmx__length(shares[d]), job->cell),
                                     .least = (size_t)(busy / items) + 1};
    }
}

/* Needs the lock. Another thread may have come first. */
static bool claim(pieces *job) {
    const svmx__partition *partition = &job->plan->partition;
    const double items = svmx__partition_items(partition, svmx__all_indices(partition));
    if (!suits(partition, items))
        return false;
    job->balance = &partition->kernel->split->balance;
    job->balance->dealt = items;
    job->context->pieces = job;
    return true;
}

svmx_status svmx__pieces_launch(svmx__plan **plan, const svmx__range *shares, size_t *launched,
                                svmx_event **event) {
    svmx_context *context = (*plan)->partition.context;
    pieces *job = calloc(1, sizeof *job);
    if (!job)
        return SVMX__NO_MEMORY();
    *job = (pieces){*plan, context, .began = svmx__now(), .dealer = svmx__thread_self(), .has_dealer = true};
    lay_out(job, shares);
    svmx__enter(context);
    const bool claimed = claim(job);
    svmx__unlock(&context->scheduler);
    if (!claimed) {
        free(job);
        return SVMX_OK;
    }
    svmx_status status = event ? svmx__event_new(context, 1, event) : SVMX_OK;
    status = status == SVMX_OK ? feed(job) : status;
    *launched += job->launched;
    status = status == SVMX_OK ? keep_values(job) : status;
    if (status == SVMX_OK) {
        svmx__enter(context);
        status = svmx__leave(context, hand_over(job, event ? *event : NULL));
    }
    if (status == SVMX_OK) {
        *plan = NULL;
        return SVMX_OK;
    }
    (void)close_pieces(job, NULL);
    if (event) {
        svmx_event_release(*event);
        *event = NULL;
    }
    return status;
}

/* Sets `*needed` if a range holds the launch's results, and tells whether the two clash at all. */
static bool clashes(const pieces *job, const svmx__buffer *buffer, svmx__range range, bool writes,
                    bool *needed) {
    const svmx__partition *partition = &job->plan->partition;
    const svmx__range addresses = svmx__addresses(buffer->host.base + range.begin, svmx__length(range));
    bool any = false;
    for (const svmx__operand *operand = partition->operands; operand < operands_end(partition); operand++) {
        const svmx__footprint *footprint = &operand->footprints[0];
        if (!footprint->size ||
            !svmx__overlap(svmx__addresses(footprint->pointer, footprint->size), addresses))
            continue;
        *needed |= footprint->mode != SVMX__READ;
        any |= writes || footprint->mode != SVMX__READ;
    }
    return any;
}

svmx_status svmx__pieces_settle(svmx_context *context, const svmx__buffer *buffer, svmx__range range,
                                bool writes, enum svmx__haste haste) {
    pieces *job = context->pieces;
    bool needed = false;
    svmx__assert_entered(context);
    if (!job || (job->has_dealer && svmx__thread_is_self(job->dealer)) ||
        (buffer && !clashes(job, buffer, range, writes, &needed)))
        return SVMX_OK;
    if (!job->hurried && (haste == SVMX__AT_ONCE || (haste == SVMX__IF_WRITTEN && !needed))) {
        job->hurried = true;
        svmx__condition_broadcast(&context->scheduler.progress);
    }
    svmx__scheduler_run(&context->scheduler);
    svmx__condition_wait(&context->scheduler.progress, context->scheduler.lock);
    return SVMX__AGAIN;
}

void svmx__pieces_forget(const svmx_kernel *kernel) {
    svmx_context *context = kernel->program->context;
    svmx__enter(context);
    if (context->pieces && context->pieces->balance == &kernel->split->balance)
        context->pieces->balance = NULL;
    svmx__unlock(&context->scheduler);
}
