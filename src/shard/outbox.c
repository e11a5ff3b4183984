/*
 * A kernel cannot be run again, so an outbox has a slot for all that its argument allows wherever that fits.
 * Where it does not, either the launch is cut into shorter parts, or the bound is taken to be far above what
 * the part sends, and its outbox is sized from an estimate.
 */
#include "shard/outbox.h"

#include "shard/layout.h"
#include "shard/tally.h"

enum {
    LIKELY_PER_ITEM = 4, /* the estimate under `per_item` */
    LIKELY_SHARES = 4,   /* under `total`, as a multiple of the part's even share */
    MARGIN = 8,          /* over the estimate, as far as half of the budget allows */
    MOST_IN_TURNS = 1024 /* a greater `per_item` would make a split launch many turns of few work-items */
};

static svmx__bound bound_of(const svmx__operand *table) {
    svmx__bound bound;
    static_assert(sizeof bound <= sizeof table->own, "an operand holds a bound");
    memcpy(&bound, table->own, sizeof bound);
    return bound;
}

static size_t items_of(const svmx_grid *grid) {
    size_t items = 1;
    for (unsigned i = 0; i < grid->dims; i++)
        items = svmx__multiply_capped(items, grid->global[i]);
    return items;
}

/* An update's slot, and its record in a bin. */
static size_t update_size(const svmx__operand *table) {
    return SVMX__SLOT + SVMX__RECORD_WORDS(table->footprints[0].rule.element) * sizeof(uint32_t);
}

static size_t allowed(svmx__bound bound, size_t items) {
    return bound.per_item ? svmx__multiply_capped(items, bound.per_item) : bound.total;
}

static size_t likely(svmx__bound bound, size_t items) {
    const size_t all = allowed(bound, items);
    const double estimate = bound.likely * (double)items;
    return estimate < (double)all ? svmx__max((size_t)estimate, 1) : all;
}

static size_t most_slots(const svmx__device *device) {
    return svmx__min(svmx__shard_largest(device) / SVMX__SLOT, INT32_MAX);
}

/* The updates of some work-items that `bytes` have room for. */
static size_t slots_in(const svmx__device *device, const svmx__operand *table, size_t items, size_t bytes) {
    const size_t counts = bound_of(table).per_item ? svmx__multiply_capped(items, sizeof(uint32_t)) : 0;
    return svmx__min((bytes - svmx__min(bytes, counts)) / update_size(table), most_slots(device));
}

static svmx__shape shape_of(const svmx__operand *table, size_t slots, size_t items) {
    const svmx__bound bound = bound_of(table);
    const size_t own = bound.per_item && slots == allowed(bound, items) ? items : 0;
    slots -= own;
    svmx__shape shape = {(uint32_t)slots, 0, (uint32_t)svmx__min(bound.per_item, UINT32_MAX),
                         table->footprints[0].rule.type, (uint32_t)own};
    while (shape.shift < SVMX__MOST_SHIFT && slots >> (shape.shift + 1) >= SVMX__TILE)
        shape.shift++;
    return shape;
}

/* Binning needs the whole mailbox at once, and applying needs a quarter of the budget for a piece. */
static size_t outbox_room(const svmx__device *device, const svmx__operand *table, size_t lists) {
    if (lists > svmx__shard_largest(device))
        return 0;
    lists += svmx__sent_size(shape_of(table, slots_in(device, table, 0, device->budget), 0), NULL);
    return device->budget - svmx__min(svmx__max(device->budget / 4, lists), device->budget);
}

/* Whether a launch can be cut into parts that have room for all that `per_item` allows. */
static bool can_be_cut(const svmx__call *call, const svmx__operand *table, size_t per_item) {
    const svmx__device *device = svmx__call_device(call);
    svmx_grid least = call->grid;
    least.global[least.dims - 1] = svmx__max(least.local[least.dims - 1], 1);
    const size_t items = items_of(&least);
    return (call->strip_start || (call->round && per_item <= MOST_IN_TURNS)) &&
           svmx__multiply_capped(items, per_item) <=
               slots_in(device, table, items, outbox_room(device, table, 0));
}

