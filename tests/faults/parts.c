/* Scenarios in which a device holds, or receives, only part of a range. */
#include "steps.h"

#include <string.h>

enum { COUNT = 2048, PITCH = 128, ROWS = 6 };

static const test_setup coarse = {SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED};
static const svmx_schedule halves = {.size = sizeof halves, .weights = (double[]){1, 1}};

static svmx_grid grid_of(size_t items) {
    return (svmx_grid){.dims = 1, .global = {items}, .local = {ITEMS / 4}};
}

static size_t columns(void *first, const svmx_grid *share, svmx_box *boxes, size_t room) {
    if (room > 0)
        boxes[0] = (svmx_box){BYTES(*(uint32_t *)first + share->offset[0]), BYTES(share->global[0]), ROWS,
                              BYTES(PITCH)};
    return 1;
}

/* A tile of ITEMS columns, from word `first`. The two buffers may be the same. */
static void derive_tile(unsigned device, words from, words to, uint32_t first) {
    const svmx_grid grid = grid_of(ITEMS);
    const svmx_arg args[] = {svmx_region(svmx_read(from.shared, from.size), columns, &first),
                             svmx_region(svmx_overwrite(to.shared, to.size), columns, &first), U32(first),
                             U32(ROWS), U32(PITCH)};
    svmx_kernel *each = kernel("derive_column");
    piecemeal_begin();
    for (size_t at = first; at < first + ROWS * PITCH; at += PITCH)
        model_derive(part(from, at, ITEMS), part(to, at, ITEMS));
    piecemeal_end(device == SVMX_ALL_DEVICES
                      ? svmx_launch_split(each, &grid, args, LENGTH(args), &halves, NULL)
                      : svmx_launch(each, device, &grid, args, LENGTH(args), NULL));
}

/* A box is filled on a device, uploaded, sent to another device, changed in place and downloaded. */
static void tiles(void) {
    const words a = allocate(COUNT, 0), b = allocate(COUNT, 0);
    derive_tile(0, a, b, 1000);
    ramp_on_host(a, 1);
    derive_tile(SVMX_ALL_DEVICES, a, b, 1033);
    derive_tile(1, b, b, 1010);
}

TEST_STRATEGIES(sweep, tiles) {
    sweep(setup, (scenario){"", 0, tiles, .long_sweep = true});
}

Test(sweep, tiles_nvidia) {
    sweep((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_AUTO},
          (scenario){"VENDOR=nvidia", 0, tiles, .long_sweep = true});
}

static void copy_rows(uint32_t *to, uint32_t *to_model, const uint32_t *from, const uint32_t *from_model) {
    piecemeal_begin();
    for (size_t row = 0; row < ROWS; row++)
        memcpy(to_model + row * PITCH, from_model + row * PITCH / 2, BYTES(5));
    piecemeal_end(svmx_copy_2d(run.ctx, to, BYTES(PITCH), from, BYTES(PITCH / 2), BYTES(5), ROWS));
}

/* The first rows come from an open epoch. */
static void rectangles(void) {
    static uint32_t host[COUNT], expected[COUNT];
    const words a = allocate(COUNT, 0), b = allocate(COUNT, 0);
    ramp(0, a, 1);
    for (unsigned device = 0; device < 2; device++)
        add(device, part(a, 0, PITCH), 100, device);
    ramp(1, b, 2);
    copy_rows(b.shared + 3, b.model + 3, a.shared + 7, a.model + 7);
    copy_rows(host, expected, b.shared + 1, b.model + 1);
    assert_that(memcmp(host, expected, sizeof host) == 0, "%s: the host gets wrong rows as good", run.title);
    copy_rows(a.shared + 900, a.model + 900, host, host);
}

TEST_REPLICAS(sweep, rectangles) {
    sweep(setup, (scenario){"", 0, rectangles, .long_sweep = true});
}

/* Each device reads one part of an epoch, then one catches up on the other's, and a sync merges the rest. */
static void partial_merges(void) {
    const words bins = allocate(COUNT, 0), out = allocate(COUNT, 0);
    ramp_on_host(bins, 1);
    for (unsigned device = 0; device < 2; device++)
        add(device, bins, 200, 1000 * device);
    derive(0, part(bins, 0, 500), part(out, 0, 500));
    derive(1, part(bins, 500, 500), part(out, 500, 500));
    derive(1, part(bins, 250, 500), part(out, 1000, 500));
    add(0, part(bins, 900, 200), 50, 3);
    succeeded(svmx_sync(run.ctx));
}

TEST_REPLICAS(sweep, partial_merges) {
    sweep(setup, (scenario){"", 0, partial_merges, .long_sweep = true});
}

