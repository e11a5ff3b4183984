/* What small merges cost, in the commands that the driver is given. */
#include "drivers.h"

enum { ROUNDS = 3, WIDTH = 512, SHARE = 16, STRAY = 2 };

static const char source[] =
    "kernel void add(global float *sum) {\n"
    "    svmx_atomic_add_f32(&sum[get_global_id(0) % 2], 1);\n"
    "}\n"
    "kernel void look(global const float *sum, global float *seen) {\n"
    "    seen[get_global_id(0)] = sum[get_global_id(0) % 2];\n"
    "}\n"
    "kernel void pick(global const float *table, global float *seen, ulong stride) {\n"
    "    seen[get_global_id(0)] = table[get_global_id(0) * stride / 4];\n"
    "}\n"
    "kernel void deposit(global uint *charge, int height) {\n"
    "    const int x = get_global_id(0), y = get_global_id(1);\n"
    "    for (int row = max(y - 2, 0); row <= min(y + 2, height - 1); row++)\n"
    "        atomic_add(&charge[row * 512 + x], 1);\n"
    "}\n"
    "kernel void smooth(global const uint *charge, global uint *field, int height) {\n"
    "    const int y = get_global_id(1), i = y * 512 + get_global_id(0);\n"
    "    field[i] = (y > 0 ? charge[i - 512] : 0) + (y < height - 1 ? charge[i + 512] : 0);\n"
    "}\n";

typedef struct bench {
    const layer_control *layer;
    rig r;
    enum way { ON_HOST, IN_ONE_KERNEL, BY_INBOXES } way;
    size_t borders[SVMX_MAX_DEVICES + 1];
} bench;

static void split(const bench *b, const char *name, svmx_grid grid, const svmx_arg *args, size_t count) {
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(b->r.program, name, &kernel));
    assert_ok(svmx_launch_split(kernel, &grid, args, count,
                                &(svmx_schedule){.size = sizeof(svmx_schedule), .borders = b->borders},
                                NULL));
    svmx_kernel_release(kernel);
}

/* The commands since the last call, once a range is complete. */
static uint64_t commands_for(const bench *b, const void *range, size_t size) {
    static uint64_t before;
    assert_ok(svmx_wait(b->r.ctx, range, size));
    const uint64_t commands = driver_commands(b->layer) - before;
    before += commands;
    return commands;
}

/* Each device has two kernels, and with `fills` a fill. The rest is the merge. */
static void check_sum(const bench *b, bool fills) {
    const unsigned devices = b->r.devices;
    const svmx_grid grid = {1, {SHARE * devices}, {2}};
    const size_t size = SHARE * devices * sizeof(float);
    float *sum = test_alloc(b->r.ctx, 8), *seen = test_alloc(b->r.ctx, size),
          expected[SHARE * SVMX_MAX_DEVICES];
    const svmx_arg adds[] = {svmx_update(sum, 8, SVMX_ADD, SVMX_F32)};
    const svmx_arg looks[] = {svmx_read(sum, 8), svmx_sliced(svmx_overwrite(seen, size), sizeof(float))};
    uint64_t commands = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        if (fills)
            assert_ok(svmx_fill(b->r.ctx, sum, 8, &(float){0}, sizeof(float)));
        split(b, "add", grid, adds, LENGTH(adds));
        split(b, "look", grid, looks, LENGTH(looks));
        commands = commands_for(b, seen, size);
    }
    cr_assert_eq(commands,
                 (2 + fills) * devices + (b->way == IN_ONE_KERNEL ? 1
                                          : b->way == ON_HOST     ? 2 * devices
                                                                  : 3 * devices),
                 "%ju commands", (uintmax_t)commands);
    for (size_t i = 0; i < SHARE * devices; i++)
        expected[i] = (float)((fills ? 1 : ROUNDS) * devices * SHARE) / 2;
    assert_holds(b->r.ctx, seen, expected, size);

    svmx_device_info info;
    assert_ok(svmx_device_get_info(b->r.ctx, 0, &info, sizeof info));
    cr_assert_lt(info.peak, 1024, "device 0 held %zu bytes", info.peak);
}

