/* Memory, live events and directory entries do not grow with the number of rounds. */
#include "counting.h"

#include <malloc.h>

#ifndef ROUNDS
#define ROUNDS test_scale(2000, 100)
#endif

enum { WORDS = 1024, SIZE = WORDS * sizeof(uint32_t), SAMPLES = 10 };

/* Sanitizers replace the allocator, and keep their own count. */
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);

static size_t heap_in_use(void) {
    if (__sanitizer_get_current_allocated_bytes)
        return __sanitizer_get_current_allocated_bytes();
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* Both devices update at a new place. Now and then the round ends in some other way than the next one's
 * start. */
static void play(svmx_context *ctx, svmx_kernel *kernel, uint32_t *table, uint32_t *model, size_t round) {
    const size_t first = test_random(&(uint64_t){round}) % (WORDS - COUNTED - 3);
    svmx_event *event;
    assert_ok(count_together(kernel, 0, table + first, &event));
    assert_ok(count_together(kernel, 1, table + first + 3, NULL));
    for (size_t i = 0; i < COUNTED; i++)
        model[first + i]++, model[first + 3 + i]++;
    svmx_event_release(event);

    if (round % 4 == 0)
        assert_ok(svmx_sync(ctx));
    if (round % 16 == 1)
        assert_holds(ctx, table + first, model + first, COUNTED * sizeof *table);
    if (round % 16 == 2) {
        uint32_t *brief = test_alloc(ctx, SIZE);
        assert_ok(count_together(kernel, round / 16 % 2, brief, NULL));
        assert_ok(svmx_free(ctx, brief));
    }
}

TEST_STRATEGIES(flat, over_many_rounds) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = counting_kernel(ctx);
    uint32_t model[WORDS] = {0}, *table = test_alloc(ctx, SIZE);
    const size_t rounds = ROUNDS;
    svmx_counters early = {0};
    size_t early_heap = 0, round = 0;

    for (size_t sample = 1; sample <= SAMPLES; sample++) {
        while (round < rounds * sample / SAMPLES)
            play(ctx, kernel, table, model, round++);
        /* A read of the whole table leaves nothing for the directory to tell apart. */
        assert_ok(svmx_prefetch(ctx, table, SIZE, SVMX_ALL_DEVICES));
        assert_holds(ctx, table, model, SIZE);
        assert_ok(svmx_sync(ctx));

        const svmx_counters now = test_counters(ctx);
        const size_t heap = heap_in_use();
        cr_assert_leq(now.live_events, 16, "%zu after %zu rounds", (size_t)now.live_events, round);
        cr_assert_leq(now.directory_entries, 4, "%zu after %zu rounds", (size_t)now.directory_entries, round);
        /* By the third sample, pools have filled and the driver has compiled all it will. */
        if (sample <= 3) {
            early = now;
            early_heap = heap;
            continue;
        }
        cr_assert_leq(now.device_bytes, 2 * early.device_bytes, "after %zu rounds", round);
        cr_assert_leq(now.pinned_bytes, 2 * early.pinned_bytes, "after %zu rounds", round);
        cr_assert_leq(heap, early_heap + (256 << 10), "the heap grew from %zu to %zu bytes in %zu rounds",
                      early_heap, heap, round);
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
