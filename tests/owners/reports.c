/* Which calls return a conflict or an overflow. */
#include "common.h"

#include <string.h>

TestSuite(reports, .init = make_folder, .fini = remove_folder);

static uint32_t *named(rig r, const char *name) {
    uint32_t *words = svmx_alloc(r.ctx, BYTES, SVMX_ALLOC_REPLICAS, NULL);
    assert_ok(svmx_set_name(r.ctx, words, name));
    return words;
}

enum { COPY, COPY_2D, ACQUIRE, FREE, CALLS };

static svmx_status hand_over(rig r, int call, uint32_t *words, size_t size, uint32_t *seen) {
    svmx_lease *lease = NULL;
    if (call == COPY)
        return svmx_copy(r.ctx, seen, words, size);
    if (call == COPY_2D)
        return svmx_copy_2d(r.ctx, seen, size, words, size / 2, size / 2, 2);
    if (call == FREE)
        return svmx_free(r.ctx, words);
    const svmx_status status = svmx_acquire(r.ctx, 0, svmx_read(words, size), &lease);
    cr_assert_eq(lease == NULL, status != SVMX_OK);
    return lease ? svmx_release(r.ctx, lease, NULL, 0) : status;
}

TEST_SETUPS(reports, each_call_returns_each_fault_once) {
    const rig r = rig_open(setup);
    for (int call = 0; call < CALLS; call++) {
        for (int fault = 0; fault < 3; fault++) {
            uint32_t *words = named(r, "words"), *count = test_alloc(r.ctx, 4);
            uint32_t *asked = fault == 2 ? count : words;
            const size_t size = fault == 2 ? 4 : BYTES;
            uint32_t seen[2 * WORDS] = {0};
            fault == 0 ? clash(r, words) : emit(r, words, WORDS, count);
            assert_fails(hand_over(r, call, asked, size, seen),
                         fault ? SVMX_ERROR_OVERFLOW : SVMX_ERROR_CONFLICT, fault ? "got 128" : "words");
            if (call <= COPY_2D)
                cr_assert_eq(seen[0], fault == 0 ? 1 : fault == 1 ? 7 : 2 * WORDS);
            if (call == FREE)
                assert_fails(svmx_free(r.ctx, asked), SVMX_ERROR_INVALID, "no buffer");
            else
                assert_ok(hand_over(r, call, asked, size, seen));
            assert_ok(svmx_sync(r.ctx));
        }
    }
    cr_assert_str_empty(rig_close_and_listen(r));
}

Test(reports, a_wait_returns_what_is_known) {
    const rig r = rig_open(TEST_COPY);
    uint32_t *list = named(r, "list"), *count = named(r, "count"), *out = named(r, "out");
    emit(r, list, 0, count);
    assert_fails(svmx_wait(r.ctx, count, 4), SVMX_ERROR_OVERFLOW, "count");
    clash(r, list);
    assert_ok(take(r, 0, list, out));
    assert_fails(svmx_wait(r.ctx, list, BYTES), SVMX_ERROR_CONFLICT, "list");
    assert_ok(svmx_sync(r.ctx));
    rig_close(r);
}

TEST_STRATEGIES(reports, files_and_registered_memory_bring_them_back) {
    const rig r = rig_open(setup);
    uint32_t own[WORDS] = {0};
    uint32_t *file = open_file(r.ctx, path, BYTES, SVMX_CREATE);
    clash(r, file);
    assert_fails(svmx_flush(r.ctx, file, BYTES), SVMX_ERROR_CONFLICT, "devices 0 and 1");
    assert_file(path, 0, 1);
    assert_ok(svmx_flush(r.ctx, file, BYTES));

    assert_ok(svmx_register(r.ctx, own, BYTES, 0));
    clash(r, own);
    assert_fails(svmx_free(r.ctx, own), SVMX_ERROR_CONFLICT, "devices 0 and 1");
    assert_all(own, 1);

    /* The fault is in a buffer that the file is only a copy of. */
    uint32_t *list = named(r, "list"), *count = named(r, "count");
    emit(r, list, WORDS, count);
    assert_ok(svmx_copy(r.ctx, file, list, BYTES));
    assert_fails(svmx_free(r.ctx, file), SVMX_ERROR_OVERFLOW, "count");
    assert_file(path, 0, 7);
    assert_ok(svmx_sync(r.ctx));
    rig_close(r);
}

