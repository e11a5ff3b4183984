/*
 * A sharded launch runs the user's kernel with an outbox in place of the table, counts what it sent, and
 * delivers that. Only its owner ever writes a piece of the table, so there are no twins and no merges.
 */
#include "shard/shard.h"

#include "access/event.h"
#include "launch/args.h"
#include "shard/delivery.h"
#include "shard/tally.h"

#include <stdlib.h>

enum { PARAMETERS = 3 }; /* as in sharded.cl */

typedef struct sharded {
    const svmx__call *call;
    const svmx__operand *table;
    svmx__delivery delivery;

    svmx_event *ran;   /* the user's kernel, if the caller wants an event */
    svmx_event *event; /* for the caller */
    uint64_t start;
} sharded;

typedef struct sharded_arg {
    size_t most;
    size_t per_item; /* whether that is for each work-item */
} sharded_arg;

static svmx_arg make(void *pointer, size_t size, svmx_op op, svmx_type type, sharded_arg own) {
    svmx__arg arg = svmx__arg_update(SVMX__KIND_sharded, pointer, size, op, type);
    arg.mode = 0;
    memcpy(arg.own, &own, sizeof own);
    return svmx__arg_seal(arg);
}

svmx_arg svmx_sharded(void *pointer, size_t size, svmx_op op, svmx_type type, size_t per_item) {
    return make(pointer, size, op, type, (sharded_arg){per_item, true});
}

svmx_arg svmx_sharded_total(void *pointer, size_t size, svmx_op op, svmx_type type, size_t total) {
    return make(pointer, size, op, type, (sharded_arg){total, false});
}

/* Any device may own a piece of the table, and must be able to apply its rule. */
static svmx_status parse(const svmx__call *call, const svmx__arg *arg, svmx__operand *table) {
    const svmx_context *context = svmx__call_context(call);
    svmx__footprint *footprint = &table->footprints[0];
    svmx__arg update = *arg;
    sharded_arg own;
    memcpy(&own, arg->own, sizeof own);
    memset(update.own, 0, sizeof update.own);
    update.mode = SVMX__UPDATE;
    if (own.per_item && own.most == 0)
        return SVMX__INVALID("`per_item` is 0");
    for (unsigned d = 0; d < context->count; d++)
        SVMX__TRY(svmx__arg_footprint(&context->devices[d], &update, 0, footprint));
    footprint->mode = SVMX__WRITE;
    svmx__outbox_declare(call, table, own.per_item ? own.most : 0, own.per_item ? 0 : own.most);
    return SVMX_OK;
}

static svmx_status use_of_table(const sharded *job, svmx__use *use) {
    return svmx__use_of(job->delivery.context, job->delivery.table, "sharded updates", use);
}

/* Needs the lock. */
static svmx_status check_clashes(const sharded *job) {
    svmx__use use;
    SVMX__TRY(use_of_table(job, &use));
    return use.buffer ? svmx__open_ranges_check(use.buffer, &use.request, job->call->device, true) : SVMX_OK;
}

/* With no mailbox, scratch of the same size stands in. */
static svmx_status run_kernel(const sharded *job, enum svmx__purpose purpose, svmx_event **event) {
    const svmx__delivery *delivery = &job->delivery;
    const svmx__mailbox *mailbox = delivery->mailbox;
    const size_t *sizes = delivery->sizes;
    const svmx__operand parts[PARAMETERS] = {
        mailbox ? svmx__operand_range(mailbox->parts[SVMX__OUTBOX], sizes[SVMX__OUTBOX], SVMX__OVERWRITE)
                : svmx__operand_scratch(sizes[SVMX__OUTBOX]),
        mailbox ? svmx__operand_range(mailbox->parts[SVMX__SENT], sizes[SVMX__SENT], SVMX__WRITE)
                : svmx__operand_scratch(sizes[SVMX__SENT]),
        svmx__operand_value(&delivery->shape, sizeof delivery->shape)};
    svmx__call call = *job->call;
    call.purpose = purpose;
    call.event = event;
    return svmx__launch_expanded(&call, job->table, parts);
}

