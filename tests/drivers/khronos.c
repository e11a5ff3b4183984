/* The scenarios of the Khronos conformance tests for SVM, in svmx's terms. */
#include "drivers.h"

enum { DEVICES = 2, HOST = DEVICES, NODES_IN_LIST = 9, NODES = ITEMS * NODES_IN_LIST };

typedef struct node {
    struct node *next;
    uint64_t value;
} node;

static const size_t pool_size = NODES * sizeof(node);

static rig open_khronos(test_setup setup) {
    return rig_on(test_open(setup, DEVICES), "../drivers/khronos.cl");
}

static void *alloc_pointers(rig r, size_t size) {
    svmx_status status;
    void *pointer = svmx_alloc(r.ctx, size, SVMX_ALLOC_POINTERS, &status);
    assert_ok(status);
    return pointer;
}

static void map_pools(rig r, node *even, node *odd, svmx_access access) {
    assert_ok(svmx_map(r.ctx, even, pool_size, access));
    if (odd != even)
        assert_ok(svmx_map(r.ctx, odd, pool_size, access));
}

static void unmap_pools(rig r, node *even, node *odd) {
    assert_ok(svmx_unmap(r.ctx, even));
    if (odd != even)
        assert_ok(svmx_unmap(r.ctx, odd));
}

static void build_lists(rig r, unsigned party, node *even, node *odd, uint32_t base) {
    if (party != HOST) {
        assert_ok(run(r, "build_lists", party, svmx_write(even, pool_size), svmx_write(odd, pool_size),
                      U32(NODES_IN_LIST), U32(base)));
        return;
    }
    map_pools(r, even, odd, SVMX_WRITE);
    for (uint32_t at = 0; at < NODES; at++) {
        const uint32_t k = at / ITEMS;
        (k % 2 ? odd : even)[at] =
            (node){k + 1 == NODES_IN_LIST ? NULL : (k % 2 ? even : odd) + at + ITEMS, base + at % ITEMS * k};
    }
    unmap_pools(r, even, odd);
}

static void walk_lists(rig r, unsigned party, node *even, node *odd, uint32_t base) {
    uint64_t expected[ITEMS] = {0};
    for (uint32_t at = 0; at < NODES; at++)
        expected[at % ITEMS] = 3 * expected[at % ITEMS] + base + at % ITEMS * (at / ITEMS);
    if (party != HOST) {
        uint64_t *sums = test_alloc(r.ctx, sizeof expected);
        assert_ok(run(r, "walk_lists", party, svmx_read(even, ITEMS * sizeof(node)),
                      svmx_overwrite(sums, sizeof expected)));
        assert_holds(r.ctx, sums, expected, sizeof expected);
        assert_ok(svmx_free(r.ctx, sums));
        return;
    }
    map_pools(r, even, odd, SVMX_READ);
    for (size_t i = 0; i < ITEMS; i++) {
        uint64_t sum = 0;
        for (const node *at = even + i; at; at = at->next)
            sum = 3 * sum + at->value;
        assert_that(sum == expected[i], "the host finds list %zu wrong", i);
    }
    unmap_pools(r, even, odd);
}

static void lists_pass_between_all(rig r, node *even, node *odd) {
    for (uint32_t pair = 0; pair < (HOST + 1) * (HOST + 1); pair++) {
        build_lists(r, pair / (HOST + 1), even, odd, 1000 * pair);
        walk_lists(r, pair % (HOST + 1), even, odd, 1000 * pair);
    }
}

static void addresses_are_the_hosts(rig r) {
    enum { SIZE = 1000 };
    unsigned char *bytes = alloc_pointers(r, SIZE);
    uint64_t *notes = test_alloc(r.ctx, 2 * sizeof *notes);
    assert_ok(svmx_map(r.ctx, bytes, SIZE, SVMX_OVERWRITE));
    for (size_t i = 0; i < SIZE; i++)
        bytes[i] = (unsigned char)(7 * i);
    assert_ok(svmx_unmap(r.ctx, bytes));
    for (size_t at = 0; at < SIZE; at += 111) {
        const uint64_t expected[] = {(uintptr_t)(bytes + at), (unsigned char)(7 * at)};
        assert_ok(run(r, "note_address", at % DEVICES, svmx_read(bytes + at, SIZE - at),
                      svmx_overwrite(notes, sizeof expected)));
        assert_holds(r.ctx, notes, expected, sizeof expected);
    }
}

