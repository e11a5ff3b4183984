/* An unchanged kernel sees the whole grid. */
#include "counted.h"

#include <stdio.h>
#include <unistd.h>

enum { FACTS = 8, WORDS = 3 * FACTS };

static const char describe_source[] =
    "void tell(global uint *to, uint d) {\n"
    "    to[0] = get_global_id(d); to[1] = get_global_size(d); to[2] = get_global_offset(d);\n"
    "    to[3] = get_group_id(d); to[4] = get_num_groups(d); to[5] = get_local_id(d); to[6] = "
    "get_local_size(d);\n"
    "    to[7] = get_work_dim() + get_global_id(3) + get_global_offset(3) + get_group_id(3);\n"
    "}\n"
    "kernel void describe(global uint *out) {\n"
    "    size_t at = 0;\n"
    "    for (int d = 2; d >= 0; d--)\n"
    "        at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);\n"
    "    for (uint d = 0; d < 3; d++)\n"
    "        tell(out + 24 * at + 8 * d, d);\n"
    "}\n";

/* Where the grid gives no local size, the first work-item's must be everyone's. */
static void check_description(const svmx_grid *grid, const uint32_t *out, size_t items) {
    for (size_t i = 0; i < items; i++) {
        size_t rest = i;
        for (unsigned d = 0; d < 3; d++) {
            const size_t size = d < grid->dims ? grid->global[d] : 1;
            const size_t local = grid->local[d] ? grid->local[d] : out[FACTS * d + 6];
            assert_that(local > 0 && size % local == 0, "a local size of %zu for %zu", local, size);
            const size_t id = rest % size;
            const size_t offset = grid->offset[d];
            const size_t expected[] = {id + offset,  size,       offset, id / local,
                                       size / local, id % local, local,  grid->dims};
            for (size_t f = 0; f < FACTS; f++)
                assert_that(out[WORDS * i + FACTS * d + f] == expected[f],
                            "item %zu of %zu, dimension %u, fact %zu: %u, not %zu", i, items, d, f,
                            out[WORDS * i + FACTS * d + f], expected[f]);
            rest /= size;
        }
    }
}

