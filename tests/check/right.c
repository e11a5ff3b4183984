/* Programs that keep their promises get no finding, and the results that they always get. */
#include "common.h"

#include <CL/cl.h>
#include <pthread.h>

enum { WORDS = 1024, BYTES = 4 * WORDS };

TEST_SETUPS(right, every_kind_of_range) {
    svmx_context *ctx = open_checked(setup);
    svmx_kernel *add = kernel_named(ctx, "add");
    svmx_kernel *increment = kernel_named(ctx, "increment");
    svmx_kernel *tracked = kernel_named(ctx, "poke_tracked");
    uint32_t *words = counting_words(ctx, WORDS);
    uint32_t *next = test_alloc(ctx, BYTES + 12);
    const svmx_arg sum = svmx_update(words, BYTES, SVMX_ADD, SVMX_U32);
    for (unsigned i = 0; i < 4; i++)
        assert_ok(test_launch(add, i % 2, WORDS, sum, VALUE(uint32_t, 10)));
    assert_ok(test_launch(kernel_named(ctx, "add_twice"), 1, WORDS, sum, sum));
    assert_ok(test_launch(add, 0, WORDS, svmx_write(words, BYTES), VALUE(uint32_t, 100)));
    for (unsigned d = 0; d < 2; d++)
        assert_ok(test_launch(tracked, d, 1, svmx_tracked(words, BYTES, SVMX_XOR, SVMX_U32),
                              VALUE(int32_t, 900), VALUE(uint32_t, 0xf0f0)));
    assert_ok(test_launch(increment, 1, WORDS, svmx_overwrite(next + 3, BYTES), svmx_read(words, BYTES)));
    assert_ok(test_launch(increment, 1, WORDS, svmx_scratch(BYTES), svmx_read(words, BYTES)));
    assert_ok(svmx_sync(ctx));
    assert_counting(ctx, next + 3, WORDS, 144);

    svmx_counters counters;
    assert_ok(svmx_buffer_get_counters(ctx, words, &counters, sizeof counters));
    cr_assert_eq(counters.launches, 10);
    cr_assert_eq(test_counters(ctx).launches, 10);
    close_all(ctx);
}

/* Of this many bytes, dozens equal their poison. */
Test(right, an_overwrite_of_any_bytes) {
    enum { SIZE = 1 << 14 };
    svmx_context *ctx = open_checked(TEST_COPY);
    static unsigned char expected[SIZE];
    unsigned char *bytes = test_alloc(ctx, SIZE);
    for (uint32_t i = 0; i < SIZE; i++)
        expected[i] = i * i * 2654435761U >> 24;
    const svmx_arg args[] = {svmx_overwrite(bytes, SIZE), VALUE(uint32_t, 0), VALUE(uint32_t, 0)};
    svmx_event *event;
    uint64_t start;
    uint64_t end;
    assert_ok(svmx_launch(kernel_named(ctx, "scramble"), 0, &(svmx_grid){1, {SIZE}}, args, 3, &event));
    assert_ok(svmx_event_times(event, &start, &end));
    cr_assert_leq(start, end);
    svmx_event_release(event);
    assert_holds(ctx, bytes, expected, SIZE);
    close_all(ctx);
}

Test(right, side_effects_happen_once) {
    enum { SIZE = 1 << 14 };
    svmx_context *ctx = open_checked(TEST_COPY);
    svmx_kernel *kernel = kernel_named(ctx, "scramble_and_count");
    const svmx_arg bytes = svmx_overwrite(test_alloc(ctx, SIZE), SIZE);
    uint32_t *counted = test_alloc(ctx, 4);
    uint32_t runs = 0;
    svmx_opencl objects;
    assert_ok(svmx_device_get_opencl(ctx, 0, &objects, sizeof objects));
    cl_mem own = clCreateBuffer(objects.context, CL_MEM_COPY_HOST_PTR, sizeof runs, &runs, NULL);
    const svmx_arg none = VALUE(uint32_t, 0);
    assert_ok(test_launch(kernel, 0, SIZE, bytes, svmx_write(counted, 4), none, none));
    assert_holds(ctx, counted, &(uint32_t){1}, 4);
    assert_ok(test_launch(kernel, 0, SIZE, bytes, svmx_cl_mem(own), none, none));
    assert_fails(
        test_launch(kernel, 0, SIZE, bytes, svmx_cl_mem(own), VALUE(uint32_t, 64), VALUE(uint32_t, 8)),
        SVMX_ERROR_CHECK, "unwritten");
    cr_assert_eq(clEnqueueReadBuffer(objects.queue, own, CL_TRUE, 0, sizeof runs, &runs, 0, NULL, NULL), 0);
    cr_assert_eq(runs, 2);
    clReleaseMemObject(own);
    close_all(ctx);
}

