#include "shard/layout.h"

#include "memory/evict.h"

#include <stdlib.h>

enum { GRAIN = 128, MOST_PIECES = 1 << 20 };

size_t svmx__shard_largest(const svmx__device *device) {
    const size_t largest = svmx__largest_block(device, device->context->storage->replicas);
    return largest - svmx__min(largest, GRAIN + 4); /* a replica may start early, to keep its alignment */
}

static svmx__range shard_of(const svmx_context *context, size_t size, unsigned device) {
    double before = 0;
    double total = 0;
    for (unsigned d = 0; d < context->count; d++) {
        before += d < device ? (double)context->devices[d].budget : 0;
        total += (double)context->devices[d].budget;
    }
    const double after = before + (double)context->devices[device].budget;
    return (svmx__range){
        svmx__min(svmx__round_up((size_t)((double)size * (before / total)), GRAIN), size),
        device + 1 == context->count
            ? size
            : svmx__min(svmx__round_up((size_t)((double)size * (after / total)), GRAIN), size)};
}

/*
 * A piece is a small part of the budget, so that a shard that nearly fits gives up little for a launch's
 * other needs. Pieces are equal, so that they can take turns in the same blocks. An index into one has 32
 * bits.
 */
static size_t piece_size(const svmx__device *device, size_t shard, size_t element) {
    size_t most = svmx__min(svmx__min(svmx__shard_largest(device), device->budget / 4), UINT32_MAX * element);
    most = svmx__max(most / GRAIN, 1) * GRAIN;
    return shard == 0 ? GRAIN : svmx__round_up(svmx__divide_up(shard, svmx__divide_up(shard, most)), GRAIN);
}

svmx_status svmx__layout_make(const svmx_context *context, size_t size, size_t element,
                              svmx__layout *layout) {
    size_t pieces = 0;
    for (unsigned d = 0; d < context->count; d++) {
        const size_t shard = svmx__length(shard_of(context, size, d));
        pieces += svmx__divide_up(shard, piece_size(&context->devices[d], shard, element));
    }
    if (pieces > MOST_PIECES)
        return SVMX__FAIL(
            SVMX_ERROR_DEVICE_MEMORY,
            "a table of %zu bytes would be %zu pieces under these budgets and allocation limits, "
            "and the most is %d",
            size, pieces, MOST_PIECES);
    *layout = (svmx__layout){.borders = malloc((pieces + 1) * sizeof *layout->borders)};
    if (!layout->borders)
        return SVMX__NO_MEMORY();
    for (unsigned d = 0; d < context->count; d++) {
        const svmx__range shard = shard_of(context, size, d);
        const size_t step = piece_size(&context->devices[d], svmx__length(shard), element);
        for (size_t begin = shard.begin; begin < shard.end; begin += step)
            layout->borders[layout->pieces++] = begin / element;
        layout->ends[d] = layout->pieces;
    }
    layout->borders[layout->pieces] = size / element;
    return SVMX_OK;
}
