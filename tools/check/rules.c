/* The rules that the host model leaves open or cannot reach. */
#include "rules.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

enum { WORDS = 4 * MODEL_GROUP, BYTES = WORDS * sizeof(uint32_t) };

void *check_alloc(check_worker *worker, size_t size) {
    svmx_status status;
    void *buffer = svmx_alloc(worker->context, size, 0, &status);
    check_status(worker, status, "svmx_alloc");
    return buffer;
}

static void release(check_worker *worker, void *buffer) {
    check_ok(worker, svmx_free(worker->context, buffer));
}

static void fetch(check_worker *worker, void *to, const void *range, size_t size) {
    check_ok(worker, svmx_map(worker->context, range, size, SVMX_READ));
    memcpy(to, range, size);
    check_ok(worker, svmx_unmap(worker->context, range));
}

static uint32_t *counting_words(check_worker *worker) {
    uint32_t *words = check_alloc(worker, BYTES);
    check_ok(worker, svmx_map(worker->context, words, BYTES, SVMX_OVERWRITE));
    for (uint32_t i = 0; i < WORDS; i++)
        words[i] = i;
    check_ok(worker, svmx_unmap(worker->context, words));
    return words;
}

void check_launch_args(check_worker *worker, const char *name, unsigned device, size_t items,
                       const svmx_arg *args, size_t count) {
    svmx_kernel *kernel;
    svmx_grid grid = {.dims = 1, .global = {items}, .local = {MODEL_GROUP}};
    check_ok(worker, model_rig_kernel(&worker->rig, name, &kernel));
    check_ok(worker, svmx_launch(kernel, device, &grid, args, count, NULL));
}

void check_words(check_worker *worker, const char *what, const uint32_t *words, size_t count, uint32_t first,
                 uint32_t step) {
    check_ok(worker, svmx_map(worker->context, words, count * sizeof *words, SVMX_READ));
    for (uint32_t i = 0; i < count; i++)
        if (words[i] != first + i * step)
            check_fail(worker, "%s: word %" PRIu32 " is %" PRIu32 ", and should be %" PRIu32, what, i,
                       words[i], first + i * step);
    check_ok(worker, svmx_unmap(worker->context, words));
}

void check_contention(check_worker *worker) {
    enum { BINS = 16, LAUNCHES = 6 };
    struct table {
        uint32_t words[BINS];
        float reals[BINS];
        uint8_t bytes[BINS];
    } got, *table = check_alloc(worker, sizeof *table);
    uint32_t items = BINS * (worker->small ? 3 : 61), rounds = worker->small ? 3 : 101;
    for (int i = 0; i < LAUNCHES; i++)
        check_launch(worker, "contend", i % 2 ? worker->b : worker->a, items,
                     svmx_update(table->words, sizeof table->words, SVMX_ADD, SVMX_U32),
                     svmx_update(table->bytes, sizeof table->bytes, SVMX_ADD, SVMX_U8),
                     svmx_update(table->reals, sizeof table->reals, SVMX_ADD, SVMX_F32), CHECK_UINT(BINS),
                     CHECK_UINT(rounds));
    fetch(worker, &got, table, sizeof got);
    uint32_t hits = LAUNCHES * items / BINS * rounds;
    for (int bin = 0; bin < BINS; bin++)
        if (got.words[bin] != hits || got.bytes[bin] != (uint8_t)hits || got.reals[bin] != (float)hits)
            check_fail(worker,
                       "bin %d counted %" PRIu32 " in a word, %d in a byte and %.0f in a float, of %" PRIu32
                       " hits",
                       bin, got.words[bin], got.bytes[bin], (double)got.reals[bin], hits);
    release(worker, table);
}

void check_epochs(check_worker *worker) {
    enum { LAUNCHES = 4 };
    /* Each device counts in a byte of its own, above the starting value. */
    static const unsigned shifts[2] = {8, 16};
    uint32_t *words = counting_words(worker), *seen = check_alloc(worker, LAUNCHES * BYTES),
             got[LAUNCHES][WORDS];
    for (unsigned i = 0; i < LAUNCHES; i++)
        check_launch(worker, "observe", i % 2 ? worker->b : worker->a, WORDS,
                     svmx_update(words, BYTES, SVMX_ADD, SVMX_U32), svmx_overwrite(seen + i * WORDS, BYTES),
                     CHECK_UINT(1U << shifts[i % 2]));
    fetch(worker, got, seen, sizeof got);
    for (unsigned i = 0; i < LAUNCHES; i++)
        for (unsigned word = 0; word < WORDS; word++) {
            uint32_t others = 0xffU << shifts[1 - i % 2], value = got[i][word];
            if ((value & ~others) != (word | i / 2 << shifts[i % 2]) ||
                (value & others) >> shifts[1 - i % 2] > LAUNCHES / 2)
                check_fail(worker,
                           "launch %u of an epoch read %#" PRIx32
                           " from word %u, which is not its start plus its "
                           "device's changes",
                           i, value, word);
        }
    check_words(worker, "after the epoch", words, WORDS, LAUNCHES / 2 * 0x10100, 1);
    release(worker, words);
    release(worker, seen);
}

