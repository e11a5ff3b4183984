/* Several threads use one context and one kernel at once. */
#include "counting.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 4, DEVICES = 2, SIZE = COUNTED * sizeof(uint32_t) };

typedef struct worker {
    pthread_t thread;
    svmx_context *ctx;
    svmx_kernel *kernel;
    uint32_t
        *table; /* All threads update its first COUNTED words. Each has the same number more to itself. */
    unsigned index, rounds;
    char failure[512]; /* Criterion's assertions work only on the test's own thread. */
} worker;

static void expect(worker *w, bool holds, const char *what) {
    if (!holds && !*w->failure)
        snprintf(w->failure, sizeof w->failure, "%s: %s", what, svmx_error_message());
}

#define EXPECT_OK(call) expect(w, (call) == SVMX_OK, #call)

static void use_a_buffer_of_its_own(worker *w, unsigned device) {
    uint32_t *own = svmx_alloc(w->ctx, SIZE, 0, NULL), seen[COUNTED] = {0};
    svmx_event *event = NULL;
    char name[32];
    snprintf(name, sizeof name, "buffer of thread %u", w->index);
    EXPECT_OK(svmx_set_name(w->ctx, own, name));
    expect(w, svmx_map(w->ctx, own, SIZE + 1, SVMX_READ) == SVMX_ERROR_INVALID, "a map past the end");
    sched_yield();
    expect(w, strstr(svmx_error_message(), name), "the message is another thread's");

    EXPECT_OK(count_together(w->kernel, device, own, &event));
    EXPECT_OK(count_together(w->kernel, 1 - device, own, NULL));
    EXPECT_OK(svmx_event_wait(event));
    svmx_event_release(event);
    EXPECT_OK(svmx_copy(w->ctx, seen, own, SIZE));
    expect(w, seen[0] == 2 && seen[COUNTED - 1] == 2, "its own buffer is wrong");
    EXPECT_OK(svmx_free(w->ctx, own));
}

static void *work(void *argument) {
    worker *w = argument;
    uint32_t *const part = w->table + COUNTED * (w->index + 1);
    for (unsigned round = 0; round < w->rounds && !*w->failure; round++) {
        const unsigned device = (round + w->index) % DEVICES;
        EXPECT_OK(count_together(w->kernel, device, w->table, NULL));
        EXPECT_OK(count(w->kernel, device, svmx_write(part, SIZE), NULL));
        EXPECT_OK(svmx_map(w->ctx, part, SIZE, SVMX_WRITE));
        expect(w, part[round % COUNTED] == 2 * round + 1, "its part of the table is stale");
        for (size_t i = 0; i < COUNTED; i++)
            part[i]++;
        EXPECT_OK(svmx_unmap(w->ctx, part));

        svmx_counters counters;
        EXPECT_OK(svmx_context_get_counters(w->ctx, &counters, sizeof counters));
        if (round % THREADS == w->index)
            EXPECT_OK(svmx_sync(w->ctx));
        else
            use_a_buffer_of_its_own(w, device);
    }
    return NULL;
}

TEST_SETUPS(sharing, loses_nothing) {
    svmx_context *ctx = test_open(setup, DEVICES);
    svmx_kernel *kernel = counting_kernel(ctx);
    uint32_t expected[COUNTED * (THREADS + 1)], *table = test_alloc(ctx, sizeof expected);
    const unsigned rounds = (unsigned)test_scale(100, 8);

    worker workers[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        workers[i] = (worker){.ctx = ctx, .kernel = kernel, .table = table, .index = i, .rounds = rounds};
        assert_that(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0,
                    "cannot start a thread");
    }
    for (unsigned i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    for (unsigned i = 0; i < THREADS; i++)
        assert_that(!*workers[i].failure, "thread %u: %s", i, workers[i].failure);

    for (size_t i = 0; i < COUNTED * (THREADS + 1); i++)
        expected[i] = i < COUNTED ? THREADS * rounds : 2 * rounds;
    assert_holds(ctx, table, expected, sizeof expected);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
