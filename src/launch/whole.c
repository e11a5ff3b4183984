/*
 * Builds a kernel again so that a share sees the whole grid, if it could tell the difference. A helper
 * function cannot see arguments, so the grid's size and offsets reach whole.cl through the global offsets of
 * the two dimensions that are not divided.
 */
#include "launch/pieces.h"
#include "program/includes.h"
#include "program/shift.h"

#include "embedded.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* NVIDIA silently cuts an offset to 32 bits with a sign. Elsewhere the ids after it must fit 32 bits too. */
enum { CARRIER_BITS = 30 };

/* The numbers, after the three offsets. */
enum { SIZE = 3, NUMBERS };

static void forget(svmx_kernel *kernel) {
    svmx__split *memory = kernel->split;
    svmx__pieces_forget(kernel);
    for (size_t i = 0; i < SVMX__COUNT(memory->rebuilds); i++)
        svmx_kernel_release(memory->rebuilds[i].kernel);
    for (size_t d = 0; d < SVMX_MAX_DEVICES; d++)
        svmx_event_release(memory->balance.probe.events[d]);
    for (size_t i = 0; i < SVMX__COUNT(memory->plans); i++)
        svmx__plan_free(memory->plans[i]);
    svmx__mutex_destroy(&memory->lock);
    free(memory);
    kernel->split = NULL;
}

svmx_status svmx__split_remember(svmx_kernel *kernel) {
    svmx_context *context = kernel->program->context;
    if (!kernel->program->source)
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED,
                          "kernel %s came from a binary or a cl_kernel, so it cannot be split; build it from "
                          "source, or launch it on one device",
                          kernel->entries[0].name);
    svmx__enter(context);
    if (!kernel->split && (kernel->split = calloc(1, sizeof *kernel->split))) {
        kernel->forget_split = forget;
        kernel->split->lock = (svmx__mutex)SVMX__MUTEX;
        for (const svmx__entry *entry = kernel->entries; entry < kernel->entries + context->count; entry++)
            kernel->split->may |= entry->facts ? entry->facts->may : SVMX__MAY_DO_ALL;
        svmx__balance_init(&kernel->split->balance, context->count);
    }
    return svmx__leave(context, kernel->split ? svmx__fewer_open(context) : SVMX__NO_MEMORY());
}

/* The bits that the top of a share's own offset takes, if a driver might not keep it. */
static unsigned top_bits(const svmx__partition *partition) {
    const uint64_t last = partition->grid.offset[partition->dim] + svmx__all_indices(partition).end - 1;
    return last <= INT32_MAX ? 0 : last >> CARRIER_BITS < 256 ? 8 : 64 - CARRIER_BITS;
}

static bool needs_build(const svmx__partition *partition) {
    return svmx__all_indices(partition).end > partition->units[partition->dim] &&
           (partition->kernel->split->may & (SVMX__MAY_ASK_SIZE | SVMX__MAY_ASK_OFFSET) ||
            top_bits(partition));
}

/*
 * Gives the build that a grid needs, and what its launches carry. The numbers that the kernel can see
 * share the bits equally, and the offsets that are not divided take part only if one is not 0.
 */
static svmx__layout lay_out(const svmx__partition *partition, uint64_t *carried) {
    const svmx_grid *grid = &partition->grid;
    const unsigned dim = partition->dim;
    const unsigned may = partition->kernel->split->may;
    bool moved = false;
    bool wide = false;
    for (unsigned i = 0; i < grid->dims; i++) {
        moved |= i != dim && grid->offset[i] != 0;
        wide |= i != dim && grid->global[i] >> CARRIER_BITS != 0;
    }
    const bool seen[NUMBERS] = {dim == 0 ? may & SVMX__MAY_ASK_OFFSET : moved,
                                dim == 1 ? may & SVMX__MAY_ASK_OFFSET : moved && grid->dims > 1,
                                dim == 2 ? may & SVMX__MAY_ASK_OFFSET : moved && grid->dims > 2,
                                may & SVMX__MAY_ASK_SIZE};
    const unsigned count = (unsigned)(seen[0] + seen[1] + seen[2] + seen[SIZE]);
    const unsigned top = top_bits(partition);
    const unsigned bits = wide ? 0 : (2 * CARRIER_BITS - top) / (count < 2 ? 2 : count);
    svmx__layout layout = {grid->dims, dim, top, partition->uneven[1] && (may & SVMX__MAY_ASK_GROUPS)};
    *carried = 0;
    for (unsigned i = 0, shift = top; i < NUMBERS; shift += layout.bits[i++]) {
        const uint64_t number = !seen[i] ? 0 : i == SIZE ? grid->global[dim] : grid->offset[i];
        layout.bits[i] = seen[i] ? bits : 0;
        layout.high[i] = number >> layout.bits[i] << layout.bits[i];
        *carried |= (number - layout.high[i]) << shift;
    }
    return layout;
}

