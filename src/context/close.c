/* Closes contexts. */
#include "access/access.h"
#include "append/append.h"
#include "check/check.h"
#include "index/index.h"
#include "memory/block.h"
#include "memory/notice.h"
#include "memory/release.h"
#include "merge/kernels.h"
#include "os/exit.h"
#include "shard/shard.h"
#include "trace/record.h"
#include "trace/trace.h"

#include <stdlib.h>

static void free_memory(svmx_context *context) {
    svmx__buffers_free_all(context);
    svmx__merges_clear(context);
    svmx__ring_clear(&context->exchange);
    svmx__ring_clear(&context->gathered);
    for (svmx__device *device = context->devices; device < context->devices + context->count; device++) {
        svmx__scratch_clear(device);
        svmx__ring_clear(&device->scratch.mirror);
        svmx__ring_clear(&device->scratch.small);
        svmx__hazard_clear(&device->scratch.order);
        svmx__ring_clear(&device->up);
        svmx__ring_clear(&device->down);
        svmx__hops_clear(device);
        svmx__blocks_free_spares(device, SIZE_MAX);
    }
    do
        svmx__reap(context);
    while (svmx__releases_wait(context));
    svmx__scheduler_drain(&context->scheduler);
    context->closed = true;
    svmx__notices_print(context);
}

void svmx_context_release(svmx_context *context) {
    if (!context || svmx__forked)
        return;
    svmx__exit_suspend(context);
    svmx__enter(context);
    svmx__await_pieces(context);
    svmx__unlock(&context->scheduler);
    svmx__append_release(context);
    svmx__shard_release(context);
    svmx__index_release(context);
    svmx__check_release(context);
    svmx__enter(context);
    free_memory(context);
    svmx__trace_close(context);
    svmx__stats_print(context);
    svmx__unlock(&context->scheduler);
    svmx__exit_remove(context);

    for (unsigned d = 0; d < context->count; d++)
        for (unsigned queue = 0; queue < SVMX__QUEUES; queue++)
            svmx__queue_stop(&context->devices[d].queues[queue]);
    svmx__scheduler_stop(&context->scheduler);

    svmx__enter(context);
    svmx__record_close(context);
    for (svmx__device *device = context->devices; device < context->devices + context->count; device++) {
        if (device->cl)
            (void)clReleaseContext(device->cl);
        svmx__locality_release(&device->locality);
        svmx__ordinal_free(&device->ordinal);
    }
    free(context->fewer);
    svmx__topology_release(context->topology);
    svmx__context_leave_and_release(context);
}

unsigned svmx_device_count(const svmx_context *context) {
    return context ? context->count : 0;
}
