/* Programs that repeat a step, on a driver that takes wait lists. */
#include "drivers.h"

static const char source[] =
    "kernel void spread(global const uint *in, global uint *out, uint pitch, uint rows, uint salt) {\n"
    "    const size_t y = get_global_id(1), i = y * pitch + get_global_id(0);\n"
    "    out[i] = in[y > 0 ? i - pitch : i] * 3 + in[y + 1 < rows ? i + pitch : i] + salt;\n"
    "}\n"
    "kernel void count(global const uint *in, global uint *out, global uint *sum) {\n"
    "    const size_t i = get_global_id(0);\n"
    "    out[i] = in[i] + 1;\n"
    "    atomic_inc(sum);\n"
    "}\n";

enum { WIDTH = 8, ROWS = 48, LEARNED = 10 /* steps after which halos are sent early */ };

/* Two grids, of which only the first WIDTH words of each row are used. */
typedef struct plate {
    const layer_control *layer;
    svmx_context *ctx;
    svmx_kernel *spread;
    uint32_t pitch, steps;
    uint32_t *grids[2];
    uint32_t model[2][ROWS][WIDTH];
} plate;

static size_t size_of(const plate *p) {
    return ROWS * WORDS(p->pitch);
}

static void plate_open(plate *p, const char *settings, svmx_contexts contexts, unsigned devices,
                       uint32_t pitch) {
    *p = (plate){driver_load(settings), .pitch = pitch};
    p->ctx = test_open((test_setup){SVMX_STRATEGY_COPY, contexts}, devices);
    p->spread = test_kernel(p->ctx, source, "spread");
    for (int i = 0; i < 2; i++)
        p->grids[i] = test_alloc(p->ctx, size_of(p));
}

static void step(plate *p, uint32_t count) {
    const svmx_schedule even = {.weights = (double[]){1, 1, 1}};
    const size_t row = WORDS(p->pitch);
    for (const uint32_t end = p->steps + count; p->steps < end; p->steps++) {
        const uint32_t in = p->steps % 2, out = 1 - in, salt = p->steps * 7 + 1, rows = ROWS;
        const svmx_arg args[] = {svmx_halo(svmx_read(p->grids[in], size_of(p)), row, row, row),
                                 svmx_sliced(svmx_write(p->grids[out], size_of(p)), row),
                                 svmx_value(&p->pitch, 4), svmx_value(&rows, 4), svmx_value(&salt, 4)};
        assert_ok(
            svmx_launch_split(p->spread, &(svmx_grid){2, {WIDTH, ROWS}, {WIDTH, 1}}, args, 5, &even, NULL));
        for (size_t y = 0; y < ROWS; y++)
            for (size_t x = 0; x < WIDTH; x++)
                p->model[out][y][x] =
                    p->model[in][y - (y > 0)][x] * 3 + p->model[in][y + (y + 1 < ROWS)][x] + salt;
    }
}

static svmx_status read_back(plate *p, uint32_t got[ROWS][WIDTH]) {
    return svmx_copy_2d(p->ctx, got, WORDS(WIDTH), p->grids[p->steps % 2], WORDS(p->pitch), WORDS(WIDTH),
                        ROWS);
}

static void assert_right(plate *p) {
    uint32_t got[ROWS][WIDTH];
    assert_ok(read_back(p, got));
    assert_that(memcmp(got, p->model[p->steps % 2], sizeof got) == 0, "the grid is wrong after %u steps",
                p->steps);
}

static void plate_close(plate *p) {
    assert_right(p);
    svmx_kernel_release(p->spread);
    svmx_context_release(p->ctx);
    p->layer->check_leaks();
}

Test(exchange, is_queued_before_its_kernels_end) {
    plate p;
    plate_open(&p, "VENDOR=nvidia", SVMX_CONTEXTS_SHARED, 2, WIDTH);
    step(&p, LEARNED);
    assert_ok(svmx_sync(p.ctx));
    const layer_counts before = p.layer->counts();
    const uint64_t commands = driver_commands(p.layer);
    p.layer->hold(NULL);
    step(&p, 20);
    while (p.layer->counts().kernels < before.kernels + 2 * 20)
        usleep(1000);
    cr_assert_eq(p.layer->counts().held_kernels, 20);
    p.layer->let_go(NULL);
    assert_ok(svmx_sync(p.ctx));
    const layer_counts after = p.layer->counts();
    cr_assert_eq(driver_commands(p.layer) - commands, 20 * 6);
    cr_assert_eq(after.bytes_to_host - before.bytes_to_host, 20 * 2 * WORDS(WIDTH));
    plate_close(&p);
}

