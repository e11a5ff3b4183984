/* Memory, live events and directory entries do not grow with the number of rounds. */
#include "counting.h"

#include <malloc.h>

#ifndef ROUNDS
#define ROUNDS 1000
#endif

enum { WORDS = 256, SIZE = WORDS * sizeof(uint32_t), GAUGES = 5 };

/* The early samples set the level: by their end, pools have filled and the driver has compiled all it will.
 * Anything that grew with the rounds would then triple. */
enum { SAMPLES = 10, EARLY_SAMPLES = 3 };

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
    test_skip_on_oclgrind("the heap would measure the simulator's own records");
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = counting_kernel(ctx);
    uint32_t model[WORDS] = {0}, *table = test_alloc(ctx, SIZE);
    const size_t rounds = ROUNDS;
    uint64_t early[GAUGES] = {0};
    size_t round = 0;

    for (size_t sample = 1; sample <= SAMPLES; sample++) {
        while (round < rounds * sample / SAMPLES)
            play(ctx, kernel, table, model, round++);
        assert_holds(ctx, table, model, SIZE);
        assert_ok(svmx_sync(ctx));

        const svmx_counters now = test_counters(ctx);
        const struct {
            const char *name;
            uint64_t value, slack;
        } gauges[GAUGES] = {
            {"live events", now.live_events, now.live_events / 3 + 8},
            {"directory entries", now.directory_entries, now.directory_entries / 3 + 2},
            {"device bytes", now.device_bytes, now.device_bytes / 3},
            {"pinned bytes", now.pinned_bytes, now.pinned_bytes / 3},
            {"heap bytes", heap_in_use(), 512 << 10},
        };
        for (size_t i = 0; i < GAUGES; i++) {
            if (sample <= EARLY_SAMPLES && gauges[i].value > early[i])
                early[i] = gauges[i].value;
            assert_that(gauges[i].value <= early[i] + gauges[i].slack,
                        "%s grew from %llu to %llu in %zu rounds", gauges[i].name,
                        (unsigned long long)early[i], (unsigned long long)gauges[i].value, round);
        }
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
