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

/* Each command of the free fails in turn. */
Test(write_back, a_device_that_fails_keeps_its_copy) {
    const layer_control *layer = layer_load("");
    const rig r = rig_open(TEST_COPY);
    static uint32_t own[2 * WORDS];
    unsigned failures = 0;
    for (uint64_t nth = 1; layer->counts().faults + 1 == nth; nth++) {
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