/* The late device's halo holds up the other's fill and kernel, and the halo that goes back. */
static void check_halo_goes_first(unsigned late) {
    plate p;
    plate_open(&p, "", SVMX_CONTEXTS_SEPARATE, 2, WIDTH);
    svmx_kernel *count = test_kernel(p.ctx, source, "count");
    uint32_t *sum = test_alloc(p.ctx, WORDS(1)), *out = test_alloc(p.ctx, size_of(&p));
    const cl_command_queue queues[] = {opencl_of(p.ctx, late).queue, opencl_of(p.ctx, 1 - late).queue};
    const svmx_arg args[] = {svmx_halo(svmx_read(p.grids[1], size_of(&p)), WORDS(1), WORDS(1), WORDS(1)),
                             svmx_sliced(svmx_overwrite(out, size_of(&p)), WORDS(1)),
                             svmx_update(sum, WORDS(1), SVMX_ADD, SVMX_U32)};
    const svmx_grid grid = {1, {ROWS * WIDTH}, {WIDTH}};
    const svmx_schedule even = {.weights = (double[]){1, 1}};
    /* A halo's first trip also waits for its pinned memory. */
    step(&p, 1);
    assert_ok(svmx_launch_split(count, &grid, args, LENGTH(args), &even, NULL));
    step(&p, 1);
    assert_ok(svmx_sync(p.ctx));

    const uint64_t kernels = p.layer->counts().kernels;
    p.layer->hold(queues[0]);
    step(&p, 1);
    while (p.layer->counts().kernels < kernels + 2)
        usleep(100);
    p.layer->hold(queues[1]);
    assert_ok(svmx_fill(p.ctx, sum, WORDS(1), "", 1));
    assert_ok(svmx_launch_split(count, &grid, args, LENGTH(args), &even, NULL));
    p.layer->let_go(queues[0]);
    assert_holds(p.ctx, out + late * (ROWS * WIDTH - 1), &(uint32_t){p.model[1][0][0] + 1}, WORDS(1));
    p.layer->let_go(queues[1]);
    assert_holds(p.ctx, sum, &(uint32_t){ROWS * WIDTH}, WORDS(1));
    svmx_kernel_release(count);
    plate_close(&p);
}

Test(exchange, sends_a_halo_before_the_kernel_that_it_is_not_for) {
    check_halo_goes_first(0);
    check_halo_goes_first(1);
}

/* The pauses find the issuer's thread awake, napping and asleep. */
Test(exchange, is_flushed_though_nobody_waits) {
    plate p;
    plate_open(&p, "VENDOR=nvidia", SVMX_CONTEXTS_SHARED, 1, WIDTH);
    for (uint32_t round = 0; round < 60; round++) {
        const uint64_t kernels = p.layer->counts().kernels;
        step(&p, 1 + round % 20);
        while (p.layer->counts().kernels <= kernels + round % 20 || p.layer->counts().unflushed_queues > 0)
            usleep(50);
        usleep(round % 3 * round * 100);
    }
    plate_close(&p);
}

/* On a CPU, a kernel that took its indices from unwritten memory could crash the program. */
Test(exchange, runs_no_kernel_behind_a_refused_halo) {
    plate p;
    plate_open(&p, "", SVMX_CONTEXTS_SEPARATE, 2, WIDTH);
    const cl_command_queue queues[] = {opencl_of(p.ctx, 0).queue, opencl_of(p.ctx, 1).queue};
    step(&p, 2);
    assert_ok(svmx_sync(p.ctx));
    const uint64_t kernels = p.layer->counts().kernels;
    p.layer->hold(queues[0]), p.layer->hold(queues[1]);
    step(&p, 1);
    while (p.layer->counts().kernels < kernels + 2)
        usleep(100);
    step(&p, 1);
    p.layer->fail(LAYER_FAULT_ENQUEUE, 1);
    p.layer->let_go(queues[0]), p.layer->let_go(queues[1]);
    cr_assert_neq(svmx_sync(p.ctx), SVMX_OK);
    cr_assert_str_eq(p.layer->counts().last_fault, "clEnqueueWriteBuffer");
    cr_assert_eq(p.layer->counts().kernels, kernels + 3);
    assert_ok(svmx_copy(p.ctx, p.grids[0], p.model[0], size_of(&p)));
    plate_close(&p);
}

/* Whatever changes a halo after it has been sent early, the next step gets its new bytes. */
static void disturb(plate *p, uint64_t *seed) {
    const uint32_t grid = test_random(seed) % 2, value = (uint32_t)test_random(seed);
    const size_t y = ROWS / 3 - 1 + test_random(seed) % 2, x = test_random(seed) % WIDTH;
    uint32_t *word = p->grids[grid] + y * p->pitch + x;
    const uint64_t how = test_random(seed) % 5;
    if (how == 0)
        assert_ok(svmx_fill(p->ctx, word, 4, &value, 4));
    else if (how == 1)
        test_put(p->ctx, word, &value, 4);
    else if (how == 2)
        assert_ok(svmx_copy(p->ctx, word, &value, 4));
    else if (how == 3)
        assert_ok(svmx_evict(p->ctx, p->grids[grid], size_of(p), (unsigned)(test_random(seed) % 3)));
    else
        assert_right(p);
    p->model[grid][y][x] = how < 3 ? value : p->model[grid][y][x];
}

static void run_disturbed(const char *settings, svmx_contexts contexts) {
    plate p;
    uint64_t seed = 5;
    plate_open(&p, settings, contexts, 3, WIDTH);
    for (int round = 0; round < 15; round++) {
        step(&p, LEARNED + test_random(&seed) % 8);
        disturb(&p, &seed);
    }
    step(&p, 300);
    plate_close(&p);
}

