/* The programs that the sweep runs. Each is short, since a sweep costs the square of its length. */
#include "steps.h"

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COUNT = 2048 };

static void opening(void) {
    svmx_context_info context;
    svmx_device_info device;
    svmx_kernel_info limits;
    must(svmx_context_get_info(run.ctx, &context, sizeof context));
    must(svmx_device_get_info(run.ctx, 1, &device, sizeof device));
    must(svmx_kernel_get_info(kernel("ramp"), 1, &limits, sizeof limits));
    const words w = allocate(COUNT, 0);
    succeeded(svmx_set_name(run.ctx, w.shared, "first"));
    ramp(1, w, 1);
}

TEST_STRATEGIES(sweep, opening) {
    sweep(setup, (scenario){"", 0, opening, .with_opening = true});
}

static void chain(void) {
    const words a = allocate(COUNT, 0), b = allocate(COUNT, 0);
    ramp_on_host(a, 1);
    bump(0, a, 2);
    derive(1, a, b);
    bump(0, part(b, 33, 1001), 3);
    ramp_on_host(part(a, 100, 200), 4);
    const svmx_grid grid = {.dims = 1, .global = {ITEMS}, .local = {ITEMS / 4}};
    svmx_event *event = NULL;
    must(svmx_launch(
        kernel("derive"), 1, &grid,
        ARGS(svmx_read(b.shared, BYTES(500)), svmx_overwrite(a.shared + 1, BYTES(500)), U32(500)), &event));
    run.event = event;
    model_derive(b, part(a, 1, 500));
    uint64_t start, end;
    succeeded(svmx_event_wait(event));
    /* Where the driver gives no times, svmx says that it cannot. */
    const svmx_status timed = svmx_event_times(event, &start, &end);
    succeeded(timed == SVMX_ERROR_UNSUPPORTED && run.may_fail ? SVMX_OK : timed);
}

TEST_SETUPS(sweep, chain) {
    sweep(setup, (scenario){"", 0, chain});
}

static void epochs(void) {
    const words bins = allocate(COUNT, 0), out = allocate(COUNT, 0);
    ramp_on_host(bins, 1);
    add(0, bins, 10, 1);
    add(1, bins, 10, 2);
    succeeded(svmx_sync(run.ctx));
    add(1, bins, 2 * COUNT, 3);
    add(0, part(bins, 64, COUNT / 2), 2 * COUNT, 4);
    derive(0, bins, out);
}

TEST_SETUPS(sweep, epochs) {
    sweep(setup, (scenario){"", 0, epochs, .long_sweep = true});
}

/* The first merge is the host's. In a shared context, the next ones are one kernel each. */
static void small_epochs(void) {
    const words bins = allocate(16, 0), out = allocate(16, 0);
    ramp(0, bins, 1);
    for (uint32_t round = 0; round < 3; round++) {
        for (unsigned device = 0; device < 2; device++)
            add(device, bins, 10, 2 * round + device);
        derive(round % 2, bins, out);
    }
}

TEST_REPLICAS(sweep, small_epochs) {
    sweep(setup, (scenario){"", 0, small_epochs, .long_sweep = true});
}

Test(sweep, small_epochs_nvidia) {
    sweep(TEST_COPY, (scenario){"VENDOR=nvidia", 0, small_epochs, .long_sweep = true});
}

/* The second merge expects large packs, so they travel beside its task. */
static void early_packs(void) {
    const words bins = allocate(10 * COUNT, 0);
    for (uint32_t round = 0; round < 2; round++) {
        for (unsigned device = 0; device < 2; device++)
            add(device, bins, 20 * COUNT, round + device);
        succeeded(svmx_sync(run.ctx));
    }
}

Test(sweep, early_packs) {
    sweep((test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE},
          (scenario){"", 0, early_packs, .long_sweep = true});
}

/* A discrete card's data goes through pinned staging, where a CPU's is mapped. */
Test(sweep, chain_nvidia) {
    sweep((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_AUTO}, (scenario){"VENDOR=nvidia", 0, chain});
}