/* As in a search: the host reads a count after each launch, and the devices go on from there. */
static void check_count(const bench *b) {
    const unsigned devices = b->r.devices;
    float *sum = test_alloc(b->r.ctx, 8), seen[2] = {0};
    const svmx_arg adds[] = {svmx_update(sum, 8, SVMX_ADD, SVMX_F32)};
    uint64_t commands = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        split(b, "add", (svmx_grid){1, {SHARE * devices}, {2}}, adds, LENGTH(adds));
        assert_ok(svmx_copy(b->r.ctx, seen, sum, sizeof seen));
        commands = commands_for(b, sum, 8);
    }
    cr_assert_eq(seen[1], (float)(ROUNDS * devices * SHARE) / 2);
    cr_assert_eq(commands, 3 * devices, "%ju commands", (uintmax_t)commands);
}

/* Each device may add anywhere, and then reads its own part. */
static uint64_t commands_of_table(const bench *b, size_t stride) {
    const unsigned devices = b->r.devices;
    const svmx_grid grid = {1, {SHARE * devices}, {2}};
    const size_t size = SHARE * devices * stride;
    float *table = test_alloc(b->r.ctx, size), *seen = test_alloc(b->r.ctx, SHARE * devices * sizeof(float));
    const svmx_arg adds[] = {svmx_update(table, size, SVMX_ADD, SVMX_F32)};
    const svmx_arg picks[] = {
        svmx_sliced(svmx_read(table, size), stride),
        svmx_sliced(svmx_overwrite(seen, SHARE * devices * sizeof(float)), sizeof(float)),
        svmx_value(&(uint64_t){stride}, 8)};
    uint64_t commands = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        assert_ok(svmx_fill(b->r.ctx, table, size, &(float){0}, sizeof(float)));
        split(b, "add", grid, adds, LENGTH(adds));
        split(b, "pick", grid, picks, LENGTH(picks));
        commands = commands_for(b, seen, SHARE * devices * sizeof(float));
    }
    assert_holds(b->r.ctx, seen, ((float[]){(float)(devices * SHARE) / 2, 0}), 2 * sizeof(float));
    return commands;
}

static void check_table(const bench *b) {
    const uint64_t commands = commands_of_table(b, 1024);
    cr_assert_eq(commands, (b->way == BY_INBOXES ? 6 : 5) * b->r.devices, "%ju commands",
                 (uintmax_t)commands);
}

static uint32_t charge_of(int row, int height) {
    if (row < 0 || row >= height)
        return 0;
    return (uint32_t)(1 + (row < STRAY ? row : STRAY) +
                      (height - 1 - row < STRAY ? height - 1 - row : STRAY));
}