void check_rounding(check_worker *worker) {
    static const float amounts[] = {0.1F, 1000.3F, 0.007F, 33.3F, 0.9F};
    float *reals = check_alloc(worker, BYTES), *seen = check_alloc(worker, 2 * BYTES), host[WORDS],
          devices[2][WORDS];
    double total = 0;
    for (size_t i = 0; i < sizeof amounts / sizeof *amounts; i++) {
        check_launch(worker, "add_reals", i % 2 ? worker->b : worker->a, WORDS,
                     svmx_update(reals, BYTES, SVMX_ADD, SVMX_F32), svmx_value(&amounts[i], sizeof(float)));
        total += amounts[i];
        if (i == 0) /* The epoch then starts from numbers that are not zero. */
            check_ok(worker, svmx_sync(worker->context));
    }
    check_ok(worker, svmx_sync(worker->context));
    for (size_t i = 0; i < 2; i++)
        check_launch(worker, "peek", i ? worker->b : worker->a, WORDS, svmx_read(reals, BYTES),
                     svmx_overwrite(seen + i * WORDS, BYTES),
                     svmx_value(&(model_effect){.size = BYTES}, sizeof(model_effect)),
                     CHECK_UINT(sizeof(float)));
    fetch(worker, host, reals, sizeof host);
    fetch(worker, devices, seen, sizeof devices);
    for (int i = 0; i < WORDS; i++)
        if (!(fabs(host[i] / (total * (i + 1)) - 1) < 1e-6))
            check_fail(worker, "sum %d is %.9g, and should be near %.9g", i, (double)host[i],
                       total * (i + 1));
    if (memcmp(host, devices[0], BYTES) != 0 || memcmp(host, devices[1], BYTES) != 0)
        check_fail(worker, "the devices and the host hold different bits of the same sums");
    release(worker, reals);
    release(worker, seen);
}

void check_merge_order(check_worker *worker) {
    static const char source[] = "typedef uint element;\n"
                                 "element merge(element sum, element next, element start) {\n"
                                 "    return (sum - start) * 31 + next;\n"
                                 "}\n";
    svmx_merge *merge;
    check_ok(worker, svmx_merge_create(worker->context, source, sizeof(uint32_t), &merge));
    uint32_t *words = counting_words(worker), change = 0;
    unsigned devices = svmx_device_count(worker->context);
    for (unsigned device = devices; device-- > 0;)
        check_launch(worker, "observe", device, WORDS, svmx_update_with(words, BYTES, merge), svmx_null(),
                     CHECK_UINT(device + 1));
    svmx_merge_release(merge);
    for (unsigned device = 0; device < devices; device++)
        change = change * 31 + device + 1;
    check_words(worker, "after the merge", words, WORDS, change, 1);
    release(worker, words);
}

void check_lists(check_worker *worker) {
    enum { EACH = 21, RECORDS = 3 * EACH, CAPACITY = RECORDS + 5 };
    struct list {
        uint32_t records[CAPACITY][2], count;
    } got, *list = check_alloc(worker, sizeof *list);
    for (uint32_t i = 0; i < 4; i++) {
        check_launch(worker, "append", i % 2 ? worker->b : worker->a, WORDS,
                     svmx_append(list->records, sizeof list->records, sizeof *list->records, &list->count),
                     CHECK_UINT(CAPACITY), CHECK_UINT(2), CHECK_UINT(EACH), CHECK_UINT(2 * EACH * i),
                     CHECK_UINT(2), svmx_null(), CHECK_UINT(0));
        if (i == 2)
            fetch(worker, &got, list, sizeof got);
    }
    if (got.count != RECORDS)
        check_fail(worker, "the list counts %" PRIu32 " records of %d", got.count, RECORDS);
    bool found[RECORDS] = {false};
    for (int i = 0; i < RECORDS; i++) {
        uint32_t id = got.records[i][0] / 2;
        if (id >= RECORDS || found[id] || got.records[i][1] != 2 * id + 1)
            check_fail(worker, "record %d of the list is repeated, torn or not one that was appended", i);
        found[id] = true;
    }
    if (svmx_sync(worker->context) != SVMX_ERROR_OVERFLOW)
        check_fail(worker, "a list overflowed, and sync did not return SVMX_ERROR_OVERFLOW");
    check_words(worker, "the count after an overflow", &list->count, 1, 4 * EACH, 0);
    release(worker, list);
}

