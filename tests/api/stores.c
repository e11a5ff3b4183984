/* Plain stores from several devices. */
#include "common.h"

enum { SIZE = 4800 };

static svmx_status put(rig r, unsigned device, svmx_arg range, size_t first, size_t step, size_t count,
                       size_t size, uint32_t value) {
    return run(r, "put", device, range, U32(first), U32(step), U32(count), U32(size), U32(value));
}

static void put_word(rig r, unsigned device, words w, svmx_op op, size_t index, uint32_t value) {
    assert_ok(put(r, device, svmx_update(w.shared, w.size, op, SVMX_U32), WORDS(index), 0, 1, 4, value));
}

TEST_STRATEGIES(stores, keep_their_neighbours) {
    const rig r = rig_open(setup, 3);
    const svmx_type types[] = {SVMX_U8, SVMX_U16, SVMX_U32, SVMX_U64};
    for (size_t t = 0, size = 1; t < LENGTH(types); t++, size *= 2)
        for (svmx_op op = SVMX_STORE; op <= SVMX_STORE_ANY; op++) {
            uint8_t model[SIZE], *bytes = test_alloc(r.ctx, SIZE);
            for (unsigned device = 0; device < 3; device++)
                assert_ok(put(r, device, svmx_update(bytes, SIZE, op, types[t]), device * size, 3 * size,
                              SIZE / (3 * size), size, 0x01010101 * (device + 1)));
            for (size_t i = 0; i < SIZE; i++)
                model[i] = (uint8_t)(i / size % 3 + 1);
            assert_ok(svmx_sync(r.ctx));
            assert_holds(r.ctx, bytes, model, SIZE);
            assert_ok(svmx_free(r.ctx, bytes));
        }
    rig_close(r);
}

static void clash(rig r, words w, uint32_t value) {
    put_word(r, 2, w, SVMX_STORE, 777, value);
    put_word(r, 1, w, SVMX_STORE, 777, value << 16);
    put_word(r, 0, w, SVMX_STORE, 776, w.model[776] = value);
}

static void assert_converged(rig r, words w, uint32_t value) {
    assert_ok(svmx_sync(r.ctx));
    assert_ok(svmx_map(r.ctx, w.shared, w.size, SVMX_READ));
    w.model[777] = w.shared[777];
    assert_ok(svmx_unmap(r.ctx, w.shared));
    cr_assert(w.model[777] == value || w.model[777] == value << 16, "the element is 0x%x", w.model[777]);
    assert_words(r, w);
    assert_all_see(r, w.shared, w.model, w.size);
}

static void a_conflict_is_reported_once(rig r, words w) {
    clash(r, w, 5);
    assert_fails(svmx_sync(r.ctx), SVMX_ERROR_CONFLICT, "3108");
    cr_assert(strstr(svmx_error_message(), "devices 1 and 2"), "%s", svmx_error_message());
    assert_converged(r, w, 5);

    clash(r, w, 6);
    assert_fails(svmx_map(r.ctx, w.shared, w.size, SVMX_WRITE), SVMX_ERROR_CONFLICT, "3108");
    assert_converged(r, w, 6);
}

static void calls_that_hand_nothing_over_leave_it(rig r, words w) {
    const uint32_t three[] = {1, 2, 3};
    uint32_t word;
    clash(r, w, 7);
    assert_ok(svmx_copy(r.ctx, test_alloc(r.ctx, sizeof word), w.shared + 777, sizeof word));
    assert_ok(svmx_fill(r.ctx, w.shared, sizeof three, three, sizeof three));
    memcpy(w.model, three, sizeof three);
    assert_fails(svmx_sync(r.ctx), SVMX_ERROR_CONFLICT, "3108");
    assert_converged(r, w, 7);

    clash(r, w, 8);
    assert_ok(svmx_fill(r.ctx, w.shared + 777, sizeof word, &(uint32_t){8}, sizeof word));
    assert_fails(svmx_sync(r.ctx), SVMX_ERROR_CONFLICT, "3108");
    assert_converged(r, w, 8);
}

