/* Calls that wait, or that move data ahead of need. */
#include "access/access.h"
#include "memory/block.h"
#include "memory/evict.h"
#include "memory/notice.h"

static svmx_status end_epochs(svmx_context *context) {
    SVMX__EACH(link, &context->active) {
        SVMX__TRY(svmx__directory_sync(&SVMX__OWNER(link, svmx__buffer, active)->directory));
    }
    return SVMX_OK;
}

/* A buffer stays active only if another thread has used it since, or a lease holds an epoch open. */
static void tidy_up(svmx_context *context) {
    SVMX__EACH(link, &context->active) {
        svmx__buffer *buffer = SVMX__OWNER(link, svmx__buffer, active);
        const svmx_status written =
            svmx__host_settle(&buffer->host, (svmx__range){0, buffer->host.size}, false);
        if (written != SVMX_OK && !context->scheduler.failure)
            context->scheduler.failure = svmx__failure_new(written);
        svmx__hazard_prune(&buffer->audits);
        SVMX__EACH_MARKED(segment, &buffer->directory.map) {
            SVMX__EACH_OVERLAP(node, &buffer->replicas, segment->range) {
                svmx__hazard_settle(&svmx__replica_of(node)->block->hazard);
            }
        }
        if (!svmx__directory_compact(&buffer->directory))
            svmx__link_remove(link);
    }
    for (unsigned d = 0; d < context->count; d++)
        svmx__blocks_free_spares(&context->devices[d], SIZE_MAX);
    svmx__reap(context);
}

svmx_status svmx_sync(svmx_context *context) {
    SVMX__USE(context);
    SVMX__TRY(context->hooks->join_lists(context, NULL, 0, true));
    svmx__enter(context);
    svmx__await_pieces(context);
    svmx_status status = end_epochs(context);
    if (status == SVMX_OK) {
        svmx__scheduler_drain(&context->scheduler);
        tidy_up(context);
        context->hooks->collect_faults(context);
        status =
            svmx__failure_take(context->scheduler.failure ? &context->scheduler.failure : &context->notice);
    }
    return svmx__leave(context, status);
}

static svmx_status wait_for_range(svmx_context *context, const void *pointer, size_t size) {
    svmx__use use;
    SVMX__TRY(svmx__use_init(context, pointer, size, SVMX__READ, NULL, &use));
    if (size == 0)
        return SVMX_OK;
    SVMX__TRY(context->hooks->settle_pieces(context, use.buffer, use.reach, true, SVMX__AT_LEISURE));
    /* This joins an append list. An open map is no reason not to wait. */
    const svmx_status held = svmx__open_ranges_check(use.buffer, &use.request, SVMX_HOST, true);
    SVMX__TRY(held == SVMX_ERROR_BUSY ? SVMX_OK : held);
    svmx__deps deps = {0};
    svmx__task *task;
    svmx__directory_pending(&use.buffer->directory, use.reach, &deps);
    SVMX__EACH_OVERLAP(node, &use.buffer->replicas, use.reach) {
        svmx__hazard_order(&svmx__replica_of(node)->block->hazard, true, &deps);
    }
    SVMX__TRY(svmx__task_join(&context->scheduler, &deps, NULL, &task));
    SVMX__TRY(svmx__scheduler_wait(&context->scheduler, task));
    /* Another thread may have freed it meanwhile. */
    if (svmx__buffer_at(context, pointer) != use.buffer)
        return SVMX_OK;
    SVMX__TRY(svmx__host_settle(&use.buffer->host, use.reach, false));
    return svmx__notice_take(use.buffer, use.reach, SVMX__NO_OTHERS);
}

svmx_status svmx_wait(svmx_context *context, const void *pointer, size_t size) {
    SVMX__USE(context);
    SVMX__RETURN_LOCKED(context, wait_for_range(context, pointer, size));
}

static svmx_status prefetch(svmx__access *access, const void *pointer, size_t size) {
    svmx__use *use = access->uses;
    SVMX__TRY(svmx__use_init(access->context, pointer, size, SVMX__READ, "prefetch", use));
    if (use->buffer->host.kind->in_place) /* so host memory is where devices want it */
        access->device = SVMX_HOST;
    use->bound = true; /* so that a launch on this range finds it */
    return size > 0 ? svmx__access_open(access) : SVMX_OK;
}

static svmx_status prefetch_to(svmx_context *context, const void *pointer, size_t size, unsigned device) {
    svmx__use use;
    svmx__access access = {context, device, &use, 1};
    SVMX__RETURN_LOCKED(context, prefetch(&access, pointer, size));
}

svmx_status svmx_prefetch(svmx_context *context, const void *pointer, size_t size, unsigned device) {
    SVMX__USE(context);
    if (device != SVMX_ALL_DEVICES) {
        SVMX__TRY(device == SVMX_HOST ? SVMX_OK : svmx__check_device(context, device));
        return prefetch_to(context, pointer, size, device);
    }
    for (unsigned d = 0; d < context->count; d++)
        SVMX__TRY(prefetch_to(context, pointer, size, d));
    return SVMX_OK;
}

static svmx_status evict(svmx_context *context, const void *pointer, size_t size, unsigned device) {
    svmx__buffer *buffer;
    svmx__range range;
    SVMX__TRY(svmx__buffer_find(context, pointer, size, &buffer, &range));
    SVMX__TRY(context->hooks->settle_pieces(context, buffer, range, true, SVMX__AT_ONCE));
    SVMX__EACH_OVERLAP(node, &buffer->replicas, range) {
        svmx__replica *replica = svmx__replica_of(node);
        const svmx__range part = svmx__intersection(range, replica->range);
        if (part.begin < part.end && (device == SVMX_ALL_DEVICES || device == replica->device->index) &&
            svmx__replica_residency(replica) != SVMX__STUCK)
            SVMX__TRY(svmx__replica_evict(replica, part));
    }
    return SVMX_OK;
}

svmx_status svmx_evict(svmx_context *context, const void *pointer, size_t size, unsigned device) {
    SVMX__USE(context);
    SVMX__TRY(device == SVMX_ALL_DEVICES ? SVMX_OK : svmx__check_device(context, device));
    SVMX__RETURN_LOCKED(context, evict(context, pointer, size, device));
}
