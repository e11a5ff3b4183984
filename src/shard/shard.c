/*
 * A sharded launch runs the user's kernel with an outbox in place of the table, counts what it sent, and
 * delivers that. Only its owner ever writes a piece of the table, so there are no twins and no merges.
 */
#include "shard/shard.h"

#include "access/event.h"
#include "shard/delivery.h"
#include "shard/tally.h"

#include <stdlib.h>

enum { SLOT = 16, PARAMETERS = SVMX__SHARDED_PARAMETERS }; /* as in sharded.cl */

typedef struct sharded {
    const svmx__call *call;
    size_t index; /* of the table among the arguments */
    svmx__delivery delivery;
    svmx_arg *args;
    svmx_event *ran;   /* the user's kernel, if the caller wants an event */
    svmx_event *event; /* for the caller */
    uint64_t start;
} sharded;

/* The table as the update that it is. */
static svmx_status use_of_table(const sharded *job, unsigned device, svmx__use *use) {
    svmx_arg update = *job->delivery.table;
    update.kind = SVMX__ARG_UPDATE;
    SVMX__TRY(svmx__use_of_arg(job->delivery.context, device, &update, "sharded updates", use));
    use->request.mode = SVMX__WRITE;
    return SVMX_OK;
}

static svmx_status check_parameter(const sharded *job) {
    const svmx__entry *entry = &job->call->kernel->entries[job->call->device];
    bool named = false;
    bool found = false;
    for (cl_uint i = 0; i < entry->count; i++) {
        named |= entry->parameters[i].name[0] != 0;
        found |= strncmp(entry->parameters[i].name, "svmx__outbox_", 13) == 0;
    }
    return found || !named
               ? SVMX_OK
               : SVMX__INVALID("svmx_sharded() was passed, but no parameter is declared with SVMX_SHARDED");
}

static bool overlap(const svmx_arg *table, const void *pointer, size_t size) {
    return size > 0 && table->size > 0 &&
           svmx__overlap(svmx__arg_addresses(table),
                         (svmx__range){(uintptr_t)pointer, (uintptr_t)pointer + size});
}

/* Needs the lock. */
static svmx_status check_table(const sharded *job) {
    const svmx_arg *table = job->delivery.table;
    svmx__use use = {0};
    if (table->element == 0)
        return SVMX__INVALID("`per_item` is 0");
    SVMX__TRY(check_parameter(job));
    for (unsigned d = 0; d < job->delivery.context->count; d++)
        SVMX__TRY(use_of_table(job, d, &use));
    for (size_t i = 0; i < job->call->count; i++) {
        const svmx_arg *arg = &job->call->args[i];
        const bool appends = arg->kind == SVMX__ARG_APPEND;
        const bool has_range = svmx__arg_is_range(arg) || appends || arg->kind == SVMX__ARG_SHARDED ||
                               arg->kind == SVMX__ARG_IMAGE;
        if (i != job->index && has_range &&
            (overlap(table, arg->pointer, arg->size) ||
             (appends && overlap(table, arg->with, sizeof(uint32_t)))))
            return SVMX__INVALID("the sharded table overlaps argument %zu", i);
    }
    return use.buffer ? svmx__open_ranges_check(use.buffer, &use.request, job->call->device, true) : SVMX_OK;
}

size_t svmx__shard_item_size(const svmx_arg *table) {
    const size_t slot = SLOT + SVMX__RECORD_WORDS(svmx__type_size(table->type)) * sizeof(uint32_t);
    return svmx__min(table->element, INT32_MAX) * slot + sizeof(uint32_t);
}

size_t svmx__shard_most_items(const svmx__device *device, const svmx_arg *table) {
    return svmx__min(svmx__shard_largest(device) / SLOT, INT32_MAX) / svmx__max(table->element, 1);
}

/* Sorting needs the whole mailbox at once, and applying needs a quarter of the budget for a piece. */
static size_t outbox_room(const svmx__delivery *delivery) {
    const svmx__device *device = &delivery->context->devices[delivery->device];
    const size_t lists = delivery->sizes[SVMX__TALLY] + delivery->sizes[SVMX__BORDERS];
    if (lists > svmx__min(device->budget, svmx__shard_largest(device)))
        return 0;
    return device->budget - svmx__max(device->budget / 4, lists);
}