Test(grids, work_item_functions_describe_the_whole) {
    static const struct {
        svmx_grid grid;
        size_t chunk, launches;
        bool sliced;
    } cases[] = {
        {{1, {96}, {8}, {1000}}, 0, 3, true},
        {{1, {96}, {8}, {1000}}, 24, 12, true},
        {{1, {101}}, 0, 3, true},
        {{1, {512}}, 0, 3, true},
        {{1, {8}, {8}}, 0, 1, true},
        {{2, {8, 4}, {4, 2}, {3, 5}}, 0, 2, true},
        {{3, {4, 6, 7}, {2, 3, 1}, {1, 2, 3}}, 0, 3, true},
        {{2, {96, 1}, {8, 1}, {1000, 7}}, 0, 3, false},
        {{2, {96, 1}, {8, 1}, {1000, 7}}, 0, 1, true},
    };
    svmx_context *ctx = test_open(TEST_COPY, 3);
    svmx_kernel *kernel = test_kernel(ctx, describe_source, "describe");
    for (size_t c = 0; c < COUNT(cases); c++) {
        const svmx_grid *grid = &cases[c].grid;
        size_t items = 1;
        for (unsigned d = 0; d < grid->dims; d++)
            items *= grid->global[d];
        const size_t size = items * WORDS * sizeof(uint32_t);
        uint32_t *out = test_alloc(ctx, size);
        const svmx_arg arg = cases[c].sliced
                                 ? svmx_sliced(svmx_overwrite(out, size), size / grid->global[grid->dims - 1])
                                 : svmx_update(out, size, SVMX_STORE, SVMX_U32);
        const svmx_schedule schedule = {.weights = (double[]){1, 1, 1}, .chunk = cases[c].chunk};
        const uint64_t before = test_counters(ctx).launches;
        assert_ok(svmx_launch_split(kernel, grid, &arg, 1, &schedule, NULL));
        assert_ok(svmx_map(ctx, out, size, SVMX_READ));
        check_description(grid, out, items);
        assert_ok(svmx_unmap(ctx, out));
        assert_ok(svmx_sync(ctx));
        cr_assert_eq(test_counters(ctx).launches - before, cases[c].launches, "case %zu", c);
        assert_ok(svmx_free(ctx, out));
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

static void expect_description(svmx_context *ctx, svmx_kernel *kernel, const svmx_grid *grid, unsigned dim) {
    size_t items = 1;
    for (unsigned d = 0; d < grid->dims; d++)
        items *= grid->global[d];
    const size_t size = items * WORDS * sizeof(uint32_t);
    const svmx_schedule schedule = {sizeof schedule, (const double[]){1, 1}, .dimension = dim + 1};
    uint32_t *out = test_alloc(ctx, size);
    assert_ok(
        svmx_launch_split(kernel, grid, ARGS(svmx_update(out, size, SVMX_STORE, SVMX_U32)), &schedule, NULL));
    assert_ok(svmx_map(ctx, out, size, SVMX_READ));
    check_description(grid, out, items);
    assert_ok(svmx_unmap(ctx, out));
    assert_ok(svmx_free(ctx, out));
}

/* Each dimension of each kind of grid takes one build, and one more if the others have offsets. */
Test(grids, new_sizes_and_offsets_need_no_build) {
    static const struct {
        unsigned dims, dim, bits; /* of the offsets that one build takes */
        bool moved;
    } cases[] = {{1, 0, 30}, {2, 1, 30}, {2, 0, 30}, {2, 1, 20, true}, {3, 2, 30}, {3, 1, 15, true}};
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel = counted_kernel(ctx, describe_source, NULL, "describe");
    uint64_t seed = 14;
    for (size_t c = 0; c < COUNT(cases); c++) {
        const size_t most = ((size_t)1 << cases[c].bits) - 1;
        for (size_t round = 0; round < 6; round++) {
            svmx_grid grid = {cases[c].dims};
            for (unsigned d = 0; d < grid.dims; d++) {
                grid.local[d] = 2;
                grid.global[d] = 2 * (2 + test_random(&seed) % 3);
                grid.offset[d] = d != cases[c].dim && !cases[c].moved ? 0
                                 : round == 0                         ? most
                                                                      : 1 + test_random(&seed) % most;
            }
            expect_description(ctx, kernel, &grid, cases[c].dim);
        }
        cr_assert_eq(later_builds(), c + 1, "case %zu", c);
    }

    /* What a launch cannot carry is compiled in. */
    expect_description(ctx, kernel, &(svmx_grid){1, {8}, {2}, {((size_t)1 << 30) + 5}}, 0);
    expect_description(ctx, kernel, &(svmx_grid){3, {4, 6, 2}, {2, 1, 1}, {1 << 30, 100000, 40000}}, 1);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

/* NVIDIA would cut these offsets to 32 bits. */
Test(grids, shares_may_start_beyond_32_bits) {
    static const char source[] =
        "kernel void ids(global ulong *out) { out[get_global_id(0) % 8] = get_global_id(0); }\n"
        "kernel void whole(global ulong *out) {\n"
        "    out[get_group_id(0) * 2 + get_local_id(0)] = get_global_id(0) +\n"
        "        (get_global_id(0) - get_global_offset(0) >= get_global_size(0));\n"
        "}\n";
    static const uint64_t borders[] = {1ULL << 31, 1ULL << 32, 1ULL << 45};
    svmx_context *ctx = test_open(TEST_COPY, 2);
    uint64_t *out = test_alloc(ctx, 64);
    for (int asks = 0; asks < 2; asks++) {
        svmx_kernel *kernel = test_kernel(ctx, source, asks ? "whole" : "ids");
        for (size_t b = 0; b < COUNT(borders); b++) {
            uint64_t expected[8];
            for (size_t i = 0; i < 8; i++)
                expected[asks ? i : (i + 4) % 8] = borders[b] - 4 + i;
            assert_ok(svmx_launch(kernel, SVMX_ALL_DEVICES, &(svmx_grid){1, {8}, {2}, {borders[b] - 4}},
                                  ARGS(svmx_update(out, 64, SVMX_STORE, SVMX_U64)), NULL));
            assert_holds(ctx, out, expected, 64);
        }
        svmx_kernel_release(kernel);
    }
    svmx_context_release(ctx);
}

/* PoCL's optimiser, which the other tests do without, takes the offsets of a small grid to be small. */
Test(grids, large_numbers_survive_an_optimiser) {
    static const char source[] =
        "kernel void k(global ulong *out) {\n"
        "    out += 8 * (get_global_id(1) % 4 * 2 + get_global_id(0) % 2);\n"
        "    out[0] = get_global_id(0), out[1] = get_global_offset(0), out[2] = get_global_offset(0) >> 16;\n"
        "    out[3] = get_global_id(1), out[4] = get_global_offset(1), out[5] = get_global_offset(1) / "
        "1000;\n"
        "    out[6] = get_global_size(1), out[7] = get_group_id(1);\n"
        "}\n";
    static const size_t offsets[][2] = {{0, 0x2abcdef4}, {0xabcde, 0xfedc8}, {0xabcde, 0xfffffffc}};
    unsetenv("POCL_EXTRA_BUILD_FLAGS");
    unsetenv("POCL_WORK_GROUP_SPECIALIZATION");
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel = test_kernel(ctx, source, "k");
    uint64_t expected[8][8];
    uint64_t *out = test_alloc(ctx, sizeof expected);
    for (size_t c = 0; c < COUNT(offsets); c++) {
        const size_t x = offsets[c][0];
        const size_t y = offsets[c][1];
        for (size_t i = 0; i < 8; i++)
            memcpy(expected[i], (uint64_t[]){x + i % 2, x, x >> 16, y + i / 2, y, y / 1000, 4, i / 2},
                   sizeof *expected);
        assert_ok(svmx_launch(kernel, SVMX_ALL_DEVICES, &(svmx_grid){2, {2, 4}, {2, 1}, {x, y}},
                              ARGS(svmx_update(out, sizeof expected, SVMX_STORE, SVMX_U64)), NULL));
        assert_holds(ctx, out, expected, sizeof expected);
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

/* The prelude counts each work-item's updates by its place in the share. */
Test(grids, sending_and_checking_see_past_what_offsets_carry) {
    static const char source[] =
        "kernel void k(SVMX_SHARDED(t), global uint *out) {\n"
        "    const size_t i = (get_global_id(1) - get_global_offset(1)) * 4 + get_global_id(0) - 7;\n"
        "    SVMX_SEND(u32, t, i, get_global_size(1));\n"
        "    out[i] = get_global_size(1);\n"
        "}\n";
    uint32_t expected[4 * 6];
    for (size_t i = 0; i < COUNT(expected); i++)
        expected[i] = 6;
    svmx_context *ctx = test_open_with(TEST_COPY, 2, (svmx_options){.check = SVMX_ON});
    svmx_kernel *kernel = test_kernel(ctx, source, "k");
    uint32_t *table = test_alloc(ctx, sizeof expected);
    uint32_t *out = test_alloc(ctx, sizeof expected);
    assert_ok(svmx_launch(kernel, SVMX_ALL_DEVICES, &(svmx_grid){2, {4, 6}, {2, 1}, {7, 100000}},
                          ARGS(svmx_sharded(table, sizeof expected, SVMX_ADD, SVMX_U32, 1),
                               svmx_sliced(svmx_overwrite(out, sizeof expected), 16)),
                          NULL));
    assert_holds(ctx, table, expected, sizeof expected);
    assert_holds(ctx, out, expected, sizeof expected);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

static void expect_groups(svmx_context *ctx, const char *source, const char *const *options, uint32_t extra) {
    svmx_program *program;
    svmx_kernel *kernel;
    assert_ok(svmx_program_build_each(ctx, source, options, &program));
    assert_ok(svmx_kernel_create(program, "k", &kernel));
    svmx_program_release(program);
    uint32_t expected[32];
    for (uint32_t i = 0; i < 32; i++)
        expected[i] = i / 8 + (i < 16 ? 0 : extra);
    uint32_t *out = test_alloc(ctx, sizeof expected);
    for (unsigned d = 0; d < 2; d++)
        assert_ok(svmx_kernel_set_local(kernel, d, (size_t[3]){8}));
    assert_ok(
        test_launch(kernel, SVMX_ALL_DEVICES, 32, svmx_sliced(svmx_overwrite(out, sizeof expected), 4)));
    assert_holds(ctx, out, expected, sizeof expected);
    svmx_kernel_release(kernel);
}

#define STORE(value) "kernel void k(global uint *out) { out[get_global_id(0)] = " value "; }\n"

Test(grids, finds_uses_that_the_source_hides) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    expect_groups(ctx, STORE("GROUP(0) + EXTRA"),
                  (const char *[]){"-DGROUP=get_group_id -DEXTRA=0", "-DGROUP=get_group_id -DEXTRA=100"},
                  100);
    expect_groups(ctx, "#define ASK(what) get_##what(0)\n" STORE("ASK(group_id)"), NULL, 0);
    expect_groups(ctx, STORE("get_gro\\\nup_id(0)"), NULL, 0);

    static const char header[] = "uint group(void) { return get_group_id(0); }\n";
    char path[] = "/tmp/svmx-split-XXXXXX";
    char source[256];
    const int file = mkstemp(path);
    cr_assert_eq(write(file, header, strlen(header)), (ssize_t)strlen(header));
    close(file);
    snprintf(source, sizeof source, "#  include \"%s\"\n" STORE("group()"), path);
    expect_groups(ctx, source, NULL, 0);
    unlink(path);
    svmx_context_release(ctx);
}

Test(grids, the_linear_id_counts_through_the_whole) {
    static const char source[] =
        "kernel void k(global uint *out) {\n"
        "    out[(get_global_id(1) - 5) * 4 + get_global_id(0) - 3] = get_global_linear_id();\n"
        "}\n";
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_program *program;
    svmx_kernel *kernel;
    if (svmx_program_build(ctx, source, "-cl-std=CL2.0", &program) != SVMX_OK) {
        svmx_context_release(ctx);
        cr_skip_test("needs OpenCL C 2.0");
    }
    assert_ok(svmx_kernel_create(program, "k", &kernel));
    uint32_t expected[24];
    for (uint32_t i = 0; i < COUNT(expected); i++)
        expected[i] = i;
    uint32_t *out = test_alloc(ctx, sizeof expected);
    assert_ok(svmx_launch(kernel, SVMX_ALL_DEVICES, &(svmx_grid){2, {4, 6}, {2, 1}, {3, 5}},
                          ARGS(svmx_sliced(svmx_overwrite(out, sizeof expected), 16)), NULL));
    assert_holds(ctx, out, expected, sizeof expected);
    svmx_kernel_release(kernel);
    svmx_program_release(program);
    svmx_context_release(ctx);
}

/* More builds than a kernel keeps, with launches still in flight, and then the first again. */
Test(grids, old_builds_make_way) {
    enum { SHAPES = 17, FAR = 1 << 24 };
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel = counted_kernel(
        ctx, "kernel void k(global uint *p) { atomic_add(p, get_global_offset(2) >> 24); }", NULL, "k");
    uint32_t *sum = test_alloc(ctx, 4);
    for (size_t i = 0; i <= SHAPES; i++)
        assert_ok(svmx_launch(kernel, SVMX_ALL_DEVICES,
                              &(svmx_grid){3, {1, 1, 2}, {1, 1, 1}, {1, 1, (1 + i % SHAPES) * FAR}},
                              ARGS(svmx_update(sum, 4, SVMX_ADD, SVMX_U32)), NULL));
    assert_holds(ctx, sum, &(uint32_t){SHAPES * (SHAPES + 1) + 2}, 4);
    cr_assert_eq(later_builds(), SHAPES + 1);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(grids, a_reduction_by_groups_is_exact) {
    static const char source[] = "kernel void sum(global const uint *in, uint n, global uint *sums, global "
                                 "uint *total, local uint *room) {\n"
                                 "    uint mine = 0;\n"
                                 "    for (size_t i = get_global_id(0); i < n; i += get_global_size(0))\n"
                                 "        mine += in[i];\n"
                                 "    room[get_local_id(0)] = mine;\n"
                                 "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                                 "    if (get_local_id(0) == 0) {\n"
                                 "        for (size_t i = 1; i < get_local_size(0); i++)\n"
                                 "            mine += room[i];\n"
                                 "        sums[get_group_id(0)] = mine;\n"
                                 "        atomic_add(total, mine);\n"
                                 "    }\n"
                                 "}\n";
    enum { N = 1009, GROUPS = 7, LOCAL = 4 };
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = test_kernel(ctx, source, "sum");
    uint32_t values[N];
    uint32_t expected[GROUPS] = {0};
    uint32_t sum = 0;
    uint64_t seed = 1;
    for (size_t i = 0; i < N; i++) {
        values[i] = (uint32_t)test_random(&seed);
        expected[i / LOCAL % GROUPS] += values[i];
        sum += values[i];
    }
    uint32_t *in = test_alloc(ctx, sizeof values);
    uint32_t *sums = test_alloc(ctx, sizeof expected);
    uint32_t *total = test_alloc(ctx, sizeof sum);
    test_put(ctx, in, values, sizeof values);
    svmx_event *event;
    assert_ok(svmx_launch(kernel, SVMX_ALL_DEVICES, &(svmx_grid){1, {GROUPS * LOCAL}, {LOCAL}},
                          ARGS(svmx_read(in, sizeof values), svmx_value(&(uint32_t){N}, 4),
                               svmx_sliced(svmx_overwrite(sums, sizeof expected), sizeof *sums / LOCAL),
                               svmx_update(total, 4, SVMX_ADD, SVMX_U32), svmx_local(LOCAL * 4)),
                          &event));
    svmx_kernel_release(kernel);
    assert_ok(svmx_event_wait(event));
    svmx_event_release(event);
    cr_assert_eq(test_counters(ctx).launches, 2);
    assert_holds(ctx, sums, expected, sizeof expected);
    assert_holds(ctx, total, &sum, sizeof sum);
    svmx_context_release(ctx);
}

Test(grids, devices_keep_their_own_local_sizes) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel = test_kernel(ctx, STORE("get_local_size(0)"), "k");
    assert_ok(svmx_kernel_set_local(kernel, 0, (size_t[3]){4}));
    assert_ok(svmx_kernel_set_local(kernel, 1, (size_t[3]){6}));
    uint32_t expected[36];
    for (size_t i = 0; i < COUNT(expected); i++)
        expected[i] = i < 24 ? 4 : 6;
    uint32_t *out = test_alloc(ctx, sizeof expected);
    assert_ok(
        test_launch(kernel, SVMX_ALL_DEVICES, 36, svmx_sliced(svmx_overwrite(out, sizeof expected), 4)));
    assert_holds(ctx, out, expected, sizeof expected);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(grids, sizes_of_all_kinds_run_each_item_once) {
    static const size_t sizes[] = {0, 1, 2, 3, 97, 1536, 4099};
    svmx_context *ctx = test_open(TEST_COPY, 3);
    svmx_kernel *kernel = test_kernel(ctx, MARK_SOURCE, "mark");
    uint32_t *marks = test_alloc(ctx, 4 * 4200);
    for (size_t i = 0; i < COUNT(sizes); i++) {
        size_t counts[3];
        svmx_event *event;
        assert_ok(svmx_launch_split(kernel, LINE(sizes[i]),
                                    ARGS(svmx_sliced(svmx_write(marks, 4 * 4200), 4), device_tag()),
                                    &(svmx_schedule){.weights = (double[]){2, 2, 2}}, &event));
        assert_ok(svmx_event_wait(event));
        svmx_event_release(event);
        count_marks(ctx, marks, 4200, counts);
        cr_assert_eq(counts[0] + counts[1] + counts[2], sizes[i]);
        cr_assert_geq(counts[2], sizes[i] * 3 / 10 + (sizes[i] == 3), "%zu of %zu", counts[2], sizes[i]);
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