Test(reports, a_stream_returns_one_in_what_it_read) {
    const rig r = rig_open(TEST_COPY);
    uint32_t *in = named(r, "input"), *out = open_file(r.ctx, path, BYTES, SVMX_CREATE);
    clash(r, in);
    assert_fails(
        svmx_stream(r.take, GRID(WORDS),
                    ARGS(svmx_sliced(svmx_read(in, BYTES), 4), svmx_sliced(svmx_overwrite(out, BYTES), 4)),
                    NULL),
        SVMX_ERROR_CONFLICT, "input");
    assert_file(path, 0, 1);
    assert_ok(svmx_sync(r.ctx));
    rig_close(r);
}

Test(reports, no_overflow_hides_another) {
    const rig r = rig_open(TEST_COPY);
    uint32_t *lists[] = {named(r, "a"), named(r, "b"), named(r, "c")};
    uint32_t *counts = named(r, "counts");
    uint32_t count;
    for (size_t i = 0; i < 3; i++)
        emit(r, lists[i], WORDS, counts + i);
    assert_fails(svmx_sync(r.ctx), SVMX_ERROR_OVERFLOW, "offset 0 of counts");
    assert_ok(svmx_free(r.ctx, named(r, "unrelated")));
    assert_fails(svmx_copy(r.ctx, &count, counts + 2, 4), SVMX_ERROR_OVERFLOW, "offset 8 of counts");
    assert_fails(svmx_free(r.ctx, lists[1]), SVMX_ERROR_OVERFLOW, "offset 4 of counts");
    assert_ok(svmx_sync(r.ctx));

    /* One that is not returned stands for the list's later ones. */
    for (int round = 0; round < 3; round++) {
        emit(r, lists[0], WORDS, counts);
        assert_ok(svmx_fill(r.ctx, counts, 4, "", 1));
    }
    assert_fails(svmx_sync(r.ctx), SVMX_ERROR_OVERFLOW, "offset 0 of counts");
    assert_ok(svmx_sync(r.ctx));
    rig_close(r);
}

Test(reports, no_conflict_hides_another) {
    const rig r = rig_open(TEST_COPY);
    const char *const names[] = {"first", "second", "third", "fourth"};
    uint32_t *all[4];
    uint32_t seen[WORDS];
    for (size_t i = 0; i < 4; i++)
        clash(r, all[i] = named(r, names[i]));
    /* The merges end in any order. */
    assert_fails(svmx_sync(r.ctx), SVMX_ERROR_CONFLICT, "both changed");
    size_t told = 0;
    while (told < 3 && !strstr(svmx_error_message(), names[told]))
        told++;
    const size_t rest[] = {(told + 1) % 4, (told + 2) % 4, (told + 3) % 4};
    assert_ok(svmx_free(r.ctx, named(r, "unrelated")));
    assert_fails(svmx_map(r.ctx, all[rest[2]], BYTES, SVMX_READ), SVMX_ERROR_CONFLICT, names[rest[2]]);
    assert_fails(svmx_copy(r.ctx, seen, all[rest[1]], BYTES), SVMX_ERROR_CONFLICT, names[rest[1]]);
    assert_ok(svmx_free(r.ctx, all[told]));
    assert_fails(svmx_free(r.ctx, all[rest[0]]), SVMX_ERROR_CONFLICT, names[rest[0]]);
    assert_ok(svmx_sync(r.ctx));
    rig_close(r);
}

/* A launch has started the merge or the join, and a fill has made its result needless. */
Test(reports, a_free_waits_for_a_search_that_is_under_way) {
    const rig r = rig_open(TEST_COPY);
    uint32_t *out = named(r, "out");
    for (int round = 0; round < 8; round++) {
        uint32_t *words = named(r, "words");
        round & 1 ? emit(r, words, WORDS, named(r, "count")) : clash(r, words);
        assert_ok(take(r, 0, words, out));
        assert_ok(svmx_fill(r.ctx, words, BYTES, "", 1));
        assert_fails(svmx_free(r.ctx, words), round & 1 ? SVMX_ERROR_OVERFLOW : SVMX_ERROR_CONFLICT, "");
        assert_ok(svmx_sync(r.ctx));
    }
    rig_close(r);
}

Test(reports, a_release_prints_what_nobody_was_told) {
    const rig r = rig_open(TEST_COPY);
    clash(r, named(r, "\033stored"));
    emit(r, named(r, "list"), WORDS, named(r, "counted"));
    const char *said = rig_close_and_listen(r);
    cr_assert(strstr(said, "of \\x1bstored under SVMX_STORE") && strstr(said, "of counted overflowed"), "%s",
              said);
}