Test(sweep, epochs_amd) {
    sweep((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_AUTO},
          (scenario){"VENDOR=amd", 0, epochs, .long_sweep = true});
}

Test(sweep, chain_checked_and_traced) {
    setenv("SVMX_CHECK", "1", 1);
    setenv("SVMX_TRACE", "/dev/null", 1);
    sweep(TEST_COPY, (scenario){"", 0, chain, .long_sweep = true, .with_opening = true});
}

static void tracked_and_appended(void) {
    const words bins = allocate(COUNT, 0), list = allocate(COUNT, 0), count = allocate(1, 0);
    for (unsigned device = 0; device < 2; device++)
        hit("hit_tracked", device, svmx_tracked(bins.shared, bins.size, SVMX_ADD, SVMX_U32), bins, 20,
            device);
    for (unsigned device = 0; device < 2; device++)
        if (succeeded(launch("append", device,
                             ARGS(svmx_append(list.shared, list.size, BYTES(1), count.shared), U32(COUNT),
                                  U32(30), U32(7)))))
            for (int i = 0; i < 30; i++)
                list.model[count.model[0]++] = 7;
}

TEST_STRATEGIES(sweep, tracked_and_appended) {
    sweep(setup, (scenario){"", 0, tracked_and_appended, .long_sweep = true});
}

static void shared_count(void) {
    const words first = allocate(COUNT, 0), second = allocate(COUNT, 0), count = allocate(1, 0);
    for (unsigned device = 0; device < 2; device++)
        if (succeeded(launch("append_pairs", device,
                             ARGS(svmx_append_count(count.shared), U32(30), U32(COUNT),
                                  svmx_append_list(first.shared, first.size, BYTES(1), count.shared),
                                  svmx_append_list(second.shared, second.size, BYTES(1), count.shared)))))
            for (int i = 0; i < 30; i++) {
                first.model[count.model[0]] = 7;
                second.model[count.model[0]++] = 8;
            }
}

TEST_STRATEGIES(sweep, shared_count) {
    sweep(setup, (scenario){"", 0, shared_count, .long_sweep = true});
}

/* The devices take alternate elements of three words. */
static void wide_stores(void) {
    const words w = allocate(3 * 512, 0);
    for (unsigned device = 0; device < 2; device++)
        if (succeeded(launch(
                "ramp_thirds", device,
                ARGS(svmx_update_wide(w.shared, w.size, SVMX_STORE, BYTES(3)), U32(w.count), U32(device)))))
            for (size_t i = 0; i < w.count; i++)
                w.model[i] = i / 3 % 2 == device ? (uint32_t)i + 1 : w.model[i];
}

Test(sweep, wide_stores) {
    sweep(TEST_COPY, (scenario){"", 0, wide_stores, .long_sweep = true});
}

static void own_merge(void) {
    static const char source[] = "typedef uint element;\n"
                                 "element merge(element sum, element next, element start) {\n"
                                 "    return sum + next - start;\n"
                                 "}\n";
    const words bins = allocate(COUNT, 0);
    svmx_merge *merge = NULL;
    must(svmx_merge_create(run.ctx, source, BYTES(1), &merge));
    run.merge = merge;
    ramp(0, bins, 1);
    for (unsigned device = 0; device < 2; device++)
        hit("hit", device, svmx_update_with(bins.shared, bins.size, merge), bins, 500, device);
}

TEST_STRATEGIES(sweep, own_merge) {
    sweep(setup, (scenario){"", 0, own_merge, .long_sweep = true});
}

