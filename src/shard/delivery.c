#include "shard/delivery.h"

#include "shard/tally.h"

static svmx_status launch(const svmx__delivery *delivery, unsigned which, unsigned device, size_t work,
                          bool tiled, svmx__operand *operands, size_t count) {
    svmx_kernel *kernel = delivery->mailbox->kernels[which];
    const size_t local = svmx__min(svmx__min(kernel->entries[device].info.max_group_size, 256),
                                   delivery->context->devices[device].hardware.max_items[0]);
    const svmx_grid grid = {1, {svmx__divide_up(work, tiled ? SVMX__TILE : local) * local}, {local}};
    return svmx__launch(&(svmx__call){kernel, device, grid, operands, count, .internal = true});
}

static svmx_status sort_pass(const svmx__delivery *delivery, unsigned which) {
    void *const *parts = delivery->mailbox->parts;
    const size_t *sizes = delivery->sizes;
    const uint32_t words = SVMX__RECORD_WORDS(delivery->element);
    svmx__operand operands[] = {
        svmx__operand_range(parts[SVMX__OUTBOX], sizes[SVMX__OUTBOX], SVMX__READ),
        svmx__operand_range(parts[SVMX__SENT], sizes[SVMX__SENT], SVMX__READ),
        svmx__operand_value(&delivery->shape, sizeof delivery->shape),
        svmx__operand_range(parts[SVMX__BORDERS], sizes[SVMX__BORDERS], SVMX__READ),
        svmx__operand_value(&delivery->layout.pieces, sizeof delivery->layout.pieces),
        svmx__operand_range(parts[SVMX__TALLY], sizes[SVMX__TALLY], SVMX__WRITE),
        svmx__operand_range(parts[SVMX__RECORDS], sizes[SVMX__RECORDS], SVMX__OVERWRITE),
        svmx__operand_value(&words, sizeof words)};
    return launch(delivery, which, delivery->device, delivery->tiles * SVMX__TILE, true, operands,
                  SVMX__COUNT(operands) - (which == SVMX__COUNT_SENDS ? 2 : 0));
}

/* The tiles that cover so many slots of each section, and the work-items' own. */
static size_t tiles_for(svmx__shape shape, size_t used) {
    return svmx__divide_up(shape.own, SVMX__TILE) + (svmx__divide_up(used, SVMX__TILE) << shape.shift);
}

/* To visit a few slots for each work-item takes less time than a wait to learn which were used. */
static bool counts_at_once(svmx__shape shape) {
    return shape.own > 0 && shape.per_item <= 8;
}

svmx_status svmx__delivery_await(svmx__delivery *delivery) {
    const svmx__shape shape = delivery->shape;
    delivery->tiles =
        tiles_for(shape, SVMX__SECTION_SLOTS(shape.slots, shape.shift, (1U << shape.shift) - 1));
    if (counts_at_once(shape)) { /* so that one wait brings both results */
        SVMX__TRY(sort_pass(delivery, SVMX__COUNT_SENDS));
        SVMX__TRY(svmx_prefetch(delivery->context, delivery->mailbox->parts[SVMX__TALLY],
                                delivery->sizes[SVMX__TALLY], SVMX_HOST));
    }
    SVMX__TRY(svmx_copy(delivery->context, &delivery->sent, delivery->mailbox->parts[SVMX__SENT],
                        svmx__sent_size(shape, NULL)));
    size_t used = 0;
    for (uint32_t section = 0; section < 1U << shape.shift; section++)
        used = svmx__max(used, svmx__sent_in(&delivery->sent, shape, section));
    delivery->tiles = tiles_for(shape, used);
    return SVMX_OK;
}

svmx_status svmx__delivery_count(svmx__delivery *delivery) {
    if (delivery->tiles == 0)
        return SVMX_OK;
    SVMX__TRY(counts_at_once(delivery->shape) ? SVMX_OK : sort_pass(delivery, SVMX__COUNT_SENDS));
    return svmx_copy(delivery->context, delivery->tally, delivery->mailbox->parts[SVMX__TALLY],
                     delivery->sizes[SVMX__TALLY]);
}

/*
 * Bins vary in length, and a replica for each would be a new allocation each time. So an owner takes its bins
 * through fixed windows of the records, of which only the bin's part travels. This is a window's records.
 */