/* As at a checkpoint, the host takes each run's last halos, so that they were sent in vain. */
Test(exchange, stays_early_in_a_program_that_pauses) {
    plate p;
    plate_open(&p, "VENDOR=nvidia", SVMX_CONTEXTS_SHARED, 2, WIDTH);
    for (int run = 0; run < 6; run++) {
        step(&p, 80);
        memset(p.model, 0, sizeof p.model);
        for (int i = 0; i < 2; i++)
            assert_ok(svmx_fill(p.ctx, p.grids[i], size_of(&p), &(uint32_t){0}, 4));
    }
    step(&p, 20);
    assert_ok(svmx_sync(p.ctx));
    const svmx_counters counters = test_counters(p.ctx);
    cr_assert_eq(counters.bytes_to_host - counters.bytes_to_device, 7 * 2 * WORDS(WIDTH));
    plate_close(&p);
}

Test(exchange, sees_every_change_in_one_context) {
    run_disturbed("VENDOR=nvidia DELAY=3", SVMX_CONTEXTS_SHARED);
}

Test(exchange, sees_every_change_in_separate_contexts) {
    run_disturbed("VENDOR=intel DELAY=3", SVMX_CONTEXTS_SEPARATE);
}

Test(exchange, sends_the_edges_of_a_large_share_first) {
    plate p;
    plate_open(&p, "VENDOR=nvidia PROBE_LIMIT=1K", SVMX_CONTEXTS_SEPARATE, 2, 3 << 17);
    step(&p, LEARNED);
    assert_ok(svmx_sync(p.ctx));
    const layer_counts before = p.layer->counts();
    step(&p, 4);
    assert_ok(svmx_sync(p.ctx));
    const layer_counts after = p.layer->counts();
    cr_assert_eq(after.kernels - before.kernels, 4 * 2 * 2);
    cr_assert_eq(after.bytes_to_host - before.bytes_to_host, 4 * 2 * WORDS(p.pitch));
    /* Each goes through a side block at both ends. */
    cr_assert_eq(after.bytes_on_devices - before.bytes_on_devices, 4 * 4 * WORDS(p.pitch));
    plate_close(&p);
}

Test(exchange, of_other_bytes_each_time_pins_one_slot) {
    plate p;
    uint64_t allocations = 0;
    plate_open(&p, "VENDOR=nvidia", SVMX_CONTEXTS_SEPARATE, 2, 1024);
    uint32_t *all = p.grids[1];
    assert_ok(svmx_prefetch(p.ctx, all, size_of(&p), SVMX_ALL_DEVICES));
    for (size_t i = 0; i < 12; i++) {
        const svmx_arg args[] = {svmx_read(p.grids[0], size_of(&p)), svmx_write(all, size_of(&p)), U32(1024),
                                 U32(ROWS), U32(0)};
        assert_ok(svmx_launch(p.spread, 0, &(svmx_grid){2, {WIDTH, ROWS}}, args, 5, NULL));
        assert_ok(svmx_sync(p.ctx));
        allocations = i == 2 ? p.layer->counts().chances[LAYER_FAULT_ALLOCATION] : allocations;
        const svmx_arg part[] = {svmx_read(all, WORDS(3000 + i)), svmx_write(p.grids[0], WORDS(WIDTH)),
                                 U32(1024), U32(1), U32(0)};
        assert_ok(svmx_launch(p.spread, 1, &(svmx_grid){2, {WIDTH, 1}}, part, 5, NULL));
        assert_ok(svmx_sync(p.ctx));
    }
    cr_assert_eq(p.layer->counts().chances[LAYER_FAULT_ALLOCATION], allocations);
    plate_close(&p);
}

/* A fault in a burst is reported, or else costs nothing; and an overwrite heals what it has cost. */
Test(exchange, never_hides_a_fault) {
    plate p;
    unsigned reported = 0;
    plate_open(&p, "VENDOR=nvidia", SVMX_CONTEXTS_SHARED, 2, WIDTH);
    for (unsigned nth = 0; nth < 24; nth++) {
        uint32_t got[ROWS][WIDTH];
        step(&p, 2 * LEARNED);
        assert_ok(svmx_sync(p.ctx));
        p.layer->fail(nth % 2 ? LAYER_FAULT_ENQUEUE : LAYER_FAULT_COMMAND, 7 + nth / 2);
        step(&p, 6);
        const bool failed = svmx_sync(p.ctx) != SVMX_OK;
        const svmx_status status = read_back(&p, got);
        assert_that(status != SVMX_OK ? failed : memcmp(got, p.model[p.steps % 2], sizeof got) == 0,
                    "fault %u was hidden", nth);
        reported += failed || strstr(p.layer->counts().last_fault, "Marker");
        (void)svmx_sync(p.ctx);
        memset(p.model, 0, sizeof p.model);
        for (int i = 0; i < 2; i++)
            assert_ok(svmx_fill(p.ctx, p.grids[i], size_of(&p), &(uint32_t){0}, 4));
    }
    cr_assert_eq(reported, 24);
    plate_close(&p);
}