static void copies(void) {
    static uint32_t host[COUNT];
    const words a = allocate(COUNT, 0), b = allocate(COUNT, 0);
    ramp(0, a, 1);
    piecemeal_begin();
    memset(b.model, 'x', b.size);
    piecemeal_end(svmx_fill(run.ctx, b.shared, b.size, "xxxxxxxxxxxxxxxx", 16));
    succeeded(svmx_prefetch(run.ctx, b.shared, b.size, SVMX_ALL_DEVICES));
    piecemeal_begin();
    memcpy(b.model + 5, a.model, BYTES(700));
    piecemeal_end(svmx_copy(run.ctx, b.shared + 5, a.shared, BYTES(700)));
    piecemeal_begin();
    for (size_t row = 0; row < 3; row++)
        memcpy(a.model + 1000 + 100 * row, b.model + 50 * row, BYTES(10));
    piecemeal_end(svmx_copy_2d(run.ctx, a.shared + 1000, BYTES(100), b.shared, BYTES(50), BYTES(10), 3));
    if (succeeded(svmx_copy(run.ctx, host, a.shared, a.size))) {
        compare(a, host);
        piecemeal_begin();
        memcpy(b.model + 900, host, BYTES(300));
        piecemeal_end(svmx_copy(run.ctx, b.shared + 900, host, BYTES(300)));
    }
    bump(1, b, 2);
    succeeded(svmx_evict(run.ctx, b.shared, b.size, SVMX_ALL_DEVICES));
    succeeded(svmx_wait(run.ctx, b.shared, b.size));
}

TEST_STRATEGIES(sweep, copies) {
    sweep(setup, (scenario){"", 0, copies});
}

enum { TINY_BUDGET = 192 << 10, TINY_PART = 8192 };
static const char tiny_cards[] = "MEMORY=192K,1M MAX_ALLOC=64K,128K";

/* An epoch is open when room runs out. */
static void evict_from(words big) {
    const words bins = part(big, 0, TINY_PART);
    ramp(1, bins, 1);
    add(0, bins, 50, 1);
    add(1, bins, 50, 2);
    const uint64_t before = test_counters(run.ctx).evictions;
    for (size_t first = TINY_PART; first + 2 * TINY_PART <= big.count; first += 2 * TINY_PART)
        ramp(0, part(big, first, 2 * TINY_PART), (uint32_t)first);
    add(0, bins, 50, 3);
    assert_that(run.may_fail || test_counters(run.ctx).evictions > before, "nothing was evicted");
}

static void eviction(void) {
    evict_from(allocate(MOST_WORDS, 0));
}

/* The epoch lies across the offset of 4 GiB, in a buffer far larger than either card. */
static void far_eviction(void) {
    const size_t start = ((size_t)4 << 30) - BYTES(TINY_PART / 2);
    svmx_status status = SVMX_OK;
    char *base = svmx_alloc(run.ctx, start + BYTES(MOST_WORDS), 0, &status);
    must(status);
    evict_from(adopt(base + start, MOST_WORDS));
}

Test(sweep, eviction_shared) {
    sweep((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_SHARED},
          (scenario){tiny_cards, TINY_BUDGET, far_eviction, .long_sweep = true});
}

Test(sweep, eviction_separate) {
    sweep((test_setup){SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE},
          (scenario){tiny_cards, TINY_BUDGET, far_eviction, .long_sweep = true});
}

Test(sweep, eviction_coarse) {
    sweep((test_setup){SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED},
          (scenario){"MEMORY=192K,1M MAX_ALLOC=256K", TINY_BUDGET, eviction, .long_sweep = true});
}

static void beyond_one_allocation(void) {
    const words table = allocate(3 * TINY_PART, 0);
    piecemeal_begin();
    model_hit(table, ITEMS, 1);
    piecemeal_end(launch("hit_sharded", 0,
                         ARGS(svmx_sharded(table.shared, table.size, SVMX_ADD, SVMX_U32, 1), U32(table.count),
                              U32(ITEMS), U32(1))));
    hit("hit_large", 0, svmx_large(svmx_write(table.shared, table.size)), table, 100, 2);
}

Test(sweep, sharded_and_large) {
    sweep((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_SHARED},
          (scenario){"MEMORY=1M,2M MAX_ALLOC=64K,128K", 0, beyond_one_allocation, .long_sweep = true});
}