static size_t window_for(const svmx__device *device, size_t record) {
    const size_t most =
        svmx__min(svmx__min(svmx__shard_largest(device), device->budget / 32), 32 * SVMX__MIB);
    size_t window = 1;
    while (2 * window * record <= most)
        window *= 2;
    return window;
}

static svmx_status apply_bin(const svmx__delivery *delivery, unsigned owner, size_t piece, svmx__range bin) {
    const uint32_t words = SVMX__RECORD_WORDS(delivery->element);
    const uint32_t op = delivery->table->rule.op;
    const size_t record = words * sizeof(uint32_t);
    const size_t all = delivery->sizes[SVMX__RECORDS] / record;
    const size_t window =
        owner == delivery->device ? all : window_for(&delivery->context->devices[owner], record);
    const uint64_t *borders = &delivery->layout.borders[piece];
    const uint32_t length = (uint32_t)(borders[1] - borders[0]);
    char *table = svmx__unconst(delivery->table->pointer);
    const char *records = delivery->mailbox->parts[SVMX__RECORDS];
    for (uint32_t count; bin.begin < bin.end; bin.begin += count) {
        const uint32_t first = (uint32_t)(bin.begin % window);
        const size_t start = bin.begin - first;
        count = (uint32_t)svmx__min(svmx__length(bin), window - first);
        svmx__operand operands[] = {svmx__operand_range(table + borders[0] * delivery->element,
                                                        length * delivery->element, SVMX__WRITE),
                                    svmx__operand_value(&length, sizeof length),
                                    svmx__operand_range(records + start * record,
                                                        svmx__min(window, all - start) * record, SVMX__READ),
                                    svmx__operand_value(&first, sizeof first),
                                    svmx__operand_value(&count, sizeof count),
                                    svmx__operand_value(&words, sizeof words),
                                    svmx__operand_value(&op, sizeof op),
                                    svmx__operand_value(&delivery->shape.type, sizeof delivery->shape.type)};
        operands[2].footprints[0].window = true;
        operands[2].footprints[0].touched = (svmx__range){first * record, (first + count) * record};
        SVMX__TRY(launch(delivery, SVMX__APPLY_SENDS, owner, count, false, operands, SVMX__COUNT(operands)));
    }
    return SVMX_OK;
}

svmx_status svmx__delivery_send(svmx__delivery *delivery) {
    svmx_context *context = delivery->context;
    const svmx__layout *layout = &delivery->layout;
    uint32_t *starts = delivery->tally + SVMX__TALLY_BINS;
    uint32_t total = 0;
    for (size_t piece = 0; piece < layout->pieces; piece++) {
        total += starts[piece];
        starts[piece] = total - starts[piece];
    }
    if (total == 0)
        return SVMX_OK;
    /* A power of two, so that later launches reuse the replica. */
    size_t size = SVMX__RECORD_WORDS(delivery->element) * sizeof(uint32_t);
    for (size_t records = 1; records < total; records *= 2)
        size *= 2;
    delivery->sizes[SVMX__RECORDS] = svmx__min(size, delivery->sizes[SVMX__RECORDS]);
    SVMX__TRY(svmx_copy(context, delivery->mailbox->parts[SVMX__TALLY], delivery->tally,
                        delivery->sizes[SVMX__TALLY]));
    SVMX__TRY(sort_pass(delivery, SVMX__BIN_SENDS));
    /* The pieces may need this room, and nothing here is worth saving. */
    SVMX__TRY(svmx__mailbox_clear(context, delivery->mailbox, SVMX__OUTBOX));
    SVMX__TRY(svmx__mailbox_clear(context, delivery->mailbox, SVMX__SENT));
    /* The sender's own bins come last, so that the others start to travel first. */
    for (unsigned step = 1; step <= context->count; step++) {
        const unsigned owner = (delivery->device + step) % context->count;
        for (size_t piece = owner ? layout->ends[owner - 1] : 0; piece < layout->ends[owner]; piece++)
            SVMX__TRY(apply_bin(
                delivery, owner, piece,
                (svmx__range){starts[piece], piece + 1 < layout->pieces ? starts[piece + 1] : total}));
    }
    return SVMX_OK;
}