static void set_shape(sharded *job, svmx__shape shape) {
    svmx__delivery *delivery = &job->delivery;
    const size_t slots = svmx__max(svmx__all_slots(shape), 1);
    delivery->shape = shape;
    delivery->sizes[SVMX__OUTBOX] = slots * SVMX__SLOT;
    delivery->sizes[SVMX__SENT] = svmx__sent_size(shape, &job->call->grid);
    delivery->sizes[SVMX__RECORDS] = slots * SVMX__RECORD_WORDS(delivery->element) * sizeof(uint32_t);
}

static svmx_status size_outbox(sharded *job) {
    const size_t *sizes = job->delivery.sizes;
    svmx__shape choices[2];
    SVMX__TRY(svmx__outbox_choose(job->call, job->table, sizes[SVMX__TALLY] + sizes[SVMX__BORDERS], choices));
    set_shape(job, choices[0]);
    if (svmx__all_slots(choices[1]) < svmx__all_slots(choices[0]) &&
        run_kernel(job, SVMX__TO_FIT, NULL) == SVMX_ERROR_DEVICE_MEMORY)
        set_shape(job, choices[1]);
    return SVMX_OK;
}

static svmx_status check(const sharded *job) {
    SVMX__RETURN_LOCKED(job->delivery.context, check_clashes(job));
}

static svmx_status plan(sharded *job) {
    svmx__delivery *delivery = &job->delivery;
    SVMX__TRY(check(job));
    delivery->element = delivery->table->rule.element;
    SVMX__TRY(
        svmx__layout_make(delivery->context, delivery->table->size, delivery->element, &delivery->layout));
    delivery->sizes[SVMX__TALLY] = (SVMX__TALLY_BINS + delivery->layout.pieces) * sizeof(uint32_t);
    delivery->sizes[SVMX__BORDERS] = (delivery->layout.pieces + 1) * sizeof(uint64_t);
    return size_outbox(job);
}

static svmx_status prepare(sharded *job) {
    svmx__delivery *delivery = &job->delivery;
    svmx_context *context = delivery->context;
    delivery->tally = calloc((size_t)SVMX__TALLY_BINS + delivery->layout.pieces, sizeof *delivery->tally);
    if (!delivery->tally)
        return SVMX__NO_MEMORY();
    SVMX__TRY(job->call->event ? svmx__event_new(context, 1, &job->event) : SVMX_OK);
    SVMX__TRY(svmx__mailbox_take(context, delivery->device, delivery->sizes, &delivery->mailbox));
    SVMX__TRY(svmx__mailbox_set_borders(context, delivery->mailbox, delivery->layout.borders,
                                        delivery->sizes[SVMX__BORDERS]));
    SVMX__TRY(svmx__mailbox_clear(context, delivery->mailbox, SVMX__SENT));
    return svmx__mailbox_clear(context, delivery->mailbox, SVMX__TALLY);
}

/* Needs the lock. A full disk must be known before the first update. */
static svmx_status reserve_pieces(const sharded *job) {
    const svmx__delivery *delivery = &job->delivery;
    const uint64_t *borders = delivery->layout.borders;
    svmx__use use;
    SVMX__TRY(use_of_table(job, &use));
    for (size_t piece = 0; piece < delivery->layout.pieces; piece++) {
        const svmx__range range = {use.reach.begin + borders[piece] * delivery->element,
                                   use.reach.begin + borders[piece + 1] * delivery->element};
        if (delivery->tally[SVMX__TALLY_BINS + piece] > 0)
            SVMX__TRY(svmx__buffer_admit(use.buffer, range, true));
    }
    return SVMX_OK;
}

static svmx_status check_bins(const sharded *job) {
    const svmx__delivery *delivery = &job->delivery;
    if (delivery->tally[SVMX__TALLY_STRAY] > 0)
        return SVMX__INVALID(
            "%u updates have an index outside the table's %zu elements; no update was applied",
            delivery->tally[SVMX__TALLY_STRAY], delivery->table->size / delivery->element);
    SVMX__RETURN_LOCKED(delivery->context, reserve_pieces(job));
}

/*
 * Needs the lock. Makes the task that ends the launch. If updates were `lost`, that task fails and stands as
 * the table's writer, as a failed kernel does for its outputs.
 */
