/* What the host writes straight after svmx_alloc(), with no map, is the buffer's contents. */
#include "common.h"

#include <sys/mman.h>
#include <unistd.h>

static words written_at_once(rig r, size_t count, size_t step) {
    const words w = words_alloc(r, count);
    for (size_t i = step - 1; i < count; i += step)
        w.shared[i] = w.model[i] = (uint32_t)i + 5;
    return w;
}

static void use(rig r, words w, unsigned way) {
    const words seen = words_alloc(r, w.count);
    switch (way) {
    case 0:
        derive(r, 1, w, seen);
        break;
    case 1:
        hit(r, 0, w, 300, 1);
        hit(r, 1, w, 300, 2);
        break;
    case 2: /* in parts */
        bump(r, 0, words_part(w, 3, 40), 7);
        ramp(r, 1, words_part(w, 50, 10), 1);
        break;
    case 3:
        assert_ok(svmx_copy(r.ctx, seen.shared, w.shared, w.size));
        memcpy(seen.model, w.model, w.size);
        break;
    default: /* the pattern that the buffer would have had anyway */
        assert_ok(svmx_fill(r.ctx, w.shared + 1, w.size - WORDS(1), &(uint32_t){0}, WORDS(1)));
        memset(w.model + 1, 0, w.size - WORDS(1));
    }
    assert_words(r, seen);
    assert_words(r, w);
    assert_all_see(r, w.shared, w.model, w.size);
    words_free(r, seen);
    words_free(r, w);
}

TEST_SETUPS(first_writes, count_whatever_the_first_use) {
    const rig r = rig_open(setup, 2);
    const size_t large = test_scale(300001, 3001);
    for (unsigned way = 0; way < 5; way++) {
        use(r, written_at_once(r, 100, 1), way);
        use(r, written_at_once(r, large, large), way);
    }
    rig_close(r);
}

TEST_STRATEGIES(first_writes, count_in_a_buffer_with_pointers) {
    if (setup.strategy == SVMX_STRATEGY_COPY)
        cr_skip_test("copy has no such buffers");
    const rig r = rig_open(setup, 2);
    uint32_t model[100] = {0};
    const words w = {svmx_alloc(r.ctx, sizeof model, SVMX_ALLOC_POINTERS, NULL), model, 100, sizeof model};
    void *never_used = svmx_alloc(r.ctx, 8, SVMX_ALLOC_POINTERS, NULL);
    assert_that(w.shared && never_used, "%s", svmx_error_message());
    w.shared[98] = model[98] = 7;
    bump(r, 1, w, 1);
    assert_words(r, w);
    assert_ok(svmx_free(r.ctx, svmx_alloc(r.ctx, 8, SVMX_ALLOC_POINTERS, NULL)));
    rig_close(r);
}

TEST_REPLICAS(first_writes, looking_for_them_neither_moves_nor_commits_memory) {
    const rig r = rig_open(setup, 2);
    const words w = words_alloc(r, test_scale(1 << 20, 1 << 18));
    hit(r, 0, w, 10, 1);
    assert_ok(svmx_wait(r.ctx, w.shared, w.size));
    cr_assert_eq(test_bytes_moved(r.ctx), 0);
    unsigned char resident = 1;
    if (access("/proc/self/pagemap", R_OK) == 0) { /* elsewhere every page is said to be resident */
        cr_assert_eq(mincore(w.shared + w.count / 2, 1, &resident), 0);
        cr_assert_eq(resident & 1, 0);
    }
    words_free(r, w);
    rig_close(r);
}
