#include "memory/displaced.h"

#include "base/ranges.h"

#include <stdlib.h>

static size_t bytes_in(const svmx__tree *ranges, svmx_box box) {
    size_t bytes = 0;
    SVMX__EACH_OVERLAP(node, ranges, svmx__box_span(box)) {
        bytes += svmx__box_common(box, svmx__box_of(node->range));
    }
    return bytes;
}

void svmx__displaced_add(const svmx__replica *replica) {
    svmx__buffer *buffer = replica->buffer;
    svmx__device *device = replica->device;
    if (!buffer->context->stats || replica->place == SVMX__TWIN(device->index) ||
        svmx__replica_residency(replica) == SVMX__EMPTY)
        return;
    if (!buffer->displaced)
        buffer->displaced = calloc(buffer->context->count, sizeof *buffer->displaced);
    svmx__node *node = buffer->displaced ? calloc(1, sizeof *node) : NULL;
    if (!node)
        return;
    svmx__tree *ranges = &buffer->displaced[device->index].ranges;
    device->displaced += svmx__length(replica->range) - bytes_in(ranges, svmx__box_of(replica->range));
    device->most_displaced = svmx__max(device->most_displaced, device->displaced);
    svmx__ranges_add(ranges, replica->range, node);
}

static void forget(svmx__buffer *buffer, unsigned device, svmx__range range) {
    svmx__tree *ranges = &buffer->displaced[device].ranges;
    const size_t bytes = bytes_in(ranges, svmx__box_of(range));
    svmx__node *spare = bytes > 0 ? calloc(1, sizeof *spare) : NULL;
    if (!spare)
        return;
    buffer->context->devices[device].displaced -= bytes;
    svmx__ranges_remove(ranges, range, spare);
}

void svmx__displaced_fetch(svmx__buffer *buffer, svmx_box box, unsigned from, unsigned to) {
    if (!buffer->displaced || to == SVMX__HOST)
        return;
    const unsigned device = SVMX__DEVICE_OF(to);
    if (from != SVMX__HOST && SVMX__DEVICE_OF(from) == device)
        return;
    const size_t bytes = bytes_in(&buffer->displaced[device].ranges, box);
    buffer->displaced[device].refetched += bytes;
    buffer->context->devices[device].refetched += bytes;
    forget(buffer, device, svmx__box_span(box));
}

void svmx__displaced_access(svmx__buffer *buffer, const svmx__request *request) {
    if (!buffer->displaced || svmx__length(request->range) == 0 ||
        (request->mode != SVMX__WRITE && request->mode != SVMX__OVERWRITE))
        return;
    SVMX__EACH_BOX(box, request->range, request->boxes) {
        /* The span of several rows is mostly bytes that did not change. */
        for (unsigned d = 0; svmx__box_is_run(box) && d < buffer->context->count; d++)
            forget(buffer, d, svmx__box_span(box));
    }
}

void svmx__displaced_clear(svmx__buffer *buffer) {
    for (unsigned d = 0; buffer->displaced && d < buffer->context->count; d++) {
        svmx__tree *ranges = &buffer->displaced[d].ranges;
        buffer->context->devices[d].displaced -=
            bytes_in(ranges, svmx__box_of((svmx__range){0, buffer->host.size}));
        svmx__ranges_clear(ranges);
    }
    free(buffer->displaced);
}