static svmx_status size_outbox(sharded *job) {
    svmx__delivery *delivery = &job->delivery;
    const svmx__device *device = &delivery->context->devices[delivery->device];
    const svmx_grid *grid = &job->call->grid;
    const size_t per_item = delivery->table->element;
    const size_t item_size = svmx__shard_item_size(delivery->table);
    const size_t most =
        svmx__min(svmx__shard_most_items(device, delivery->table), outbox_room(delivery) / item_size);
    size_t items = !svmx__grid_is_empty(grid);
    for (unsigned i = 0; i < grid->dims; i++)
        items = __builtin_mul_overflow(items, grid->global[i], &items) ? SIZE_MAX : items;
    if (items > most)
        return SVMX__FAIL(
            SVMX_ERROR_DEVICE_MEMORY,
            "the outbox of %zu work-items that send %zu updates each takes %zu bytes for each, and device "
            "%u, "
            "with a budget of %zu bytes and a largest allocation of %zu, has room for %zu work-items; "
            "launch fewer at a time, or use svmx_stream()",
            items, per_item, item_size, device->index, device->budget, device->hardware.largest_allocation,
            most);
    delivery->shape.items = (uint32_t)items;
    delivery->shape.per_item = (uint32_t)per_item;
    delivery->shape.type = delivery->table->type;
    delivery->sizes[SVMX__OUTBOX] = items * per_item * SLOT;
    delivery->sizes[SVMX__SENT] = items * sizeof(uint32_t);
    delivery->sizes[SVMX__RECORDS] =
        items * per_item * SVMX__RECORD_WORDS(delivery->element) * sizeof(uint32_t);
    return SVMX_OK;
}

static svmx_status check(const sharded *job) {
    SVMX__RETURN_LOCKED(job->delivery.context, check_table(job));
}

static svmx_status plan(sharded *job) {
    svmx__delivery *delivery = &job->delivery;
    SVMX__TRY(check(job));
    delivery->element = svmx__type_size(delivery->table->type);
    SVMX__TRY(
        svmx__layout_make(delivery->context, delivery->table->size, delivery->element, &delivery->layout));
    delivery->sizes[SVMX__TALLY] = (SVMX__TALLY_BINS + delivery->layout.pieces) * sizeof(uint32_t);
    delivery->sizes[SVMX__BORDERS] = (delivery->layout.pieces + 1) * sizeof(uint64_t);
    return size_outbox(job);
}

static svmx_status prepare(sharded *job) {
    svmx__delivery *delivery = &job->delivery;
    svmx_context *context = delivery->context;
    delivery->tally = malloc(delivery->sizes[SVMX__TALLY]);
    if (!delivery->tally)
        return SVMX__NO_MEMORY();
    SVMX__TRY(job->call->event ? svmx__event_new(context, 1, &job->event) : SVMX_OK);
    SVMX__TRY(svmx__mailbox_take(context, delivery->device, delivery->sizes, &delivery->mailbox));
    SVMX__TRY(svmx__mailbox_set_borders(context, delivery->mailbox, delivery->layout.borders,
                                        delivery->sizes[SVMX__BORDERS]));
    SVMX__TRY(svmx__mailbox_clear(context, delivery->mailbox, SVMX__SENT));
    return svmx__mailbox_clear(context, delivery->mailbox, SVMX__TALLY);
}

static svmx_status run_kernel(sharded *job, svmx_event **event) {
    const svmx__delivery *delivery = &job->delivery;
    const svmx__mailbox *mailbox = delivery->mailbox;
    svmx__call call = *job->call;
    call.count += PARAMETERS - 1;
    call.event = event;
    call.args = job->args = calloc(call.count, sizeof *job->args);
    if (!job->args)
        return SVMX__NO_MEMORY();
    for (size_t i = 0; i < job->call->count; i++)
        job->args[i > job->index ? i + PARAMETERS - 1 : i] = job->call->args[i];
    svmx_arg *into = &job->args[job->index];
    into[0] = svmx_overwrite(mailbox ? mailbox->parts[SVMX__OUTBOX] : NULL, delivery->sizes[SVMX__OUTBOX]);
    into[1] = svmx_write(mailbox ? mailbox->parts[SVMX__SENT] : NULL, delivery->sizes[SVMX__SENT]);
    for (unsigned part = 0; part < 2 && call.rehearsal; part++)
        into[part] = svmx_scratch(into[part].size);
    into[2] = svmx_value(&delivery->shape, sizeof delivery->shape);
    const svmx_status status = svmx__launch_route(&call);
    if (status == SVMX_ERROR_INVALID)
        svmx__say_first("counting a sharded table as %d arguments: ", PARAMETERS);
    return status;
}