static void pointers(svmx_strategy strategy, const char *driver) {
    const layer_control *layer = driver_load(driver);
    const rig r = open_khronos((test_setup){strategy, SVMX_CONTEXTS_SHARED});
    node *even = alloc_pointers(r, pool_size), *odd = alloc_pointers(r, pool_size);
    lists_pass_between_all(r, even, odd);
    /* The host alone builds lists within one buffer, since a kernel may not write one range twice. */
    for (unsigned party = 0; party <= HOST; party++) {
        build_lists(r, HOST, even, even, party);
        walk_lists(r, party, even, even, party);
    }
    addresses_are_the_hosts(r);
    driver_close(layer, r);
}

Test(khronos, lists_and_pointers_across_buffers_fine) {
    pointers(SVMX_STRATEGY_FINE, "DELAY=1");
}

Test(khronos, lists_and_pointers_across_buffers_coarse) {
    pointers(SVMX_STRATEGY_COARSE, "PROFILE=coarse DELAY=1");
}

enum { SIZE = 8192 };

static void neighbouring_bytes_survive(rig r, unsigned char *bytes, unsigned char *model) {
    /* Every interior pointer is a valid argument, whatever the device's alignment. */
    for (size_t start = 0; start < 600; start = 2 * start + 1) {
        const uint32_t size = (uint32_t)(SIZE - 3 * start);
        for (uint32_t device = 0; device < DEVICES; device++)
            assert_ok(run(r, "own_bytes", device, svmx_update(bytes + start, size, SVMX_STORE, SVMX_U8),
                          U32(size), U32(device), U32(DEVICES)));
        for (size_t i = 0; i < size; i++)
            model[start + i] += 1 + i % DEVICES;
        assert_all_see(r, bytes + start, model + start, size);
    }
}

static void fills_and_copies(rig r, unsigned char *bytes, unsigned char *model) {
    uint64_t state = 1;
    unsigned char pattern[128];
    for (size_t period = 1; period <= sizeof pattern; period *= 2) {
        for (size_t i = 0; i < period; i++)
            pattern[i] = (unsigned char)test_random(&state);
        const size_t start = 3 * period, size = 7 * period, to = SIZE / 2 + period + 1;
        assert_ok(svmx_fill(r.ctx, bytes + start, size, pattern, period));
        for (size_t i = 0; i < size; i++)
            model[start + i] = pattern[i % period];
        assert_ok(svmx_prefetch(r.ctx, bytes, SIZE / 2, period % 3 % DEVICES));
        assert_ok(svmx_copy(r.ctx, bytes + to, bytes + start - 1, size + 2));
        memcpy(model + to, model + start - 1, size + 2);
        assert_all_see(r, bytes, model, SIZE);
        assert_holds(r.ctx, bytes, model, SIZE);
    }
}

TEST_SETUPS(khronos, bytes_interior_pointers_fills_and_copies) {
    const layer_control *layer = driver_load("DELAY=2");
    const rig r = open_khronos(setup);
    const bool has_pointers = setup.strategy != SVMX_STRATEGY_COPY && setup.contexts == SVMX_CONTEXTS_SHARED;
    for (int with_pointers = 0; with_pointers <= has_pointers; with_pointers++) {
        unsigned char model[SIZE] = {0};
        unsigned char *bytes = with_pointers ? alloc_pointers(r, SIZE) : test_alloc(r.ctx, SIZE);
        neighbouring_bytes_survive(r, bytes, model);
        fills_and_copies(r, bytes, model);
    }
    driver_close(layer, r);
}
