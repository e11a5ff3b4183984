/*
 * No task waits for an open map or lease, since what would is refused. But one can stand behind a command of
 * the user's, and that behind a user event which the program will set only after this call. So where the user
 * has the queues, a wait that sees no progress gives up, and doubles both the limits and the next wait.
 */
#include "memory/backlog.h"

#include "memory/block.h"
#include "memory/buffer.h"

enum { MOST_TASKS = 4096, FEW = 2, MANY = 256, MOST_STALLS = 24 };

static const size_t most_freed = 64 * SVMX__MIB;
static const size_t most_superseded = SVMX__MIB;
static const uint64_t first_wait_ns = 50000000;

/* A few pieces of any size may wait, so that the host and the devices still overlap. */
static bool exceeds(svmx__amount amount, size_t bytes, unsigned stalls) {
    const size_t count = amount.count >> stalls;
    return count > MANY || (count > FEW && amount.bytes >> stalls > bytes);
}

static svmx__device *device_behind(svmx_context *context, unsigned stalls) {
    for (svmx__device *device = context->devices; device < context->devices + context->count; device++)
        if (exceeds(device->dying_blocks, most_freed, stalls) ||
            exceeds(device->releasing, most_freed, stalls) ||
            exceeds(device->superseded, most_superseded, stalls) ||
            device->superseded.bytes >> stalls > svmx__max(most_superseded, device->held / 8))
            return device;
    return NULL;
}

static bool is_behind(svmx_context *context, unsigned stalls) {
    return context->scheduler.live_count >> stalls > MOST_TASKS || device_behind(context, stalls) ||
           exceeds(context->freed_buffers, most_freed, stalls);
}

/* The task whose end brings relief. All that is idle has been released. */
static svmx__task *next_relief(svmx_context *context, unsigned stalls) {
    svmx__device *device = device_behind(context, stalls);
    if (device)
        return svmx__blocks_reap(device);
    if (exceeds(context->freed_buffers, most_freed, stalls))
        return svmx__buffer_pending(SVMX__OWNER(context->freed.next, svmx__buffer, freed));
    /* One wait makes room for many calls. */
    svmx__link *link = context->scheduler.live.next;
    for (size_t i = 0; i < MOST_TASKS / 4; i++)
        link = link->next;
    return SVMX__OWNER(link, svmx__task, live);
}

svmx_status svmx__backlog_limit(svmx_context *context) {
    svmx__assert_entered(context);
    svmx__scheduler *scheduler = &context->scheduler;
    if (!is_behind(context, 0))
        scheduler->stalls = 0;
    else if (is_behind(context, scheduler->stalls))
        svmx__reap(context);
    const unsigned stalls = scheduler->stalls;
    svmx__task *task = is_behind(context, stalls) ? next_relief(context, stalls) : NULL;
    if (!task)
        return SVMX_OK;
    const uint64_t ended = scheduler->ended;
    /* Another thread may take a queue meanwhile, so no wait is for ever. */
    svmx__scheduler_wait_at_most(scheduler, task, first_wait_ns << stalls);
    if (scheduler->shares_queues && scheduler->ended == ended)
        scheduler->stalls = (unsigned)svmx__min(stalls + 1, MOST_STALLS);
    return SVMX__AGAIN;
}
