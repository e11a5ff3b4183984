/* Cards update all of a large filled table, and then each reads a slice of it. One merge serves them all. */
#include "drivers.h"

/* The borders of the shares lie inside tiles of the merge, and the budget leaves it room for few tiles. */
enum { DEVICES = 3, ROWS = 21, ROW = 20011, COUNT = ROWS * ROW, BUDGET = 12 << 20, FILL = 5 };

static const char source[] =
    "kernel void mark(global uint *table, uint gap, uint reach) {\n"
    "    const uint row = get_global_id(0), first = reach == 20011 ? row * reach : 0;\n"
    "    for (uint i = row % gap; i < reach; i += gap)\n"
    "        atomic_add(&table[first + i], row + 1);\n"
    "}\n"
    "kernel void look(global const uint *table, global uint *sums, int halo) {\n"
    "    const int row = get_global_id(0);\n"
    "    uint sum = 0;\n"
    "    for (int i = max(row * 20011 - halo, 0); i < min((row + 1) * 20011 + halo, 21 * 20011); i++)\n"
    "        sum = sum * 31 + table[i];\n"
    "    sums[row] = sum;\n"
    "}\n";

typedef struct scene {
    const layer_control *layer;
    rig r;
    words table, sums;
} scene;

static scene scene_open(const char *driver, svmx_contexts contexts) {
    scene s = {driver_load(driver), {.devices = DEVICES}};
    s.r.ctx = test_open_with((test_setup){SVMX_STRATEGY_COPY, contexts}, DEVICES,
                             (svmx_options){.device_memory = BUDGET});
    assert_ok(svmx_program_build(s.r.ctx, source, NULL, &s.r.program));
    s.table = words_alloc(s.r, COUNT);
    s.sums = words_alloc(s.r, ROWS);
    return s;
}

static void scene_close(scene s) {
    words_free(s.r, s.table), words_free(s.r, s.sums);
    driver_close(s.layer, s.r);
}

static void split(scene s, const char *name, const svmx_arg args[3]) {
    static const size_t borders[DEVICES + 1] = {0, 5, 14, ROWS};
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(s.r.program, name, &kernel));
    assert_ok(svmx_launch_split(kernel, &(svmx_grid){1, {ROWS}, {1}}, args, 3,
                                &(svmx_schedule){.size = sizeof(svmx_schedule), .borders = borders}, NULL));
    svmx_kernel_release(kernel);
}

static void fill(scene s) {
    assert_ok(svmx_fill(s.r.ctx, s.table.shared, s.table.size, &(uint32_t){FILL}, WORDS(1)));
    for (size_t i = 0; i < COUNT; i++)
        s.table.model[i] = FILL;
}

/* A row adds to words `gap` apart: all over the table, or if its reach is ROW, to its own. */
static void mark(scene s, uint32_t gap, uint32_t reach) {
    split(s, "mark",
          (svmx_arg[]){svmx_update(s.table.shared, s.table.size, SVMX_ADD, SVMX_U32), U32(gap), U32(reach)});
    for (uint32_t row = 0; row < ROWS; row++)
        for (uint32_t i = row % gap; i < reach; i += gap)
            s.table.model[(reach == ROW ? row * ROW : 0) + i] += row + 1;
}

static void look(scene s, int halo) {
    split(
        s, "look",
        (svmx_arg[]){svmx_halo(svmx_read(s.table.shared, s.table.size), WORDS(ROW), WORDS(halo), WORDS(halo)),
                     svmx_sliced(svmx_overwrite(s.sums.shared, s.sums.size), WORDS(1)), U32(halo)});
    for (int row = 0; row < ROWS; row++) {
        s.sums.model[row] = 0;
        for (int i = row * ROW - halo; i < (row + 1) * ROW + halo; i++)
            if (i >= 0 && i < COUNT)
                s.sums.model[row] = s.sums.model[row] * 31 + s.table.model[i];
    }
    assert_words(s.r, s.sums);
}

/* The gaps give packs that come with the scan, that fit a head, and that need windows in each form. */
static void check_values(const char *driver, svmx_contexts contexts) {
    static const uint32_t gaps[] = {100003, 100003, 1009, 101, 23, 5, 100003};
    const scene s = scene_open(driver, contexts);
    for (size_t i = 0; i < 2 * LENGTH(gaps); i++) {
        fill(s);
        mark(s, gaps[i / 2], i % 4 == 3 ? ROW : COUNT);
        look(s, i % 2 ? 1000 : 0);
        /* What a device did not get must reach it when it is needed after all. */
        if (i % 3 == 0)
            mark(s, 997, COUNT);
        if (i % 3 != 2)
            look(s, 2 * ROW);
        assert_words(s.r, s.table);
    }
    scene_close(s);
}

Test(slices, are_right_in_one_context) {
    check_values("VENDOR=nvidia", SVMX_CONTEXTS_SHARED);
}

Test(slices, are_right_in_separate_contexts) {
    check_values("VENDOR=intel", SVMX_CONTEXTS_SEPARATE);
}

typedef struct cost {
    uint64_t commands, uploaded;
} cost;

static cost cost_of(scene s, uint32_t gap, uint32_t reach) {
    cost before = {0};
    for (int round = 0; round < 2; round++) {
        before = (cost){driver_commands(s.layer), test_counters(s.r.ctx).bytes_to_device};
        fill(s);
        mark(s, gap, reach);
        look(s, 0);
    }
    return (cost){driver_commands(s.layer) - before.commands,
                  test_counters(s.r.ctx).bytes_to_device - before.uploaded};
}

Test(slices, share_a_scan_and_go_only_to_their_readers) {
    const scene s = scene_open("VENDOR=intel", SVMX_CONTEXTS_SEPARATE);
    /* For each device: a fill, two kernels and their sums; a scan, a pack, its download and an apply. */
    const cost sparse = cost_of(s, 100003, COUNT);
    cr_assert_eq(sparse.commands, DEVICES * (4 + 4 + (DEVICES - 1)), "%ju commands",
                 (uintmax_t)sparse.commands);
    const cost dense = cost_of(s, 5, COUNT);
    cr_assert_leq(dense.uploaded, (DEVICES - 1) * s.table.size * 11 / 10, "%ju bytes",
                  (uintmax_t)dense.uploaded);
    const cost local = cost_of(s, 1, ROW);
    cr_assert_leq(local.uploaded, s.table.size / 10, "%ju bytes", (uintmax_t)local.uploaded);
    scene_close(s);
}