static void sharded_total(void) {
    enum { HITS = 5 * ITEMS + 1 };
    const words table = allocate(COUNT, 0);
    piecemeal_begin();
    model_hit(table, HITS, 1);
    piecemeal_end(launch("hit_sharded", 1,
                         ARGS(svmx_sharded_total(table.shared, table.size, SVMX_ADD, SVMX_U32, HITS),
                              U32(table.count), U32(HITS), U32(1))));
}

Test(sweep, sharded_total) {
    sweep(TEST_COPY, (scenario){"", 0, sharded_total, .long_sweep = true});
}

static void split_and_stream(void) {
    const words a = allocate(COUNT, 0), b = allocate(COUNT, 0);
    const svmx_grid grid = {.dims = 1, .global = {COUNT}, .local = {ITEMS / 4}};
    const svmx_schedule halves = {.size = sizeof halves, .weights = (double[]){1, 1}};
    const svmx_schedule strips = {.size = sizeof strips, .chunk = COUNT / 4};
    svmx_kernel *each = kernel("derive_each");
    ramp_on_host(a, 1);
    piecemeal_begin();
    model_derive(a, b);
    piecemeal_end(svmx_launch_split(each, &grid,
                                    ARGS(svmx_sliced(svmx_read(a.shared, a.size), BYTES(1)),
                                         svmx_sliced(svmx_overwrite(b.shared, b.size), BYTES(1))),
                                    &halves, NULL));
    piecemeal_begin();
    model_derive(b, a);
    piecemeal_end(svmx_stream(each, &grid,
                              ARGS(svmx_sliced(svmx_read(b.shared, b.size), BYTES(1)),
                                   svmx_sliced(svmx_overwrite(a.shared, a.size), BYTES(1))),
                              &strips));
}

TEST_STRATEGIES(sweep, split_and_stream) {
    sweep(setup, (scenario){"", 0, split_and_stream});
}

static void pointers(void) {
    const words link = allocate(2, SVMX_ALLOC_POINTERS), data = allocate(COUNT, SVMX_ALLOC_POINTERS);
    const words out = allocate(COUNT, 0);
    ramp_on_host(data, 1);
    bump(0, data, 2);
    must(svmx_map(run.ctx, link.shared, link.size, SVMX_WRITE));
    memcpy(link.shared, &data.shared, sizeof data.shared);
    memcpy(link.model, &data.shared, sizeof data.shared);
    unmap(link);
    if (succeeded(launch(
            "derive_through", 1,
            ARGS(svmx_read(link.shared, link.size), svmx_overwrite(out.shared, out.size), U32(COUNT)))))
        model_derive(data, out);
}

Test(sweep, pointers_fine) {
    sweep((test_setup){SVMX_STRATEGY_FINE, SVMX_CONTEXTS_SHARED}, (scenario){"", 0, pointers});
}

Test(sweep, pointers_coarse) {
    sweep((test_setup){SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED}, (scenario){"", 0, pointers});
}

static void lend(words w) {
    const uint32_t value = 77;
    svmx_opencl objects;
    svmx_lease *lease = NULL;
    cl_event filled = NULL;
    must(svmx_device_get_opencl(run.ctx, 1, &objects, sizeof objects));
    must(svmx_acquire(run.ctx, 1, svmx_write(w.shared, w.size), &lease));
    if (clEnqueueFillBuffer(objects.queue, lease->memory, &value, sizeof value, lease->offset, w.size, 0,
                            NULL, &filled) == CL_SUCCESS)
        for (size_t i = 0; i < w.count; i++)
            w.model[i] = value;
    clFlush(objects.queue);
    /* A release that fails leaves the lease open. */
    if (!succeeded(svmx_release(run.ctx, lease, &filled, filled ? 1 : 0)))
        assert_ok(svmx_release(run.ctx, lease, &filled, filled ? 1 : 0));
    if (filled)
        clReleaseEvent(filled);
}