/* On the host, a border takes a download from each side, and an upload to each. */
static void check_borders(const bench *b, bool fills) {
    static uint32_t expected[SVMX_MAX_DEVICES * SHARE * WIDTH];
    const unsigned devices = b->r.devices, borders = devices - 1;
    const int height = SHARE * (int)devices;
    const size_t row = WORDS(WIDTH), size = (size_t)height * row;
    const svmx_grid grid = {2, {WIDTH, (size_t)height}, {8, 1}};
    uint32_t *charge = test_alloc(b->r.ctx, size), *field = test_alloc(b->r.ctx, size);
    const svmx_arg rows = svmx_value(&height, sizeof height);
    const svmx_arg deposits[] = {
        svmx_halo(svmx_update(charge, size, SVMX_ADD, SVMX_U32), row, STRAY * row, STRAY * row), rows};
    const svmx_arg smooths[] = {svmx_halo(svmx_read(charge, size), row, row, row),
                                svmx_sliced(svmx_overwrite(field, size), row), rows};
    uint64_t commands = 0, copied = 0, changed = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        changed = test_counters(b->r.ctx).changed_elements;
        copied = test_counters(b->r.ctx).bytes_within_device;
        if (fills)
            assert_ok(svmx_fill(b->r.ctx, charge, size, &(uint32_t){0}, sizeof *charge));
        split(b, "deposit", grid, deposits, LENGTH(deposits));
        split(b, "smooth", grid, smooths, LENGTH(smooths));
        commands = commands_for(b, field, size);
    }
    copied = test_counters(b->r.ctx).bytes_within_device - copied;
    changed = test_counters(b->r.ctx).changed_elements - changed;
    cr_assert_eq(changed, b->way != ON_HOST ? 0 : 2 * borders * 2 * STRAY * WIDTH, "%ju changes",
                 (uintmax_t)changed);
    /* With no fill, each side then fetches the row that it did not read, and copies the border to its twin.
     */
    const unsigned each = b->way == IN_ONE_KERNEL ? 1 : b->way == BY_INBOXES ? 6 : fills ? 4 : 8;
    cr_assert_eq(commands, (2 + fills) * devices + each * borders, "%ju commands", (uintmax_t)commands);
    cr_assert_eq(copied, each == 8 ? 2 * borders * 2 * STRAY * row : 0, "%ju bytes", (uintmax_t)copied);
    for (int i = 0; i < height * WIDTH; i++)
        expected[i] =
            (fills ? 1 : ROUNDS) * (charge_of(i / WIDTH - 1, height) + charge_of(i / WIDTH + 1, height));
    assert_holds(b->r.ctx, field, expected, size);
}

static bench bench_open(const char *driver, test_setup setup, unsigned devices, enum way way) {
    bench b = {driver_load(driver), {test_open(setup, devices), .devices = devices}, way};
    assert_ok(svmx_program_build(b.r.ctx, source, NULL, &b.r.program));
    for (unsigned d = 0; d <= devices; d++)
        b.borders[d] = (size_t)d * SHARE;
    return b;
}

static void check_commands(const char *driver, test_setup setup, unsigned devices, enum way way) {
    const bench b = bench_open(driver, setup, devices, way);
    for (int fills = 0; fills < 2; fills++)
        check_sum(&b, fills);
    check_count(&b);
    if (*driver)
        check_table(&b);
    for (int fills = 0; fills < 2; fills++)
        check_borders(&b, fills);
    driver_close(b.layer, b.r);
}

TEST_REPLICAS(small, merges_take_few_commands) {
    check_commands("", setup, 3, setup.contexts == SVMX_CONTEXTS_SHARED ? IN_ONE_KERNEL : ON_HOST);
}

/* They share a context and its wait lists, but no memory. */
Test(small, merges_of_cards_go_through_inboxes) {
    check_commands("VENDOR=nvidia", TEST_COPY, 2, BY_INBOXES);
}

/* Without wait lists, only a merge of more than 4 KiB does, and no short border. */
Test(small, merges_of_cards_in_separate_contexts_go_both_ways) {
    bench b =
        bench_open("VENDOR=intel", (test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE}, 3, ON_HOST);
    check_sum(&b, true);
    check_borders(&b, true);
    b.way = BY_INBOXES;
    check_table(&b);
    driver_close(b.layer, b.r);
}

/* Each device has a fill and two kernels, and one kernel serves both readers. */
Test(small, slices_of_a_large_table_take_no_scan_within_a_card) {
    bench b = {driver_load("VENDOR=nvidia"), {.devices = 2}, IN_ONE_KERNEL, {0, SHARE, 2 * SHARE}};
    assert_ok(
        svmx_context_create(&(svmx_options){.strategy = SVMX_STRATEGY_COPY, .devices = "0,0"}, &b.r.ctx));
    assert_ok(svmx_program_build(b.r.ctx, source, NULL, &b.r.program));
    const uint64_t commands = commands_of_table(&b, 64 << 10);
    cr_assert_eq(commands, 3 * 2 + 1, "%ju commands", (uintmax_t)commands);
    driver_close(b.layer, b.r);
}