enum { THREADS = 4 };

typedef struct thread {
    check_worker *worker;
    pthread_t id;
    unsigned index, rounds;
    uint32_t *shared;
} thread;

static void *run_thread(void *argument) {
    thread *self = argument;
    check_worker *worker = self->worker;
    uint32_t *own = check_alloc(worker, BYTES);
    for (unsigned round = 1; round <= self->rounds; round++) {
        unsigned device = (self->index + round) % svmx_device_count(worker->context);
        check_launch(worker, "observe", device, WORDS, svmx_update(self->shared, BYTES, SVMX_ADD, SVMX_U32),
                     svmx_null(), CHECK_UINT(1));
        check_launch(worker, "observe", device, WORDS, svmx_write(own, BYTES), svmx_null(), CHECK_UINT(1));
        if (round % THREADS == self->index)
            check_ok(worker, svmx_sync(worker->context));
        check_words(worker, "a thread's own buffer", own, WORDS, round, 0);
    }
    release(worker, own);
    return NULL;
}

void check_threads(check_worker *worker) {
    /* The rig makes a kernel on first use, which is not for several threads to do. */
    svmx_kernel *kernel;
    check_ok(worker, model_rig_kernel(&worker->rig, "observe", &kernel));
    uint32_t *shared = counting_words(worker), rounds = worker->small ? 4 : 40;
    thread threads[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        threads[i] = (thread){.worker = worker, .index = i, .rounds = rounds, .shared = shared};
        if (pthread_create(&threads[i].id, NULL, run_thread, &threads[i]) != 0)
            check_fail(worker, "a thread could not be started");
    }
    for (unsigned i = 0; i < THREADS; i++)
        pthread_join(threads[i].id, NULL);
    check_words(worker, "the threads' shared buffer", shared, WORDS, THREADS * rounds, 1);
    release(worker, shared);
}

void check_grid(check_worker *worker) {
    /* A program of its own, since svmx may rebuild source that uses these functions for each grid. */
    static const char source[] =
        "size_t row(void) { return get_group_id(1) * get_local_size(1) + get_local_id(1); }\n"
        "kernel void number(global uint *out) {\n"
        "    size_t x = get_global_id(0), y = get_global_id(1) - get_global_offset(1);\n"
        "    out[y * get_global_size(0) + x] =\n"
        "        row() * get_global_size(0) + x + 1000 * get_num_groups(1) + 100000 * get_global_size(1);\n"
        "}\n";
    enum { WIDTH = 8, GROUPS = 7, HEIGHT = 2 * GROUPS, PITCH = WIDTH * sizeof(uint32_t) };
    svmx_program *program;
    svmx_kernel *kernel;
    check_ok(worker, svmx_program_build(worker->context, source, NULL, &program));
    check_ok(worker, svmx_kernel_create(program, "number", &kernel));
    uint32_t *out = check_alloc(worker, HEIGHT * PITCH);
    svmx_grid grid = {.dims = 2, .global = {WIDTH, HEIGHT}, .local = {4, 2}, .offset = {0, 5}};
    svmx_arg rows = svmx_sliced(svmx_overwrite(out, HEIGHT * PITCH), PITCH);
    check_ok(worker, svmx_launch(kernel, SVMX_ALL_DEVICES, &grid, &rows, 1, NULL));
    check_words(worker, "the split grid", out, WIDTH * HEIGHT, 1000 * GROUPS + 100000 * HEIGHT, 1);
    release(worker, out);
    svmx_kernel_release(kernel);
    svmx_program_release(program);
}

/* The words that end a range of `*user` bytes. */
static size_t last_words(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    if (room > 0)
        boxes[0] = (svmx_box){*(size_t *)user - BYTES + part->offset[0] * sizeof(uint32_t),
                              part->global[0] * sizeof(uint32_t)};
    return 1;
}