static void derive_slices(words from, words to, size_t halo) {
    const svmx_grid grid = grid_of(to.count);
    svmx_kernel *each = kernel("derive_each");
    piecemeal_begin();
    model_derive(from, to);
    piecemeal_end(svmx_launch_split(each, &grid,
                                    ARGS(svmx_halo(svmx_read(from.shared, from.size), BYTES(1), halo, halo),
                                         svmx_sliced(svmx_overwrite(to.shared, to.size), BYTES(1))),
                                    &halves, NULL));
}

static void update_with_halo(void) {
    const words bins = allocate(COUNT, 0), out = allocate(COUNT, 0);
    const svmx_grid grid = grid_of(COUNT);
    svmx_kernel *each = kernel("hit_neighbours");
    ramp_on_host(bins, 1);
    const svmx_arg near =
        svmx_halo(svmx_update(bins.shared, bins.size, SVMX_ADD, SVMX_U32), BYTES(1), BYTES(1), BYTES(1));
    piecemeal_begin();
    for (size_t i = 0; i < COUNT; i++)
        bins.model[i] += (i + 1 < COUNT) + 2 * (i > 0);
    piecemeal_end(svmx_launch_split(each, &grid, ARGS(near, U32(COUNT)), &halves, NULL));
    derive_slices(bins, out, BYTES(1));
}

Test(sweep, update_with_halo) {
    sweep(TEST_COPY, (scenario){"", 0, update_with_halo, .long_sweep = true});
}

/* Each device's share is 160 KiB. */
static void turns(void) {
    const words a = allocate(40 << 10, 0), b = allocate(40 << 10, 0);
    ramp_on_host(a, 1);
    const uint64_t before = test_counters(run.ctx).launches;
    derive_slices(a, b, BYTES(8));
    if (succeeded(svmx_wait(run.ctx, b.shared, b.size)))
        assert_that(test_counters(run.ctx).launches > before + 2, "%s: there were no turns", run.title);
}

Test(sweep, turns) {
    sweep(TEST_COPY, (scenario){"", 128 << 10, turns, .long_sweep = true});
}

static void set_indices(words indices, uint32_t step, uint32_t bound) {
    must(svmx_map(run.ctx, indices.shared, indices.size, SVMX_OVERWRITE));
    for (uint32_t i = 0; i < indices.count; i++)
        indices.shared[i] = indices.model[i] = i * step % bound;
    unmap(indices);
}

/* The second launch uses the first's lists, and the third has other indices. */
static void indexed(void) {
    const words table = allocate(COUNT, 0), indices = allocate(ITEMS, 0), out = allocate(ITEMS, 0);
    const svmx_grid grid = grid_of(ITEMS);
    svmx_kernel *each = kernel("look_up");
    for (uint32_t round = 0; round < 3; round++) {
        if (round != 2)
            ramp(round, table, 10000 * round + 1);
        if (round != 1)
            set_indices(indices, 997 + round, COUNT);
        piecemeal_begin();
        for (size_t i = 0; i < ITEMS; i++)
            out.model[i] = table.model[indices.model[i]];
        piecemeal_end(
            svmx_launch_split(each, &grid,
                              ARGS(svmx_indexed(svmx_read(table.shared, table.size), BYTES(1), 1, SVMX_U32),
                                   svmx_sliced(svmx_read(indices.shared, indices.size), BYTES(1)),
                                   svmx_sliced(svmx_overwrite(out.shared, out.size), BYTES(1))),
                              &halves, NULL));
    }
}

Test(sweep, indexed_copy) {
    sweep(TEST_COPY, (scenario){"", 0, indexed, .long_sweep = true});
}

Test(sweep, indexed_coarse) {
    sweep(coarse, (scenario){"", 0, indexed, .long_sweep = true});
}

/* A third of the table is on each device, and a third on the host. */
static void gather(void) {
    enum { WIDTH = 4, THIRD = 600 };
    const words table = allocate(3 * THIRD, 0), indices = allocate(ITEMS, 0),
                out = allocate(ITEMS * WIDTH, 0);
    ramp_on_host(table, 1);
    for (unsigned device = 0; device < 2; device++)
        bump(device, part(table, device * THIRD, THIRD), 5);
    set_indices(indices, 97, 3 * THIRD / WIDTH);
    piecemeal_begin();
    for (size_t i = 0; i < ITEMS; i++)
        memcpy(out.model + i * WIDTH, table.model + indices.model[i] * WIDTH, BYTES(WIDTH));
    piecemeal_end(svmx_gather(run.ctx, SVMX_ALL_DEVICES, out.shared, table.shared, table.size, BYTES(WIDTH),
                              indices.shared, SVMX_U32, ITEMS));
}

TEST_STRATEGIES(sweep, gather) {
    sweep(setup, (scenario){"", 0, gather, .long_sweep = true});
}