void svmx__outbox_declare(const svmx__call *call, svmx__operand *table, size_t per_item, size_t total) {
    const svmx__device *device = svmx__call_device(call);
    svmx__bound bound = {per_item, total, LIKELY_PER_ITEM};
    memcpy(table->own, &bound, sizeof bound);
    const bool resident = !per_item && total <= slots_in(device, table, 0, device->budget / 2);
    if (resident || (per_item && can_be_cut(call, table, per_item)))
        bound.likely = (double)allowed(bound, 1);
    else if (!per_item)
        bound.likely = LIKELY_SHARES * (double)total / (double)svmx__max(items_of(&call->grid), 1);
    memcpy(table->own, &bound, sizeof bound);
    if (resident)
        table->extra = total * update_size(table);
    else
        table->extra_per_item =
            svmx__min(likely(bound, 1), INT32_MAX) * update_size(table) + (per_item ? sizeof(uint32_t) : 0);
}

size_t svmx__outbox_most_items(const svmx__device *device, const svmx__operand *table) {
    return most_slots(device) / (table->extra_per_item / update_size(table));
}

svmx_status svmx__outbox_choose(const svmx__call *call, const svmx__operand *table, size_t lists,
                                svmx__shape choices[2]) {
    const svmx__device *device = svmx__call_device(call);
    const svmx__bound bound = bound_of(table);
    const size_t items = items_of(&call->grid);
    const size_t room = outbox_room(device, table, lists);
    const size_t all = allowed(bound, items);
    const size_t most = slots_in(device, table, items, room);
    const size_t half = slots_in(device, table, items, svmx__min(room, device->budget / 2));
    const size_t wanted = svmx__max(svmx__multiply_capped(likely(bound, items), MARGIN),
                                    slots_in(device, table, 0, device->budget / 16));
    const size_t estimated = likely(bound, items) <= half ? svmx__min(svmx__min(wanted, half), all) : all;
    if (estimated > most)
        return SVMX__FAIL(SVMX_ERROR_DEVICE_MEMORY,
                          "%zu work-items may send %zu updates, which take %zu bytes each in the outbox, "
                          "and device %u, with a budget of %zu bytes and a largest allocation of %zu, has "
                          "room for %zu; launch fewer at a time, use svmx_stream(), or give "
                          "svmx_sharded_total() a number that fits",
                          items, all, update_size(table), device->index, device->budget,
                          device->hardware.largest_allocation, most);
    choices[0] = shape_of(table, all <= most ? all : estimated, items);
    choices[1] = shape_of(table, estimated, items);
    return SVMX_OK;
}

size_t svmx__sent_size(svmx__shape shape, const svmx_grid *grid) {
    return (SVMX__SENT_ITEMS(shape.shift) + (grid && shape.per_item ? items_of(grid) : 0)) * sizeof(uint32_t);
}

uint32_t svmx__sent_in(const svmx__sent *sent, svmx__shape shape, uint32_t section) {
    return (uint32_t)svmx__min(sent->words[SVMX__SENT_TAKEN(section)],
                               SVMX__SECTION_SLOTS(shape.slots, shape.shift, section));
}

svmx_status svmx__sent_check(const svmx__call *call, const svmx__operand *table, const svmx__sent *sent,
                             svmx__shape shape) {
    const svmx__bound bound = bound_of(table);
    const unsigned long long updates = (unsigned long long)shape.slots + sent->words[SVMX__SENT_LOST];
    if (sent->words[SVMX__SENT_WRONG_TYPE])
        return SVMX__INVALID("SVMX_SEND names another type than the table's, %s; no update was applied",
                             svmx__type_name(shape.type));
    if (sent->words[SVMX__SENT_MOST])
        return SVMX__FAIL(
            SVMX_ERROR_OVERFLOW,
            "its bin overflowed: a work-item sent %u updates, but `per_item` is %u; no update was applied",
            sent->words[SVMX__SENT_MOST], shape.per_item);
    if (sent->words[SVMX__SENT_FULL] >> shape.shift == 0)
        return SVMX_OK;
    if (!bound.per_item && updates > bound.total)
        return SVMX__FAIL(
            SVMX_ERROR_OVERFLOW,
            "its outbox overflowed: the kernel sent %llu updates, but `total` is %zu; no update "
            "was applied",
            updates, bound.total);
    return SVMX__FAIL(
        SVMX_ERROR_OVERFLOW,
        "its outbox overflowed: device %u has no room for all that `%s` allows, so it made room "
        "for %u updates, but the kernel sent %llu; no update was applied. %s",
        call->device, bound.per_item ? "per_item" : "total", shape.slots, updates,
        bound.per_item ? "Give svmx_sharded_total() their number, or use svmx_stream()"
                       : "Give the schedule a smaller `chunk`, or the device more memory");
}