svmx_grid svmx__rebuilt_grid(const svmx__rebuilt *rebuilt, svmx_grid share) {
    const size_t carrier = (size_t)1 << CARRIER_BITS;
    const size_t top = rebuilt->carries_top ? share.offset[rebuilt->dim] / carrier : 0;
    const uint64_t carried = rebuilt->carried | top;
    share.offset[rebuilt->dim] -= top * carrier;
    share.offset[(rebuilt->dim + 1) % 3] = (size_t)(carried % carrier);
    share.offset[(rebuilt->dim + 2) % 3] = (size_t)(carried / carrier);
    for (unsigned i = 0; i < 3; i++) {
        share.global[i] = i < share.dims ? share.global[i] : 1;
        share.local[i] = i < share.dims ? share.local[i] : share.local[0] != 0;
    }
    share.dims = 3;
    return share;
}

static svmx_status build(const svmx__partition *partition, svmx__rebuild *rebuild) {
    static const char *const names[NUMBERS] = {"OFFSET_0", "OFFSET_1", "OFFSET_2", "SIZE"};
    const svmx__layout *layout = &rebuild->layout;
    const char *name = partition->kernel->entries[0].name;
    const size_t size = strlen(svmx__whole_cl) + 1024;
    char *extra = malloc(size);
    if (!extra)
        return SVMX__NO_MEMORY();
    size_t at = (size_t)snprintf(extra, size,
                                 "\n#define SVMX__DIMS %uU\n#define SVMX__DIM %uU\n#define SVMX__UNEVEN %d\n"
                                 "#define SVMX__CARRIER_BITS %d\n#define SVMX__TOP_BITS %u\n",
                                 layout->dims, layout->dim, layout->uneven, CARRIER_BITS, layout->top_bits);
    for (unsigned i = 0, shift = layout->top_bits; i < NUMBERS; shift += layout->bits[i++])
        at +=
            (size_t)snprintf(extra + at, size - at, "#define SVMX__%s SVMX__NUMBER(%" PRIu64 "UL, %u, %u)\n",
                             names[i], layout->high[i], shift, layout->bits[i]);
    (void)snprintf(extra + at, size - at, "%s", svmx__whole_cl);
    const svmx_status status = svmx__kernel_rebuild(partition->kernel, extra, &rebuild->kernel);
    free(extra);
    if (status == SVMX_ERROR_BUILD && layout->uneven)
        return SVMX__INVALID(
            "kernel %s has different local sizes on devices %u and %u, but its source may count "
            "work-groups, which a split launch numbers once; give the grid a local size",
            name, partition->uneven[0], partition->uneven[1]);
    if (status == SVMX_ERROR_BUILD || status == SVMX_ERROR_UNSUPPORTED)
        svmx__say_first("a split launch builds kernel %s again, but ", name);
    return status;
}

static bool serves(const svmx__rebuild *rebuild, const svmx__layout *wanted) {
    const svmx__layout *own = &rebuild->layout;
    return rebuild->kernel && own->dims == wanted->dims && own->dim == wanted->dim &&
           own->top_bits == wanted->top_bits && own->uneven == wanted->uneven &&
           memcmp(own->bits, wanted->bits, sizeof own->bits) == 0 &&
           memcmp(own->high, wanted->high, sizeof own->high) == 0;
}

/*
 * Gives a reference to the kernel that is kept for `wanted`, or NULL. If there is none and `wanted` has a
 * kernel, that one takes the place of the oldest.
 */
static svmx_kernel *exchange(const svmx__partition *partition, const svmx__rebuild *wanted) {
    svmx__rebuild *all = partition->kernel->split->rebuilds;
    svmx__enter(partition->context);
    size_t i = 0;
    bool found;
    while (!(found = serves(&all[i], &wanted->layout)) &&
           i + 1 < SVMX__COUNT(partition->kernel->split->rebuilds))
        i++;
    const svmx__rebuild chosen = found ? all[i] : *wanted;
    if (chosen.kernel) {
        svmx__kernel_drop(found ? wanted->kernel : all[i].kernel);
        memmove(all + 1, all, i * sizeof *all);
        all[0] = chosen;
        chosen.kernel->references++;
    }
    (void)svmx__leave(partition->context, SVMX_OK);
    return chosen.kernel;
}

/* Tells whether the partition now has the build that is wanted. */
static bool find(svmx__partition *partition, svmx__rebuild *wanted) {
    svmx__rebuilt *rebuilt = &partition->rebuilt;
    wanted->layout = lay_out(partition, &rebuilt->carried);
    rebuilt->dim = partition->dim;
    rebuilt->carries_top = wanted->layout.top_bits > 0;
    return (rebuilt->kernel = exchange(partition, wanted)) != NULL;
}

const char *svmx__split_obstacle(svmx__partition *partition) {
    if (!needs_build(partition) || find(partition, &(svmx__rebuild){0}))
        return NULL;
    return svmx__includes_obstacle(partition->kernel->program);
}

svmx_status svmx__split_whole(svmx__partition *partition) {
    svmx__rebuild wanted = {0};
    if (partition->rebuilt.kernel || !needs_build(partition) || find(partition, &wanted))
        return SVMX_OK;
    SVMX__TRY(build(partition, &wanted));
    (void)find(partition, &wanted);
    return SVMX_OK;
}
