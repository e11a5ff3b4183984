/* Write-backs that fail. */
#include "common.h"
#include "layer/load.h"

#include <errno.h>

TestSuite(write_back, .init = make_folder, .fini = remove_folder);

/* The limit is far enough into the file to leave the drivers' own files alone. */
enum { LIMIT = 64 << 20, FAR = LIMIT / 4, SIZE = LIMIT + 4 * BYTES };

TEST_STRATEGIES(write_back, can_be_tried_again) {
    const rig r = rig_open(setup);
    uint32_t *file = open_file(r.ctx, path, SIZE, SVMX_CREATE);
    assert_ok(add(r, 0, file, 1));
    assert_ok(add(r, 1, file + FAR, 2));
    for (unsigned d = 0; d < 2; d++)
        assert_ok(svmx_launch(
            r.add, d, GRID(WORDS),
            ARGS(svmx_update(file + FAR + WORDS, BYTES, SVMX_ADD, SVMX_U32), svmx_value(&(uint32_t){3}, 4)),
            NULL));
    limit_files(LIMIT);
    assert_fails(svmx_flush(r.ctx, file, SIZE), SVMX_ERROR_FILE, strerror(EFBIG));
    assert_fails(svmx_free(r.ctx, file), SVMX_ERROR_FILE, "not freed");
    assert_fails(svmx_free(r.ctx, file), SVMX_ERROR_FILE, strerror(EFBIG));
    uint32_t *rescued = test_alloc(r.ctx, BYTES);
    assert_ok(take(r, 0, file + FAR, rescued));
    assert_buffer(r.ctx, rescued, 2);
    limit_files(0);
    assert_ok(svmx_free(r.ctx, file));
    assert_file(path, 0, 1);
    assert_file(path, FAR, 2);
    assert_file(path, FAR + WORDS, 6);
    cr_assert_str_empty(rig_close_and_listen(r));
}

TEST_STRATEGIES(write_back, of_an_eviction_loses_nothing) {
    const rig r = rig_open(setup);
    uint32_t *file = open_file(r.ctx, path, SIZE, SVMX_CREATE), *far = file + FAR;
    uint32_t *out = test_alloc(r.ctx, BYTES);
    for (unsigned d = 0; d < 2; d++) /* the driver compiles to files */
        assert_ok(take(r, d, file, out));
    assert_ok(add(r, 0, far, 2));
    assert_ok(add(r, 1, far + WORDS, 3));
    assert_ok(svmx_fill(r.ctx, far + 2 * WORDS, BYTES, &(uint32_t){4}, 4));
    limit_files(LIMIT);
    assert_ok(svmx_evict(r.ctx, file, SIZE, SVMX_ALL_DEVICES));
    assert_fails(svmx_map(r.ctx, far, BYTES, SVMX_READ), SVMX_ERROR_FILE, strerror(EFBIG));
    assert_fails(svmx_wait(r.ctx, far + WORDS, BYTES), SVMX_ERROR_FILE, path);
    assert_fails(svmx_sync(r.ctx), SVMX_ERROR_FILE, path);
    assert_ok(svmx_sync(r.ctx));
    assert_fails(add(r, 0, file, 1), SVMX_ERROR_FILE, path);
    assert_fails(svmx_free(r.ctx, file), SVMX_ERROR_FILE, "not freed");
    for (uint32_t i = 0; i < 3; i++) {
        assert_ok(take(r, 1, far + i * WORDS, out));
        assert_buffer(r.ctx, out, 2 + i);
    }
    assert_file(path, FAR, 0);
    limit_files(0);
    assert_ok(svmx_free(r.ctx, file));
    for (uint32_t i = 0; i < 3; i++)
        assert_file(path, FAR + i * WORDS, 2 + i);
    cr_assert_str_empty(rig_close_and_listen(r));
}

/* Each write is admitted before the file starts to refuse, and arrives after. */
Test(write_back, later_bytes_replace_unwritten_ones) {
    enum { STEPS = 24 };
    const layer_control *layer = layer_load("");
    const rig r = rig_open(TEST_COPY);
    uint32_t *file = open_file(r.ctx, path, SIZE, SVMX_CREATE), *far = file + FAR;
    uint32_t *source = test_alloc(r.ctx, BYTES);
    uint32_t model[4 * WORDS] = {0}, seen[4 * WORDS];
    svmx_opencl objects;
    uint64_t seed = 1;
    assert_ok(svmx_device_get_opencl(r.ctx, 0, &objects, sizeof objects));
    layer->hold(objects.queue);
    for (uint32_t step = 1; step <= STEPS; step++) {
        const size_t first = test_random(&seed) % (3 * WORDS), count = 1 + test_random(&seed) % WORDS;
        assert_ok(add(r, 0, source, 1));
        assert_ok(svmx_copy(r.ctx, far + first, source, 4 * count));
        assert_ok(svmx_evict(r.ctx, far, 4 * BYTES, SVMX_ALL_DEVICES));
        for (size_t i = first; i < first + count; i++)
            model[i] = step;
    }
    limit_files(LIMIT);
    layer->let_go(objects.queue);
    assert_fails(svmx_sync(r.ctx), SVMX_ERROR_FILE, path);
    assert_ok(svmx_copy(r.ctx, seen, far, sizeof seen));
    cr_assert_arr_eq(seen, model, sizeof model);
    limit_files(0);
    assert_holds(r.ctx, far, model, sizeof model);
    rig_close(r);
}