/* Each device in turn reverses each group of the last words. Returns whether they held only those. */
static bool reverse_last_words(check_worker *worker, svmx_kernel *kernel, size_t size) {
    svmx_status status;
    uint32_t *in = svmx_alloc(worker->context, size, SVMX_ALLOC_REPLICAS, &status);
    check_status(worker, status, "svmx_alloc");
    uint32_t *out = svmx_alloc(worker->context, size, SVMX_ALLOC_REPLICAS, &status);
    check_status(worker, status, "svmx_alloc");
    uint64_t first = (size - BYTES) / sizeof(uint32_t);
    uint32_t words[WORDS], devices = svmx_device_count(worker->context);
    for (uint32_t i = 0; i < WORDS; i++)
        words[i] = i ^ (MODEL_GROUP - 1);
    check_ok(worker, svmx_copy(worker->context, in + first, words, BYTES));
    for (uint32_t device = 0; device < devices; device++) {
        svmx_arg args[] = {svmx_region(svmx_read(in, size), last_words, &size),
                           svmx_region(svmx_overwrite(out, size), last_words, &size),
                           svmx_value(&first, sizeof first), CHECK_UINT(device)};
        svmx_grid grid = {.dims = 1, .global = {WORDS}, .local = {MODEL_GROUP}};
        check_ok(worker, svmx_launch(kernel, device, &grid, args, 4, NULL));
        check_words(worker, "the reversed words", out + first, WORDS, device, 1);
    }
    svmx_counters counters;
    check_ok(worker, svmx_buffer_get_counters(worker->context, in, &counters, sizeof counters));
    release(worker, in);
    release(worker, out);
    return counters.device_bytes < size / 2;
}

void check_shifts(check_worker *worker) {
    /* svmx calls it from a kernel of its own, and OpenCL leaves it to the driver what becomes of the array.
     */
    static const char source[] = "kernel void reverse(global const uint *restrict in, global uint *restrict "
                                 "out, ulong first, uint bias) {\n"
                                 "    local uint group[16];\n"
                                 "    size_t i = get_global_id(0);\n"
                                 "    group[i % 16] = in[first + i];\n"
                                 "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                                 "    out[first + i] = group[15 - i % 16] + bias;\n"
                                 "}\n";
    svmx_program *program;
    svmx_kernel *kernel;
    check_ok(worker, svmx_program_build(worker->context, source, NULL, &program));
    check_ok(worker, svmx_kernel_create(program, "reverse", &kernel));
    size_t size = worker->rig.shape.largest_argument / 4 * 4, enough = (size_t)4 << 20;
    if (!reverse_last_words(worker, kernel, size < enough ? size : enough + 4))
        check_skip(worker, "the results are right, but a device holds the range from its first byte");
    else if (worker->rig.shape.features & MODEL_BIT(MODEL_WITH_HUGE))
        reverse_last_words(worker, kernel, (size_t)((uint64_t)6 << 30) + 12);
    svmx_kernel_release(kernel);
    svmx_program_release(program);
}

void check_arguments(check_worker *worker) {
    uint32_t *table = counting_words(worker), *out = check_alloc(worker, BYTES), biases[SVMX_MAX_DEVICES];
    svmx_arg each[SVMX_MAX_DEVICES];
    for (unsigned device = 0; device < SVMX_MAX_DEVICES; device++) {
        biases[device] = 100 * (device + 1);
        each[device] = svmx_value(&biases[device], sizeof *biases);
    }
    svmx_kernel *kernel;
    check_ok(worker, model_rig_kernel(&worker->rig, "relay", &kernel));
    svmx_arg args[] = {svmx_overwrite(out, BYTES), svmx_read(table, BYTES),
                       svmx_local(MODEL_GROUP * sizeof(uint32_t)), svmx_scratch(BYTES),
                       svmx_per_device(each)};
    for (unsigned device = 0; device < svmx_device_count(worker->context); device++) {
        svmx_event *event;
        uint64_t start, end;
        check_ok(worker, svmx_kernel_set_local(kernel, device, (size_t[3]){MODEL_GROUP, 1, 1}));
        check_ok(worker,
                 svmx_launch(kernel, device, &(svmx_grid){.dims = 1, .global = {WORDS}}, args, 5, &event));
        check_ok(worker, svmx_event_times(event, &start, &end));
        svmx_event_release(event);
        if (!start || end < start)
            check_fail(worker, "a kernel on device %u started at %" PRIu64 " and ended at %" PRIu64, device,
                       start, end);
        check_words(worker, "the relayed table", out, WORDS, biases[device], 1);
    }
    release(worker, table);
    release(worker, out);
}