/* A merge that no order of launches can imitate shows that the devices' changes stay apart. */
Test(right, a_merge_of_your_own) {
    svmx_context *ctx = open_checked(TEST_COPY);
    svmx_kernel *poke = kernel_named(ctx, "poke");
    svmx_merge *merge;
    assert_ok(
        svmx_merge_create(ctx,
                          "typedef uint element;"
                          "element merge(element sum, element next, element start) { return sum * next; }",
                          4, &merge));
    uint32_t *words = counting_words(ctx, WORDS);
    for (unsigned d = 0; d < 2; d++)
        assert_ok(test_launch(poke, d, 1, svmx_update_with(words, BYTES, merge), VALUE(int32_t, 0),
                              VALUE(uint32_t, 6 + d)));
    assert_holds(ctx, words, &(uint32_t){42}, 4);
    svmx_merge_release(merge);
    close_all(ctx);
}

/* From room for everything down to room for little more than the range and its twin. */
Test(right, updates_under_any_budget) {
    const size_t count = test_scale(1 << 17, 1 << 15);
    for (size_t budget = 16 * count; budget >= 10 * count; budget -= 3 * count) {
        svmx_context *ctx =
            test_open_with(TEST_COPY, 2, (svmx_options){.check = SVMX_ON, .device_memory = budget});
        svmx_kernel *add = kernel_named(ctx, "add");
        uint32_t *words = counting_words(ctx, count);
        for (unsigned i = 0; i < 4; i++)
            assert_ok(test_launch(add, i % 2, count, svmx_update(words, 4 * count, SVMX_ADD, SVMX_U32),
                                  VALUE(uint32_t, 1U << i)));
        assert_counting(ctx, words, count, 15);
        close_all(ctx);
    }
}

typedef struct contest {
    svmx_context *ctx;
    svmx_kernel *add;
    uint32_t *sum, *word;
    size_t rounds;
    unsigned device;
} contest;

static void *launch_additions(void *argument) {
    const contest *job = argument;
    for (size_t i = 0; i < job->rounds; i++) {
        svmx_status status;
        assert_ok(test_launch(job->add, job->device, 1, svmx_update(job->sum, 4, SVMX_ADD, SVMX_U32),
                              VALUE(uint32_t, 1)));
        do
            status = test_launch(job->add, job->device, 1, svmx_write(job->word, 4), VALUE(uint32_t, 1));
        while (status == SVMX_ERROR_BUSY);
        assert_ok(status);
    }
    return NULL;
}

Test(right, threads_lose_no_change) {
    svmx_context *ctx = open_checked(TEST_COPY);
    const contest first = {ctx, kernel_named(ctx, "add"), counting_words(ctx, 1), counting_words(ctx, 1),
                           test_scale(100, 5)};
    contest jobs[] = {first, first};
    pthread_t threads[2];
    for (unsigned d = 0; d < 2; d++) {
        jobs[d].device = d;
        cr_assert_eq(pthread_create(&threads[d], NULL, launch_additions, &jobs[d]), 0);
    }
    for (size_t i = 0; i < first.rounds; i++) {
        assert_ok(svmx_map(ctx, first.word, 4, SVMX_WRITE));
        ++*first.word;
        assert_ok(svmx_unmap(ctx, first.word));
        assert_ok(svmx_sync(ctx));
    }
    for (unsigned d = 0; d < 2; d++)
        pthread_join(threads[d], NULL);
    assert_counting(ctx, first.sum, 1, 2 * first.rounds);
    assert_counting(ctx, first.word, 1, 3 * first.rounds);
    close_all(ctx);
}