Test(write_back, of_a_fill_survives_a_file_that_was_shortened) {
    svmx_context *ctx = test_open(TEST_COPY, 1);
    uint32_t *file = open_file(ctx, path, 1 << 20, SVMX_CREATE);
    assert_ok(svmx_fill(ctx, file, 1 << 20, &(uint32_t){4}, 4));
    cr_assert_eq(truncate(path, 0), 0);
    assert_ok(svmx_free(ctx, file));
    assert_file(path, (1 << 18) - WORDS, 4);
    svmx_context_release(ctx);
}

Test(write_back, a_release_says_what_it_drops) {
    const rig r = rig_open(TEST_COPY);
    uint32_t *file = open_file(r.ctx, path, SIZE, SVMX_CREATE);
    assert_ok(add(r, 0, file, 1));
    assert_ok(add(r, 1, file + FAR, 2));
    limit_files(LIMIT);
    const char *said = rig_close_and_listen(r);
    cr_assert(strstr(said, path) && strstr(said, "not written back") && strstr(said, strerror(EFBIG)), "%s",
              said);
    assert_file(path, 0, 1);
}

/* Each command of the free fails in turn, after a free that has set up the staging memory. */
Test(write_back, a_device_that_fails_keeps_its_copy) {
    const layer_control *layer = layer_load("");
    const rig r = rig_open(TEST_COPY);
    static uint32_t own[2 * WORDS];
    unsigned failures = 0;
    for (uint64_t nth = 0; nth == 0 || layer->counts().faults + 1 == nth; nth++) {
        memset(own, 0, sizeof own);
        assert_ok(svmx_register(r.ctx, own, sizeof own, 0));
        assert_ok(add(r, 0, own, 1));
        for (unsigned d = 0; d < 2; d++)
            assert_ok(svmx_launch(
                r.add, d, GRID(WORDS),
                ARGS(svmx_update(own + WORDS, BYTES, SVMX_ADD, SVMX_U32), svmx_value(&(uint32_t){3}, 4)),
                NULL));
        assert_ok(svmx_wait(r.ctx, own, sizeof own));
        layer->fail(LAYER_FAULT_COMMAND, nth);
        const svmx_status status = svmx_free(r.ctx, own);
        layer->fail(LAYER_FAULT_COMMAND, 0);
        if (status != SVMX_OK) {
            assert_fails(status, SVMX_ERROR_DEVICE, "not freed");
            assert_ok(svmx_free(r.ctx, own));
            failures++;
        }
        assert_all(own, 1);
        assert_all(own + WORDS, 6);
    }
    cr_assert_geq(failures, 3);
    rig_close(r);
}

Test(write_back, what_a_failed_kernel_lost_can_be_freed) {
    const layer_control *layer = layer_load("");
    const rig r = rig_open(TEST_COPY);
    static uint32_t own[2 * WORDS];
    for (int way = 0; way < 4; way++) {
        memset(own, 0, sizeof own);
        uint32_t *words = way & 1 ? open_file(r.ctx, path, sizeof own, SVMX_CREATE | SVMX_TRUNCATE) : own;
        assert_ok(way & 1 ? SVMX_OK : svmx_register(r.ctx, own, sizeof own, 0));
        assert_ok(svmx_prefetch(r.ctx, words, sizeof own, 0));
        assert_ok(add(r, 0, words, 1));
        layer->fail_kernel("put");
        if (way & 2)
            clash(r, words + WORDS);
        else
            assert_ok(svmx_launch(r.put, 0, GRID(WORDS),
                                  ARGS(svmx_write(words + WORDS, BYTES), svmx_value(&(uint32_t){2}, 4)),
                                  NULL));
        assert_fails(svmx_free(r.ctx, words), SVMX_ERROR_DEVICE, "kernel put");
        assert_fails(svmx_free(r.ctx, words), SVMX_ERROR_INVALID, "no buffer");
        way & 1 ? assert_file(path, 0, 1) : assert_all(own, 1);
    }
    rig_close(r);
}