/* Needs the lock. A full disk must be known before the first update. */
static svmx_status reserve_pieces(const sharded *job) {
    const svmx__delivery *delivery = &job->delivery;
    const uint64_t *borders = delivery->layout.borders;
    svmx__use use;
    SVMX__TRY(use_of_table(job, delivery->device, &use));
    for (size_t piece = 0; piece < delivery->layout.pieces; piece++) {
        const svmx__range range = {use.reach.begin + borders[piece] * delivery->element,
                                   use.reach.begin + borders[piece + 1] * delivery->element};
        if (delivery->tally[SVMX__TALLY_BINS + piece] > 0)
            SVMX__TRY(svmx__buffer_admit(use.buffer, range, true));
    }
    return SVMX_OK;
}

/* Refuses all of the updates if any is wrong, so that the table stays as it was. */
static svmx_status judge(const sharded *job) {
    const svmx__delivery *delivery = &job->delivery;
    const uint32_t most = delivery->tally[SVMX__TALLY_MOST];
    if (most == UINT32_MAX)
        return SVMX__INVALID("SVMX_SEND names another type than the table's, %s; no update was applied",
                             svmx__type_name(delivery->table->type));
    if (most > 0)
        return SVMX__FAIL(
            SVMX_ERROR_OVERFLOW,
            "its bin overflowed: a work-item sent %u updates, but `per_item` is %u; no update was applied",
            most, delivery->shape.per_item);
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
    SVMX__TRY(use_of_table(job, job->delivery.device, &use));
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

static svmx_status blame(const sharded *job, svmx_status status) {
    if (status != SVMX_OK)
        svmx__say_first("kernel %s, argument %zu: ", job->call->kernel->entries[job->call->device].name,
                        job->index);
    return status;
}

static svmx_status run(sharded *job) {
    svmx__delivery *delivery = &job->delivery;
    svmx_grid grid = job->call->grid;
    svmx__enter(delivery->context);
    SVMX__TRY(
        svmx__leave(delivery->context, svmx__grid_resolve(job->call->kernel, job->call->device, &grid)));
    SVMX__TRY(blame(job, plan(job)));
    if (delivery->shape.items == 0 || job->call->rehearsal)
        return run_kernel(job, job->call->event ? &job->event : NULL);
    SVMX__TRY(prepare(job));
    SVMX__TRY(run_kernel(job, job->event ? &job->ran : NULL));
    svmx_status outcome = svmx__delivery_count(delivery);
    SVMX__TRY(outcome == SVMX_OK ? blame(job, judge(job)) : SVMX_OK);
    outcome = outcome == SVMX_OK ? svmx__delivery_send(delivery) : outcome;
    const svmx_status status = finish(job, outcome);
    /* The borders may have failed on their way up, and must not fail the next launch too. */
    if (outcome != SVMX_OK)
        (void)svmx__mailbox_clear(delivery->context, delivery->mailbox, SVMX__BORDERS);
    /* Eviction would otherwise save these. */
    for (unsigned part = 0; part < SVMX__BORDERS && status == SVMX_OK; part++)
        (void)svmx__mailbox_clear(delivery->context, delivery->mailbox, part);
    return status;
}

svmx_status svmx__launch_sharded(const svmx__call *call) {
    sharded job = {call};
    while (call->args[job.index].kind != SVMX__ARG_SHARDED)
        job.index++;
    job.delivery = (svmx__delivery){call->kernel->program->context, call->device, &call->args[job.index]};
    const svmx_status status = run(&job);
    if (status == SVMX_OK && call->event)
        *call->event = job.event;
    else
        svmx_event_release(job.event);
    svmx_event_release(job.ran);
    svmx__mailbox_return(job.delivery.context, job.delivery.mailbox);
    free(job.delivery.layout.borders);
    free(job.delivery.tally);
    free(job.args);
    return status;
}
