/* What the tests of append lists share. */
#ifndef TEST_SPLIT_LISTS_H
#define TEST_SPLIT_LISTS_H

#include "common.h"

/* `emit` makes a record of each work-item's id, unless that is a multiple of 3. No byte of it is like the
 * next. */
#define LIST_SOURCE                                                                                   \
    "void put(global uchar *list, global uint *count, uint capacity, uint size, uint id) {\n"         \
    "    const uint slot = atomic_inc(count);\n"                                                      \
    "    for (uint i = 0; i < size && slot < capacity; i++)\n"                                        \
    "        list[slot * size + i] = id + i;\n"                                                       \
    "}\n"                                                                                             \
    "kernel void emit(global uchar *list, global uint *count, uint capacity, uint size) {\n"          \
    "    if (get_global_id(0) % 3) put(list, count, capacity, size, get_global_id(0));\n"             \
    "}\n"                                                                                             \
    "kernel void sort(global const uchar *in, global const uint *n, global uchar *even, global uint " \
    "*evens,\n"                                                                                       \
    "                 global uchar *odd, global uint *odds) {\n"                                      \
    "    if (get_global_id(0) >= *n) return;\n"                                                       \
    "    const uint id = in[get_global_id(0)];\n"                                                     \
    "    put(id % 2 ? odd : even, id % 2 ? odds : evens, 256, 1, id);\n"                              \
    "}\n"

typedef struct test_list {
    svmx_context *ctx;
    svmx_kernel *emit;
    unsigned char *records;
    uint32_t *count;
    uint32_t capacity, size;
} test_list;

static inline test_list list_make(svmx_context *ctx, svmx_kernel *emit, uint32_t capacity, uint32_t size) {
    return (test_list){ctx, emit, test_alloc(ctx, capacity * size + 1), test_alloc(ctx, 4), capacity, size};
}

static inline svmx_arg list_arg(const test_list *list) {
    return svmx_append(list->records, list->capacity * list->size, list->size, list->count);
}

/* Ids [first, first + items), which are below 256. */
static inline svmx_status list_emit(const test_list *list, unsigned device, size_t first, size_t items) {
    return svmx_launch(list->emit, device, &(svmx_grid){1, {items}, {6}, {first}},
                       ARGS(list_arg(list), svmx_value(&list->capacity, 4), svmx_value(&list->size, 4)),
                       NULL);
}

/* Makes the list join for a caller that does not wait. */
static inline svmx_status list_join_on_devices(const test_list *list) {
    return svmx_prefetch(list->ctx, list->count, 4, 0);
}

/* Fails unless these `n` records are whole, distinct, and have ids that `emit` takes from [first, end). */
static inline void check_records(const unsigned char *records, size_t n, size_t size, size_t first,
                                 size_t end) {
    bool seen[256] = {0};
    for (const unsigned char *record = records; record < records + n * size; record += size) {
        assert_that(*record >= first && *record < end && *record % 3 && !seen[*record],
                    "record %td has the id %d, in [%zu, %zu)", (record - records) / (ptrdiff_t)size, *record,
                    first, end);
        seen[*record] = true;
        for (size_t i = 1; i < size; i++)
            assert_that(record[i] == (unsigned char)(*record + i), "record %d is torn", *record);
    }
}

static inline void list_check(const test_list *list, size_t slot, size_t n, size_t first, size_t end) {
    const unsigned char *records = list->records + slot * list->size;
    assert_ok(svmx_map(list->ctx, records, n * list->size, SVMX_READ));
    check_records(records, n, list->size, first, end);
    assert_ok(svmx_unmap(list->ctx, records));
}

#define assert_count(list, n) assert_holds((list)->ctx, (list)->count, &(uint32_t){n}, 4)

#endif