static void storing_what_is_there_is_no_change(rig r, words w) {
    put_word(r, 0, w, SVMX_STORE, 9, w.model[9]);
    put_word(r, 1, w, SVMX_STORE, 9, w.model[9] = 0xabcd);
    assert_ok(svmx_sync(r.ctx));
    assert_words(r, w);
}

static void the_lowest_device_wins_whole(rig r, words w) {
    put_word(r, 2, w, SVMX_STORE_ANY, 20, 0xff000000);
    put_word(r, 0, w, SVMX_STORE_ANY, 20, w.model[20] = 0x000000ff);
    put_word(r, 1, w, SVMX_STORE_ANY, 20, 0x00ff0000);
    put_word(r, 0, w, SVMX_STORE_ANY, 21, w.model[21]);
    put_word(r, 1, w, SVMX_STORE_ANY, 21, w.model[21] = 0x0000ff00);
    put_word(r, 2, w, SVMX_STORE_ANY, 21, 0x00ff0000);
    assert_ok(svmx_sync(r.ctx));
    assert_words(r, w);
    assert_all_see(r, w.shared, w.model, w.size);
}

TEST_REPLICAS(stores, to_one_element) {
    const rig r = rig_open(setup, 3);
    /* A small merge, and then one with a scan. */
    for (size_t count = 1001; count <= 1101; count += 100) {
        const words w = words_alloc(r, count);
        ramp_on_host(r, w, 100);
        a_conflict_is_reported_once(r, w);
        calls_that_hand_nothing_over_leave_it(r, w);
        storing_what_is_there_is_no_change(r, w);
        the_lowest_device_wins_whole(r, w);
        words_free(r, w);
    }
    rig_close(r);
}

Test(stores, conflict_under_fine_with_replicas) {
    const rig r = rig_open((test_setup){SVMX_STRATEGY_FINE, SVMX_CONTEXTS_SHARED}, 3);
    uint32_t model[1001] = {0};
    const words w = {svmx_alloc(r.ctx, sizeof model, SVMX_ALLOC_REPLICAS, NULL), model, 1001, sizeof model};
    assert_that(w.shared, "%s", svmx_error_message());
    a_conflict_is_reported_once(r, w);
    rig_close(r);
}

TEST_STRATEGIES(stores, of_wide_elements_never_mix) {
    const rig r = rig_open(setup, 2);
    const size_t sizes[] = {3, 12, 16, 40};
    for (size_t s = 0; s < LENGTH(sizes); s++) {
        const size_t size = sizes[s], count = SIZE / size;
        uint8_t model[SIZE] = {0}, *bytes = test_alloc(r.ctx, SIZE);
        /* Device 1 changes the last byte of every element, and device 0 the first byte of every other. */
        const svmx_arg any = svmx_update_wide(bytes, SIZE, SVMX_STORE_ANY, size);
        assert_ok(put(r, 1, any, size - 1, size, count, 1, 2));
        assert_ok(put(r, 0, any, 0, 2 * size, count / 2, 1, 1));
        for (size_t i = 0; i < count; i++)
            model[i * size + (i % 2 ? size - 1 : 0)] = i % 2 ? 2 : 1;
        assert_holds(r.ctx, bytes, model, SIZE);
        assert_all_see(r, bytes, model, SIZE);

        const svmx_arg store = svmx_update_wide(bytes, SIZE, SVMX_STORE, size);
        assert_ok(put(r, 0, store, 5 * size, 0, 1, 1, 7));
        assert_ok(put(r, 1, store, 6 * size - 1, 0, 1, 1, 8));
        assert_fails(svmx_sync(r.ctx), SVMX_ERROR_CONFLICT, "devices 0 and 1");
        assert_ok(svmx_free(r.ctx, bytes));
    }
    rig_close(r);
}
