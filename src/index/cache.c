#include "index/cache.h"

#include "index/index.h"
#include "index/temporary.h"
#include "memory/block.h"

#include <stdlib.h>

enum { INDICES, TABLE };
enum { MOST_LISTS = 512, SHARE_OF_RAM = 16 };

typedef struct svmx__lists {
    svmx__link idle; /* least recently used first */
    size_t count, bytes;
} svmx__lists;

static svmx__cached *owner_of(svmx__node *node, size_t which) {
    return SVMX__OWNER(node - which, svmx__cached, nodes[0]);
}

static void set_taken(svmx__cached *cached, bool taken) {
    svmx__lists *lists = cached->table.context->lists;
    cached->taken = taken;
    if (taken) {
        svmx__link_remove(&cached->link);
        lists->count--;
        lists->bytes -= cached->bytes;
    } else {
        cached->bytes = cached->list.count * (sizeof(size_t) + sizeof(uint32_t) + cached->table.row) +
                        cached->box_count * sizeof(svmx_box);
        svmx__link_append(&lists->idle, &cached->link);
        lists->count++;
        lists->bytes += cached->bytes;
    }
}

/* One that a launch has goes when it is returned. */
static void forget(svmx__cached *cached, void (*dispose)(svmx__block *block)) {
    for (size_t i = 0; i < SVMX__COUNT(cached->buffers); i++) {
        if (cached->buffers[i])
            svmx__tree_remove(&cached->buffers[i]->lists[i], &cached->nodes[i]);
        cached->buffers[i] = NULL;
    }
    cached->packed = false;
    if (cached->taken)
        return;
    set_taken(cached, true);
    svmx__list_clear(&cached->list, cached->table.context, dispose);
    svmx__temporary_drop(cached->table.context, cached->mirror, dispose);
    free(cached);
}

void svmx__index_changed(svmx__buffer *buffer, svmx__range range) {
    SVMX__EACH_OVERLAP(node, &buffer->lists[INDICES], range) {
        forget(owner_of(node, INDICES), svmx__block_spare);
    }
    SVMX__EACH_OVERLAP(node, &buffer->lists[TABLE], range) {
        owner_of(node, TABLE)->packed = false;
    }
}

void svmx__index_removed(svmx__buffer *buffer) {
    for (size_t i = 0; i < SVMX__COUNT(buffer->lists); i++) {
        SVMX__EACH_NODE(node, &buffer->lists[i]) {
            forget(owner_of(node, i), svmx__block_free);
        }
    }
}

static bool same_table(const svmx__table *a, const svmx__table *b) {
    return a->pointer == b->pointer && a->size == b->size;
}

static svmx__cached *find(const svmx__table *table, const svmx__indices *indices, const svmx__use *use) {
    const svmx__boxes boxes = indices->footprint->boxes;
    const svmx__range range = use->request.range;
    for (svmx__node *node = svmx__tree_from(&use->buffer->lists[INDICES], range.begin);
         node && node->range.begin == range.begin; node = svmx__node_next(node)) {
        svmx__cached *cached = owner_of(node, INDICES);
        if (!cached->taken && node->range.end == range.end && same_table(&cached->table, table) &&
            cached->table.row == table->row && cached->type == indices->type &&
            cached->box_count == boxes.count &&
            (boxes.count == 0 || memcmp(cached->boxes, boxes.each, boxes.count * sizeof(svmx_box)) == 0))
            return cached;
    }
    return NULL;
}

/* It watches its buffers from before the indices are read, so that it misses no change. */
static svmx_status add(const svmx__table *table, const svmx__indices *indices, const svmx__use *uses,
                       svmx__cached **made) {
    svmx_context *context = table->context;
    const svmx__boxes boxes = indices->footprint->boxes;
    if (!context->lists && (context->lists = calloc(1, sizeof *context->lists)))
        svmx__link_init(&context->lists->idle);
    svmx__cached *cached = context->lists ? malloc(sizeof *cached + boxes.count * sizeof(svmx_box)) : NULL;
    if (!cached)
        return SVMX__NO_MEMORY();
    *cached = (svmx__cached){.table = *table, .type = indices->type, .taken = true, .box_count = boxes.count};
    for (size_t i = 0; i < boxes.count; i++)
        cached->boxes[i] = boxes.each[i];
    for (size_t i = 0; i < SVMX__COUNT(cached->buffers); i++) {
        cached->buffers[i] = uses[i].buffer;
        if (uses[i].buffer)
            svmx__tree_insert(&uses[i].buffer->lists[i], &cached->nodes[i], uses[i].request.range);
    }
    *made = cached;
    return SVMX_OK;
}

svmx_status svmx__cache_take(const svmx__table *table, const svmx__indices *indices, unsigned device,
                             svmx__cached **cached) {
    const svmx__footprint footprints[] = {*indices->footprint,
                                          svmx__footprint_of(table->pointer, table->size, SVMX__READ)};
    svmx__use uses[SVMX__COUNT(footprints)];
    /* This also joins an append list, which is a change. */
    for (size_t i = 0; i < SVMX__COUNT(uses); i++) {
        SVMX__TRY(svmx__use_of(table->context, &footprints[i], NULL, &uses[i]));
        SVMX__TRY(svmx__use_admit(&uses[i], device, false));
    }
    *cached = find(table, indices, &uses[INDICES]);
    if (!*cached)
        return add(table, indices, uses, cached);
    set_taken(*cached, true);
    return SVMX_OK;
}

void svmx__cache_find_mirror(svmx__cached *cached) {
    if (cached->mirror || !cached->buffers[TABLE])
        return;
    SVMX__EACH_OVERLAP(node, &cached->buffers[TABLE]->lists[TABLE], cached->nodes[TABLE].range) {
        svmx__cached *other = owner_of(node, TABLE);
        if (!other->taken && other->mirror && same_table(&other->table, &cached->table)) {
            cached->mirror = other->mirror;
            other->mirror = NULL;
            return;
        }
    }
}

void svmx__cache_return(svmx__cached *cached, bool keep) {
    svmx_context *context = cached->table.context;
    svmx__enter(context);
    svmx__lists *lists = context->lists;
    set_taken(cached, false);
    if (!keep || !cached->buffers[INDICES])
        forget(cached, svmx__block_spare);
    SVMX__EACH(link, &lists->idle) {
        if (lists->count == 1 || (lists->count <= MOST_LISTS && lists->bytes <= context->ram / SHARE_OF_RAM))
            break;
        forget(SVMX__OWNER(link, svmx__cached, link), svmx__block_spare);
    }
    svmx__unlock(&context->scheduler);
}

void svmx__index_release(svmx_context *context) {
    svmx__enter(context);
    if (context->lists) {
        SVMX__EACH(link, &context->lists->idle) {
            forget(SVMX__OWNER(link, svmx__cached, link), svmx__block_free);
        }
    }
    free(context->lists);
    context->lists = NULL;
    svmx__unlock(&context->scheduler);
    svmx_kernel_release(context->move_rows);
    context->move_rows = NULL;
}