static void lease_and_image(void) {
    const words a = allocate(COUNT, 0), b = allocate(COUNT, 0);
    const svmx_image_format format = {CL_R, CL_UNSIGNED_INT32, 64, COUNT / 64};
    ramp(0, a, 1);
    for (int round = 0; round < 2; round++) {
        if (succeeded(launch("derive_image", 0,
                             ARGS(svmx_image(a.shared, a.size, &format), svmx_overwrite(b.shared, b.size),
                                  U32(COUNT), svmx_scratch(BYTES(ITEMS))))))
            model_derive(a, b);
        if (round == 0)
            lend(part(a, 64, 500));
    }
}

TEST_STRATEGIES(sweep, lease_and_image) {
    sweep(setup, (scenario){"", 0, lease_and_image});
}

enum { PATH_SIZE = 64 };

/* Every run of a sweep gets the same file. */
static FILE *temporary_file(char path[PATH_SIZE]) {
    static FILE *file;
    file = file ? file : tmpfile();
    assert_that(file, "cannot make a temporary file");
    snprintf(path, PATH_SIZE, "/dev/fd/%d", fileno(file));
    return file;
}

static void own_memory_and_file(void) {
    static uint32_t own[COUNT], on_disk[COUNT];
    char path[PATH_SIZE];
    FILE *file = temporary_file(path);

    memset(own, 0, sizeof own);
    must(svmx_register(run.ctx, own, sizeof own, 0));
    const words a = adopt(own, COUNT);
    svmx_status status = SVMX_OK;
    void *mapped = svmx_open(run.ctx, path, sizeof own, SVMX_TRUNCATE, &status);
    must(status);
    const words b = adopt(mapped, COUNT);
    bump(0, a, 1);
    derive(1, a, b);
    if (succeeded(svmx_flush(run.ctx, b.shared, b.size))) {
        assert_that(pread(fileno(file), on_disk, sizeof on_disk, 0) == sizeof on_disk, "the file is short");
        compare(b, on_disk);
    }
    bump(0, b, 2);
}

TEST_STRATEGIES(sweep, own_memory_and_file) {
    sweep(setup, (scenario){"", 0, own_memory_and_file});
}

/* Once a buffer's work has ended well, no fault may cost it data: a free that fails can be tried again. */
static void free_and_compare(words w, uint32_t *home, int file) {
    svmx_buffer_info info;
    must(svmx_wait(run.ctx, w.shared, w.size));
    run.buffer_count--;
    if (!succeeded(svmx_free(run.ctx, w.shared)) &&
        svmx_buffer_get_info(run.ctx, w.shared, &info, sizeof info) == SVMX_OK)
        assert_ok(svmx_free(run.ctx, w.shared));
    assert_that(file < 0 || pread(file, home, w.size, 0) == (ssize_t)w.size, "the file is short");
    compare(w, home);
}

static void write_back(void) {
    static uint32_t own[COUNT];
    char path[PATH_SIZE];
    FILE *file = temporary_file(path);

    memset(own, 0, sizeof own);
    must(svmx_register(run.ctx, own, sizeof own, 0));
    words w = adopt(own, COUNT);
    bump(0, part(w, 0, COUNT / 2), 1);
    for (unsigned device = 0; device < 2; device++)
        add(device, part(w, COUNT / 2, COUNT / 2), 10, device);
    free_and_compare(w, own, -1);

    svmx_status status = SVMX_OK;
    void *mapped = svmx_open(run.ctx, path, sizeof own, SVMX_TRUNCATE, &status);
    must(status);
    w = adopt(mapped, COUNT);
    bump(1, w, 2);
    free_and_compare(w, own, fileno(file));
}

Test(sweep, write_back_copy) {
    sweep(TEST_COPY, (scenario){"", 0, write_back});
}

Test(sweep, write_back_coarse) {
    sweep((test_setup){SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED},
          (scenario){"", 0, write_back, .long_sweep = true});
}