static svmx_status conclude(const sharded *job, svmx__failure *lost) {
    svmx__use use;
    svmx__deps deps = {0};
    svmx__task *task;
    SVMX__TRY(use_of_table(job, &use));
    svmx__directory *directory = use.buffer ? &use.buffer->directory : NULL;
    const svmx__request failed = {use.reach, SVMX__OVERWRITE, SVMX__HOST};
    SVMX__TRY(directory && lost ? svmx__directory_prepare(directory, &failed) : SVMX_OK);
    deps.failure = lost;
    if (directory)
        svmx__directory_pending(directory, use.reach, &deps);
    SVMX__TRY(svmx__task_join(&job->delivery.context->scheduler, &deps, NULL, &task));
    task->timed = job->start != 0;
    task->start = job->start;
    if (job->event)
        svmx__event_add(job->event, task);
    if (directory && lost) {
        svmx__buffer_touch(use.buffer);
        svmx__directory_commit(directory, &failed, task);
        svmx__access_changed(use.buffer, use.reach);
    }
    return SVMX_OK;
}

/* The kernel has run, so a failure from there on is reported as that of a command. */
static svmx_status finish(sharded *job, svmx_status outcome) {
    svmx_context *context = job->delivery.context;
    if (outcome == SVMX_OK && !job->event)
        return SVMX_OK;
    svmx__failure *lost = outcome == SVMX_OK ? NULL : svmx__failure_new(outcome);
    uint64_t stop;
    if (job->ran && !lost && svmx_event_times(job->ran, &job->start, &stop) != SVMX_OK)
        job->start = 0;
    svmx__enter(context);
    svmx_status status = conclude(job, lost);
    /* The table must not pass for good, so this gets a second try. */
    status = status == SVMX_OK ? status : conclude(job, lost);
    svmx__failure_release(lost);
    return svmx__leave(context, status);
}

/*
 * Refuses all of the updates if any is wrong, so that the table stays as it was. `*outcome` is the failure of
 * a step, after which the table is lost.
 */
static svmx_status deliver(sharded *job, svmx_status *outcome) {
    svmx__delivery *delivery = &job->delivery;
    *outcome = svmx__delivery_await(delivery);
    if (*outcome != SVMX_OK)
        return SVMX_OK;
    SVMX__TRY(svmx__sent_check(job->call, job->table, &delivery->sent, delivery->shape));
    *outcome = svmx__delivery_count(delivery);
    if (*outcome != SVMX_OK)
        return SVMX_OK;
    SVMX__TRY(check_bins(job));
    *outcome = svmx__delivery_send(delivery);
    return SVMX_OK;
}

static svmx_status run(sharded *job) {
    svmx__delivery *delivery = &job->delivery;
    SVMX__TRY(svmx__blame(job->call, job->table->index, plan(job)));
    if (job->call->purpose != SVMX__TO_RUN)
        return run_kernel(job, job->call->purpose, NULL);
    SVMX__TRY(prepare(job));
    SVMX__TRY(run_kernel(job, SVMX__TO_RUN, job->event ? &job->ran : NULL));
    svmx_status outcome = SVMX_OK;
    const svmx_status refusal = svmx__blame(job->call, job->table->index, deliver(job, &outcome));
    const svmx_status status = refusal == SVMX_OK ? finish(job, outcome) : refusal;
    /* The borders may have failed on their way up, and must not fail the next launch too. */
    if (outcome != SVMX_OK)
        (void)svmx__mailbox_clear(delivery->context, delivery->mailbox, SVMX__BORDERS);
    /* Eviction would otherwise save these. */
    for (unsigned part = 0; part < SVMX__BORDERS; part++)
        (void)svmx__mailbox_clear(delivery->context, delivery->mailbox, part);
    return status;
}

static svmx_status launch(const svmx__call *call, const svmx__operand *table) {
    sharded job = {call, table, {svmx__call_context(call), call->device, &table->footprints[0]}};
    const svmx_status status = run(&job);
    if (status == SVMX_OK && call->event)
        *call->event = job.event;
    else
        svmx_event_release(job.event);
    svmx_event_release(job.ran);
    svmx__mailbox_return(job.delivery.context, job.delivery.mailbox);
    free(job.delivery.layout.borders);
    free(job.delivery.tally);
    return status;
}

const svmx__kind svmx__kind_sharded = {
    "svmx_sharded()", PARAMETERS,       SVMX__FITS_GLOBAL,
    "SVMX_SHARDED",   "svmx__outbox_",  .indirect = true,
    .parse = parse,   .launch = launch, .most_items = svmx__outbox_most_items};
