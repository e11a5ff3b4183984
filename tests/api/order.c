/* The result is that of running launches and maps in call order, with no sync. */
#include "common.h"

enum { COUNT = 1237 };

static void new_memory_is_zero(rig r) {
    for (int round = 0; round < 2; round++) {
        const words w = words_alloc(r, COUNT);
        cr_assert_eq((uintptr_t)w.shared % 128, 0);
        assert_all_see(r, w.shared, w.model, w.size);
        assert_words(r, w);
        /* Left dirty, in case the next round gets the same memory. */
        ramp(r, 1, w, 1);
        assert_words(r, w);
        words_free(r, w);
    }
}

/* The party after the last device is the host. */
static void each_party_sees_each_other(rig r) {
    const words w = words_alloc(r, COUNT), seen = words_alloc(r, COUNT);
    uint32_t base = 0;
    for (unsigned writer = 0; writer <= r.devices; writer++)
        for (unsigned reader = 0; reader <= r.devices; reader++) {
            if (writer < r.devices)
                ramp(r, writer, w, base += 10000);
            else
                ramp_on_host(r, w, base += 10000);
            if (reader < r.devices)
                derive(r, reader, w, seen);
            assert_words(r, reader < r.devices ? seen : w);
        }
    words_free(r, seen);
    words_free(r, w);
}

static void a_write_keeps_the_rest(rig r) {
    const words w = words_alloc(r, COUNT);
    ramp_on_host(r, w, 7);
    for (unsigned i = 0; i < 9; i++)
        bump(r, i % r.devices, words_part(w, 1 + 101 * i, 303 + i), i);
    ramp(r, 0, words_part(w, 555, 3), 99);
    assert_all_see(r, w.shared, w.model, w.size);
    assert_words(r, w);
    words_free(r, w);
}

static void a_write_waits_for_readers(rig r) {
    const words w = words_alloc(r, COUNT), seen = words_alloc(r, COUNT), sink = words_alloc(r, 1);
    ramp(r, 0, w, 1);
    assert_ok(run(r, "spin", 1, svmx_read(w.shared, 4), svmx_overwrite(sink.shared, 4),
                  U32(test_scale(20000000, 1000))));
    derive(r, 1, w, seen);
    ramp(r, 0, w, 50000);
    ramp_on_host(r, words_part(w, 3, 500), 90000);
    assert_words(r, seen);
    assert_words(r, w);
    words_free(r, sink);
    words_free(r, seen);
    words_free(r, w);
}

static void neighbouring_bytes_have_different_writers(rig r) {
    uint8_t model[67] = {0}, *bytes = test_alloc(r.ctx, sizeof model);
    for (unsigned i = 0; i < 21; i++) {
        assert_ok(run(r, "put", i % r.devices, svmx_overwrite(bytes + 1 + 3 * i, 3), U32(0), U32(1), U32(3),
                      U32(1), U32(i + 1)));
        memset(model + 1 + 3 * i, (int)i + 1, 3);
    }
    assert_all_see(r, bytes, model, sizeof model);
    assert_holds(r.ctx, bytes, model, sizeof model);
    assert_ok(svmx_free(r.ctx, bytes));
}

static void freeing_with_work_in_flight_is_safe(rig r) {
    words from = words_alloc(r, COUNT);
    ramp(r, 0, from, 5);
    for (unsigned i = 1; i < 12; i++) {
        const words to = words_alloc(r, COUNT);
        derive(r, i % r.devices, from, to);
        hit(r, 0, from, 100, i);
        hit(r, 1, from, 100, i);
        words_free(r, from);
        from = to;
    }
    assert_words(r, from);
    words_free(r, from);
}

static void one_launch_names_two_parts_of_a_buffer(rig r) {
    const words w = words_alloc(r, COUNT);
    ramp_on_host(r, w, 3);
    derive(r, 0, words_part(w, 1, 601), words_part(w, 602, 601));
    derive(r, 1, words_part(w, 640, 512), words_part(w, 128, 512));
    assert_words(r, w);
    words_free(r, w);
}

TEST_SETUPS(order, is_call_order) {
    const rig r = rig_open(setup, 3);
    new_memory_is_zero(r);
    each_party_sees_each_other(r);
    a_write_keeps_the_rest(r);
    a_write_waits_for_readers(r);
    neighbouring_bytes_have_different_writers(r);
    freeing_with_work_in_flight_is_safe(r);
    one_launch_names_two_parts_of_a_buffer(r);
    rig_close(r);
}

Test(order, a_context_may_be_released_first) {
    const rig r = rig_open(TEST_COPY, 2);
    const words w = words_alloc(r, COUNT);
    svmx_kernel *kernel;
    svmx_event *event;
    assert_ok(svmx_kernel_create(r.program, "ramp", &kernel));
    assert_ok(run_for(&event, r, "ramp", 0, svmx_overwrite(w.shared, w.size), U32(COUNT), U32(1)));
    hit(r, 0, w, 100, 1);
    hit(r, 1, w, 100, 2);
    svmx_context_release(r.ctx);
    svmx_event_release(event);
    svmx_kernel_release(kernel);
    svmx_program_release(r.program);
    free(w.model);
}
